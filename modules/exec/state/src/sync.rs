//! Fetches the tree's own modules before a run.

use pinch_sdk::message::{Refresh, Role};
use pinch_sdk::prelude::*;

use crate::Attempt;
use crate::settings::{Names, Settings};
use crate::top::Matches;

/// From the environments in which the top file matches.
pub fn before_highstate(sys: &Modify, settings: &Settings, matches: &Matches) -> Attempt<()> {
    if !sys.option("autoload_dynamic_modules")? {
        return Ok(());
    }
    let saltenvs: Value = matches.iter().map(|(saltenv, _)| saltenv).collect();
    let forms: Map = sys.support("fileclient.sync", list![(), saltenvs])?.parse()?;
    // Also if nothing has changed, since another job may have synced after this one began.
    sys.refresh(Refresh::Modules)?;
    if forms.traverse(["grains", "is_touched"]).is_some_and(Value::is_truthy) {
        sys.refresh(Refresh::Grains)?;
        settings.load_pillar(sys)?;
        settings.check_pillar(sys)?;
    }
    Ok(())
}

/// The argument `sync_mods`.
pub fn on_request(sys: &Modify, wanted: Value, saltenv: Option<&str>) -> Result<()> {
    let Names(mut kinds) = if wanted == true.into() { "all".into() } else { wanted }.parse()?;
    if kinds.iter().any(|kind| kind == "all") {
        kinds = vec!["all".into()];
    }
    for kind in kinds {
        let function = format!("saltutil.sync_{kind}");
        if sys.exists(Role::Function, &function)? {
            sys.call(&function, map! { "saltenv" => saltenv })?;
        } else {
            sys.warn(format!("Invalid custom module type '{kind}', ignoring"));
        }
    }
    Ok(())
}
