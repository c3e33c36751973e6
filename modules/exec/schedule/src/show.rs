//! Looking at the schedule.

use pinch_sdk::prelude::*;
use pinch_timetable::{ISO_FORMAT, SAVED_FILE};
use pinch_yaml::{DumpOptions, Flow};

use crate::book::{self, Book, ask_agent};
use crate::steer::is_on;

/// Returns the jobs.
#[function(example = "schedule.list")]
pub fn list(
    sys: &Inspect,
    /// Also the jobs whose names start with `__`.
    #[arg(default = false)]
    show_all: bool,
    #[arg(default = true)] show_disabled: bool,
    /// `opts` or `pillar`, for the jobs from there alone.
    r#where: Option<String>,
    /// As text, which also says whether each job is saved.
    #[arg(default = true)]
    return_yaml: bool,
    /// Reads the saved file, and not the running minion.
    #[arg(default = false)]
    offline: bool,
) -> Result<Value> {
    let mut book = Book::open(sys, offline)?;
    match r#where.as_deref() {
        Some("opts") => book.pillar = Map::new(),
        Some("pillar") => book.own = Map::new(),
        Some(_) => return Err(Error::invalid("where: expected opts or pillar")),
        None => {}
    }
    let mut jobs = book.all();
    jobs.retain(|name, entry| {
        let name = name.to_string();
        let Some(job) = book.listed(&name) else { return true };
        let is_shown = (show_all || !name.starts_with("__")) && (show_disabled || is_on(&job));
        *entry = job.into();
        is_shown
    });
    if !return_yaml {
        return Ok(jobs.into());
    }
    // A torn file holds no saved job, and must not hide those that run.
    let saved = book::read(sys, SAVED_FILE).unwrap_or_default().unwrap_or_default();
    for (name, job) in jobs.iter_mut() {
        job.as_map_mut().map(|job| job.insert("saved", saved.contains_key(name)));
    }
    let options = DumpOptions { flow: Flow::Never, ..DumpOptions::default() };
    Ok(pinch_yaml::dump(&map! { "schedule" => jobs }.into(), options).into())
}

/// Returns whether the schedule is enabled, or with a name that job, which has `enabled`.
#[function(example = "schedule.is_enabled sweep")]
pub fn is_enabled(sys: &Inspect, name: Option<String>) -> Result<Value> {
    let book = Book::open(sys, false)?;
    Ok(match name.filter(|name| !name.is_empty()) {
        Some(name) => {
            book.listed(&name).filter(|_| !name.starts_with("__")).unwrap_or_default().into()
        }
        None => is_on(&book.all()).into(),
    })
}

/// Returns the local time of a job's next run, before any splay.
#[function(example = "schedule.show_next_fire_time sweep")]
pub fn show_next_fire_time(sys: &Inspect, name: String) -> Result<Map> {
    let notes = ask_agent(sys, "status", map! { "name" => name, "time_fmt" => ISO_FORMAT })?;
    Ok(map! { "result" => true, "next_fire_time" => notes.get("_next_fire_time").cloned() })
}

/// Returns a job with the scheduler's notes: its last and next run, a skip, or an error.
#[function(example = "schedule.job_status sweep")]
pub fn job_status(
    sys: &Inspect,
    name: String,
    #[arg(default = "%Y-%m-%dT%H:%M:%S")] time_fmt: String,
) -> Result<Map> {
    let notes = ask_agent(sys, "status", map! { "name" => &name, "time_fmt" => time_fmt })?;
    let mut job = Book::open(sys, false)?.job(&name).unwrap_or_default();
    job.extend(notes.as_map().into_iter().flatten());
    Ok(job)
}
