//! `retry`: runs a state again until its result is the wanted one.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use pinch_sdk::prelude::*;

use super::call::milliseconds;
use crate::low::Chunk;

struct Policy {
    until: bool,
    attempts: u64,
    interval: u64,
    splay: u64,
}

impl Policy {
    /// As in Salt, a setting of the wrong type gives way to its default.
    fn read(sys: &Inspect, chunk: &Chunk, retry: &Value) -> Self {
        let complain = |what: &str| {
            sys.warn(format!(
                "The {what} of '{}' is not valid, so the default is used",
                chunk.value("__id__")
            ))
        };
        if !matches!(retry, Value::Map(_) | Value::Bool(_)) {
            complain("retry");
        }
        let number = |name: &str, default| {
            let valid = |value: &Value| u64::try_from(value.as_int()?).ok();
            retry.get(name).map_or(Some(default), valid).unwrap_or_else(|| {
                complain(&format!("retry {name}"));
                default
            })
        };
        Self {
            until: retry.get("until").and_then(Value::as_bool).unwrap_or(true),
            attempts: if *retry == false.into() { 0 } else { number("attempts", 2) },
            interval: number("interval", 30),
            splay: number("splay", 0),
        }
    }

    fn pause(&self) -> Duration {
        Duration::from_secs(self.interval + RandomState::new().hash_one(0) % (self.splay + 1))
    }
}

pub fn run(
    sys: &Inspect,
    chunk: &Chunk,
    test: bool,
    attempt: impl Fn() -> Result<Map>,
) -> Result<Map> {
    let mut result = attempt()?;
    let Some(retry) = chunk.get("retry") else { return Ok(result) };
    let policy = Policy::read(sys, chunk, retry);
    let field = |result: &Map, key: &str| result.get(key).cloned().unwrap_or_default();
    if test {
        let (Policy { attempts, interval, splay, .. }, until) =
            (&policy, Value::from(policy.until));
        let comment = format!(
            "{}  The state would be retried every {interval} seconds (with a splay of up to {splay} seconds) \
             a maximum of {attempts} times or until a result of {until} is returned",
            field(&result, "comment")
        );
        result.insert("comment", comment);
        return Ok(result);
    }

    let (start_time, mut history, mut elapsed) = (field(&result, "start_time"), String::new(), 0.0);
    let duration = |result: &Map| field(result, "duration").as_float().unwrap_or_default();
    for number in 1..policy.attempts {
        let (outcome, comment) = (field(&result, "result"), field(&result, "comment"));
        if outcome == policy.until.into() {
            break;
        }
        history += &format!(
            "Attempt {number}: Returned a result of \"{outcome}\", with the following comment: \"{comment}\"\n"
        );
        let pause = policy.pause();
        sys.sleep(pause)?;
        elapsed += duration(&result) + milliseconds(pause);
        result = attempt()?;
    }
    let (comment, duration) =
        (format!("{history}{}", field(&result, "comment")), elapsed + duration(&result));
    result
        .extend(map! { "comment" => comment, "duration" => duration, "start_time" => start_time });
    Ok(result)
}
