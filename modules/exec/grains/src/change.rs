//! The functions that store grains. Their results keep Salt's wording, which states match on.

use pinch_sdk::ErrorKind;
use pinch_sdk::prelude::*;

use crate::nested::Edit;
use crate::store::Store;

/// Stores several top-level grains in the grains file, and returns them.
#[function(example = "grains.setvals '{role: pump, hall: 4}'")]
pub fn setvals(
    sys: &Modify,
    grains: Value,
    /// Makes a value of `None` delete its grain.
    #[arg(default = false)]
    destructive: bool,
    #[arg(default = true)] refresh_pillar: bool,
) -> Result<Map> {
    let Value::Map(grains) = grains else { bail!("setvals grains must be a dictionary.") };
    Store::open(sys)?.save(&grains, destructive, refresh_pillar)?;
    Ok(grains)
}

/// Stores one top-level grain. For a path, use `grains.set`.
#[function(example = "grains.setval role pump", outputter = "nested")]
pub fn setval(
    sys: &Modify,
    key: Value,
    val: Value,
    /// Makes a value of `None` delete the grain.
    #[arg(default = false)]
    destructive: bool,
    #[arg(default = true)] refresh_pillar: bool,
) -> Result<Map> {
    setvals(sys, map! { key => val }.into(), destructive, refresh_pillar)
}

/// Stores a value at a path, and reports as a state does.
#[function(example = "grains.set site:hall 4")]
pub fn set(
    sys: &Modify,
    key: String,
    #[arg(default = "")] val: Value,
    /// Allows replacing a list or a mapping, or replacing a plain value with one.
    #[arg(default = false)]
    force: bool,
    /// Makes a value of `None` delete the key.
    #[arg(default = false)]
    destructive: bool,
    #[arg(default = ":")] delimiter: String,
) -> Result<Map> {
    let value = Some(val).filter(|val| !(destructive && val.is_null()));
    let (comment, changes, result) = match set_path(sys, &key, &delimiter, value, force) {
        Ok(Some(changes)) => (String::new(), changes, true),
        Ok(None) => ("Grain is already set".into(), Map::new(), true),
        Err(error) if error.kind == ErrorKind::Failed => (error.message, Map::new(), false),
        Err(error) => return Err(error),
    };
    Ok(map! { "comment" => comment, "changes" => changes, "result" => result })
}

/// The changes, or `None` if there was nothing to do.
fn set_path(
    sys: &Modify,
    key: &str,
    delimiter: &str,
    value: Option<Value>,
    force: bool,
) -> Result<Option<Map>> {
    let is_nested = |value: &Value| matches!(value, Value::List(_) | Value::Map(_));
    let mut edit = Edit::begin(sys, key, delimiter)?;
    match edit.existing() {
        Some(old) if value.as_ref().is_some_and(|new| new.python_eq(old)) => return Ok(None),
        Some(old) if !force && is_nested(old) => {
            bail!("The key '{key}' exists but is a dict or a list. Use 'force=True' to overwrite.")
        }
        Some(old) if !force && !old.is_null() && value.as_ref().is_some_and(is_nested) => bail!(
            "The key '{key}' exists and the given value is a dict or a list. \
             Use 'force=True' to overwrite."
        ),
        _ => {}
    }
    edit.put(value, force).map_err(Error::failed)?;
    edit.save().map(Some)
}

/// Sets a grain to `None`.
#[function(example = "grains.delval site:hall")]
pub fn delval(
    sys: &Modify,
    key: String,
    /// Deletes the key too.
    #[arg(default = false)]
    destructive: bool,
    /// Needed for a list or a mapping.
    #[arg(default = false)]
    force: bool,
) -> Result<Map> {
    set(sys, key, Value::Null, force, destructive, ":".into())
}

/// Deletes a grain from the grains file.
#[function(example = "grains.delkey role")]
pub fn delkey(
    sys: &Modify,
    key: String,
    /// Needed for a list or a mapping.
    #[arg(default = false)]
    force: bool,
) -> Result<Map> {
    delval(sys, key, true, force)
}

/// Adds a value, or each of a list of them, to a grain that is a list or does not exist yet.
#[function(example = "grains.append roles pump")]
pub fn append(
    sys: &Modify,
    key: String,
    val: Value,
    /// Makes a grain that is not a list into one.
    #[arg(default = false)]
    convert: bool,
    #[arg(default = ":")] delimiter: String,
) -> Result<Value> {
    let mut edit = Edit::begin(sys, &key, &delimiter)?;
    let mut items = match edit.existing().cloned() {
        Some(Value::List(items)) => items,
        None => Vec::new(),
        Some(single) if convert => single.parse::<OneOrMany<Value>>()?.0,
        Some(_) => return Ok(not_a_list(&key)),
    };
    match val {
        _ if items.iter().any(|item| item.python_eq(&val)) => {
            return Ok(format!("The val {val} was already in the list {key}").into());
        }
        Value::List(several) => items.extend(several),
        single => items.push(single),
    }
    if let Some(existing) = edit.existing() {
        *existing = items.into();
    } else if edit.put(Some(items.into()), false).is_err() {
        return Ok(not_a_list(&key));
    }
    edit.save().map(Value::Map)
}

/// Takes a value out of a grain that is a list.
#[function(example = "grains.remove roles pump")]
pub fn remove(
    sys: &Modify,
    key: String,
    val: Value,
    #[arg(default = ":")] delimiter: String,
) -> Result<Value> {
    let mut edit = Edit::begin(sys, &key, &delimiter)?;
    let items = match edit.existing() {
        Some(Value::List(items)) => items,
        Some(_) => return Ok(not_a_list(&key)),
        None => &mut Vec::new(),
    };
    let Some(place) = items.iter().position(|item| item.python_eq(&val)) else {
        return Ok(format!("The val {val} was not in the list {key}").into());
    };
    items.remove(place);
    edit.save().map(Value::Map)
}

fn not_a_list(key: &str) -> Value {
    format!("The key {key} is not a valid list").into()
}
