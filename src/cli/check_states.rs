//! `pinch check --states`: what a tree needs that Pinch lacks.

use std::path::Path;

use pinch_sdk::manifest::{Entry, ParameterKind};
use pinch_sdk::message::{Call, Intent, Role};
use pinch_sdk::{Caller, Context, Map, Result, Value, list, map};

use super::display::print;
use super::load;
use super::options::Common;
use crate::job::{Session, View};
use crate::loader::Index;
use crate::minion::{Minion, Mode};
use crate::runtime;

pub fn run(common: &Common, folder: Option<&Path>) -> Result<i32> {
    let mut overrides = Map::new();
    if let Some(folder) = folder {
        let root = folder.read_dir().and_then(|_| folder.canonicalize());
        let root = root.with_context(|| format!("cannot read {}", folder.display()))?;
        overrides =
            map! { "file_client" => "local", "file_roots" => map! { "base" => list![root] } };
    }
    let minion = Minion::new(Mode::Call, load(common, overrides)?)?;
    let index = minion.loader.index();
    let call = Call {
        role: Role::Support,
        name: "treecheck.check".into(),
        args: list![catalogue(&index, Role::Function), catalogue(&index, Role::State)].into(),
        caller: Caller::Module,
        intent: Intent::Inspect,
    };
    let report = runtime::block_on(async {
        if let Some(link) = minion.link() {
            link.ensure_signed_in().await?;
        }
        let work = |session: &Session| session.call(call);
        Session::run(minion, "check", Default::default(), View::default(), work).await?
    })?;
    print(report.value.get("text").and_then(Value::as_str).unwrap_or_default())?;
    Ok((!report.value.get("passed").is_some_and(Value::is_truthy)).into())
}

/// With modules that do not apply here: the tree may be for other hosts, or install what they need.
fn catalogue(index: &Index, role: Role) -> Map {
    let mut known = Map::new();
    for file in &index.files {
        let tables = file.manifest().map(|manifest| manifest.tables).unwrap_or_default();
        for table in tables.iter().filter(|table| table.role == role) {
            for alias in &table.aliases {
                let ban =
                    index.policy.alias_ban(role, alias).or_else(|| index.policy.file_ban(file));
                for entry in &table.entries {
                    let name = format!("{alias}.{}", entry.name);
                    let is_served = |old: &Value| old.get("disabled").is_some_and(Value::is_null);
                    if !known.get(&name).is_some_and(is_served) {
                        known.insert(name, signature(entry, ban.as_deref()));
                    }
                }
            }
        }
    }
    known
}

fn signature(entry: &Entry, ban: Option<&str>) -> Map {
    let (mut names, mut refused, mut takes_any) = (list![], list![], false);
    for parameter in &entry.parameters {
        takes_any |= parameter.kind == ParameterKind::Keywords;
        names.push(Value::from(&parameter.name));
        if parameter.is_refused() {
            refused.push(Value::from(&parameter.name));
        }
    }
    map! { "parameters" => names, "refused" => refused, "takes_any" => takes_any, "disabled" => ban }
}
