//! How the functions word their results.

use pinch_sdk::prelude::*;

pub fn outcome(result: bool, comment: impl Into<Value>) -> Map {
    map! { "comment" => comment.into(), "result" => result }
}

pub fn with_changes(result: bool, comment: impl Into<Value>, changes: Map) -> Map {
    let mut outcome = outcome(result, comment);
    outcome.insert("changes", changes);
    outcome
}

pub fn unchanged(result: bool, comment: impl Into<Value>) -> Map {
    with_changes(result, comment, Map::new())
}

pub fn no_such_job(name: &str) -> String {
    format!("Job {name} does not exist.")
}

/// The result has only Salt's words, so the log gives the cause.
pub fn warn_of_pillar(sys: &Inspect, name: &str) {
    sys.warn(format!("The scheduled job '{name}' is defined in pillar; change it there"));
}
