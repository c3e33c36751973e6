//! Which commands the operator may run: `cmd_blacklist_glob` and `cmd_whitelist_glob`.

use pinch_sdk::glob;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

use crate::line::Line;

/// As in Salt, the lists do not bind templates and states.
pub fn permit(sys: &Inspect, line: &Line) -> Result<()> {
    if sys.caller() != Caller::Operator {
        return Ok(());
    }
    let text = line.joined();
    let is_on = |list: &[String]| list.iter().any(|pattern| glob::matches(pattern, &text));
    let blacklist = patterns(sys, "cmd_blacklist_glob")?;
    let whitelist = patterns(sys, "cmd_whitelist_glob")?;
    if is_on(&blacklist) || !(whitelist.is_empty() || is_on(&whitelist)) {
        bail!("The shell command \"{}\" is not permitted", line.shown(true));
    }
    Ok(())
}

/// Looks where `config.get` does, but by itself, so that disabling `config` lifts no ban.
fn patterns(sys: &Inspect, name: &str) -> Result<Vec<String>> {
    let places: [(Tree, &[&str]); 4] = [
        (Tree::Options, &[name]),
        (Tree::Grains, &[name]),
        (Tree::Pillar, &[name]),
        (Tree::Pillar, &["master", name]),
    ];
    for (tree, path) in places {
        if let Some(found) = sys.lookup(tree, path.iter().copied())? {
            let list = found.is_truthy().then(|| found.parse::<OneOrMany<String>>()).transpose();
            return Ok(list.context(name)?.map(|list| list.0).unwrap_or_default());
        }
    }
    Ok(Vec::new())
}
