//! Picks a table's entry by a grain or a pillar value.

use pinch_sdk::{ArgumentGroup, Map, Result, Value, bail, glob};

use crate::update;

/// The arguments that `grains.filter_by` and `pillar.filter_by` end with.
#[derive(Debug, ArgumentGroup)]
pub struct FilterBy {
    /// A mapping to lay over the chosen entry.
    pub merge: Option<Value>,
    /// The key of the entry to take when none matches.
    #[arg(default = "default")]
    pub default: Value,
    /// The key of an entry to lay the chosen one over.
    pub base: Option<Value>,
}

impl FilterBy {
    /// The first entry whose key, as a glob, fits `value`, or a member of it if it is a list.
    ///
    /// As in Salt, without a base `merge` also changes the entry within `table`. Some formulas
    /// rely on that.
    pub fn choose(self, table: &mut Map, value: Option<&Value>) -> Result<Value> {
        let candidates = value.map(|value| value.as_list().unwrap_or(std::slice::from_ref(value)));
        let matching = candidates.unwrap_or_default().iter().find_map(|candidate| {
            let text = candidate.to_string();
            let entry = table.iter().find(|(key, _)| glob::matches(&key.to_string(), &text));
            entry.filter(|(_, entry)| !entry.is_null()).map(|(key, _)| key.clone())
        });
        let mut key = Some(matching.unwrap_or(self.default));
        let mut chosen = key.as_ref().and_then(|key| table.get(key)).cloned().unwrap_or_default();

        let base_key = self.base.filter(Value::is_truthy);
        if let Some(base) = base_key.as_ref().and_then(|key| table.get(key)) {
            chosen = match (base, chosen) {
                (_, Value::Null) => {
                    key = base_key.clone();
                    base.clone()
                }
                (Value::Map(base), Value::Map(entry)) => {
                    let mut combined = base.clone();
                    update(&mut combined, entry, false);
                    key = None;
                    combined.into()
                }
                (Value::Map(_), _) => {
                    bail!("filter_by default and look-up values must both be dictionaries.")
                }
                (_, entry) => entry,
            };
        }

        let Some(merge) = self.merge.filter(Value::is_truthy) else { return Ok(chosen) };
        let Value::Map(merge) = merge else {
            bail!("filter_by merge argument must be a dictionary.")
        };
        match &mut chosen {
            Value::Null => return Ok(merge.into()),
            Value::Map(entry) => update(entry, merge, false),
            other => bail!("filter_by cannot merge a dictionary into a {}", other.type_name()),
        }
        if let Some(key) = key {
            table.insert(key, &chosen);
        }
        Ok(chosen)
    }
}

#[cfg(test)]
mod tests {
    use pinch_sdk::{list, map};

    use super::*;

    fn plain() -> FilterBy {
        FilterBy { merge: None, default: "default".into(), base: None }
    }

    #[test]
    fn the_first_member_with_an_entry_wins() {
        let mut table = map! { "Deb*" => 1, "Debian" => 2, "nil" => (), 12 => 3, "default" => 4 };
        let mut choose = |value: Value| plain().choose(&mut table, Some(&value)).unwrap();
        assert_eq!(choose("Debian".into()), 1.into());
        assert_eq!(choose(list!["x", "nil", "12", "Debian"].into()), 3.into());
        assert_eq!(choose("debian".into()), 4.into());
    }

    #[test]
    fn merge_changes_the_table_unless_there_is_a_base() {
        let mut table = map! { "all" => map! { "a" => 1 }, "default" => map! { "b" => 2 } };
        let merging = || FilterBy { merge: Some(map! { "c" => 3 }.into()), ..plain() };
        let based = FilterBy { base: Some("all".into()), ..merging() }.choose(&mut table, None);
        assert_eq!(based.unwrap().to_string(), "{'a': 1, 'b': 2, 'c': 3}");
        assert_eq!(table.get("default").unwrap().to_string(), "{'b': 2}");
        merging().choose(&mut table, None).unwrap();
        assert_eq!(table.get("default").unwrap().to_string(), "{'b': 2, 'c': 3}");
    }
}
