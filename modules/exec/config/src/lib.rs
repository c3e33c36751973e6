//! One look-up across options, grains, pillar and the master's options. As in Salt, pillar is not
//! masked here.
#![forbid(unsafe_code)]

mod defaults;
mod layer;

use layer::Layer;
use pinch_merge::{Strategy, key_steps};
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    functions "config": [
        get, option, merge, items, dot_vals, backup_mode, manage_mode, valid_fileproto,
    ],
}

#[derive(ArgumentGroup)]
struct GetOmissions {
    #[arg(default = false)]
    omit_opts: bool,
    #[arg(default = false)]
    omit_pillar: bool,
    #[arg(default = false)]
    omit_master: bool,
    #[arg(default = false)]
    omit_grains: bool,
}

/// Returns what is at a path in the first of options, grains, pillar and the master's options
/// that has it.
#[function(example = "config.get ntp:servers")]
fn get(
    sys: &Inspect,
    key: Value,
    #[arg(default = "")] default: Value,
    #[arg(default = ":")] delimiter: String,
    /// `recurse` merges the mappings of all four; `overwrite` takes top-level entries whole.
    merge: Option<Value>,
    #[arg(group)] omit: GetOmissions,
) -> Result<Value> {
    let steps = key_steps(&key, &delimiter)?;
    let layers =
        Layer::except([omit.omit_opts, omit.omit_grains, omit.omit_pillar, omit.omit_master]);
    let found = match merge {
        None => layer::first(sys, &layers, &steps)?,
        Some(name) => {
            let (strategy, mut merged) = (strategy(sys, &name), Map::new());
            for layer in layers.iter().rev() {
                let entry = layer.find(sys, &steps[..1])?.map(|value| (&steps[0], value));
                merged = pinch_merge::merge(merged, entry.into_iter().collect(), strategy, false);
            }
            merged.traverse(&steps).cloned()
        }
    };
    if let Some(uri) = found.as_ref().and_then(Value::as_str) {
        refuse_sdb(sys, uri)?;
    }
    Ok(found.unwrap_or(default))
}

fn strategy(sys: &Inspect, name: &Value) -> Strategy {
    match name.as_str() {
        Some("overwrite") => return Strategy::Overwrite,
        Some("recurse") => {}
        _ => sys.warn(format!("config.get has no merge strategy '{name}', and uses 'recurse'")),
    }
    Strategy::Recurse
}

/// Salt would fetch a secret here. Handing back its address would put that in the secret's place.
fn refuse_sdb(sys: &Inspect, text: &str) -> Result<()> {
    if let Some((profile, _)) = text.strip_prefix("sdb://").and_then(|rest| rest.split_once('/')) {
        let driver = [profile.into(), "driver".into()];
        if layer::first(sys, &[Layer::Options, Layer::Pillar], &driver)?.is_some() {
            bail!("Pinch cannot look up sdb:// values, such as this one of profile '{profile}'");
        }
    }
    Ok(())
}

#[derive(ArgumentGroup)]
struct OptionOmissions {
    #[arg(default = false)]
    omit_opts: bool,
    #[arg(default = false)]
    omit_grains: bool,
    #[arg(default = false)]
    omit_pillar: bool,
    #[arg(default = false)]
    omit_master: bool,
    /// Leaves only the built-in defaults.
    #[arg(default = false)]
    omit_all: bool,
}

/// Returns a top-level setting from the first of options, grains, pillar and the master's options
/// that has it.
#[function(example = "config.option hosts.file")]
fn option(
    sys: &Inspect,
    /// The setting's name.
    value: String,
    default: Option<Value>,
    #[arg(group)] omit: OptionOmissions,
    /// Takes the name as a glob, and returns a mapping of all that fit.
    #[arg(default = false)]
    wildcard: bool,
) -> Result<Value> {
    let omitted = [omit.omit_opts, omit.omit_grains, omit.omit_pillar, omit.omit_master];
    let layers = Layer::except(omitted.map(|omitted| omitted || omit.omit_all));
    if !wildcard {
        return Ok(layer::first(sys, &layers, &[value])?.or(default).unwrap_or_else(|| "".into()));
    }
    let found = layer::entries(sys, &layers, &|name| pinch_sdk::glob::matches(&value, name))?;
    Ok(default.filter(|_| found.is_empty()).unwrap_or(found.into()))
}

/// Joins a top-level setting's lists or mappings from options, the master's options and pillar.
/// Of any other type, the first is returned.
#[function(example = "config.merge schedule")]
fn merge(
    sys: &Inspect,
    /// The setting's name.
    value: String,
    #[arg(default = "")] default: Value,
    #[arg(default = false)] omit_opts: bool,
    #[arg(default = false)] omit_master: bool,
    #[arg(default = false)] omit_pillar: bool,
) -> Result<Value> {
    let (name, mut joined) = ([value], Value::Null);
    let layers =
        [(Layer::Options, omit_opts), (Layer::Master, omit_master), (Layer::Pillar, omit_pillar)];
    for (layer, _) in layers.into_iter().filter(|(_, omitted)| !omitted) {
        joined = match (joined, layer.find(sys, &name)?.unwrap_or_default()) {
            (Value::Null, next) => next,
            (Value::List(first), Value::List(next)) => first.into_iter().chain(next).collect(),
            (Value::Map(first), Value::Map(next)) => {
                Value::Map(next.into_iter().chain(first).collect())
            }
            (first, _) => first,
        };
    }
    Ok(if joined.is_null() { Layer::Defaults.find(sys, &name)?.unwrap_or(default) } else { joined })
}

/// Returns every option, with grains and pillar.
#[function(example = "config.items")]
fn items(sys: &Inspect) -> Result<Map> {
    layer::entries(sys, &[Layer::Options], &|_| true)
}

/// Returns the minion's and the master's options whose names start with a word and a dot.
#[function(example = "config.dot_vals mysql")]
fn dot_vals(sys: &Inspect, value: String) -> Result<Map> {
    let prefix = value + ".";
    layer::entries(sys, &[Layer::Options, Layer::Master], &|name| name.starts_with(&prefix))
}

/// Returns `backup`, or if that is empty the `backup_mode` setting.
#[function(example = "config.backup_mode")]
fn backup_mode(sys: &Inspect, #[arg(default = "")] backup: Value) -> Result<Value> {
    if backup.is_truthy() {
        return Ok(backup);
    }
    let found = layer::first(sys, &Layer::except([false; 4]), &["backup_mode".into()])?;
    Ok(found.unwrap_or_else(|| "".into()))
}

/// Writes a file mode with at least four digits.
#[function(example = "config.manage_mode 644")]
fn manage_mode(mode: Option<String>) -> Option<String> {
    let mode = mode?.replace("0o", "0");
    Some(format!("{:0>4}", mode.trim_matches('"').trim_matches('\'').trim_start_matches('0')))
}

/// Tells whether Salt takes a URI's scheme as a file's source.
#[function(example = "config.valid_fileproto salt://motd")]
fn valid_fileproto(uri: String) -> bool {
    const SCHEMES: [&str; 7] = ["salt", "file", "http", "https", "ftp", "swift", "s3"];
    let scheme = uri.trim_start().split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
    scheme.is_some_and(|scheme| SCHEMES.contains(&scheme.as_str()))
}
