//! Runs git. Nothing here is logged, and errors show no credentials.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_sdk::process::Captured;
use pinch_tooling::{command, home, lend, lines, read_served, redact};

use crate::arguments::{Encoding, Identity};

/// Git hands this to a shell, so the key's path comes in a variable.
const SSH: &str = "ssh -oStrictHostKeyChecking=accept-new -oBatchMode=yes -i \"$GIT_IDENTITY\"";

/// Where, as whom and how git is run.
#[derive(Clone, Default)]
pub struct Git {
    pub cwd: Option<PathBuf>,
    pub user: Option<String>,
    pub encoding: Encoding,
    pub ignores_retcode: bool,
    pub opts: Vec<String>,
    pub git_opts: Vec<String>,
    pub keys: Vec<String>,
    pub saltenv: String,
    /// Keeps git from taking a repository above `cwd` for the one that is meant.
    pub stays_in_cwd: bool,
}

impl Git {
    pub fn ignoring_retcode(self, ignores_retcode: bool) -> Self {
        Self { ignores_retcode, ..self }
    }

    pub fn with_keys(self, identity: Identity, saltenv: &str) -> Self {
        Self {
            keys: identity.map(|keys| keys.0).unwrap_or_default(),
            saltenv: saltenv.into(),
            ..self
        }
    }

    pub fn outside_repository(&self) -> Self {
        Self { cwd: None, ..self.clone() }
    }

    pub fn expand(&self, path: &Path) -> Result<PathBuf> {
        Ok(if path.is_absolute() { path.into() } else { home(self.user.as_deref())?.join(path) })
    }

    pub fn place(&self) -> String {
        self.cwd.as_deref().unwrap_or(Path::new("")).to_string_lossy().into_owned()
    }

    pub fn has_opt(&self, names: &[&str]) -> bool {
        self.opts.iter().any(|opt| names.contains(&opt.as_str()))
    }

    pub fn line(&self, words: &[&str]) -> Line<'_> {
        Line { git: self, words: self.git_opts.clone(), merges_stderr: false }.words(words)
    }
}

#[must_use]
pub struct Line<'a> {
    git: &'a Git,
    words: Vec<String>,
    merges_stderr: bool,
}

pub struct Printed {
    pub retcode: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Line<'_> {
    pub fn words(mut self, words: &[&str]) -> Self {
        self.words.extend(words.iter().map(|word| word.to_string()));
        self
    }

    pub fn list(mut self, words: &[String]) -> Self {
        self.words.extend_from_slice(words);
        self
    }

    /// Adds the caller's `opts`.
    pub fn opts(self) -> Self {
        let git = self.git;
        self.list(&git.opts)
    }

    pub fn maybe(self, word: Option<&str>) -> Self {
        self.words(word.as_slice())
    }

    pub fn flag(self, is_on: bool, flag: &str) -> Self {
        self.maybe(is_on.then_some(flag))
    }

    pub fn option(self, name: &str, value: Option<&str>) -> Self {
        self.maybe(value.map(|_| name)).maybe(value)
    }

    /// For the commands that report on standard error.
    pub fn merged(self) -> Self {
        Self { merges_stderr: true, ..self }
    }

    /// The output of a command that changes nothing, and must succeed.
    pub fn read(&self, sys: &Inspect) -> Result<String> {
        Ok(self.checked(sys)?.stdout)
    }

    pub fn read_lines(&self, sys: &Inspect) -> Result<Vec<String>> {
        Ok(lines(&self.read(sys)?))
    }

    /// As `read`, where a failure means that there is no such thing.
    pub fn find(&self, sys: &Inspect) -> Result<Option<String>> {
        let printed = self.attempt(sys)?;
        Ok((printed.retcode == 0).then_some(printed.stdout))
    }

    /// The output of a command that must succeed.
    pub fn run(&self, sys: &Modify) -> Result<String> {
        Ok(redact(&self.read(sys)?))
    }

