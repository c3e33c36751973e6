//! States that only pretend. They have a file of their own, so that they work with the `test`
//! module disabled, as Salt's do.
#![forbid(unsafe_code)]

mod pillar;

use std::hash::{BuildHasher, RandomState};

use pinch_sdk::prelude::*;

pinch_sdk::module! {
    states "test": [
        nop, succeed_without_changes, fail_without_changes, succeed_with_changes, fail_with_changes,
        configurable_test_state, show_notification, pillar::check_pillar, mod_watch,
    ],
}

/// What these states take. People hang arguments on them for `use` to copy, so any is welcome.
#[derive(ArgumentGroup)]
struct Pretence {
    /// Replaces the usual comment.
    comment: Option<String>,
    #[arg(keywords)]
    _others: Map,
}

impl Pretence {
    fn comment_or(self, usual: &str) -> String {
        self.comment.unwrap_or_else(|| usual.into())
    }
}

fn pretend_change(done: Done) -> Done {
    done.changed("testing", "Unchanged", "Something pretended to change")
}

fn undecided(comment: &str) -> Done {
    Done { result: None, ..Done::new(comment) }
}

fn plan(dry_run: Done, real: Done) -> Result<Plan> {
    Ok(Plan::with_forecast(dry_run, |_| Ok(real)))
}

/// Does nothing, and succeeds.
#[state]
fn nop(_name: Value, #[arg(group)] _pretence: Pretence) -> Result<Plan> {
    Ok(Plan::keep("Success!"))
}

/// Succeeds, and reports no change.
#[state]
fn succeed_without_changes(_name: Value, #[arg(group)] pretence: Pretence) -> Result<Plan> {
    Ok(Plan::keep(pretence.comment_or("Success!")))
}

/// Fails, and reports no change.
#[state]
fn fail_without_changes(_name: Value, #[arg(group)] pretence: Pretence) -> Result<Plan> {
    let dry_run = Done::failed("If we weren't testing, this would be a failure!");
    plan(dry_run, Done::failed(pretence.comment_or("Failure!")))
}

/// Succeeds, and reports a change.
#[state]
fn succeed_with_changes(_name: Value, #[arg(group)] pretence: Pretence) -> Result<Plan> {
    let dry_run = undecided("If we weren't testing, this would be successful with changes");
    plan(pretend_change(dry_run), pretend_change(Done::new(pretence.comment_or("Success!"))))
}

/// Fails, and reports a change.
#[state]
fn fail_with_changes(_name: Value, #[arg(group)] pretence: Pretence) -> Result<Plan> {
    let dry_run = undecided("If we weren't testing, this would be failed with changes");
    plan(pretend_change(dry_run), pretend_change(Done::failed(pretence.comment_or("Failure!"))))
}

/// `True`, `False`, or `Random`, which is `None`.
struct Choice(Option<bool>);

impl FromValue for Choice {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Bool(choice) => Ok(Self(Some(choice))),
            Value::Str(word) if word.eq_ignore_ascii_case("random") => Ok(Self(None)),
            other => Err(other.mismatch("True, False or Random")),
        }
    }
}

impl Choice {
    fn decide(&self) -> bool {
        self.0.unwrap_or_else(|| RandomState::new().hash_one(0).is_multiple_of(2))
    }
}

/// Gives the result that it is told to.
#[state]
fn configurable_test_state(
    _name: Value,
    /// `True`, `False` or `Random`.
    #[arg(default = true)]
    changes: Choice,
    /// `True`, `False` or `Random`.
    #[arg(default = true)]
    result: Choice,
    #[arg(default = "")] comment: String,
    warnings: Option<OneOrMany<String>>,
    /// Fail in a dry run too.
    #[arg(default = false)]
    allow_test_mode_failure: bool,
) -> Result<Plan> {
    let real = Done { result: Some(result.decide()), ..Done::new(&comment) };
    let real = if changes.decide() { pretend_change(real) } else { real };
    let real = warnings.into_iter().flat_map(|warnings| warnings.0).fold(real, Done::warn);
    let forecast = match (allow_test_mode_failure, result.0, changes.0) {
        (true, Some(false), _) => Some(false),
        (_, _, Some(false)) => Some(true),
        _ => None,
    };
    let comment = if comment.is_empty() { "This is a test".into() } else { comment };
    plan(Done { result: forecast, comment, ..real.clone() }, real)
}

/// Succeeds, with `text` as its comment.
#[state]
fn show_notification(
    _name: Value,
    text: Option<OneOrMany<Value>>,
    #[arg(keywords)] _others: Map,
) -> Result<Plan> {
    let lines: Vec<_> = text.iter().flat_map(|lines| lines.iter()).map(Value::to_string).collect();
    match lines.join("\n") {
        text if text.is_empty() => Err(Error::invalid("Missing required argument text.")),
        text => Ok(Plan::keep(text)),
    }
}

/// Reports which watched states changed.
#[state]
fn mod_watch(
    _name: Value,
    #[arg(name = "__reqs__", keyword)] requisites: Option<Map>,
    #[arg(keywords)] mut given: Map,
) -> Result<Plan> {
    let watched =
        requisites.as_ref().and_then(|kinds| kinds.get("watch")?.as_list()).unwrap_or_default();
    let changed =
        watched.iter().filter(|chunk| chunk.get("__changed__").is_some_and(Value::is_truthy));
    let names: Value = changed
        .filter_map(|chunk| Some(format!("{}: {}", chunk.get("state")?, chunk.get("__id__")?)))
        .collect();
    let changes = given.remove("changes").and_then(|changes| changes.parse().ok());
    let comment =
        given.get("comment").map_or_else(|| "Watch statement fired.".into(), Value::to_string);
    let done = Done {
        result: Some(given.get("result").is_none_or(Value::is_truthy)),
        ..Done::new(comment)
    };
    Ok(done
        .with_changes(changes.unwrap_or_else(|| map! { "Requisites with changes" => names }))
        .into())
}
