//! One job, with the comment above it that holds its identifier.

use pinch_sdk::prelude::*;
use pinch_textfile::{first_word, require_one_line};

use crate::schedule::{FIELDS, Schedule};

pub const IDENTIFIER: &str = "SALT_CRON_IDENTIFIER";
/// What old releases of Salt wrote for a job that has no identifier.
const NO_IDENTIFIER: &str = "NO ID SET";
const DISABLED: &str = "#DISABLED#";

#[derive(Clone, PartialEq)]
pub struct Job {
    pub schedule: Schedule,
    pub cmd: String,
    pub commented: bool,
    pub comment: Option<String>,
    pub identifier: Option<String>,
}

impl Job {
    /// A job to be written. Refuses what would not be read back as it is.
    pub fn new(
        schedule: Schedule,
        cmd: &str,
        commented: bool,
        comment: Option<String>,
        identifier: Option<String>,
    ) -> Result<Self> {
        let cmd = cmd.trim().to_owned();
        if cmd.is_empty() {
            return Err(Error::invalid("The command of a cron job cannot be empty"));
        }
        require_one_line("The command of a cron job", &cmd)?;
        let identifier = identifier.filter(|identifier| !identifier.is_empty());
        require_one_line("An identifier", identifier.as_deref().unwrap_or_default())?;
        if comment.as_ref().is_some_and(|comment| comment.contains(IDENTIFIER)) {
            return Err(Error::invalid(format!("A comment cannot contain {IDENTIFIER}")));
        }
        Ok(Self { schedule, cmd, commented, comment, identifier })
    }

    /// Reads the job's own line.
    pub fn parse(line: &str) -> Option<Self> {
        let enabled = line.strip_prefix(DISABLED);
        let mut rest = enabled.unwrap_or(line).trim_start();
        let first = rest.chars().next()?;
        let mut word = || {
            let word;
            (word, rest) = first_word(rest);
            word.to_owned()
        };
        let schedule = match first {
            '@' => Schedule::Special(word()),
            '*' | '0'..='9' => Schedule::Times(FIELDS.iter().map(|_| word()).collect()),
            _ => return None,
        };
        let (cmd, commented) = (rest.trim_end().to_owned(), enabled.is_some());
        let job = Self { schedule, cmd, commented, comment: None, identifier: None };
        Some(job).filter(|job| !job.cmd.is_empty())
    }

    /// Reads one of the comment lines above the job.
    pub fn note(&mut self, line: &str) {
        let mut text = line.trim_start_matches(['#', ' ', '\t']);
        if let Some((before, after)) = text.split_once(IDENTIFIER) {
            text = before.trim_end();
            self.identifier = after.get(1..).filter(|rest| !rest.is_empty()).map(str::to_owned);
        }
        self.comment = Some(match self.comment.take() {
            Some(above) => format!("{above}\n{text}"),
            None => text.to_owned(),
        });
    }

    /// A job is known by its identifier, or if it has none by its command.
    pub fn is(&self, cmd: &str, identifier: Option<&str>) -> bool {
        match self.identifier.as_deref().filter(|own| *own != NO_IDENTIFIER) {
            Some(own) => Some(own) == identifier,
            None => self.cmd == cmd.trim(),
        }
    }

    /// This job in the place of `old`, with what it leaves open taken from there.
    pub fn succeeding(&self, old: &Self) -> Self {
        let is_new = |comment: &&String| {
            essence(comment) != essence(old.comment.as_deref().unwrap_or_default())
        };
        Self {
            schedule: self.schedule.settle(Some(&old.schedule)),
            comment: self.comment.as_ref().filter(is_new).or(old.comment.as_ref()).cloned(),
            identifier: self.identifier.clone().or_else(|| old.identifier.clone()),
            ..self.clone()
        }
    }

    pub fn render(&self) -> Vec<String> {
        let mut note = String::new();
        if let Some(comment) = self.comment.as_ref().filter(|comment| !comment.is_empty()) {
            let comment = if self.schedule.is_special() { comment.trim_end() } else { comment };
            note = format!(" {}", comment.replace('\n', "\n "));
        }
        if let Some(identifier) = &self.identifier {
            note += &format!(" {IDENTIFIER}:{identifier}");
        }
        let mut lines: Vec<_> = note.lines().map(|line| format!("#{line}")).collect();
        let mark = if self.commented { DISABLED } else { "" };
        lines.push(format!("{mark}{} {}", self.schedule.render(), self.cmd));
        lines
    }

    pub fn describe(&self) -> Map {
        let mut job = match &self.schedule {
            Schedule::Times(times) => FIELDS.into_iter().zip(times).collect(),
            Schedule::Special(word) => map! { "spec" => word },
        };
        job.extend(map! {
            "identifier" => self.identifier.as_ref(),
            "cmd" => &self.cmd,
            "comment" => self.comment.as_ref(),
            "commented" => self.commented,
        });
        job
    }
}

/// What of a comment survives being written and read.
fn essence(comment: &str) -> Vec<&str> {
    comment.trim_end().lines().map(|line| line.trim_start_matches(['#', ' ', '\t'])).collect()
}
