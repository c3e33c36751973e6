//! The functions of `state`, and the steps that they share.

pub mod apply;
pub mod disable;
pub mod show;

use pinch_sdk::prelude::*;

use crate::graph::Graph;
use crate::high::High;
use crate::run::Applier;
use crate::settings::{Names, RunArgs, Settings};
use crate::sls::{Library, Rendering};
use crate::top::Matches;
use crate::{Attempt, Stop, low, sync};

// Salt's return codes.
const COMPILE_ERROR: i32 = 1;
const STATE_FAILURE: i32 = 2;
const PILLAR_FAILURE: i32 = 5;

/// Does `work` under the run's own options and pillar, and turns a stop into Salt's return for it.
pub fn within_run(
    sys: &Modify,
    args: RunArgs,
    default_saltenv: Option<&str>,
    work: impl FnOnce(&mut Settings) -> Attempt<Value>,
) -> Result<Value> {
    if let Some(wanted) = args.sync_mods.clone().filter(Value::is_truthy) {
        let configured: Option<String> = sys.option("saltenv")?;
        let saltenv = args.saltenv.as_deref().or(configured.as_deref()).or(default_saltenv);
        sync::on_request(sys, wanted, saltenv)?;
    }
    sys.scoped(|| conclude(sys, work(&mut Settings::new(sys, args, default_saltenv)?)))
}

fn conclude(sys: &Inspect, attempt: Attempt<Value>) -> Result<Value> {
    let (retcode, value) = match attempt {
        Ok(value) => return Ok(value),
        Err(Stop::Error(error)) => return Err(error),
        Err(Stop::Faults(faults)) => (COMPILE_ERROR, faults.into()),
        Err(Stop::NoStates(comment)) => {
            let result = map! { "result" => false, "comment" => comment, "name" => "No States", "changes" => Map::new(), "__run_num__" => 0 };
            (STATE_FAILURE, map! { "no_|-states_|-states_|-None" => result }.into())
        }
        Err(Stop::Pillar(errors)) => (
            PILLAR_FAILURE,
            [list!["Pillar failed to render with the following messages:"], errors].concat().into(),
        ),
    };
    sys.set_retcode(retcode);
    Ok(value)
}

fn render_named(sys: &Inspect, settings: &mut Settings, names: Names) -> Attempt<High> {
    settings.prepare_rendering(sys)?;
    let matches = vec![(settings.saltenv.clone().unwrap_or_default(), names.0)];
    Rendering::new(&mut Library::new(sys))?.render_all(&matches)
}

fn match_top<'a>(
    sys: &'a Inspect<'a>,
    settings: &mut Settings,
    file: Option<&str>,
) -> Attempt<(Library<'a>, Matches)> {
    settings.prepare_rendering(sys)?;
    let mut library = Library::new(sys);
    let matches = crate::top::matches(&mut library, settings, file)?;
    Ok((library, matches))
}

fn compile(applier: &Applier, high: High) -> Attempt<Graph> {
    let sys = applier.sys;
    let disabled = sys.option::<OneOrMany<String>>("disabled_requisites")?;
    let chunks = low::flatten(&high.resolve(&disabled, &|warning| sys.warn(warning))?);
    Ok(Graph::new(chunks, &disabled, &mut |module| applier.can_watch(module))?)
}
