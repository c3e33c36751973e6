//! What a program printed, and how it ended.

use std::time::Duration;

use crate::{Result, bail};

/// How many bytes of each output are kept. The rest is read and dropped.
pub const OUTPUT_LIMIT: usize = 8 << 20;
/// A program is killed once more than this many bytes of one output have been dropped.
pub const RUNAWAY_LIMIT: u64 = 1 << 30;
/// How many characters from the end of its output go into the error for a failed program.
const QUOTE_LIMIT: usize = 2000;

#[derive(Debug, Clone, PartialEq)]
#[must_use = "the program may have failed: call `checked` or read `retcode`"]
pub struct Output {
    pub program: String,
    pub pid: u32,
    /// The exit code, or minus the signal that ended it, as in Python.
    pub retcode: i32,
    pub ending: Ending,
    pub stdout: Captured,
    pub stderr: Captured,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    ByItself,
    /// Killed after this long.
    TimedOut(Duration),
    /// Killed for passing [`RUNAWAY_LIMIT`].
    Runaway,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Captured {
    pub bytes: Vec<u8>,
    /// How many more bytes came after the limit.
    pub dropped: u64,
}

impl Captured {
    pub(super) fn push(&mut self, chunk: &[u8], limit: usize) {
        let (kept, dropped) = chunk.split_at(chunk.len().min(limit - self.bytes.len()));
        self.bytes.extend_from_slice(kept);
        self.dropped += dropped.len() as u64;
    }

    /// A last line for output that was cut, or nothing.
    pub fn cut_mark(&self) -> String {
        match (self.bytes.len(), self.dropped) {
            (_, 0) => String::new(),
            (kept, dropped) => {
                format!("\n[output cut at {kept} bytes: {dropped} more were dropped]")
            }
        }
    }

    /// As UTF-8, with bad bytes replaced, no white space at the end, and a mark if it was cut.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).trim_end().to_owned() + &self.cut_mark()
    }
}

impl Output {
    pub fn success(&self) -> bool {
        self.retcode == 0
    }

    /// Fails unless the program exited with 0 and all of its standard output is here. The error
    /// has the program, the exit code and the end of what it complained of.
    pub fn checked(self) -> Result<Self> {
        let Self { program, stdout, stderr, .. } = &self;
        let fate = match (self.ending, self.retcode) {
            (Ending::TimedOut(after), _) => {
                format!("timed out after {} seconds", after.as_secs_f64())
            }
            (Ending::Runaway, _) => bail!("{program} was killed for printing without end"),
            (_, 0) if stdout.dropped > 0 => {
                bail!("{program} printed more than {} bytes", stdout.bytes.len())
            }
            (_, 0) => return Ok(self),
            (_, code @ 1..) => format!("failed with exit code {code}"),
            (_, signal) => format!("was ended by signal {}", -signal),
        };
        let complaint = if stderr.bytes.is_empty() { stdout.text() } else { stderr.text() };
        match complaint.char_indices().nth_back(QUOTE_LIMIT) {
            Some((start, _)) => bail!("{program} {fate}: ...{}", &complaint[start..]),
            None if complaint.is_empty() => bail!("{program} {fate}"),
            None => bail!("{program} {fate}: {complaint}"),
        }
    }
}
