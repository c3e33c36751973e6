//! The states for single jobs and variables.

use pinch_sdk::prelude::*;

use crate::crontab;
use crate::job::Job;
use crate::schedule::Schedule;
use crate::table::{Outcome, Table, Variable};

/// A job or a variable in a user's table.
struct Subject {
    /// `Cron` or `Cron env`.
    kind: &'static str,
    name: String,
    user: String,
    /// What every result starts from.
    base: Done,
}

impl Subject {
    fn new(kind: &'static str, name: &str, user: String) -> Self {
        let mut base = Done::new("");
        base.extra.insert("name", name.trim());
        Self { kind, name: name.trim().into(), user, base }
    }

    fn says(&self, result: Option<bool>, what: &str) -> Done {
        let comment = format!("{} {} {what}", self.kind, self.name);
        Done { result, comment, ..self.base.clone() }
    }

    fn plan(self, mut table: Table, change: Box<dyn Fn(&mut Table) -> Outcome>) -> Plan {
        let expected = change(&mut table);
        let forecast = match expected {
            Outcome::Present => return self.report(expected).into(),
            Outcome::Absent => self.says(Some(true), "is absent"),
            Outcome::New => self.says(None, "is set to be added"),
            Outcome::Updated => self.says(None, "is set to be updated"),
            Outcome::Removed => self.says(None, "is set to be removed"),
        };
        Plan::with_forecast(forecast, move |sys| {
            if !expected.is_change() {
                return Ok(self.report(expected));
            }
            Ok(match crontab::edit(sys, &self.user, &change)? {
                Ok(outcome) => self.report(outcome),
                Err(complaint) => {
                    let gap = if expected == Outcome::Removed { "" } else { "\n" };
                    let failure = format!("failed to commit with error {gap}{complaint}");
                    self.says(Some(false), &format!("for user {} {failure}", self.user))
                }
            })
        })
    }

    fn report(&self, outcome: Outcome) -> Done {
        let Self { name, user, .. } = self;
        let what = match outcome {
            Outcome::Present | Outcome::Absent => format!("already {}", outcome.word()),
            Outcome::New => format!("added to {user}'s crontab"),
            Outcome::Updated => "updated".into(),
            Outcome::Removed => format!("removed from {user}'s crontab"),
        };
        let done = self.says(Some(true), &what);
        if outcome.is_change() { done.with_changes(map! { user => name }) } else { done }
    }

    /// `False`, the default, stands for the command.
    fn identifier(&self, given: Value) -> Result<Option<String>> {
        if given == false.into() { Ok(Some(self.name.clone())) } else { given.parse() }
    }
}

#[derive(ArgumentGroup)]
pub struct Wanted {
    /// The command, on one line.
    name: String,
    #[arg(default = "root")]
    user: String,
    /// This and the next four are as in a crontab, or `random` or `LOW:HIGH` to draw a number once.
    #[arg(default = "*")]
    minute: String,
    #[arg(default = "*")]
    hour: String,
    #[arg(default = "*")]
    daymonth: String,
    #[arg(default = "*")]
    month: String,
    #[arg(default = "*")]
    dayweek: String,
    /// Goes above the job. Without it, the job keeps the one that it has.
    comment: Option<String>,
    /// Keeps the job in the table, but switched off.
    #[arg(default = false)]
    commented: bool,
    /// What the job is known by, so that its command can change. By default the command.
    #[arg(default = false)]
    identifier: Value,
    /// A word such as `@reboot` or `@daily`, in place of the five times.
    special: Option<String>,
}

/// Keeps a job in a user's crontab.
#[state(example = "/usr/local/bin/backup: {cron.present: [identifier: backup, minute: random]}")]
pub fn present(sys: &Inspect, #[arg(group)] wanted: Wanted) -> Result<Plan> {
    let mut subject = Subject::new("Cron", &wanted.name, wanted.user);
    let times = [wanted.minute, wanted.hour, wanted.daymonth, wanted.month, wanted.dayweek];
    if wanted.special.is_some() && times.iter().any(|time| time != "*") {
        subject.base = subject.base.warn("The times were ignored, since 'special' is given");
    }
    let schedule = wanted.special.map_or_else(|| Schedule::times(times), Schedule::special)?;
    let identifier = subject.identifier(wanted.identifier)?;
    let job = Job::new(schedule, &subject.name, wanted.commented, wanted.comment, identifier)?;
    let table = crontab::load(sys, &subject.user)?;
    Ok(subject.plan(table, Box::new(move |table| table.set_job(&job))))
}

/// Keeps a job out of the managed part of a user's crontab.
#[state(example = "/usr/local/bin/backup: {cron.absent: [identifier: backup]}")]
pub fn absent(
    sys: &Inspect,
    /// The command.
    name: String,
    #[arg(default = "root")] user: String,
    /// What the job is known by. By default the command.
    #[arg(default = false)]
    identifier: Value,
    /// Needed for a job that runs at a time such as `@reboot`.
    special: Option<String>,
) -> Result<Plan> {
    let mut subject = Subject::new("Cron", &name, user);
    let identifier = subject.identifier(identifier)?;
    let is_named = move |job: &Job| job.is(&name, identifier.as_deref());
    let is_due = move |job: &Job| match &job.schedule {
        Schedule::Special(word) => Some(word) == special.as_ref(),
        Schedule::Times(_) => special.is_none(),
    };
    let table = crontab::load(sys, &subject.user)?;
    if let Some(other) = table.jobs().find(|job| is_named(job) && !is_due(job)) {
        let when = other.schedule.render();
        let warning = format!("The job at '{when}' stays, since 'special' does not fit it");
        subject.base = subject.base.warn(warning);
    }
    let is_it = move |job: &Job| is_named(job) && is_due(job);
    Ok(subject.plan(table, Box::new(move |table| table.remove_job(&is_it))))
}

/// Keeps a variable in a user's crontab, above the managed jobs.
#[state(example = "MAILTO: {cron.env_present: [value: root]}")]
pub fn env_present(
    sys: &Inspect,
    name: String,
    value: Option<String>,
    #[arg(default = "root")] user: String,
) -> Result<Plan> {
    let subject = Subject::new("Cron env", &name, user);
    let variable = Variable::new(subject.name.clone(), value)?;
    let table = crontab::load(sys, &subject.user)?;
    Ok(subject.plan(table, Box::new(move |table| table.set_variable(&variable))))
}

/// Keeps a variable out of the managed part of a user's crontab.
#[state(example = "MAILTO: cron.env_absent")]
pub fn env_absent(
    sys: &Inspect,
    name: String,
    #[arg(default = "root")] user: String,
) -> Result<Plan> {
    let subject = Subject::new("Cron env", &name, user);
    let table = crontab::load(sys, &subject.user)?;
    Ok(subject.plan(table, Box::new(move |table| table.remove_variable(name.trim()))))
}
