//! `state.disable`: keeps SLS files, state functions or the highstate from running. As in Salt,
//! the list is a static grain.

use pinch_sdk::prelude::*;

use crate::settings::Names;
use crate::{Attempt, unless_faults};

const GRAIN: &str = "state_runs_disabled";

pub fn patterns(sys: &Inspect) -> Result<Vec<String>> {
    Ok(sys.grain(GRAIN)?.and_then(|patterns| patterns.parse().ok()).unwrap_or_default())
}

/// `web.*` disables every file below `web`.
pub fn check_files(sys: &Inspect, names: &Names) -> Attempt<()> {
    let patterns = patterns(sys)?;
    let complaint = |name: &String, pattern: &String| {
        let is_below =
            || name.split_once('.').is_some_and(|(top, _)| pattern.split('.').next() == Some(top));
        let cause = match pattern.contains(".*") {
            true => is_below().then(|| format!(" by \"{pattern}\""))?,
            false => (name == pattern).then(String::new)?,
        };
        Some(format!(
            "The state file \"{name}\" is currently disabled{cause}, to re-enable, run state.enable {pattern}."
        ))
    };
    let faults = names
        .0
        .iter()
        .flat_map(|name| patterns.iter().filter_map(move |pattern| complaint(name, pattern)));
    Ok(unless_faults(faults.collect(), ())?)
}

/// Keeps SLS files, state functions or `highstate` from running until they are enabled again.
#[function(example = "state.disable highstate")]
pub fn disable(sys: &Modify, states: Names) -> Result<Map> {
    switch(sys, states, true)
}

/// Undoes `state.disable`.
#[function(example = "state.enable highstate")]
pub fn enable(sys: &Modify, states: Names) -> Result<Map> {
    switch(sys, states, false)
}

/// What `state.disable` has disabled.
#[function(example = "state.list_disabled")]
pub fn list_disabled(sys: &Inspect) -> Result<Value> {
    Ok(sys.grain(GRAIN)?.unwrap_or_else(|| "".into()))
}

fn switch(sys: &Modify, names: Names, off: bool) -> Result<Map> {
    let before = patterns(sys)?;
    let (mut after, mut lines) = (before.clone(), Vec::new());
    for name in names.0 {
        let already = after.contains(&name) == off;
        lines.push(format!(
            "Info: {name} state {}{}.",
            if already { "already " } else { "" },
            if off { "disabled" } else { "enabled" }
        ));
        match (already, off) {
            (true, _) => {}
            (false, true) => after.push(name),
            (false, false) => after.retain(|other| *other != name),
        }
    }
    if after != before {
        sys.call("grains.setval", list![GRAIN, after])?;
    }
    Ok(map! { "res" => true, "msg" => lines.join("\n") })
}
