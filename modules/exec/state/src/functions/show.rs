//! The functions that show what would be applied. They do not wait for a run in progress.

use pinch_sdk::prelude::*;

use super::{compile, match_top, render_named, within_run};
use crate::high::High;
use crate::run::Applier;
use crate::settings::{Names, RunArgs, Settings};
use crate::sls::Rendering;
use crate::{Attempt, unless_faults};

fn render_top(sys: &Inspect, settings: &mut Settings) -> Attempt<High> {
    let (mut library, matches) = match_top(sys, settings, None)?;
    Rendering::new(&mut library)?.render_all(&matches)
}

/// In run order. The target of a `prereq` stands twice, as it is called twice.
fn chunks(sys: &Modify, settings: &Settings, high: High) -> Attempt<Vec<Map>> {
    let graph = compile(&Applier::new(sys, settings)?, high)?;
    Ok(graph.order.iter().map(|node| graph.chunk_of(*node).0.clone()).collect())
}

/// The SLS names that the top file gives this minion, by environment.
#[function(example = "state.show_top")]
pub fn show_top(sys: &Modify, #[arg(group)] args: RunArgs) -> Result<Value> {
    within_run(sys, args, None, |settings| {
        Ok(Map::from_iter(match_top(sys, settings, None)?.1).into())
    })
}

/// The rendered declarations of a highstate.
#[function(example = "state.show_highstate")]
pub fn show_highstate(sys: &Modify, #[arg(group)] args: RunArgs) -> Result<Value> {
    within_run(sys, args, None, |settings| Ok(render_top(sys, settings)?.into_value()))
}

/// The states of a highstate, in the order that they would run.
#[function(example = "state.show_lowstate")]
pub fn show_lowstate(sys: &Modify, #[arg(group)] args: RunArgs) -> Result<Value> {
    within_run(sys, args, None, |settings| {
        let high = render_top(sys, settings)?;
        Ok(chunks(sys, settings, high)?.into())
    })
}

/// The SLS files that a highstate takes states from.
#[function(example = "state.show_states")]
pub fn show_states(sys: &Modify, #[arg(group)] args: RunArgs) -> Result<Value> {
    within_run(sys, args, None, |settings| {
        let high = render_top(sys, settings)?;
        let names: Map = chunks(sys, settings, high)?
            .into_iter()
            .map(|mut chunk| (chunk.remove("__sls__"), ()))
            .collect();
        Ok(names.keys().collect())
    })
}

/// The rendered declarations of the named SLS files.
#[function(example = "state.show_sls web")]
pub fn show_sls(sys: &Modify, mods: Names, #[arg(group)] args: RunArgs) -> Result<Value> {
    within_run(sys, args, Some("base"), |settings| {
        let high = render_named(sys, settings, mods)?;
        Ok(unless_faults(high.faults(), high)?.into_value())
    })
}

/// The states of the named SLS files, in the order that they would run.
#[function(example = "state.show_low_sls web")]
pub fn show_low_sls(sys: &Modify, mods: Names, #[arg(group)] args: RunArgs) -> Result<Value> {
    within_run(sys, args, Some("base"), |settings| {
        let high = render_named(sys, settings, mods)?;
        Ok(chunks(sys, settings, high)?.into())
    })
}

/// Whether the named SLS files exist and render.
#[function(example = "state.sls_exists web")]
pub fn sls_exists(sys: &Modify, mods: Names, #[arg(group)] args: RunArgs) -> Result<bool> {
    let exists = show_sls(sys, mods, args)?.as_map().is_some();
    sys.set_retcode(0);
    Ok(exists)
}

/// Whether the named SLS files declare all of these IDs.
#[function(example = "state.id_exists nginx web")]
pub fn id_exists(
    sys: &Modify,
    ids: Names,
    mods: Names,
    #[arg(group)] args: RunArgs,
) -> Result<bool> {
    let declarations = show_sls(sys, mods, args)?;
    Ok(ids.0.iter().all(|id| declarations.get(id).is_some()))
}
