//! Runs `useradd`, `gpasswd`, `chage` and their kin.

use pinch_sdk::message::Level;
use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;

use crate::Database;

#[must_use]
pub struct Tool(Command);

impl Database {
    /// A tool that acts on this database.
    pub fn tool(&self, program: &str) -> Tool {
        Tool(Command::new(program)).option_if_some("--root", self.root())
    }
}

impl Tool {
    pub fn flag(self, flag: &str) -> Self {
        Self(self.0.arg(flag))
    }

    pub fn flag_if(self, wanted: bool, flag: &str) -> Self {
        Self(self.0.args(wanted.then_some(flag)))
    }

    pub fn option(self, option: &str, value: impl ToString) -> Self {
        Self(self.0.args([option, &value.to_string()]))
    }

    pub fn option_if_some(self, option: &str, value: Option<impl ToString>) -> Self {
        value.into_iter().fold(self, |tool, value| tool.option(option, value))
    }

    /// Runs it on a user or a group, whose name cannot be taken for an option.
    pub fn run(self, sys: &Modify, name: &str) -> Result<Verdict> {
        Ok(Verdict::of(sys, self.output(sys, name)?))
    }

    pub fn output(self, sys: &Modify, name: &str) -> Result<Output> {
        sys.run(self.0.args(["--", name]))
    }

    /// Runs it on what it reads, which other users cannot see.
    pub fn feed(self, sys: &Modify, input: String) -> Result<Verdict> {
        Ok(Verdict::of(sys, sys.run(self.0.stdin(input))?))
    }
}

/// Whether a change was made. Callers get `True` or `False`, as from Salt; states also show why not.
#[must_use]
pub enum Verdict {
    Made,
    Refused(String),
}

impl Verdict {
    /// A failure is logged, and its exit code becomes the job's.
    pub fn of(sys: &Inspect, output: Output) -> Self {
        sys.set_retcode(output.retcode);
        let Err(error) = output.checked() else { return Self::Made };
        sys.log(Level::Error, &error.message);
        Self::Refused(error.message)
    }

    pub fn is_made(&self) -> bool {
        matches!(self, Self::Made)
    }

    /// Adds the reason for a refusal to a state's warnings.
    pub fn explain(self, done: Done) -> Done {
        match self {
            Self::Made => done,
            Self::Refused(reason) => done.warn(reason),
        }
    }
}

impl From<Verdict> for Value {
    fn from(verdict: Verdict) -> Self {
        verdict.is_made().into()
    }
}
