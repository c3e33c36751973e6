//! The pillar of a minion without a master.

use std::path::Path;
use std::sync::Arc;

use pinch_sdk::message::{Call, Intent, Role};
use pinch_sdk::{Caller, Map, Result, Value, list};

use crate::job::{Session, View};
use crate::minion::{Minion, Mode};

const ANY_ENVIRONMENT: &str = "__env__";

/// `fields` may hold `saltenv`, `pillarenv` and `pillar_override`.
pub fn compile(minion: &'static Minion, fields: &Map) -> Result<Map> {
    let config = &minion.config;
    let environment = |name| match fields.get(name).filter(|value| value.is_truthy()) {
        Some(named) => Some(named.to_string()),
        None => config.get::<Option<String>>(name),
    };
    let saltenv = environment("saltenv");
    let pillarenv = environment("pillarenv")
        .or_else(|| saltenv.clone().filter(|_| config.get("pillarenv_from_saltenv")));
    let wanted = pillarenv.as_deref().or(saltenv.as_deref()).unwrap_or("base");
    let roots = settle(config.get("pillar_roots"), wanted)?;
    let top_file: String = config.get("state_top");
    let top_file = top_file.trim_start_matches("salt://").trim_start_matches('/');
    let overrides = fields.get("pillar_override").and_then(Value::as_map).cloned();
    let mut configured = config.get::<Option<Map>>("pillar").unwrap_or_default();

    let mut folders = roots.values().filter_map(Value::as_list).flatten().filter_map(Value::as_str);
    if !folders.any(|folder| Path::new(folder).join(top_file).is_file()) {
        configured.merge_deep(overrides.unwrap_or_default());
        return Ok(configured);
    }
    // The agent compiles again when slow grains come in, from the thread that others wait for.
    let grains = (minion.mode == Mode::Agent).then(|| minion.grains.collect(minion, None));
    let call = Call {
        role: Role::Support,
        name: "localpillar.compile".into(),
        args: list![roots, top_file, saltenv, pillarenv, overrides].into(),
        caller: Caller::Module,
        intent: Intent::Inspect,
    };
    let view = View::for_pillar(grains, Arc::new(configured));
    Session::run_aside(minion, "pillar", view, |session| session.call(call))??.value.parse()
}

/// Gives the roots under `__env__` to the wanted environment, unless it has its own.
fn settle(mut roots: Map, wanted: &str) -> Result<Map> {
    let climbs = wanted.split('/').any(|part| matches!(part, "" | ".."));
    if let Some(shared) = roots.remove(ANY_ENVIRONMENT).filter(|_| !climbs) {
        let shared = shared.parse::<Vec<String>>()?.into_iter();
        let own: Value = shared.map(|folder| folder.replace(ANY_ENVIRONMENT, wanted)).collect();
        roots.get_or_insert(wanted, own);
    }
    Ok(roots)
}
