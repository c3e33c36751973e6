//! A formula's default settings, and laying other settings over them.
#![forbid(unsafe_code)]

use std::path::PathBuf;

use pinch_sdk::prelude::*;

pinch_sdk::module! { functions "defaults": [get, merge, update, deepcopy] }

/// Reads from a formula's `defaults.yaml` or `defaults.json`, in the `base` environment.
#[function(example = "defaults.get chrony:config:servers")]
fn get(
    sys: &Inspect,
    /// The formula's folder, and then a path into the file.
    key: String,
    #[arg(default = "")] default: Value,
) -> Result<Value> {
    let (formula, path) = key.split_once(':').unwrap_or((&key, ""));
    let defaults = load(sys, formula)?;
    Ok(if path.is_empty() {
        defaults
    } else {
        defaults.traverse(path.split(':')).cloned().unwrap_or(default)
    })
}

fn load(sys: &Inspect, formula: &str) -> Result<Value> {
    for extension in ["yaml", "json"] {
        let name = format!("{formula}/defaults.{extension}");
        let local: Option<PathBuf> =
            sys.support("fileclient.fetch", list![&name, "base"])?.parse()?;
        let Some(text) = local.map(|local| sys.read_text(local)).transpose()? else { continue };
        let defaults = match extension {
            "yaml" => pinch_yaml::load(&text).context(&name)?,
            _ => pinch_json::load(&text).context(&name)?,
        };
        return Ok(if defaults.is_truthy() { defaults } else { Map::new().into() });
    }
    Ok(Value::Null)
}

fn mapping(value: Option<Map>, none_is_empty: bool, name: &str) -> Result<Map> {
    let missing = || Error::signature(format!("{name} must be a mapping, not None"));
    value.or_else(|| none_is_empty.then(Map::new)).ok_or_else(missing)
}

/// Lays `src` over `dest`, merging the mappings within them, and returns the result.
#[function(example = "defaults.merge '{a: {b: 1}}' '{a: {c: 2}}'")]
fn merge(
    dest: &mut Option<Map>,
    src: Value,
    /// Adds to the lists of `dest`, where they would be replaced.
    #[arg(default = false)]
    merge_lists: bool,
    /// Changes `dest` itself, as a template sees it.
    #[arg(default = true)]
    in_place: bool,
    /// Takes `None` for an empty mapping.
    #[arg(default = true)]
    convert_none: bool,
) -> Result<Map> {
    let mut merged = mapping(dest.clone(), convert_none && !in_place, "dest")?;
    pinch_merge::update(&mut merged, mapping(src.parse()?, convert_none, "src")?, merge_lists);
    if in_place {
        *dest = Some(merged.clone());
    }
    Ok(merged)
}

/// Gives each entry of `dest` the `defaults` that it lacks, and returns the result.
#[function(example = "defaults.update '{pump: {port: 81}, fan: {}}' '{port: 80}'")]
fn update(
    dest: &mut Option<Map>,
    defaults: Value,
    #[arg(default = true)] merge_lists: bool,
    #[arg(default = true)] in_place: bool,
    #[arg(default = true)] convert_none: bool,
) -> Result<Map> {
    let mut entries = mapping(dest.clone(), convert_none && !in_place, "dest")?;
    let defaults = mapping(defaults.parse()?, convert_none, "defaults")?;
    for (_, entry) in entries.iter_mut() {
        let own = mapping(std::mem::take(entry).parse()?, convert_none, "each entry of dest")?;
        let mut merged = defaults.clone();
        pinch_merge::update(&mut merged, own, merge_lists);
        *entry = merged.into();
    }
    if in_place {
        *dest = Some(entries.clone());
    }
    Ok(entries)
}

/// Returns a copy that shares nothing with `source`.
#[function(example = "defaults.deepcopy '{a: [1]}'")]
fn deepcopy(source: Value) -> Value {
    source
}