    pub fn checked(&self, sys: &Inspect) -> Result<Printed> {
        if !self.git.keys.is_empty() {
            return self.try_keys(sys);
        }
        let printed = self.attempt(sys)?;
        if printed.retcode == 0 { Ok(printed) } else { Err(self.failure(&printed)) }
    }

    pub fn failure(&self, printed: &Printed) -> Error {
        let complaint = self.complaint(printed);
        let colon = if complaint.is_empty() { "" } else { ": " };
        Error::failed(redact(&format!(
            "Command 'git {}' failed{colon}{complaint}",
            self.words.join(" ")
        )))
    }

    fn complaint<'a>(&self, printed: &'a Printed) -> &'a str {
        if self.merges_stderr { &printed.stdout } else { &printed.stderr }
    }

    pub fn attempt(&self, sys: &Inspect) -> Result<Printed> {
        self.start(sys, None)
    }

    fn try_keys(&self, sys: &Inspect) -> Result<Printed> {
        let Git { keys, user, saltenv, .. } = self.git;
        let (mut complaints, mut missing) = (Vec::new(), Vec::new());
        for key in keys {
            let served = key.starts_with("salt://").then(|| read_served(sys, key, saltenv));
            let lent = served.transpose()?.flatten().map(|key| lend(sys, &key, user.as_deref()));
            let lent = lent.transpose()?;
            let own = self.git.expand(key.strip_prefix("~/").unwrap_or(key).as_ref())?;
            let path = lent.as_ref().map_or(own.as_path(), |lent| lent.path());
            if !path.is_file() {
                missing.push(key.clone());
                continue;
            }
            let printed = self.start(sys, Some(path))?;
            if printed.retcode == 0 {
                return Ok(printed);
            }
            complaints.push(redact(self.complaint(&printed)));
        }
        let mut message = complaints.join("\n");
        if !missing.is_empty() {
            let (gap, missing) = (if message.is_empty() { "" } else { "\n\n" }, missing.join(", "));
            message += &format!("{gap}The following identity file(s) were not found: {missing}");
        }
        bail!("Unable to authenticate using identity file:\n\n{message}")
    }

    fn start(&self, sys: &Inspect, key: Option<&Path>) -> Result<Printed> {
        let Git { cwd, user, .. } = self.git;
        // Or a mere look would write to the index.
        let mut git =
            command("git", user.as_deref(), cwd.as_deref())?.env("GIT_OPTIONAL_LOCKS", "0");
        if let Some(key) = key {
            git = git.env("GIT_SSH_COMMAND", SSH).env("GIT_IDENTITY", key);
        }
        if let Some(above) = cwd.as_deref().and_then(Path::parent).filter(|_| self.git.stays_in_cwd)
        {
            git = git.env("GIT_CEILING_DIRECTORIES", above);
        }
        if self.merges_stderr {
            git = git.merge_stderr();
        }
        let output = sys.probe(git.args(&self.words))?;
        sys.set_retcode(if self.git.ignores_retcode { 0 } else { output.retcode });
        if output.stdout.dropped > 0 {
            bail!("git printed more than {} bytes", output.stdout.bytes.len());
        }
        let decode = |captured: &Captured| match self.git.encoding {
            Encoding::Utf8 => captured.text(),
            Encoding::Latin1 => {
                captured.bytes.trim_ascii_end().iter().map(|byte| char::from(*byte)).collect()
            }
        };
        Ok(Printed {
            retcode: output.retcode,
            stdout: decode(&output.stdout),
            stderr: decode(&output.stderr),
        })
    }
}

/// Puts `attempt` in the place of the command line that an error starts with.
pub fn restate(attempt: &str, error: Error) -> Error {
    let after_command =
        error.message.strip_prefix("Command '").and_then(|rest| rest.split_once("' failed: "));
    Error::new(
        error.kind,
        format!("{attempt}{}", after_command.map_or(&*error.message, |(_, cause)| cause)),
    )
}
