//! Feeds a program and collects its output, in one loop that also watches the job and the clock.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use rustix::event::PollFlags;

use super::child::{Child, Wake, has_passed, ready};
use super::launch::{self, Streams};
use super::{Captured, Command, Ending, Output, RUNAWAY_LIMIT};
use crate::{Context, Error, Inspect, Result};

/// How long a cancelled job's programs may take to act on the operator's signal.
const GRACE: Duration = Duration::from_secs(5);
const CHUNK: usize = 16 << 10;

type Consumer<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

pub fn run(sys: &Inspect, command: &Command, consume: Option<Consumer>) -> Result<Output> {
    let cancellation = Some(sys.cancellation()?);
    let (mut pipes, streams) = Pipes::open(command).context("cannot make a pipe")?;
    let pid = launch::start(sys, command, streams)?;
    let child = Child::new(sys, pid)?;
    let deadline = command.timeout.and_then(|timeout| Instant::now().checked_add(timeout));

    let (ending, retcode) = match pipes.attend(&child, cancellation, deadline, consume)? {
        // The agent signals and then cancels, so the program may be seen to end first.
        Some(Wake::Exited(retcode)) => {
            sys.check_cancelled()?;
            child.finish();
            (Ending::ByItself, retcode)
        }
        Some(Wake::Interrupted) => {
            pipes.attend(&child, None, Some(Instant::now() + GRACE), None)?;
            return Err(Error::cancelled());
        }
        Some(Wake::Deadline) => {
            (Ending::TimedOut(command.timeout.unwrap_or_default()), -libc::SIGKILL)
        }
        None => (Ending::Runaway, -libc::SIGKILL),
    };
    let [stdout, stderr] = pipes.outputs.map(|output| output.captured);
    Ok(Output { program: command.name(), pid, retcode, ending, stdout, stderr })
}

/// The job's ends of a program's streams. Each is `None` once it is closed.
struct Pipes<'a> {
    input: Option<PipeWriter>,
    unsent: &'a [u8],
    /// Standard output, then standard error.
    outputs: [Source; 2],
    limit: usize,
}

#[derive(Default)]
struct Source {
    pipe: Option<PipeReader>,
    captured: Captured,
}

impl<'a> Pipes<'a> {
    fn open(command: &'a Command) -> io::Result<(Self, Streams)> {
        let (mut streams, mut input) = (Streams::discarded(), None);
        if command.stdin.is_some() {
            let (theirs, ours) = io::pipe()?;
            rustix::io::ioctl_fionbio(&ours, true)?;
            (streams.stdin, input) = (theirs.into(), Some(ours));
        }
        let mut outputs: [Source; 2] = Default::default();
        let (ours, theirs) = io::pipe()?;
        if command.merges_stderr {
            streams.stderr = theirs.try_clone()?.into();
        } else {
            let (ours, theirs) = io::pipe()?;
            (streams.stderr, outputs[1].pipe) = (theirs.into(), Some(ours));
        }
        (streams.stdout, outputs[0].pipe) = (theirs.into(), Some(ours));
        let unsent = command.stdin.as_deref().unwrap_or_default();
        Ok((Self { input, unsent, outputs, limit: command.output_limit }, streams))
    }

    /// Moves data until the pipes are closed, then waits for the exit. `None` is a runaway.
    fn attend(
        &mut self,
        child: &Child,
        interrupt: Option<BorrowedFd>,
        deadline: Option<Instant>,
        mut consume: Option<Consumer>,
    ) -> Result<Option<Wake>> {
        let mut buffer = [0; CHUNK];
        while self.input.is_some() || self.outputs.iter().any(|output| output.pipe.is_some()) {
            let input = self.input.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::OUT));
            let [stdout, stderr] = self.outputs.each_ref().map(Source::interest);
            let interrupt = interrupt.map(|interrupt| (interrupt, PollFlags::IN));
            let [input, stdout, stderr, interrupted] =
                ready([input, stdout, stderr, interrupt], deadline)?;
            if interrupted {
                return Ok(Some(Wake::Interrupted));
            }
            if input {
                self.send()?;
            }
            if stdout {
                let chunk = self.outputs[0].read(&mut buffer)?;
                match &mut consume {
                    Some(consume) if !chunk.is_empty() => consume(chunk)?,
                    _ => self.outputs[0].captured.push(chunk, self.limit),
                }
            }
            if stderr {
                let chunk = self.outputs[1].read(&mut buffer)?;
                self.outputs[1].captured.push(chunk, self.limit);
            }
            if self.outputs.iter().any(|output| output.captured.dropped > RUNAWAY_LIMIT) {
                return Ok(None);
            }
            if has_passed(deadline) {
                return Ok(Some(Wake::Deadline));
            }
        }
        child.wait(interrupt, deadline).map(Some)
    }

    fn send(&mut self) -> Result<()> {
        let Some(pipe) = &mut self.input else { return Ok(()) };
        match pipe.write(self.unsent) {
            Ok(sent) => self.unsent = &self.unsent[sent..],
            // A program need not read all its input.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.unsent = &[],
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) => return Err(error).context("cannot write to a program"),
        }
        if self.unsent.is_empty() {
            self.input = None;
        }
        Ok(())
    }
}

impl Source {
    fn interest(&self) -> Option<(BorrowedFd<'_>, PollFlags)> {
        Some((self.pipe.as_ref()?.as_fd(), PollFlags::IN))
    }

    /// Reads a pipe that is ready, and closes it at its end.
    fn read<'b>(&mut self, buffer: &'b mut [u8]) -> Result<&'b [u8]> {
        let Some(pipe) = &mut self.pipe else { return Ok(&[]) };
        let length = pipe.read(buffer).context("cannot read from a program")?;
        if length == 0 {
            self.pipe = None;
        }
        Ok(&buffer[..length])
    }
}
