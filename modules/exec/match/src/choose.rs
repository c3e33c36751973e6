//! Picks values by which of their targets match.

use pinch_sdk::prelude::*;

use crate::ById;

const KINDS: [&str; 9] =
    ["compound", "glob", "pcre", "list", "grain", "grain_pcre", "pillar", "pillar_pcre", "ipcidr"];

#[derive(ArgumentGroup)]
pub struct Matching {
    /// The type of every target.
    #[arg(default = "compound")]
    tgt_type: String,
    /// An id to try in place of this minion's.
    minion_id: Option<String>,
}

impl Matching {
    fn matches(&self, sys: &Inspect, target: &Value) -> Result<bool> {
        // Salt knows `list` here by its Python name.
        let kind = if self.tgt_type == "list_" { "list" } else { &self.tgt_type };
        if !KINDS.contains(&kind) {
            return Err(Error::invalid(format!("tgt_type must be one of {}", KINDS.join(", "))));
        }
        ById { tgt: target.clone(), minion_id: self.minion_id.clone() }.matches(sys, kind)
    }
}

/// Returns the entry of a table whose key is the first target to match.
#[function(example = "match.filter_by '{pi-*: small, default: large}'")]
pub fn filter_by(
    sys: &Inspect,
    lookup: &mut Map,
    #[arg(group)] matching: Matching,
    /// A mapping to lay over an entry that matched.
    merge: Option<Value>,
    #[arg(default = false)] merge_lists: bool,
    /// The key of the entry to take when none matches.
    #[arg(default = "default")]
    default: Value,
) -> Result<Value> {
    for (target, entry) in lookup.iter_mut() {
        if matching.matches(sys, target)? {
            return merge_into(entry, merge, merge_lists);
        }
    }
    Ok(lookup.get(&default).into())
}

fn merge_into(entry: &mut Value, merge: Option<Value>, merge_lists: bool) -> Result<Value> {
    match (&mut *entry, merge.filter(Value::is_truthy)) {
        (_, None) => {}
        (Value::Null, Some(merge @ Value::Map(_))) => return Ok(merge),
        (Value::Map(map), Some(Value::Map(merge))) => pinch_merge::update(map, merge, merge_lists),
        (other, Some(Value::Map(_))) => {
            bail!("filter_by cannot merge a dictionary into a {}", other.type_name())
        }
        (_, Some(_)) => bail!("filter_by merge argument must be a dictionary."),
    }
    Ok(entry.clone())
}

/// Lists a table's keys, each once for every one of its targets that matches. `None` if none does.
#[function(example = "match.search_by '{pumps: [pi-1, pi-2], all: [\"*\"]}'")]
pub fn search_by(sys: &Inspect, lookup: Map, #[arg(group)] matching: Matching) -> Result<Value> {
    let mut keys = Vec::new();
    for (key, targets) in lookup {
        for target in targets.parse::<OneOrMany<Value>>()?.iter() {
            if matching.matches(sys, target)? {
                keys.push(key.clone());
            }
        }
    }
    Ok(if keys.is_empty() { Value::Null } else { keys.into() })
}

/// Takes pairs of a target and a value, then a last value. Returns the value of the first target
/// that matches, or else the last. `True` and `False` serve as targets too.
#[function(example = "match.ifelse 'pi-*' small large")]
pub fn ifelse(
    sys: &Inspect,
    #[arg(rest)] args: Vec<Value>,
    #[arg(group)] matching: Matching,
    /// A mapping to lay over a value whose target matched.
    #[arg(keyword)]
    merge: Option<Value>,
    #[arg(keyword, default = false)] merge_lists: bool,
) -> Result<Value> {
    let (pairs, [otherwise]) = args.as_chunks() else {
        bail!("The ifelse function must have an odd number of arguments!")
    };
    for [target, value] in pairs {
        if target.as_bool().map_or_else(|| matching.matches(sys, target), Ok)? {
            return merge_into(&mut value.clone(), merge, merge_lists);
        }
    }
    Ok(otherwise.clone())
}
