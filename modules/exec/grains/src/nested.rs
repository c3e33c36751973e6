//! Changes below a top-level grain, at a path such as `site:hall:row`.

use pinch_merge::split_path;
use pinch_sdk::prelude::*;

use crate::store::Store;

/// The top-level grain that a path leads into, being edited.
pub struct Edit<'a> {
    store: Store<'a>,
    steps: Vec<&'a str>,
    delimiter: &'a str,
    /// A mapping that holds that grain alone, or nothing if it does not exist yet.
    root: Value,
}

impl<'a> Edit<'a> {
    pub fn begin(sys: &'a Modify, key: &'a str, delimiter: &'a str) -> Result<Self> {
        let steps = split_path(key, delimiter)?;
        let store = Store::open(sys)?;
        let root: Map =
            store.current(steps[0])?.map(|grain| (steps[0], grain)).into_iter().collect();
        Ok(Self { store, steps, delimiter, root: root.into() })
    }

    /// What is at the path now.
    pub fn existing(&mut self) -> Option<&mut Value> {
        self.steps.iter().try_fold(&mut self.root, |value, step| child_mut(value, step))
    }

    /// Puts a value at the path, or with `None` takes it out, making mappings on the way.
    /// The error says which plain value is in the way; `force` replaces that.
    pub fn put(&mut self, value: Option<Value>, force: bool) -> Result<(), String> {
        let steps = &self.steps;
        let exists = |depth: &usize| self.root.traverse(&steps[..*depth]).is_some();
        let depth = (1..steps.len()).take_while(exists).count();
        let wrap = |inner: Option<Value>, step: &&str| {
            Some(inner.map(|inner| (*step, inner)).into_iter().collect::<Map>().into())
        };
        let (step, value) = (steps[depth], steps[depth + 1..].iter().rfold(value, wrap));
        let parent = steps[..depth].iter().try_fold(&mut self.root, |at, step| child_mut(at, step));
        match (parent, value) {
            (Some(Value::Map(map)), Some(value)) => drop(map.insert(step, value)),
            (Some(Value::Map(map)), None) => drop(map.remove(step)),
            (Some(Value::List(items)), value) => put_in_list(items, step, value.into()),
            (Some(plain), value) if force || plain.as_str() == Some(step) => {
                *plain = map! { step => value }.into();
            }
            (plain, _) => {
                let (path, plain) =
                    (steps[..depth].join(self.delimiter), Value::from(plain.as_deref()));
                return Err(format!(
                    "The key '{path}' value is '{plain}', which is different from the provided \
                     key '{step}'. Use 'force=True' to overwrite."
                ));
            }
        }
        Ok(())
    }

    /// Stores the top-level grain, and returns it under its name.
    pub fn save(self) -> Result<Map> {
        let grain = self.root.get(self.steps[0]);
        let changes = map! { self.steps[0] => grain };
        self.store.save(&changes, grain.is_none(), true)?;
        Ok(changes)
    }
}

/// A list stands for a mapping here: its members are bare keys or mappings.
fn put_in_list(items: &mut Vec<Value>, key: &str, value: Value) {
    let mut found = false;
    for item in items.iter_mut() {
        match item {
            Value::Map(map) if map.contains_key(key) => drop(map.insert(key, &value)),
            Value::Str(bare) if bare == key => *item = map! { key => &value }.into(),
            _ => continue,
        }
        found = true;
    }
    if !found {
        items.push(map! { key => value }.into());
    }
}

/// The value that [`Value::traverse`] finds, so that reading and writing agree on every path.
fn child_mut<'a>(parent: &'a mut Value, step: &str) -> Option<&'a mut Value> {
    let wanted = std::ptr::from_ref(parent.traverse([step])?);
    let in_map = |value: &'a mut Value| {
        let mut values = value.as_map_mut()?.iter_mut().map(|(_, value)| value);
        values.find(|value| std::ptr::eq(*value, wanted))
    };
    match parent {
        Value::List(items) => items
            .iter_mut()
            .find_map(|item| if std::ptr::eq(item, wanted) { Some(item) } else { in_map(item) }),
        other => in_map(other),
    }
}
