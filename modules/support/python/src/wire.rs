//! Messages to and from the interpreter: a marker, a length and MessagePack.
//!
//! Whatever else it writes to the socket is kept as its last words: its complaints before it has
//! started, and the stack that it dumps as it crashes.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use pinch_sdk::{Value, msgpack};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

/// No UTF-8 has this byte.
const MARKER: u8 = 0xc1;
const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_VALUES: usize = 2 << 20;
const MAX_LAST_WORDS: usize = 4 << 10;
const LONGEST_POLL: Duration = Duration::from_secs(86_400);

pub enum Fault {
    Closed,
    OutOfTime,
    Cancelled,
    /// It has said something that cannot be taken, and this is why.
    Garbled(String),
}

pub struct Wire<'a> {
    socket: UnixStream,
    cancellation: BorrowedFd<'a>,
    /// How long the interpreter may still keep this side waiting.
    pub time_left: Duration,
    pub last_words: Vec<u8>,
}

impl<'a> Wire<'a> {
    pub fn new(socket: UnixStream, cancellation: BorrowedFd<'a>, time_left: Duration) -> Self {
        // It fails only for a bad descriptor, as the first write then will.
        let _ = socket.set_nonblocking(true);
        Self { socket, cancellation, time_left, last_words: Vec::new() }
    }

    pub fn send(&mut self, message: &Value) -> Result<(), Fault> {
        self.send_bytes(&msgpack::encode(message))
    }

    pub fn send_bytes(&mut self, body: &[u8]) -> Result<(), Fault> {
        self.write(&(body.len() as u32).to_be_bytes())?;
        self.write(body)
    }

    pub fn receive(&mut self) -> Result<Value, Fault> {
        let (mut first, mut length) = ([0], [0; 4]);
        loop {
            self.read(&mut first)?;
            match first {
                [MARKER] => break,
                _ if self.last_words.len() < MAX_LAST_WORDS => self.last_words.extend(first),
                _ => {}
            }
        }
        self.read(&mut length)?;
        let length = u32::from_be_bytes(length) as usize;
        if length > MAX_MESSAGE_BYTES {
            return Err(Fault::Garbled(format!("it has over {} MiB", MAX_MESSAGE_BYTES >> 20)));
        }
        let mut body = vec![0; length];
        self.read(&mut body)?;
        self.last_words.clear();
        msgpack::decode_value(&body, MAX_VALUES).map_err(|error| Fault::Garbled(error.message))
    }

    fn write(&mut self, mut bytes: &[u8]) -> Result<(), Fault> {
        while !bytes.is_empty() {
            self.wait(PollFlags::OUT)?;
            bytes = &bytes[moved(self.socket.write(bytes))?..];
        }
        Ok(())
    }

    fn read(&mut self, mut buffer: &mut [u8]) -> Result<(), Fault> {
        while !buffer.is_empty() {
            self.wait(PollFlags::IN)?;
            let length = moved(self.socket.read(buffer))?;
            buffer = &mut buffer[length..];
        }
        Ok(())
    }

    fn wait(&mut self, events: PollFlags) -> Result<(), Fault> {
        while !self.time_left.is_zero() {
            let mut sources =
                [PollFd::new(&self.cancellation, PollFlags::IN), PollFd::new(&self.socket, events)];
            let (start, limit) = (Instant::now(), self.time_left.min(LONGEST_POLL));
            let outcome = poll(&mut sources, Timespec::try_from(limit).ok().as_ref());
            self.time_left = self.time_left.saturating_sub(start.elapsed());
            match outcome {
                Ok(0) | Err(Errno::INTR) => {}
                Ok(_) if sources[0].revents().is_empty() => return Ok(()),
                Ok(_) => return Err(Fault::Cancelled),
                Err(_) => return Err(Fault::Closed),
            }
        }
        Err(Fault::OutOfTime)
    }
}

fn moved(outcome: std::io::Result<usize>) -> Result<usize, Fault> {
    match outcome.map_err(|error| error.kind()) {
        Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(0),
        Ok(0) | Err(_) => Err(Fault::Closed),
        Ok(length) => Ok(length),
    }
}
