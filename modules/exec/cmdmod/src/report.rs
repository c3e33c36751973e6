//! From a finished program to the return, the job's return code and the log.

use std::path::Path;

use pinch_sdk::message::Level;
use pinch_sdk::prelude::*;
use pinch_sdk::process::{Captured, Ending, Output};
use pinch_sdk::users::User;

use crate::options::{Options, any};

/// How many bytes of each output reach the log, which is on flash.
const LOG_LIMIT: usize = 4096;

#[derive(Default)]
pub struct Outcome {
    pub pid: u32,
    /// `None` for a command in the background.
    pub retcode: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Outcome> for Map {
    fn from(Outcome { pid, retcode, stdout, stderr }: Outcome) -> Self {
        map! { "pid" => pid, "retcode" => retcode, "stdout" => stdout, "stderr" => stderr }
    }
}

/// The `output_loglevel` argument. `None` is `quiet`.
pub struct Verbosity(Option<Level>);

impl FromValue for Verbosity {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(match value.parse::<String>()?.to_ascii_lowercase().as_str() {
            "quiet" => None,
            "critical" | "error" => Some(Level::Error),
            "warning" | "warn" => Some(Level::Warning),
            "info" => Some(Level::Info),
            "profile" | "debug" => Some(Level::Debug),
            "trace" | "garbage" | "all" => Some(Level::Trace),
            // Salt falls back to `info`, where a mistyped `quiet` would log a secret.
            _ => {
                return Err(Error::invalid("expected quiet, error, warning, info, debug or trace"));
            }
        }))
    }
}

impl Verbosity {
    pub fn is_quiet(&self) -> bool {
        self.0.is_none()
    }
}

/// The `output_encoding` argument.
pub enum Encoding {
    Utf8,
    Latin1,
}

impl FromValue for Encoding {
    fn from_value(value: Value) -> Result<Self> {
        match value.parse::<String>()?.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" | "" => Ok(Self::Utf8),
            "latin1" | "iso88591" => Ok(Self::Latin1),
            _ => Err(Error::invalid("Pinch supports only utf-8 and latin-1")),
        }
    }
}

pub fn announce(sys: &Inspect, options: &Options, user: Option<&User>, cwd: &Path) {
    if !options.output_loglevel.is_quiet() {
        let (program, cwd) = (options.cmd.program(), cwd.display());
        let whom = user.map(|user| format!(" as user '{}'", user.name)).unwrap_or_default();
        sys.log(Level::Info, format!("Executing command '{program}'{whom} in directory '{cwd}'"));
    }
}

/// `shown` is the command, for the message after a timeout.
pub fn conclude(sys: &Inspect, options: &Options, shown: &str, output: Output) -> Result<Outcome> {
    let mut outcome = Outcome { pid: output.pid, ..Outcome::default() };
    if let (Ending::TimedOut(_), Some(timeout)) = (output.ending, &options.timeout) {
        // Salt gives the command a `retcode` here, but not the job.
        outcome.retcode = Some(1);
        outcome.stdout = format!("{shown} : Timed out after {} seconds", timeout.as_given);
        log_failure(sys, options, "timed out");
    } else {
        outcome.stdout = decode(output.stdout, options);
        outcome.stderr = decode(output.stderr, options);
        let excused = any(&options.success_retcodes, |code| *code == output.retcode)
            || any(&options.success_stdout, |text| outcome.stdout.contains(text))
            || any(&options.success_stderr, |text| outcome.stderr.contains(text));
        let retcode = if excused { 0 } else { output.retcode };
        outcome.retcode = Some(retcode);
        sys.set_retcode(if options.ignore_retcode { 0 } else { retcode });
        log_output(sys, options, &outcome);
    }
    if options.hide_output {
        (outcome.stdout, outcome.stderr) = Default::default();
    }
    if options.raise_err && !options.ignore_retcode && outcome.retcode != Some(0) {
        return Err(Error::failed(outcome.stdout));
    }
    Ok(outcome)
}

fn decode(captured: Captured, options: &Options) -> String {
    let mark = captured.cut_mark();
    let mut text = match options.output_encoding {
        Some(Encoding::Latin1) => captured.bytes.into_iter().map(char::from).collect(),
        _ => String::from_utf8(captured.bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
    };
    if options.rstrip {
        text.truncate(text.trim_end().len());
    }
    text + &mark
}

fn log_output(sys: &Inspect, options: &Options, outcome: &Outcome) {
    let Some(mut level) = options.output_loglevel.0 else { return };
    if sys.retcode() != 0 {
        level = Level::Error;
        log_failure(sys, options, &format!("failed with return code: {}", sys.retcode()));
    }
    for (name, text) in [("stdout", &outcome.stdout), ("stderr", &outcome.stderr)] {
        if !text.is_empty() && !options.hide_output {
            let (start, rest) = text.split_at(text.floor_char_boundary(LOG_LIMIT));
            sys.log(level, format!("{name}: {start}{}", if rest.is_empty() { "" } else { "..." }));
        }
    }
}

fn log_failure(sys: &Inspect, options: &Options, event: &str) {
    if !options.output_loglevel.is_quiet() {
        sys.log(Level::Error, format!("Command '{}' {event}", options.cmd.program()));
    }
}
