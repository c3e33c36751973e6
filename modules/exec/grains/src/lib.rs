//! Grains: reading them here, and storing the operator's own in `change`.
#![forbid(unsafe_code)]

mod change;
mod nested;
mod states;
mod store;

use change::{append, delkey, delval, remove, set, setval, setvals};
use pinch_merge::{FilterBy, key_steps};
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    functions "grains": [
        get, fetch, item, items, ls, has_value, equals, filter_by, setval, setvals, set, append,
        remove, delval, delkey,
    ],
    states "grains": [
        states::exists, states::present, states::list_present, states::list_absent, states::absent,
        states::append,
    ],
}

fn find(sys: &Inspect, key: &Value, delimiter: &str) -> Result<Option<Value>> {
    sys.lookup(Tree::Grains, key_steps(key, delimiter)?)
}

#[derive(ArgumentGroup)]
struct Lookup {
    /// A name, or a path such as `ip4_interfaces:eth0:0`.
    key: Value,
    /// What to return if there is no such grain.
    #[arg(default = "")]
    default: Value,
    #[arg(default = ":")]
    delimiter: String,
    /// Has no effect: mappings always keep their order.
    #[arg(default = true)]
    _ordered: bool,
}

/// Returns one grain, or a part of it.
#[function(example = "grains.get ip4_interfaces:eth0")]
fn get(sys: &Inspect, #[arg(group)] lookup: Lookup) -> Result<Value> {
    Ok(find(sys, &lookup.key, &lookup.delimiter)?.unwrap_or(lookup.default))
}

/// Another name for `grains.get`.
#[function(example = "grains.fetch os")]
fn fetch(sys: &Inspect, #[arg(group)] lookup: Lookup) -> Result<Value> {
    get(sys, lookup)
}

/// Returns some grains, each under the name or path that was asked for.
#[function(example = "grains.item os osrelease", outputter = "nested")]
fn item(
    sys: &Inspect,
    #[arg(rest)] args: Vec<Value>,
    #[arg(keyword, default = "")] default: Value,
    #[arg(keyword, default = ":")] delimiter: String,
    /// Hides the host's names and the end of its serial number.
    #[arg(keyword, default = false)]
    sanitize: bool,
) -> Result<Map> {
    let mut grains = Map::new();
    for key in args {
        let found = find(sys, &key, &delimiter)?;
        grains.insert(key, found.unwrap_or_else(|| default.clone()));
    }
    Ok(if sanitize { sanitized(grains) } else { grains })
}

/// Returns every grain.
#[function(example = "grains.items", outputter = "nested")]
fn items(
    sys: &Inspect,
    /// Hides the host's names and the end of its serial number.
    #[arg(default = false)]
    sanitize: bool,
) -> Result<Map> {
    let grains = sys.whole(Tree::Grains)?;
    Ok(if sanitize { sanitized(grains) } else { grains })
}

fn sanitized(mut grains: Map) -> Map {
    for (name, value) in grains.iter_mut() {
        *value = match name.as_str() {
            Some("domain") => "DOMAINNAME".into(),
            Some("fqdn" | "id") => "MINION.DOMAINNAME".into(),
            Some("host" | "localhost" | "nodename") => "MINION".into(),
            Some("serialnumber") => {
                let serial = value.to_string();
                let shown = serial.chars().count() * 3 / 4;
                let hide = |(place, c)| if place < shown { c } else { 'X' };
                serial.chars().enumerate().map(hide).collect::<String>().into()
            }
            _ => continue,
        };
    }
    grains
}

/// Lists the names of all grains, sorted.
#[function(example = "grains.ls")]
fn ls(sys: &Inspect) -> Result<Vec<Value>> {
    let mut names: Vec<_> = sys.whole(Tree::Grains)?.into_iter().map(|(name, _)| name).collect();
    names.sort_by_cached_key(Value::to_string);
    Ok(names)
}

/// Tells whether a grain exists, even an empty one.
#[function(example = "grains.has_value site:hall")]
fn has_value(sys: &Inspect, key: Value) -> Result<bool> {
    Ok(find(sys, &key, ":")?.is_some())
}

/// Tells whether a grain, as text, is this value. A missing grain is empty text.
#[function(example = "grains.equals osmajorrelease 12")]
fn equals(sys: &Inspect, key: Value, value: Value) -> Result<bool> {
    let grain = find(sys, &key, ":")?.map(|grain| grain.to_string());
    Ok(grain.unwrap_or_default() == value.to_string())
}

/// Picks the entry of a table that fits a grain.
#[function(example = "grains.filter_by '{Debian: apache2, RedHat: httpd}'")]
fn filter_by(
    sys: &Inspect,
    /// Its keys are globs, tried in order.
    lookup_dict: &mut Map,
    #[arg(default = "os_family")] grain: Value,
    #[arg(group)] filter: FilterBy,
) -> Result<Value> {
    filter.choose(lookup_dict, find(sys, &grain, ":")?.as_ref())
}
