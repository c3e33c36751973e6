//! A crontab: the user's own lines, Salt's mark, and the managed lines below it.

use std::mem::take;

use pinch_sdk::prelude::*;
use pinch_textfile::{require_one_line, require_word};

use crate::job::{IDENTIFIER, Job};

const MARK: &str = "# Lines below here are managed by Salt, do not edit";

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Present,
    New,
    Updated,
    Absent,
    Removed,
}

impl Outcome {
    pub fn is_change(self) -> bool {
        !matches!(self, Self::Present | Self::Absent)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Present => "present",
            Self::New => "new",
            Self::Updated => "updated",
            Self::Absent => "absent",
            Self::Removed => "removed",
        }
    }
}

pub struct Variable {
    name: String,
    value: String,
}

impl Variable {
    pub fn new(name: String, value: Option<String>) -> Result<Self> {
        require_word("The name of a variable", &name, "=#@*")?;
        let value = value.unwrap_or_default();
        let value = if value.is_empty() { "\"\"".into() } else { value };
        require_one_line("The value of a variable", &value)?;
        Ok(Self { name, value })
    }

    fn parse(line: &str) -> Option<Self> {
        let (name, value) = line.split_once('=')?;
        require_word("", name.trim(), "#").ok()?;
        Some(Self { name: name.trim().into(), value: value.into() })
    }
}

enum Meaning {
    Variable(Variable),
    Job(Job),
    None,
}

/// Its lines are written back as they were read.
struct Item {
    meaning: Meaning,
    lines: Vec<String>,
}

impl Item {
    fn job(&self) -> Option<&Job> {
        if let Meaning::Job(job) = &self.meaning { Some(job) } else { None }
    }

    fn variable(&self) -> Option<&Variable> {
        if let Meaning::Variable(variable) = &self.meaning { Some(variable) } else { None }
    }
}

pub struct Table {
    own: Vec<String>,
    items: Vec<Item>,
}

impl Table {
    pub fn parse(mut own: Vec<String>) -> Self {
        let managed = own.split_off(own.iter().position(|line| line == MARK).unwrap_or(own.len()));
        // `above` is the comments and blank lines that the next job will take.
        let (mut items, mut above) = (Vec::new(), Vec::<String>::new());
        for line in managed.into_iter().filter(|line| line != MARK) {
            if let Some(mut job) = Job::parse(&line) {
                above.iter().filter(|line| !line.trim().is_empty()).for_each(|line| job.note(line));
                above.push(line);
                items.push(Item { meaning: Meaning::Job(job), lines: take(&mut above) });
            } else if matches!(line.trim_start().chars().next(), None | Some('#')) {
                above.push(line);
            } else {
                if !above.iter().any(|line| line.contains(IDENTIFIER)) {
                    items.push(Item { meaning: Meaning::None, lines: take(&mut above) });
                }
                let meaning = Variable::parse(&line).map_or(Meaning::None, Meaning::Variable);
                items.push(Item { meaning, lines: vec![line] });
            }
        }
        items.push(Item { meaning: Meaning::None, lines: above });
        Self { own, items }
    }

    pub fn render(self) -> Vec<String> {
        let mut lines = self.own;
        lines.push(MARK.into());
        for mut item in self.items {
            lines.append(&mut item.lines);
        }
        lines
    }

    pub fn describe(&self) -> Map {
        let jobs = |special| -> Value {
            self.jobs()
                .filter(|job| job.schedule.is_special() == special)
                .map(Job::describe)
                .collect()
        };
        let variables = self.items.iter().filter_map(Item::variable);
        let variables = variables.map(|it| map! { "name" => &it.name, "value" => &it.value });
        map! {
            "pre" => self.own.clone(),
            "crons" => jobs(false),
            "special" => jobs(true),
            "env" => variables.collect::<Value>(),
        }
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.items.iter().filter_map(Item::job)
    }

    /// As in Salt, a new or changed job goes last of its kind, and special ones after the others.
    pub fn set_job(&mut self, wanted: &Job) -> Outcome {
        let is_it = |job: &Job| job.is(&wanted.cmd, wanted.identifier.as_deref());
        let (job, outcome) = match self.jobs().find(|job| is_it(job)) {
            Some(old) => match wanted.succeeding(old) {
                same if same == *old => return Outcome::Present,
                changed => (changed, Outcome::Updated),
            },
            None => {
                (Job { schedule: wanted.schedule.settle(None), ..wanted.clone() }, Outcome::New)
            }
        };
        self.remove_job(&is_it);
        let before = self.items.iter().rposition(|item| match item.job() {
            Some(other) => job.schedule.is_special() || !other.schedule.is_special(),
            None => item.variable().is_some(),
        });
        self.insert_after(before, job.render(), Meaning::Job(job));
        outcome
    }

    /// Removes the first job that fits.
    pub fn remove_job(&mut self, fits: &dyn Fn(&Job) -> bool) -> Outcome {
        let place = self.items.iter().position(|item| item.job().is_some_and(fits));
        place.map(|place| self.items.remove(place)).map_or(Outcome::Absent, |_| Outcome::Removed)
    }

    /// A new or changed variable goes before the jobs, so that it applies to all of them.
    pub fn set_variable(&mut self, Variable { name, value }: &Variable) -> Outcome {
        let old = self.items.iter().filter_map(Item::variable).find(|old| old.name == *name);
        let outcome = match old {
            Some(old) if old.value == *value => return Outcome::Present,
            Some(_) => Outcome::Updated,
            None => Outcome::New,
        };
        self.remove_variable(name);
        let first_job = self.items.iter().position(|item| item.job().is_some());
        let head = &self.items[..first_job.unwrap_or(self.items.len())];
        let before = head.iter().rposition(|item| item.variable().is_some());
        let variable = Variable { name: name.clone(), value: value.clone() };
        self.insert_after(before, vec![format!("{name}={value}")], Meaning::Variable(variable));
        outcome
    }

    pub fn remove_variable(&mut self, name: &str) -> Outcome {
        let count = self.items.len();
        self.items.retain(|item| item.variable().is_none_or(|variable| variable.name != name));
        if self.items.len() == count { Outcome::Absent } else { Outcome::Removed }
    }

    fn insert_after(&mut self, place: Option<usize>, lines: Vec<String>, meaning: Meaning) {
        self.items.insert(place.map_or(0, |place| place + 1), Item { meaning, lines });
    }
}
