//! One run of a scheduled job, and its return in the shape that Salt's scheduler gives it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use pinch_sdk::{Map, Value, clock, map};
use pinch_timetable::Task;

use super::agenda::MINE_JOB;
use crate::agent::Dispatcher;
use crate::job::Job;
use crate::minion::Minion;

pub const KEYWORD_MARK: &str = "__kwarg__";
/// What Salt's scheduler gives a function that raised an error.
const ERROR_RETCODE: i32 = 254;

pub async fn run(minion: &'static Minion, dispatcher: &'static Dispatcher, task: Task) {
    let Task { name, function, args, kwargs, metadata, return_as, .. } = task;
    let with_keywords = |kwargs: Option<Map>| -> Value {
        args.iter().cloned().chain(kwargs.map(Value::from)).collect()
    };
    let marked = |mut kwargs: Map| {
        kwargs.insert(KEYWORD_MARK, true);
        kwargs
    };
    // What Salt's scheduler tells of a job, both while it runs and in its return.
    let about = map! {
        "id" => &minion.config.id,
        "fun" => &function,
        "fun_args" => with_keywords(kwargs.clone()),
        "schedule" => &name,
        "pid" => std::process::id(),
    };
    let mut publish = map! { "jid" => new_jid(), "arg" => with_keywords(kwargs.map(marked)) };
    publish.extend(&about);
    publish.extend(metadata.map(|metadata| ("metadata", stamped(metadata, clock::now()))));
    let shape = |fields: Option<Map>| {
        minion.scheduler.agenda.lock().ended(&name);
        let mut fields = fields?;
        let raised = is_error(&fields);
        if raised {
            // Its message may quote arguments, and so secrets.
            log::warn!("The scheduled job '{name}' failed: {function} ended with an error");
            fields.insert("retcode", ERROR_RETCODE);
            fields.remove("out");
        }
        fields.extend(about);
        fields.extend(map! { "jid" => return_as?, "success" => !raised });
        Some(fields)
    };
    dispatcher.run_own(&name, &publish, shape).await;
}

/// Never the same twice running, even where the clock is coarse.
pub fn new_jid() -> String {
    static LAST: AtomicU64 = AtomicU64::new(0);
    loop {
        let jid = clock::new_jid();
        let mark = jid.get(2..).and_then(|digits| digits.parse().ok());
        if mark.is_none_or(|mark| LAST.swap(mark, Ordering::Relaxed) != mark) {
            return jid;
        }
    }
}

/// Whether the return is the agent's account of an error, and not what the function gave.
fn is_error(fields: &Map) -> bool {
    fields.get_str("out") == Some("nested") && fields.get("success") == Some(&false.into())
}

fn stamped(mut metadata: Map, now: Duration) -> Map {
    metadata.extend(map! {
        "_TOS" => clock::local_time("%z", now.as_secs()),
        "_TS" => clock::local_time("%c", now.as_secs()),
        // Salt ends it with the month, where the minute was meant.
        "_TT" => clock::utc_time("%Y %B %d %a %H %m", now.as_secs()),
    });
    metadata
}

/// The arguments of one of the agent's own jobs, in which a text like `A=1 make` is no keyword.
pub fn split_arguments(mut arg: Vec<Value>) -> (Vec<Value>, Map) {
    let keywords = arg.pop_if(|last| last.get(KEYWORD_MARK).is_some());
    let mut keywords: Map = keywords.and_then(|map| map.parse().ok()).unwrap_or_default();
    keywords.remove(KEYWORD_MARK);
    (arg, keywords)
}

/// The mine is kept up to date even where the operator may not call it.
pub fn is_exempt_from_whitelist(job: &Job, function: &str) -> bool {
    job.own.is_some()
        && function == "mine.update"
        && job.publish().get_str("schedule") == Some(MINE_JOB)
}
