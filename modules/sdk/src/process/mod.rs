//! Runs programs for a job.
//!
//! ```
//! use pinch_sdk::prelude::*;
//!
//! fn architecture(sys: &Inspect) -> Result<String> {
//!     let output = sys.probe(Command::new("dpkg").arg("--print-architecture"))?.checked()?;
//!     Ok(output.stdout.text())
//! }
//! ```
//!
//! Each program leads a session of its own, so it has no terminal to prompt on, and a timeout or a
//! cancelled job ends all that it started. As in Salt, a run lasts until the program has exited
//! and its outputs are closed: a daemon that keeps them open holds the job until the timeout.

mod child;
mod command;
mod companion;
mod exchange;
mod launch;
mod output;
#[cfg(test)]
mod tests;
mod words;

pub use command::Command;
pub use companion::Companion;
pub use output::{Captured, Ending, OUTPUT_LIMIT, Output, RUNAWAY_LIMIT};
pub use words::split_words;

use crate::message::Request;
use crate::{Inspect, Modify, Result};
use launch::Streams;

impl Inspect<'_> {
    /// Runs a program that changes nothing. An exit code other than 0 is no error until
    /// [`Output::checked`].
    pub fn probe(&self, command: Command) -> Result<Output> {
        exchange::run(self, &command, None)
    }

    /// As [`probe`](Self::probe), but hands over standard output as it comes, without limit. An
    /// error from `consume` ends the program.
    pub fn probe_streaming(
        &self,
        command: Command,
        mut consume: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<Output> {
        exchange::run(self, &command, Some(&mut consume))
    }
}

impl Modify<'_> {
    /// Runs a program. An exit code other than 0 is no error until [`Output::checked`].
    pub fn run(&self, command: Command) -> Result<Output> {
        self.probe(command)
    }

    /// As [`run`](Self::run), with the output of [`Inspect::probe_streaming`].
    pub fn run_streaming(
        &self,
        command: Command,
        consume: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<Output> {
        self.probe_streaming(command, consume)
    }

    /// Starts a program that outlives the job, and returns its process id. It has no input, no
    /// timeout and nowhere to print.
    pub fn run_in_background(&self, command: Command) -> Result<u32> {
        let pid = launch::start(self, &command, Streams::discarded())?;
        self.ask::<()>(Request::Adopt { pid })?;
        Ok(pid)
    }
}
