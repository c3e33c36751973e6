//! Switching jobs on and off, and moving single runs.

use pinch_sdk::prelude::*;
use pinch_timetable::{ISO_FORMAT, parse_time};

use crate::book::{Book, Manner, ask_agent};
use crate::outcome::{no_such_job, outcome, unchanged, warn_of_pillar, with_changes};

/// The words for switching on or off.
#[derive(Clone, Copy)]
pub struct Switch {
    pub on: bool,
    verb: &'static str,
    pub done: &'static str,
}

pub const ENABLE: Switch = Switch { on: true, verb: "enable", done: "Enabled" };
pub const DISABLE: Switch = Switch { on: false, verb: "disable", done: "Disabled" };

impl Switch {
    pub fn forecast(self, name: &str) -> String {
        format!("Job: {name} would be {}d in schedule.", self.verb)
    }

    fn all(self, sys: &Modify, manner: Manner) -> Result<Map> {
        let state = format!("{}d", self.verb);
        if manner.test {
            return Ok(unchanged(true, format!("Schedule would be {state}.")));
        }
        let book = Book::open(sys, manner.offline)?;
        book.change(sys, map! { "enabled" => self.on }, manner.persist)?;
        let comment = format!("{} schedule on minion.", self.done);
        Ok(with_changes(true, comment, map! { "schedule" => state }))
    }

    pub fn job(self, sys: &Modify, name: &str, manner: Manner) -> Result<Map> {
        if manner.test {
            return Ok(unchanged(true, self.forecast(name)));
        }
        let book = Book::open(sys, manner.offline)?;
        let Some(job) = book.job(name) else { return Ok(unchanged(false, no_such_job(name))) };
        if let Some(mut own) = book.own.get(name).and_then(Value::as_map).cloned() {
            own.insert("enabled", self.on);
            book.change(sys, map! { name => own }, manner.persist)?;
        } else if is_on(&job) != self.on {
            warn_of_pillar(sys, name);
            return Ok(unchanged(
                false,
                format!("Failed to {} job {name} in schedule.", self.verb),
            ));
        }
        let comment = format!("{} Job {name} in schedule.", self.done);
        Ok(with_changes(true, comment, map! { name => format!("{}d", self.verb) }))
    }
}

pub fn is_on(job: &Map) -> bool {
    job.get("enabled").is_none_or(|flag| flag.clone().parse::<Option<bool>>() != Ok(Some(false)))
}

/// Lets the schedule run again.
#[function(example = "schedule.enable")]
pub fn enable(sys: &Modify, #[arg(group)] manner: Manner) -> Result<Map> {
    ENABLE.all(sys, manner)
}

/// Stops every job from starting, the mine's update too.
#[function(example = "schedule.disable")]
pub fn disable(sys: &Modify, #[arg(group)] manner: Manner) -> Result<Map> {
    DISABLE.all(sys, manner)
}

/// Lets one job run again.
#[function(example = "schedule.enable_job sweep")]
pub fn enable_job(sys: &Modify, name: String, #[arg(group)] mut manner: Manner) -> Result<Map> {
    manner.test |= sys.option::<bool>("test")?;
    ENABLE.job(sys, &name, manner)
}

/// Stops one job from starting.
#[function(example = "schedule.disable_job sweep")]
pub fn disable_job(sys: &Modify, name: String, #[arg(group)] manner: Manner) -> Result<Map> {
    DISABLE.job(sys, &name, manner)
}

/// Starts a job now, within its `maxrunning`, and does not wait for it.
#[function(example = "schedule.run_job sweep")]
pub fn run_job(
    sys: &Modify,
    name: String,
    /// Also if it is disabled.
    #[arg(default = false)]
    force: bool,
) -> Result<Map> {
    let Some(job) = Book::open(sys, false)?.job(&name) else {
        return Ok(outcome(false, no_such_job(&name)));
    };
    if !is_on(&job) && !force {
        return Ok(outcome(true, format!("Job {name} is disabled.")));
    }
    ask_agent(sys, "run", map! { "name" => &name, "job" => job })?;
    Ok(outcome(true, format!("Scheduling Job {name} on minion.")))
}

#[derive(ArgumentGroup)]
pub struct Times {
    /// The format of the times, as for Python's `strptime`.
    time_fmt: Option<String>,
    /// Only says what would be done.
    #[arg(default = false)]
    test: bool,
}

/// Leaves out one run.
#[function(example = "schedule.skip_job sweep 2030-01-31T03:00:00")]
pub fn skip_job(
    sys: &Modify,
    name: String,
    /// As `schedule.show_next_fire_time` gives it.
    current_time: String,
    #[arg(group)] times: Times,
) -> Result<Map> {
    let words = ["skip", "skipped", "Added Skip"];
    note_times(sys, &name, &[("skip_explicit", current_time)], times, words)
}

/// Moves one run to another time.
#[function(example = "schedule.postpone_job sweep 2030-01-31T03:00:00 2030-01-31T05:00:00")]
pub fn postpone_job(
    sys: &Modify,
    name: String,
    /// As `schedule.show_next_fire_time` gives it.
    current_time: String,
    new_time: String,
    #[arg(group)] times: Times,
) -> Result<Map> {
    let notes = [("skip_explicit", current_time), ("run_explicit", new_time)];
    note_times(sys, &name, &notes, times, ["postpone", "postponed", "Postponed"])
}

fn note_times(
    sys: &Modify,
    name: &str,
    notes: &[(&str, String)],
    Times { time_fmt, test }: Times,
    [verb, forecast, done]: [&str; 3],
) -> Result<Map> {
    let format = time_fmt.filter(|format| !format.is_empty()).unwrap_or_else(|| ISO_FORMAT.into());
    if let Some(error) = notes.iter().find_map(|(_, time)| parse_time(time, &format).err()) {
        sys.warn(error.message);
        return Ok(outcome(false, "Date string could not be parsed."));
    } else if test || sys.option("test")? {
        return Ok(outcome(true, format!("Job: {name} would be {forecast} in schedule.")));
    }
    let book = Book::open(sys, false)?;
    let failure = || outcome(false, format!("Failed to {verb} job {name} in schedule."));
    let mut job = match book.own.get(name).and_then(Value::as_map).cloned() {
        _ if book.job(name).is_none() => return Ok(outcome(false, no_such_job(name))),
        Some(job) if is_on(&job) => job,
        Some(_) => return Ok(failure()),
        None => {
            warn_of_pillar(sys, name);
            return Ok(failure());
        }
    };
    for (key, time) in notes {
        let mut times = job.get(*key).and_then(Value::as_list).unwrap_or_default().to_vec();
        times.push(map! { "time" => time, "time_fmt" => &format }.into());
        job.insert(*key, times);
    }
    ask_agent(sys, "change", map! { "entries" => map! { name => job }, "persist" => false })?;
    Ok(outcome(true, format!("{done} Job {name} in schedule.")))
}
