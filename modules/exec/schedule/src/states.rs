//! The `schedule` states. As in Salt, their dry runs succeed and do not end in `None`.

use pinch_sdk::prelude::*;

use crate::book::{Book, Manner};
use crate::definition::Definition;
use crate::edit::{self, is_same, would_add, would_delete, would_modify};
use crate::steer::{DISABLE, ENABLE, Switch};

/// Has a job in the schedule, with exactly these settings.
#[state(example = "sweep: {schedule.present: [function: pinch.gc, hours: 6]}")]
pub fn present(
    sys: &Inspect,
    name: String,
    #[arg(group)] manner: Manner,
    /// As for `schedule.add`.
    #[arg(keywords)]
    keywords: Map,
) -> Result<Plan> {
    let Definition { job, warnings } = match Definition::build(sys, &name, keywords)? {
        Ok(definition) => definition,
        Err(fault) => return Ok(Plan::fail(fault)),
    };
    let report = |comment: String, changes: Map| {
        warnings.iter().fold(Done::new(comment).with_changes(changes), Done::warn)
    };
    let book = Book::open(sys, manner.offline)?;
    let (forecast, comment, changes) = match book.listed(&name) {
        Some(old) if is_same(&old, &job) => {
            return Ok(report(format!("Job {name} in correct state"), Map::new()).into());
        }
        Some(_) if !book.own.contains_key(&name) => {
            return Ok(Plan::fail(format!("Job {name} is defined in pillar; change it there")));
        }
        Some(old) => {
            let change = map! { "old" => old, "new" => job.clone() };
            (would_modify(&name), format!("Modifying job {name} in schedule"), Value::from(change))
        }
        None => (would_add(&name), format!("Adding new job {name} to schedule"), "added".into()),
    };
    let changes = map! { &name => changes };
    let (forecast, done) = (report(forecast, changes.clone()), report(comment, changes));
    Ok(plan(manner, forecast, move |sys| {
        book.change(sys, map! { name => job }, manner.persist).map(|()| done)
    }))
}

/// Has no job of this name in the schedule.
#[state(example = "sweep: schedule.absent")]
pub fn absent(sys: &Inspect, name: String, #[arg(group)] manner: Manner) -> Result<Plan> {
    if !Book::open(sys, manner.offline)?.all().contains_key(&name) {
        return Ok(not_present(&name));
    }
    Ok(plan(manner, Done::new(would_delete(&name)), move |sys| {
        let done = Done::new(format!("Removed job {name} from schedule"));
        let changes = map! { &name => "removed" };
        edit::delete(sys, name, manner).map(|it| unless_failed(&it, done.with_changes(changes)))
    }))
}

/// Has a job enabled, if it is in the schedule.
#[state(example = "sweep: schedule.enabled")]
pub fn enabled(sys: &Inspect, name: String, #[arg(group)] manner: Manner) -> Result<Plan> {
    switched(sys, name, manner, ENABLE)
}

/// Has a job disabled, if it is in the schedule.
#[state(example = "sweep: schedule.disabled")]
pub fn disabled(sys: &Inspect, name: String, #[arg(group)] manner: Manner) -> Result<Plan> {
    switched(sys, name, manner, DISABLE)
}

fn switched(sys: &Inspect, name: String, manner: Manner, switch: Switch) -> Result<Plan> {
    if Book::open(sys, manner.offline)?.job(&name).is_none() {
        return Ok(not_present(&name));
    }
    Ok(plan(manner, Done::new(switch.forecast(&name)), move |sys| {
        let done = Done::new(format!("{} job {name} from schedule", switch.done));
        switch.job(sys, &name, manner).map(|outcome| unless_failed(&outcome, done))
    }))
}

fn plan(
    manner: Manner,
    forecast: Done,
    apply: impl FnOnce(&Modify) -> Result<Done> + 'static,
) -> Plan {
    if manner.test { forecast.into() } else { Plan::with_forecast(forecast, apply) }
}

fn not_present(name: &str) -> Plan {
    Plan::keep(format!("Job {name} not present in schedule"))
}

fn unless_failed(outcome: &Map, done: Done) -> Done {
    match outcome.get("result").is_some_and(Value::is_truthy) {
        true => done,
        false => Done::failed(outcome.get_str("comment").unwrap_or_default()),
    }
}
