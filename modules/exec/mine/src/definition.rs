//! One entry of `mine_functions`: what to call, and who may read the result.

use pinch_sdk::message::{Level, Role};
use pinch_sdk::prelude::*;

/// The keys of an entry that only some minions may read.
const RESTRICTED: &str = "__saltmine_acl__";
const DATA: &str = "__data__";

pub struct Definition {
    /// Without one, the entry's name is the function's.
    function: Option<String>,
    args: Args,
    readers: Map,
}

impl Definition {
    pub fn new(positional: Vec<Value>, mut keywords: Map) -> Self {
        let mut take = |name| keywords.remove(name).filter(Value::is_truthy);
        let function = take("mine_function").map(|name| name.to_string());
        let readers = ["allow_tgt", "allow_tgt_type"].map(|name| Some((name, take(name)?)));
        let readers = readers.into_iter().flatten().collect();
        Self { function, readers, args: Args::new(positional, keywords) }
    }

    /// A mapping of keywords, or a list of arguments in which mappings are keywords.
    pub fn parse(written: Value) -> Self {
        let items = match written {
            Value::List(items) => items,
            Value::Map(_) => vec![written],
            _ => Vec::new(),
        };
        let (mut positional, mut keywords) = (Vec::new(), Map::new());
        for item in items {
            match item {
                Value::Map(more) => keywords.extend(more),
                other => positional.push(other),
            }
        }
        Self::new(positional, keywords)
    }

    pub fn exists(&self, sys: &Inspect, name: &str) -> bool {
        let function = self.function.as_deref().unwrap_or(name);
        let exists = sys.exists(Role::Function, function) == Ok(true);
        if !exists {
            sys.log(Level::Error, format!("Function {function} in mine_functions not available"));
        }
        exists
    }

    /// What to store. A failure is logged, and costs only this entry.
    pub fn evaluate(self, sys: &Modify, name: &str) -> Option<Value> {
        let function = self.function.as_deref().unwrap_or(name);
        let log = |error: &Error| {
            sys.log(Level::Error, format!("Function {function} for the mine failed: {error}"));
        };
        let result = sys.call(function, self.args).inspect_err(log).ok()?;
        if !self.readers.contains_key("allow_tgt") {
            return Some(result);
        }
        let mut entry = map! { DATA => result, RESTRICTED => 1 };
        entry.extend(self.readers);
        Some(entry.into())
    }

    /// As `mine.valid` shows it.
    pub fn describe(self, written: &Value) -> Value {
        let Args { mut positional, keywords } = self.args;
        match self.function {
            Some(function) => {
                positional.extend(keywords.into_iter().map(|entry| Map::from_iter([entry]).into()));
                map! { function => positional }.into()
            }
            None if written.as_map().is_some() => keywords.into(),
            None => written.clone(),
        }
    }
}

/// A stored entry without its list of readers.
pub fn data_of(entry: &Value) -> &Value {
    entry.get(RESTRICTED).and(entry.get(DATA)).unwrap_or(entry)
}
