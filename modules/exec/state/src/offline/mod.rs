//! `offline_states`: a highstate that keeps a copy of itself, and applies that copy when the master
//! is out of reach. See `docs/offline.md`.

mod shelf;

use pinch_sdk::message::Tape;
use pinch_sdk::prelude::*;
use shelf::{Copy, Shelf};

use crate::Attempt;
use crate::functions::apply::run_high;
use crate::functions::within_run;
use crate::high::High;
use crate::settings::{RunArgs, Settings};

const NOTICE: &str = "offline_|-offline_states_|-offline_states_|-None";

/// `variant` holds the arguments that a copy is good for. Without one, none is kept or used.
pub fn highstate(
    sys: &Modify,
    args: RunArgs,
    variant: Option<Map>,
    compile: impl Fn(&mut Settings) -> Attempt<High>,
) -> Result<Value> {
    let is_on = sys.option("offline_states")?
        && sys.option::<String>("file_client")? == "remote"
        && !is_taped(sys)?;
    let Some(variant) = variant.filter(|_| is_on) else {
        return within_run(sys, args, None, |settings| {
            let high = compile(settings)?;
            run_high(sys, settings, high)
        });
    };
    let shelf = Shelf::new(sys, variant)?;
    let fault = match sys.master_fault()? {
        Some(fault) => fault,
        None => {
            let mut has_begun = false;
            let outcome = with_tape(sys, Tape::Recording(Map::new()), None, || {
                within_run(sys, args.clone(), None, |settings| {
                    let high = compile(settings)?;
                    run_and_keep(sys, settings, high, &shelf, &mut has_begun)
                })
            });
            match sys.master_fault()?.filter(|_| !has_begun) {
                Some(fault) => fault,
                None => return outcome,
            }
        }
    };
    apply_copy(sys, args, &shelf, &fault)
}

/// A highstate within a highstate is part of the outer one's copy.
fn is_taped(sys: &Inspect) -> Result<bool> {
    let outer = sys.swap_tape(None)?;
    let is_taped = outer.is_some();
    sys.swap_tape(outer).map(|_| is_taped)
}

fn with_tape<T>(
    sys: &Inspect,
    tape: Tape,
    spares: Option<std::path::PathBuf>,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let start_afresh = |spares: Value| sys.support("fileclient.start_afresh", list![spares]);
    start_afresh(spares.into())?;
    sys.swap_tape(Some(tape))?;
    let outcome = work();
    sys.swap_tape(None).and_then(|_| start_afresh(Value::Null)).and(outcome)
}

fn run_and_keep(
    sys: &Modify,
    settings: &Settings,
    high: High,
    shelf: &Shelf,
    has_begun: &mut bool,
) -> Attempt<Value> {
    // A run gets this far with errors in pillar only by `force`.
    if settings.test || settings.mock || sys.pillar("_errors")?.is_some() {
        *has_begun = true;
        return run_high(sys, settings, high);
    }
    // Ahead of the run, so that losing the master in it does not cost the copy.
    let gathered = gather(sys, sources(&high));
    if let Some(fault) = sys.master_fault()?.filter(|_| gathered.is_err()) {
        return Err(Error::failed(fault).into());
    }
    *has_begun = true;
    let mut results = run_high(sys, settings, high.clone())?;
    if sys.retcode() != 0 {
        return Ok(results);
    }
    let keep = |files| match sys.swap_tape(None)? {
        Some(Tape::Recording(answers)) => {
            shelf.keep(sys, &Copy { high: high.into_value(), answers }, &files)
        }
        _ => bail!("its tape is gone"),
    };
    if let Err(error) = gathered.and_then(|_| gather(sys, Vec::new())).and_then(keep) {
        // An older copy would undo what has just been applied.
        shelf.discard(sys);
        add_notice(
            sys,
            &mut results,
            format!("There is no offline copy of this highstate: {error}"),
        );
    }
    Ok(results)
}

fn gather(sys: &Inspect, sources: Vec<Value>) -> Result<Map> {
    let max_bytes: Value = sys.option("offline_states_max_bytes")?;
    sys.support("fileclient.gather", list![sources, max_bytes])?.parse()
}

/// Every `salt://` URL with its saltenv: a state that does not run now may have to offline.
fn sources(high: &High) -> Vec<Value> {
    let mut sources = Vec::new();
    let extensions = high.extensions.iter().map(|(id, body)| (id, Value::from(body.clone())));
    for (id, declaration) in
        high.declarations.iter().map(|(id, body)| (id, body.clone())).chain(extensions)
    {
        let saltenv = declaration.get("__env__").cloned().unwrap_or_else(|| "base".into());
        let mut pending = vec![id, &declaration];
        while let Some(value) = pending.pop() {
            match value {
                Value::Str(url) if url.starts_with("salt://") => {
                    sources.push(list![url, &saltenv].into())
                }
                Value::List(items) => pending.extend(items),
                Value::Map(map) => pending.extend(map.keys().chain(map.values())),
                _ => {}
            }
        }
    }
    sources
}

fn apply_copy(sys: &Modify, args: RunArgs, shelf: &Shelf, fault: &str) -> Result<Value> {
    let found = shelf.read().map_err(|error| Error::failed(format!("{fault}. {error}")))?;
    let Some((Copy { high, answers }, since)) = found else {
        bail!("{fault}. There is no offline copy of a highstate with these arguments");
    };
    let mut results = with_tape(sys, Tape::Replaying(answers), Some(shelf.files()), || {
        within_run(sys, args, None, |settings| {
            settings.prepare_rendering(sys)?;
            run_high(sys, settings, High::from_data(high.parse()?))
        })
    })?;
    let notice = format!("This is the offline copy of the highstate, as kept on {since}. {fault}");
    add_notice(sys, &mut results, notice);
    Ok(results)
}

/// As a state of its own, since callers expect nothing else among the results.
fn add_notice(sys: &Inspect, results: &mut Value, notice: String) {
    sys.warn(&notice);
    match results {
        Value::Map(results) => {
            let result = map! {
                "name" => "offline_states",
                "changes" => Map::new(),
                "result" => true,
                "comment" => &notice,
                "warnings" => list![notice],
                "__id__" => "offline_states",
                "__sls__" => (),
                "__run_num__" => results.len(),
                "duration" => 0.0,
            };
            results.insert(NOTICE, result);
        }
        Value::List(faults) => faults.push(notice.into()),
        _ => {}
    }
}
