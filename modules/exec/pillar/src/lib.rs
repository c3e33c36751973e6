//! Pillar, masked on its way to the operator.
#![forbid(unsafe_code)]

mod mask;
mod source;

use mask::{obfuscated, shown};
use pinch_merge::{FilterBy, extend_with_new, update};
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;
use source::{Environments, Source};

pinch_sdk::module! {
    functions "pillar": [get, fetch, item, items, data, ls, obfuscate, keys, raw, filter_by],
}

#[derive(ArgumentGroup)]
struct Lookup {
    /// A name, or a path such as `wifi:psk`.
    key: Value,
    /// What to return if there is no such key. Without it: empty text, or an error if
    /// `pillar_raise_on_missing` is on.
    default: Provided<Value>,
    /// Lays what is found over a default that is a mapping, or adds it to one that is a list.
    #[arg(default = false)]
    merge: bool,
    /// Whether lists within are merged too, in place of `pillar_merge_lists`.
    merge_nested_lists: Option<bool>,
    #[arg(default = ":")]
    delimiter: String,
    pillarenv: Option<String>,
    saltenv: Option<String>,
    /// Shows the values to the operator. Templates and states always see them.
    unmask: Option<bool>,
}

/// Returns one pillar value. Naming an environment compiles its pillar anew.
#[function(example = "pillar.get wifi:ssid unmask=True")]
fn get(sys: &Inspect, #[arg(group)] lookup: Lookup) -> Result<Value> {
    let Lookup { key, default, merge, merge_nested_lists, pillarenv, saltenv, .. } = lookup;
    let source = Source::choose(sys, Environments { pillarenv, saltenv }, None)?;
    let value = match (source.find(&key, &lookup.delimiter)?, default.0) {
        (Some(found), Some(default)) if merge => merged(sys, default, found, merge_nested_lists)?,
        (Some(value), _) | (None, Some(value)) => value,
        (None, None) if sys.option("pillar_raise_on_missing")? => return Err(not_found(&key)),
        (None, None) => "".into(),
    };
    Ok(shown(sys, value, lookup.unmask))
}

fn merged(sys: &Inspect, default: Value, found: Value, lists: Option<bool>) -> Result<Value> {
    Ok(match (default, found) {
        (Value::Map(mut default), Value::Map(found)) => {
            let lists = lists.map_or_else(|| sys.option("pillar_merge_lists"), Ok)?;
            update(&mut default, found, lists);
            default.into()
        }
        (Value::List(mut default), Value::List(found)) => {
            extend_with_new(&mut default, found);
            default.into()
        }
        (default, found) => {
            let (default, kind) = (default.type_name(), found.type_name());
            sys.warn(format!("pillar.get cannot merge a {kind} into a default of type {default}"));
            found
        }
    })
}

fn not_found(key: &Value) -> Error {
    Error::failed(format!("Pillar key not found: {key}"))
}

/// Another name for `pillar.get`.
#[function(example = "pillar.fetch wifi:ssid")]
fn fetch(sys: &Inspect, #[arg(group)] lookup: Lookup) -> Result<Value> {
    get(sys, lookup)
}

/// Returns some pillar values, each under the name or path that was asked for.
#[function(example = "pillar.item wifi:ssid timezone")]
fn item(
    sys: &Inspect,
    #[arg(rest)] args: Vec<Value>,
    #[arg(keyword)] default: Option<Value>,
    #[arg(keyword, default = ":")] delimiter: String,
    #[arg(group)] environments: Environments,
    /// Shows the values to the operator.
    #[arg(keyword)]
    unmask: Option<bool>,
) -> Result<Value> {
    let found = Source::choose(sys, environments, None)?.pick(args, &delimiter, default)?;
    Ok(shown(sys, found.into(), unmask))
}

#[derive(ArgumentGroup)]
struct Selection {
    /// Keys to return, as `pillar.item` does, in place of everything.
    #[arg(rest)]
    args: Vec<Value>,
    /// Data to lay over the pillar.
    #[arg(keyword)]
    pillar: Option<Map>,
    #[arg(keyword)]
    _pillar_enc: Unsupported,
    #[arg(group)]
    environments: Environments,
    /// Shows the values to the operator, as `pillar_mask_output: False` does for a whole pillar.
    #[arg(keyword)]
    unmask: Option<bool>,
}

/// Compiles this minion's pillar anew and returns it. The pillar in use stays as it is.
#[function(example = "pillar.items unmask=True")]
fn items(sys: &Inspect, #[arg(group)] selection: Selection) -> Result<Value> {
    let Selection { args, pillar, environments, unmask, .. } = selection;
    if !args.is_empty() {
        let found = Source::choose(sys, environments, pillar)?.pick(args, ":", None)?;
        return Ok(shown(sys, found.into(), unmask));
    }
    let unmasked_by_option = !sys.option::<bool>("pillar_mask_output")?;
    let compiled = source::compile(sys, environments, pillar)?;
    Ok(shown(sys, compiled.into(), unmask.or(unmasked_by_option.then_some(true))))
}

/// Another name for `pillar.items`.
#[function(example = "pillar.data")]
fn data(sys: &Inspect, #[arg(group)] selection: Selection) -> Result<Value> {
    items(sys, selection)
}

/// Lists the top-level keys of what `pillar.items` returns.
#[function(example = "pillar.ls")]
fn ls(sys: &Inspect, #[arg(group)] selection: Selection) -> Result<Value> {
    Ok(items(sys, selection)?.parse::<Map>()?.keys().collect())
}

/// Returns what `pillar.items` does, with each value replaced by the name of its type.
#[function(example = "pillar.obfuscate")]
fn obfuscate(sys: &Inspect, #[arg(group)] selection: Selection) -> Result<Value> {
    items(sys, selection).map(obfuscated)
}

/// Lists the keys of the mapping at a path.
#[function(example = "pillar.keys users")]
fn keys(
    sys: &Inspect,
    key: Value,
    #[arg(default = ":")] delimiter: String,
    /// Has no effect: keys are never masked.
    _unmask: Option<bool>,
) -> Result<Value> {
    match Source::InUse(sys).find(&key, &delimiter)? {
        Some(Value::Map(map)) => Ok(map.keys().collect()),
        Some(_) => bail!("Pillar value in key {key} is not a dict"),
        None => Err(not_found(&key)),
    }
}

/// Returns the pillar in use, or one top-level entry of it, without asking the master.
#[function(example = "pillar.raw")]
fn raw(
    sys: &Inspect,
    key: Option<Value>,
    /// Unlike the other functions, this one masks only if given `False`.
    unmask: Option<bool>,
) -> Result<Value> {
    let path = key.filter(Value::is_truthy).map(|key| key.to_string());
    let value = sys.lookup(Tree::Pillar, path)?.unwrap_or_else(|| Map::new().into());
    Ok(shown(sys, value, unmask.or(Some(true))))
}

/// Picks the entry of a table that fits a pillar value.
#[function(example = "pillar.filter_by '{gold: 10, default: 1}' tier")]
fn filter_by(
    sys: &Inspect,
    /// Its keys are globs, tried in order.
    lookup_dict: &mut Map,
    /// The path of the value to choose by.
    pillar: Value,
    #[arg(group)] filter: FilterBy,
) -> Result<Value> {
    filter.choose(lookup_dict, Source::InUse(sys).find(&pillar, ":")?.as_ref())
}
