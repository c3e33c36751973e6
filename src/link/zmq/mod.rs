//! ZeroMQ sockets that are safe to point at a network: [`Requester`] and [`Subscriber`].
//!
//! Pinch owns each TCP connection, and the `zeromq` crate talks to a [`relay`] in this process,
//! which passes on only what the [`guard`] allows. Nothing reconnects here: after any error, drop
//! the socket and make another.

mod alarm;
mod guard;
mod pulse;
mod relay;
mod sockets;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pinch_sdk::{Context, Error, Result, bail};
use smol::channel::{self, Receiver};
use smol::stream::StreamExt;
use smol::{Task, Timer, future};
use zeromq::{DealerSocket, SocketEvent, SocketRecv, SocketSend, SubSocket, ZmqMessage};

use super::address::resolve;
use crate::process;
use crate::runtime::{self, timeout};
pub use guard::{Guard, Output as GuardOutput};
use relay::Relay;
pub use sockets::Keepalive;

/// Lets the crate hand over what arrived just before the connection ended.
const DRAIN: Duration = Duration::from_millis(50);

/// How often a request that is still leaving is checked for progress.
const UPLOAD_CHECK: Duration = Duration::from_secs(1);

const LARGE_FRAME: usize = 128 << 10;

#[derive(Debug, Clone)]
pub struct Options {
    /// For TCP and the ZeroMQ handshake together.
    pub connect_timeout: Duration,
    pub heartbeat: Option<Duration>,
    pub keepalive: Option<Keepalive>,
    pub source_address: Option<String>,
}

/// A connection to the master's request port.
pub struct Requester(Connection<DealerSocket>);

impl Requester {
    pub async fn connect(address: SocketAddr, options: &Options) -> Result<Self> {
        Box::pin(Connection::open(new_socket(), address, options)).await.map(Self)
    }

    pub fn is_open(&self) -> bool {
        self.0.end.is_open()
    }

    /// Sends a request and waits for the reply, until neither has moved for `patience`.
    pub async fn request(&mut self, payload: Vec<u8>, patience: Duration) -> Result<Vec<u8>> {
        let relay = self.0.relay.clone();
        let mut delivered = relay.bytes_delivered();
        let goal = delivered + payload.len() as u64;
        let mut message = ZmqMessage::from(payload);
        message.push_front(Vec::new().into());
        self.0.socket.send(message).await.context("cannot send")?;
        relay.pulse().progressed = Instant::now();
        loop {
            let left = patience.saturating_sub(relay.pulse().progressed.elapsed());
            if left.is_zero() {
                bail!("no reply in {} s", patience.as_secs_f32().ceil());
            }
            let is_leaving = delivered < goal;
            let wait = if is_leaving { left.min(UPLOAD_CHECK) } else { left };
            if let Some(frames) = timeout(wait, self.0.receive()).await {
                return match <[_; 2]>::try_from(frames?) {
                    Ok([delimiter, reply]) if delimiter.is_empty() => Ok(reply),
                    _ => bail!("the reply is not framed as one"),
                };
            }
            // The kernel takes a request long before a slow link has carried it.
            if is_leaving && relay.bytes_delivered() > delivered {
                delivered = relay.bytes_delivered();
                relay.pulse().hear(Instant::now(), true);
            }
        }
    }
}

/// A connection to the master's publish port.
pub struct Subscriber(Connection<SubSocket>);

impl Subscriber {
    /// Returns once the subscriptions have been sent.
    pub async fn connect(
        address: SocketAddr,
        options: &Options,
        topics: &[String],
    ) -> Result<Self> {
        let mut connection = Connection::<SubSocket>::open(new_socket(), address, options).await?;
        for topic in topics {
            connection.socket.subscribe(topic).await.context("cannot subscribe")?;
            if connection.sent.recv().await.is_err() {
                return Err(connection.end.reason().await);
            }
        }
        Ok(Self(connection))
    }

    /// The frames of the next message: one or two.
    pub async fn receive(&mut self) -> Result<Vec<Vec<u8>>> {
        self.0.receive().await
    }
}

fn new_socket<S: zeromq::Socket>() -> S {
    // The crate's tables are freed some epochs after their socket. Left alone, epochs pass so
    // rarely that a hundred dead sockets pile up.
    for _ in 0..4 {
        sdd::Guard::new().accelerate();
    }
    let mut options = zeromq::SocketOptions::default();
    options.read_buffer(512, 8 << 10, 2);
    S::with_options(options)
}

struct Connection<S> {
    socket: S,
    relay: Arc<Relay>,
    end: End,
    /// Signals that a message has gone out.
    sent: Receiver<()>,
}

impl<S: zeromq::Socket + SocketRecv> Connection<S> {
    async fn open(socket: S, address: SocketAddr, options: &Options) -> Result<Self> {
        let source = match &options.source_address {
            Some(host) => resolve(host, 0, Some(address.is_ipv6())).await?.first().copied(),
            None => None,
        };
        let limit = options.connect_timeout;
        let opened = timeout(limit, Self::shake_hands(socket, address, source, options)).await;
        opened.unwrap_or_else(|| bail!("cannot connect: no answer in {limit:?}"))
    }

    async fn shake_hands(
        mut socket: S,
        address: SocketAddr,
        source: Option<SocketAddr>,
        options: &Options,
    ) -> Result<Self> {
        let remote = sockets::connect_tcp(address, source, options.keepalive).await;
        let remote = remote.context("cannot connect")?;
        let (listener, local) = sockets::private_pair().context("cannot make a local socket")?;
        let mut events = socket.monitor();
        socket.bind_listener(listener).await.context("cannot start ZeroMQ")?;
        // The crate's greeting shows that it has accepted, and needs the listener no more.
        local.readable().await.context("cannot start ZeroMQ")?;
        socket.binds().clear();

        let relay = Arc::new(Relay::new(remote, local));
        let (on_message, sent) = channel::bounded(1);
        let (running, heartbeat) = (relay.clone(), options.heartbeat);
        let mut end =
            End::Awaited(runtime::spawn(async move { running.run(heartbeat, on_message).await }));
        let handshake = async {
            loop {
                match events.next().await {
                    Some(SocketEvent::Accepted(..)) => return Ok(()),
                    Some(SocketEvent::AcceptFailed(error)) => {
                        bail!("the ZeroMQ handshake failed: {error}")
                    }
                    Some(_) => {}
                    None => bail!("the ZeroMQ handshake failed"),
                }
            }
        };
        future::or(handshake, async { Err(end.reason().await) }).await?;
        Ok(Self { socket, relay, end, sent })
    }

    async fn receive(&mut self) -> Result<Vec<Vec<u8>>> {
        let message = async { self.socket.recv().await.context("cannot receive") };
        let ended = async {
            let reason = self.end.reason().await;
            Timer::after(DRAIN).await;
            Err(reason)
        };
        let frames = guard::rejoin(&future::or(message, ended).await?.into_vec());
        // The pieces were small blocks, which the allocator would keep.
        if frames.iter().any(|frame| frame.len() > LARGE_FRAME) {
            process::trim_heap();
        }
        Ok(frames)
    }
}

/// The relay's task, which ends with the reason that the connection did.
enum End {
    Awaited(Task<Error>),
    Reached(Error),
}

impl End {
    fn is_open(&self) -> bool {
        matches!(self, Self::Awaited(task) if !task.is_finished())
    }

    async fn reason(&mut self) -> Error {
        let reason = match self {
            Self::Awaited(task) => task.await,
            Self::Reached(reason) => reason.clone(),
        };
        *self = Self::Reached(reason.clone());
        reason
    }
}
