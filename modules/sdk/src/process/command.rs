//! The description of one run of a program.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use super::OUTPUT_LIMIT;

/// A program, its arguments and its surroundings. No shell reads any of it.
///
/// Unless told otherwise it runs in `/` with no input, in the C locale so that its messages can be
/// parsed, and with the job's user, umask and environment.
// Not `Debug`: the input and the environment may hold secrets.
#[derive(Clone)]
#[must_use]
pub struct Command {
    pub(super) program: OsString,
    pub(super) args: Vec<OsString>,
    pub(super) cwd: PathBuf,
    /// In order, so that the last word on a name counts. `None` unsets.
    pub(super) env: Vec<(OsString, Option<OsString>)>,
    pub(super) inherits_env: bool,
    pub(super) keeps_locale: bool,
    pub(super) user: Option<String>,
    pub(super) group: Option<String>,
    pub(super) umask: Option<u32>,
    pub(super) stdin: Option<Vec<u8>>,
    pub(super) merges_stderr: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) output_limit: usize,
}

impl Command {
    /// A name without a slash is looked for as by [`which`](crate::fs::which), or on the `PATH`
    /// that the command or the job sets.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            program: program.as_ref().into(),
            args: Vec::new(),
            cwd: "/".into(),
            env: Vec::new(),
            inherits_env: true,
            keeps_locale: false,
            user: None,
            group: None,
            umask: None,
            stdin: None,
            merges_stderr: false,
            timeout: None,
            output_limit: OUTPUT_LIMIT,
        }
    }

    /// A script for `/bin/sh`. Further arguments become `$0`, `$1` and so on.
    pub fn shell(script: impl AsRef<OsStr>) -> Self {
        Self::new("/bin/sh").arg("-c").arg(script)
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Takes an `Option` too, as in `.args(force.then_some("--force"))`.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cwd = folder.into();
        self
    }

    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.envs([(name, value)])
    }

    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        for (name, value) in variables {
            self.env.push((name.as_ref().into(), Some(value.as_ref().into())));
        }
        self
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), None));
        self
    }

    /// Leaves out the agent's and the job's variables.
    pub fn clean_env(mut self) -> Self {
        self.inherits_env = false;
        self
    }

    /// Does not set `LC_ALL` and `LANGUAGE` to `C`.
    pub fn keep_locale(mut self) -> Self {
        self.keeps_locale = true;
        self
    }

    /// Runs with this user's id, groups, `HOME`, `USER` and `LOGNAME`. No profile is read.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.user = Some(name.into());
        self
    }

    /// Runs with this primary group in place of the user's own.
    pub fn group(mut self, name: impl Into<String>) -> Self {
        self.group = Some(name.into());
        self
    }

    pub fn umask(mut self, umask: u32) -> Self {
        self.umask = Some(umask);
        self
    }

    /// The way to hand over a secret, since any user can read a program's arguments.
    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(input.into());
        self
    }

    /// Sends standard error to standard output, as `2>&1` does.
    pub fn merge_stderr(mut self) -> Self {
        self.merges_stderr = true;
        self
    }

    /// Kills the program and its process group after this long.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// How many bytes of each output to keep, in place of [`OUTPUT_LIMIT`].
    pub fn output_limit(mut self, bytes: usize) -> Self {
        self.output_limit = bytes;
        self
    }

    /// For messages. The arguments stay out of them, since they may hold secrets.
    pub(super) fn name(&self) -> String {
        self.program.to_string_lossy().into_owned()
    }
}
