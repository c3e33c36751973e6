//! Whether a state runs, given how its requisites came out.

use pinch_sdk::{Map, Value};

use pinch_requisite::Requisite;

/// What matters of a result to the states that depend on it.
#[derive(Debug, Clone, Copy)]
pub struct Summary {
    /// `None` in a dry run that would change something.
    pub result: Option<bool>,
    pub changed: bool,
    /// False if its own requisites held it back.
    pub ran: bool,
    /// It returned `skip_req`: its changes are not to set anything off.
    pub muted: bool,
}

impl Summary {
    pub fn of(result: &Map) -> Self {
        Self {
            result: result.get("result").and_then(Value::as_bool),
            changed: result.get("changes").is_some_and(Value::is_truthy),
            ran: result.get("__state_ran__").is_none_or(Value::is_truthy),
            muted: result.get("skip_req").is_some_and(Value::is_truthy),
        }
    }

    pub fn failed(&self) -> bool {
        self.result == Some(false)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Run,
    /// Run, and call `mod_watch` if that changes nothing.
    RunAndWatch,
    /// Run, and say that `mod_watch` was held back.
    RunUnwatched,
    RequisiteFailed,
    /// Succeed without running, with this comment.
    Skip(&'static str),
}

pub fn decide(requisites: &[(Requisite, Summary)]) -> Verdict {
    use Requisite::*;
    let of = |kinds: &'static [Requisite]| {
        requisites.iter().filter(move |(kind, _)| kinds.contains(kind)).map(|(_, found)| found)
    };
    let fired = |found: &Summary| found.changed && !found.failed();
    let succeeded = |found: &Summary| found.result == Some(true);

    let any_failed = of(&[Require, Watch, Prereq]).any(Summary::failed);
    let none_usable =
        |kind| of(kind).any(Summary::failed) && !of(kind).any(|found| !found.failed() && found.ran);
    if any_failed || none_usable(&[RequireAny]) || none_usable(&[WatchAny]) {
        return Verdict::RequisiteFailed;
    }
    let only_muted =
        |kinds| of(kinds).any(fired) && of(kinds).all(|found| found.muted || !fired(found));
    if only_muted(&[Onchanges, OnchangesAny, Prereq]) {
        return Verdict::Skip("State was not run because requisites were skipped by another state");
    }
    if of(&[Prereq]).next().is_some() && of(&[Prereq]).any(succeeded) {
        let will_change = of(&[Prereq]).any(|found| found.result.is_none());
        return if will_change { Verdict::Run } else { Verdict::Skip("No changes detected") };
    }

    let none_failed =
        |kind| of(kind).any(succeeded) && !of(kind).any(|found| !succeeded(found) && found.ran);
    let awaits_failure =
        none_failed(&[Onfail]) || none_failed(&[OnfailAny]) || of(&[OnfailAll]).any(succeeded);
    let changes = || of(&[Onchanges, OnchangesAny]);
    let (saw_change, watched_change) = (changes().any(fired), of(&[Watch, WatchAny]).any(fired));
    if awaits_failure && !(saw_change && watched_change) {
        Verdict::Skip("State was not run because onfail req did not change")
    } else if changes().next().is_some() && !saw_change {
        Verdict::Skip("State was not run because none of the onchanges reqs changed")
    } else if only_muted(&[Watch, WatchAny]) {
        Verdict::RunUnwatched
    } else if watched_change {
        Verdict::RunAndWatch
    } else {
        Verdict::Run
    }
}

#[cfg(test)]
mod tests {
    use super::Requisite::*;
    use super::*;

    const KEPT: Summary = Summary { result: Some(true), changed: false, ran: true, muted: false };
    const CHANGED: Summary = Summary { changed: true, ..KEPT };
    const FAILED: Summary = Summary { result: Some(false), ..KEPT };

    #[test]
    fn any_needs_one_and_all_needs_each() {
        assert_eq!(decide(&[(Require, KEPT), (Require, FAILED)]), Verdict::RequisiteFailed);
        assert_eq!(decide(&[(RequireAny, KEPT), (RequireAny, FAILED)]), Verdict::Run);
        assert_eq!(decide(&[(WatchAny, CHANGED), (WatchAny, FAILED)]), Verdict::RunAndWatch);
        assert_eq!(decide(&[(Onfail, KEPT), (Onfail, FAILED)]), Verdict::Run);
        assert!(matches!(decide(&[(OnfailAll, KEPT), (OnfailAll, FAILED)]), Verdict::Skip(_)));
        assert_eq!(decide(&[(Onchanges, KEPT), (Onchanges, CHANGED)]), Verdict::Run);
    }
}
