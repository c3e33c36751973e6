//! Checks the ZMTP bytes from the network before the `zeromq` crate sees them. No IO.
//!
//! The crate dies on a heartbeat, reserves whatever size a frame claims, and keeps its largest
//! buffer for good. So the guard answers heartbeats, refuses large messages, and cuts frames into
//! pieces, which [`rejoin`] puts together again.

use pinch_sdk::{Result, bail};

pub const GREETING_BYTES: usize = 64;
pub const MAX_MESSAGE_BYTES: u64 = 16 << 20;
const MAX_FRAMES: u32 = 2;
const MAX_COMMAND_BYTES: u64 = 1024;

/// A piece of exactly this size is always followed by more of its frame, if only an empty piece.
const PIECE: usize = 4096;

const MORE: u8 = 1;
const LONG: u8 = 2;
const COMMAND: u8 = 4;

/// A PING with no time to live and no context.
pub const PING: &[u8] = b"\x04\x07\x04PING\0\0";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Header {
    flags: u8,
    pub length: u64,
}

impl Header {
    /// How many bytes a header takes, going by its first.
    pub fn size(flags: u8) -> usize {
        if flags & LONG == 0 { 2 } else { 9 }
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (&flags, length) = bytes.split_first()?;
        let length = length.iter().fold(0, |length, byte| length << 8 | u64::from(*byte));
        (bytes.len() == Self::size(flags)).then_some(Self { flags, length })
    }

    pub fn has_more(self) -> bool {
        self.flags & MORE != 0
    }
}

fn write_header(to: &mut Vec<u8>, flags: u8, length: usize) {
    match u8::try_from(length) {
        Ok(short) => to.extend([flags, short]),
        Err(_) => {
            to.push(flags | LONG);
            to.extend((length as u64).to_be_bytes());
        }
    }
}

/// What some bytes from the network call for.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// For the crate.
    pub forward: Vec<u8>,
    /// For the peer: the answer to its latest PING.
    pub pong: Option<Vec<u8>>,
}

enum Expect {
    Greeting {
        left: usize,
    },
    Header,
    Command {
        length: usize,
    },
    /// `piece` bytes of the present piece, and then `after` more of the frame.
    Data {
        piece: usize,
        after: Option<usize>,
        more: bool,
    },
}

pub struct Guard {
    expect: Expect,
    /// The part of a header or command that has arrived.
    partial: Vec<u8>,
    is_ready: bool,
    frames: u32,
    message_bytes: u64,
}

impl Default for Guard {
    fn default() -> Self {
        let expect = Expect::Greeting { left: GREETING_BYTES };
        Self { expect, partial: Vec::new(), is_ready: false, frames: 0, message_bytes: 0 }
    }
}

impl Guard {
    /// Takes the next bytes, cut anywhere. After an error the connection must be dropped.
    pub fn feed(&mut self, mut input: &[u8], output: &mut Output) -> Result<()> {
        while let Some(&first) = input.first() {
            let wanted = match self.expect {
                Expect::Greeting { left: GREETING_BYTES } if first != 0xff => {
                    bail!("the peer does not speak ZeroMQ")
                }
                Expect::Greeting { left } => left,
                Expect::Header => {
                    Header::size(*self.partial.first().unwrap_or(&first)) - self.partial.len()
                }
                Expect::Command { length } => length - self.partial.len(),
                Expect::Data { piece, .. } => piece,
            };
            let (taken, rest) = input.split_at(wanted.min(input.len()));
            input = rest;
            match &mut self.expect {
                Expect::Greeting { left } | Expect::Data { piece: left, .. } => {
                    *left -= taken.len();
                    output.forward.extend_from_slice(taken);
                }
                Expect::Header | Expect::Command { .. } => self.partial.extend_from_slice(taken),
            }
            if taken.len() == wanted {
                self.advance(output)?;
            }
        }
        Ok(())
    }

    /// Moves on from a part that is now whole.
    fn advance(&mut self, output: &mut Output) -> Result<()> {
        self.expect = match self.expect {
            Expect::Greeting { .. } | Expect::Data { after: None, .. } => Expect::Header,
            Expect::Data { after: Some(left), more, .. } => begin_piece(left, more, output),
            Expect::Header => match Header::parse(&self.partial) {
                Some(header) => self.begin_frame(header, output)?,
                None => bail!("the peer sent a malformed frame"),
            },
            Expect::Command { .. } => {
                self.obey_command(output)?;
                Expect::Header
            }
        };
        self.partial.clear();
        Ok(())
    }

    fn begin_frame(&mut self, header: Header, output: &mut Output) -> Result<Expect> {
        if header.flags & COMMAND != 0 {
            if !(1..=MAX_COMMAND_BYTES).contains(&header.length) {
                bail!(
                    "the peer sent a ZeroMQ command that is empty or over {MAX_COMMAND_BYTES} bytes"
                );
            }
            return Ok(Expect::Command { length: header.length as usize });
        }
        self.frames += 1;
        self.message_bytes = self.message_bytes.saturating_add(header.length);
        if !self.is_ready {
            bail!("the peer sent data before the ZeroMQ handshake");
        } else if self.frames > MAX_FRAMES {
            bail!("the peer sent a message of more than {MAX_FRAMES} frames");
        } else if self.message_bytes > MAX_MESSAGE_BYTES {
            bail!("the peer sent a message over the limit of {} MiB", MAX_MESSAGE_BYTES >> 20);
        }
        if !header.has_more() {
            (self.frames, self.message_bytes) = (0, 0);
        }
        Ok(begin_piece(header.length as usize, header.has_more(), output))
    }

    fn obey_command(&mut self, output: &mut Output) -> Result<()> {
        let command = &self.partial;
        if !self.is_ready {
            if !command.starts_with(b"\x05READY") {
                bail!("the peer refused the ZeroMQ handshake");
            }
            self.is_ready = true;
            write_header(&mut output.forward, COMMAND, command.len());
            output.forward.extend_from_slice(command);
        } else if let Some([_, _, context @ ..]) = command.strip_prefix(b"\x04PING") {
            let body = [b"\x04PONG", &context[..context.len().min(16)]].concat();
            let pong = output.pong.insert(Vec::new());
            write_header(pong, COMMAND, body.len());
            pong.extend(body);
        }
        Ok(())
    }
}

/// Starts the next piece of a frame that has `left` bytes to go.
fn begin_piece(left: usize, more: bool, output: &mut Output) -> Expect {
    let (piece, after) = (left.min(PIECE), left.checked_sub(PIECE));
    write_header(&mut output.forward, if more || after.is_some() { MORE } else { 0 }, piece);
    if piece == 0 { Expect::Header } else { Expect::Data { piece, after, more } }
}

/// The frames of a message as the peer sent them.
pub fn rejoin(pieces: &[impl AsRef<[u8]>]) -> Vec<Vec<u8>> {
    let frame = |pieces: &[_]| pieces.iter().map(AsRef::as_ref).collect::<Vec<&[u8]>>().concat();
    pieces.split_inclusive(|piece| piece.as_ref().len() < PIECE).map(frame).collect()
}

#[cfg(test)]
mod tests;
