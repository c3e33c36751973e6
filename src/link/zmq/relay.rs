//! Carries bytes between the TCP connection and the `zeromq` crate, and keeps the heartbeat.

use std::convert::Infallible;
use std::io;
use std::mem::MaybeUninit;
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard};
use std::task::{Poll, ready};
use std::time::{Duration, Instant};

use pinch_sdk::{Error, Result};
use smol::channel::{self, Receiver, Sender};
use smol::io::{AsyncReadExt, AsyncWriteExt};
use smol::{Async, future};

use super::alarm::Alarm;
use super::guard::{GREETING_BYTES, Guard, Header, Output, PING};
use super::pulse::{Due, Pulse};
use super::sockets;
use crate::link::lock;

const CHUNK: usize = 16 << 10;

pub struct Relay {
    remote: Async<TcpStream>,
    local: Async<UnixStream>,
    pulse: Mutex<Pulse>,
}

impl Relay {
    pub fn new(remote: Async<TcpStream>, local: Async<UnixStream>) -> Self {
        Self { remote, local, pulse: Mutex::new(Pulse::new(Instant::now())) }
    }

    pub fn pulse(&self) -> MutexGuard<'_, Pulse> {
        lock(&self.pulse)
    }

    /// How much of what was written the other end has acknowledged.
    pub fn bytes_delivered(&self) -> u64 {
        self.pulse().bytes_written.saturating_sub(sockets::unacknowledged(self.remote.get_ref()))
    }

    /// Relays until the connection fails. `on_message` is told of each message sent to the peer.
    pub async fn run(&self, heartbeat: Option<Duration>, on_message: Sender<()>) -> Error {
        let (commands, queued) = channel::bounded(2);
        let outbound = async { self.pump_out(&queued, &on_message).await.map_err(broken) };
        let traffic = future::or(self.pump_in(&commands), outbound);
        let Err(error) = future::or(traffic, self.beat(heartbeat, &commands)).await;
        error
    }

    async fn pump_in(&self, commands: &Sender<Vec<u8>>) -> Result<Infallible> {
        let mut guard = Guard::default();
        loop {
            let mut output = Output::default();
            // The buffer is on the stack, so that a waiting connection holds none.
            let read = self.remote.read_with(|remote| {
                let mut buffer = [MaybeUninit::uninit(); CHUNK];
                Ok(match rustix::io::read(remote, &mut buffer)? {
                    ([], _) => Err(Error::failed("the connection was closed")),
                    (bytes, _) => guard.feed(bytes, &mut output),
                })
            });
            let verdict = read.await.map_err(broken)?;
            if let Some(pong) = output.pong {
                // If the queue is full, what is in it serves as an answer.
                let _ = commands.try_send(pong);
            }
            self.pulse().is_deaf = true;
            (&self.local).write_all(&output.forward).await.map_err(broken)?;
            self.pulse().is_deaf = false;
            self.pulse().hear(Instant::now(), !output.forward.is_empty());
            verdict?;
            future::yield_now().await;
        }
    }

    /// The only writer to the network, so that a command never lands inside a message.
    async fn pump_out(
        &self,
        commands: &Receiver<Vec<u8>>,
        on_message: &Sender<()>,
    ) -> io::Result<Infallible> {
        self.copy_out(Vec::new(), GREETING_BYTES).await?;
        // The crate's READY, which no heartbeat may precede.
        self.copy_message().await?;
        loop {
            let command = async { commands.recv().await.map(Some).map_err(io::Error::other) };
            let message = async { self.local.readable().await.map(|()| None) };
            match future::or(command, message).await? {
                Some(command) => self.write(&command).await?,
                None => {
                    self.copy_message().await?;
                    let _ = on_message.try_send(());
                }
            }
        }
    }

    async fn copy_message(&self) -> io::Result<()> {
        let mut unsent = Vec::new();
        loop {
            let mut bytes = [0; 9];
            (&self.local).read_exact(&mut bytes[..2]).await?;
            let size = Header::size(bytes[0]);
            (&self.local).read_exact(&mut bytes[2..size]).await?;
            let header = Header::parse(&bytes[..size]).ok_or(io::ErrorKind::InvalidData)?;
            unsent.extend_from_slice(&bytes[..size]);
            // A request's empty first frame shares a packet with the second.
            if header.length > 0 || !header.has_more() {
                self.copy_out(std::mem::take(&mut unsent), header.length as usize).await?;
            }
            if !header.has_more() {
                return Ok(());
            }
        }
    }

    /// Sends `unsent`, and then `left` bytes from the crate.
    async fn copy_out(&self, mut unsent: Vec<u8>, mut left: usize) -> io::Result<()> {
        while left > 0 || !unsent.is_empty() {
            let (start, count) = (unsent.len(), left.min(CHUNK));
            unsent.resize(start + count, 0);
            (&self.local).read_exact(&mut unsent[start..]).await?;
            self.write(&unsent).await?;
            unsent.clear();
            left -= count;
        }
        Ok(())
    }

    async fn write(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let count = (&self.remote).write(bytes).await?;
            self.pulse().speak(Instant::now(), count);
            bytes = &bytes[count..];
        }
        Ok(())
    }

    async fn beat(&self, interval: Option<Duration>, to: &Sender<Vec<u8>>) -> Result<Infallible> {
        let Some(interval) = interval else { return future::pending().await };
        let mut alarm = Alarm::new().map_err(broken)?;
        // Traffic polls this too, and so puts the alarm off before it can ring.
        future::poll_fn(|task| {
            loop {
                let due = self.pulse().due(Instant::now(), interval);
                match due {
                    Due::Nothing { until } => ready!(alarm.poll(task, until)).map_err(broken)?,
                    Due::Ping => drop(to.try_send(PING.to_vec())),
                    Due::Dead => {
                        let silence = format!("nothing was heard for {:?}", interval * 2);
                        return Poll::Ready(Err(Error::failed(silence)));
                    }
                }
            }
        })
        .await
    }
}

fn broken(error: io::Error) -> Error {
    Error::failed(format!("the connection broke: {error}"))
}
