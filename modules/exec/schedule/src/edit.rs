//! Adding, changing and removing jobs.

use pinch_sdk::message::Refresh;
use pinch_sdk::prelude::*;

use crate::book::{self, Book, Manner};
use crate::definition::{CALENDAR_CONFLICT, Definition, INTERVAL_CONFLICT};
use crate::outcome::{no_such_job, outcome, unchanged, warn_of_pillar, with_changes};

/// Adds a job. One with an interval also runs at once, unless `run_on_start` is `False`.
#[function(example = "schedule.add sweep function=pinch.gc hours=6 splay=600")]
pub fn add(
    sys: &Modify,
    name: String,
    #[arg(group)] manner: Manner,
    /// `function`, `job_args`, `job_kwargs`, and the other settings of a job.
    #[arg(keywords)]
    keywords: Map,
) -> Result<Map> {
    let book = Book::open(sys, manner.offline)?;
    if book.job(&name).is_some() {
        return Ok(unchanged(false, format!("Job {name} already exists in schedule.")));
    }
    let job = match Definition::build(sys, &name, keywords)? {
        Ok(definition) => definition.into_job(sys),
        Err(fault) => return Ok(refusal(fault, &format!("Error: {INTERVAL_CONFLICT}"))),
    };
    if manner.test {
        return Ok(unchanged(true, would_add(&name)));
    }
    book.change(sys, map! { &name => job }, manner.persist)?;
    Ok(with_changes(true, format!("Added job: {name} to schedule."), map! { name => "added" }))
}

/// Replaces a job. All but its `function` must be given again.
#[function(example = "schedule.modify sweep hours=12")]
pub fn modify(
    sys: &Modify,
    name: String,
    #[arg(group)] manner: Manner,
    /// As for `schedule.add`.
    #[arg(keywords)]
    mut keywords: Map,
) -> Result<Map> {
    let book = Book::open(sys, manner.offline)?;
    let Some(old) = book.listed(&name) else {
        return Ok(unchanged(false, format!("Job {name} does not exist in schedule.")));
    };
    keywords.get_or_insert("function", old.get("function").cloned());
    let new = match Definition::build(sys, &name, keywords)? {
        Ok(definition) => definition.into_job(sys),
        Err(fault) => {
            let conflict = INTERVAL_CONFLICT.replace(r#"or "cron" options"#, "option");
            return Ok(refusal(fault, &format!("Error: {conflict}")));
        }
    };
    if is_same(&old, &new) {
        return Ok(unchanged(true, format!("Job {name} in correct state")));
    } else if !book.own.contains_key(&name) {
        warn_of_pillar(sys, &name);
        return Ok(unchanged(false, format!("Failed to modify job {name} in schedule.")));
    }
    let changes = map! { &name => map! { "old" => old, "new" => new.clone() } };
    if manner.test {
        return Ok(with_changes(true, would_modify(&name), changes));
    }
    book.change(sys, map! { &name => new }, manner.persist)?;
    Ok(with_changes(true, format!("Modified job: {name} in schedule."), changes))
}

/// Removes a job.
#[function(example = "schedule.delete sweep")]
pub fn delete(sys: &Modify, name: String, #[arg(group)] manner: Manner) -> Result<Map> {
    if manner.test {
        return Ok(unchanged(true, would_delete(&name)));
    }
    let book = Book::open(sys, manner.offline)?;
    if !book.all().contains_key(&name) {
        return Ok(unchanged(false, no_such_job(&name)));
    } else if book.own.contains_key(&name) {
        book.change(sys, map! { &name => () }, manner.persist)?;
    }
    if book.pillar.contains_key(&name) {
        warn_of_pillar(sys, &name);
        return Ok(unchanged(false, not_deleted(&name)));
    }
    Ok(with_changes(true, format!("Deleted Job {name} from schedule."), map! { name => "removed" }))
}

/// Removes every job but those in pillar and those whose names start with `__`.
#[function(example = "schedule.purge")]
pub fn purge(sys: &Modify, #[arg(group)] manner: Manner) -> Result<Map> {
    let book = Book::open(sys, manner.offline)?;
    let (mut comments, mut changes, mut removals) = (Vec::new(), Map::new(), Map::new());
    for key in book.all().keys() {
        let name = key.to_string();
        if name == "enabled" || name.starts_with("__") {
            continue;
        }
        removals.insert(key, ());
        comments.push(if manner.test {
            would_delete(&name)
        } else if book.pillar.contains_key(key) {
            not_deleted(&name)
        } else {
            changes.insert(key, "removed");
            format!("Deleted job: {name} from schedule.")
        });
    }
    if !manner.test && !removals.is_empty() {
        book.change(sys, removals, manner.persist)?;
    }
    Ok(with_changes(true, comments, changes))
}

/// Writes the jobs that are not pillar's to `minion.d/_schedule.conf`.
#[function(example = "schedule.save")]
pub fn save(sys: &Modify, #[arg(default = false)] test: bool) -> Result<Map> {
    if test {
        return Ok(outcome(true, "Schedule would be saved."));
    }
    Book::open(sys, false)?.change(sys, Map::new(), true)?;
    Ok(outcome(true, "Schedule (non-pillar items) saved."))
}

/// Fetches pillar again if it has a schedule, and adds the jobs in `minion.d/schedule.conf`.
#[function(example = "schedule.reload")]
pub fn reload(sys: &Modify) -> Result<Map> {
    let mut comments = Vec::new();
    if sys.pillar("schedule")?.is_some() {
        sys.refresh(Refresh::Pillar)?;
        comments.push("Reloaded schedule from pillar on minion.");
    }
    match book::read(sys, "schedule.conf")? {
        Some(jobs) if jobs.is_empty() => {
            comments.push("Failed to reload schedule on minion.  Saved file is empty or invalid.");
            return Ok(outcome(false, comments));
        }
        Some(jobs) => {
            book::ask_agent(sys, "change", map! { "entries" => jobs, "persist" => false })?;
            comments.push("Reloaded schedule on minion from schedule.conf.");
        }
        None => {}
    }
    Ok(outcome(true, comments))
}

/// Salt has its own words for an interval's conflict in each function.
fn refusal(fault: String, interval_conflict: &str) -> Map {
    match fault.as_str() {
        INTERVAL_CONFLICT => unchanged(false, interval_conflict),
        CALENDAR_CONFLICT => unchanged(false, fault),
        _ => outcome(false, fault),
    }
}

pub fn is_same(old: &Map, new: &Map) -> bool {
    Value::from(old.clone()).python_eq(&new.clone().into())
}

pub fn would_add(name: &str) -> String {
    format!("Job: {name} would be added to schedule.")
}

pub fn would_modify(name: &str) -> String {
    format!("Job: {name} would be modified in schedule.")
}

pub fn would_delete(name: &str) -> String {
    format!("Job: {name} would be deleted from schedule.")
}

pub fn not_deleted(name: &str) -> String {
    format!("Failed to delete job {name} from schedule.")
}
