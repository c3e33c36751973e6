//! A program that serves many calls of one job, such as an interpreter.

use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use super::Command;
use super::launch::{self, Streams};
use crate::message::{ChildDefaults, Request};
use crate::{Context, Inspect, Result};

/// A way to a running companion. Dropping it leaves the program running.
pub struct Companion {
    pub pid: u32,
    /// The program's standard input and standard error. It should exit once this is closed.
    pub socket: UnixStream,
}

impl Inspect<'_> {
    /// The job's companion by this name, if it has one.
    #[allow(unsafe_code)]
    pub fn companion(&self, name: &str) -> Result<Option<Companion>> {
        let Some((pid, socket)) = self.ask(Request::Companion { name: name.into() })? else {
            return Ok(None);
        };
        // SAFETY: the agent keeps it open until this thread asks for its end, or the job ends.
        let socket = unsafe { BorrowedFd::borrow_raw(socket) }.try_clone_to_owned();
        Ok(Some(Companion { pid, socket: socket.context("cannot copy a descriptor")?.into() }))
    }

    /// Starts a program that the agent ends with the job. It outlasts the call, so the job's user,
    /// umask and environment do not apply. Its standard output is the agent's standard error.
    pub fn start_companion(&self, name: &str, command: Command) -> Result<Companion> {
        let connect = || -> std::io::Result<_> {
            let (ours, theirs) = UnixStream::pair()?;
            let theirs = OwnedFd::from(theirs);
            let (stdin, stdout) = (theirs.try_clone()?.into(), Stdio::from(std::io::stderr()));
            Ok((ours, Streams { stdin, stdout, stderr: theirs.into() }))
        };
        let (socket, streams) = connect().context("cannot make a socket")?;
        let pid = self.scoped(|| {
            self.set_child_defaults(ChildDefaults::default())?;
            launch::start(self, &command, streams)
        })?;
        let keep = Request::KeepCompanion { name: name.into(), pid, socket: socket.as_raw_fd() };
        self.ask(keep).map(|()| Companion { pid, socket })
    }

    /// Ends it now, and gives its exit code or minus its signal.
    pub fn end_companion(&self, name: &str) -> Result<Option<i32>> {
        self.ask(Request::EndCompanion { name: name.into() })
    }
}
