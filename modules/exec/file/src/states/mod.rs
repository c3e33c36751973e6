//! The states. Salt words a dry run and a real one differently, so most plans spell out both.

pub mod accumulate;
pub mod append;
pub mod cache;
mod check;
mod clean;
mod contents;
pub mod decode;
pub mod directory;
pub mod editing;
mod install;
mod listing;
pub mod managed;
mod origin;
pub mod patch;
pub mod presence;
pub mod recurse;
pub mod retention;
pub mod serialize;
pub mod special;
pub mod symlink;
mod texts;
pub mod tidy;
pub mod transfer;

use pinch_sdk::prelude::*;

use crate::access::Access;
use crate::path::Name;

/// What a dry run reports when something would change.
fn pending(comment: impl Into<String>, changes: Map) -> Done {
    Done { result: None, ..Done::new(comment).with_changes(changes) }
}

/// The same plan, with something done to the outcome of both kinds of run.
fn amended(plan: Plan, amend: impl Fn(Done) -> Done + 'static) -> Plan {
    let forecast = amend(plan.forecast().clone());
    if !plan.is_change() {
        return forecast.into();
    }
    Plan::with_forecast(forecast, move |sys| plan.apply(sys).map(amend))
}

fn with_warnings(plan: Plan, warnings: Vec<String>) -> Plan {
    if warnings.is_empty() {
        return plan;
    }
    amended(plan, move |done| warnings.iter().fold(done, Done::warn))
}

/// Fails with all that is wrong with the arguments of a link.
fn preflight(name: &Name, access: &Access, more: Option<String>) -> Result<()> {
    let complaints = [
        access.unknown_user().map(|user| format!("User {user} does not exist")),
        access.unknown_group().map(|group| format!("Group {group} does not exist")),
        name.require_absolute().err().map(|error| error.message),
        more,
    ];
    match complaints.into_iter().flatten().collect::<Vec<_>>().as_slice() {
        [] => Ok(()),
        [only] => bail!("{only}"),
        several => bail!("{}.", several.join(". ")),
    }
}

/// Makes an error a failed state, unless it is that the job was killed.
pub fn failure(error: Error) -> Result<Done> {
    match error.kind {
        pinch_sdk::ErrorKind::Cancelled => Err(error),
        _ => Ok(Done::failed(error.message)),
    }
}

/// Puts what was tried before an error's message.
fn prefixed(prefix: &str, error: Error) -> Error {
    Error::new(error.kind, format!("{prefix}: {error}"))
}
