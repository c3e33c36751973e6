//! What a scheduled job runs, and what becomes of its return.

use pinch_sdk::{Context, Error, FromValue, Map, OneOrMany, Result, Value};

/// With `run` and `saved`, which are Salt's own notes in the file that it saves.
const KNOWN_KEYS: &str = "function func fun name args kwargs maxrunning jid_include return_job \
    metadata dry_run enabled seconds minutes hours days cron when once once_fmt splay range \
    skip_during_range run_after_skip_range after until run_on_start skip_explicit run_explicit \
    run saved";
const UNITS: [&str; 4] = ["seconds", "minutes", "hours", "days"];
const CALENDARS: [&str; 3] = ["once", "when", "cron"];

#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    /// What its returns give as `schedule`.
    pub name: String,
    pub function: String,
    pub args: Vec<Value>,
    pub kwargs: Option<Map>,
    pub max_running: usize,
    /// The job id under which the master gets the return, if it does.
    pub return_as: Option<&'static str>,
    pub metadata: Option<Map>,
    pub dry_run: bool,
}

/// A key without a value counts as absent.
pub(crate) fn field<T: FromValue>(job: &Map, key: &str) -> Result<Option<T>> {
    let value = job.get(key).filter(|value| !value.is_null()).cloned();
    value.map(T::from_value).transpose().context(key)
}

pub(crate) fn required<T: FromValue>(job: &Map, key: &str) -> Result<T> {
    field(job, key)?.ok_or_else(|| Error::invalid(format!("{key} is missing")))
}

impl Task {
    pub fn parse(name: &str, job: &Map) -> Result<Self> {
        let function = ["function", "func", "fun"].into_iter().find(|key| job.contains_key(*key));
        let is_counted = field(job, "jid_include")?.unwrap_or(true);
        Ok(Self {
            name: field(job, "name")?.unwrap_or_else(|| name.into()),
            function: required(job, function.unwrap_or("function"))?,
            args: field::<OneOrMany<Value>>(job, "args")?.map_or_else(Vec::new, |args| args.0),
            kwargs: field(job, "kwargs")?,
            max_running: match is_counted {
                true => field(job, "maxrunning")?.unwrap_or(1),
                false => usize::MAX,
            },
            return_as: match job.get_str("return_job") {
                Some("nocache") => Some("nocache"),
                _ => field(job, "return_job")?.unwrap_or(true).then_some("req"),
            },
            metadata: field::<Value>(job, "metadata")?.and_then(|given| given.parse().ok()),
            dry_run: field(job, "dry_run")?.unwrap_or(false),
        })
    }
}

/// A sentence for each key of a job that has no effect.
pub fn unused_keys(job: &Map) -> Vec<String> {
    let is_given = |key: &&str| job.get(*key).is_some_and(|value| !value.is_null());
    let (has_interval, has_calendar) = (UNITS.iter().any(is_given), CALENDARS.iter().any(is_given));
    let complaint = |(key, value): (&Value, &Value)| {
        let key = key.to_string();
        let reason = match key.as_str() {
            _ if key.starts_with('_') || value.is_null() => return None,
            "returner" | "return_config" | "return_kwargs" => "Pinch returns to the master alone",
            "metadata" if value.as_map().is_none() => "it is not a mapping",
            "once" | "when" | "cron" if has_interval => "the job has an interval",
            key if KNOWN_KEYS.split(' ').any(|known| known == key) => return None,
            _ => "a job has no such setting",
        };
        Some(format!("{key} is ignored: {reason}"))
    };
    let timeless = (!has_interval && !has_calendar)
        .then(|| "it has no time, so only schedule.run_job runs it".into());
    job.iter().filter_map(complaint).chain(timeless).collect()
}
