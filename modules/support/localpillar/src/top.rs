//! Top files: which SLS files are for this minion.

use pinch_sdk::message::Target;
use pinch_sdk::prelude::*;

use crate::files::Files;

const MALFORMED: &str = "Error encountered while rendering pillar top file.";

#[derive(Default)]
pub struct Top {
    entries: Vec<Entry>,
    /// Environment and name of each file that may be missing.
    optional: Vec<(String, String)>,
    pub errors: Vec<String>,
}

/// One target and what is listed under it.
struct Entry {
    saltenv: String,
    target: Value,
    matcher: String,
    order: i64,
    patterns: Vec<String>,
}

impl Top {
    pub fn read(files: &Files, path: &str, environments: &[String]) -> Result<Self> {
        let mut top = Self::default();
        for saltenv in environments {
            let Some(file) = files.find(saltenv, path.into())? else { continue };
            match files.render(&file, saltenv, "", &Map::new()) {
                Ok(data) => top.add_with_includes(files, saltenv, data)?,
                Err(error) => {
                    top.errors
                        .push(format!("Rendering Primary Top file failed, render error:\n{error}"));
                    break;
                }
            }
        }
        if top.errors.iter().any(|error| error == MALFORMED) {
            top.entries.clear();
        }
        Ok(top)
    }

    fn add_with_includes(&mut self, files: &Files, saltenv: &str, data: Value) -> Result<()> {
        let included = data.get("include").and_then(Value::as_list).unwrap_or_default();
        let included: Vec<_> = included.iter().map(Value::to_string).collect();
        self.add(data);
        for sls in included {
            let Some(file) = files.find_sls(saltenv, &sls)? else {
                files.sys.warn(format!("The pillar top file includes '{sls}', which is missing"));
                continue;
            };
            match files.render(&file, saltenv, "", &Map::new()) {
                Ok(data) => self.add(data),
                Err(error) => {
                    self.errors
                        .push(format!("Rendering Top file {sls} failed, render error:\n{error}"));
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, data: Value) {
        let add_all = || -> Result<()> {
            let mut environments: Map = data.parse()?;
            environments.remove("include");
            for (saltenv, targets) in environments {
                for (target, items) in targets.parse::<Map>()? {
                    self.add_target(saltenv.to_string(), target, items.parse()?);
                }
            }
            Ok(())
        };
        if add_all().is_err() {
            self.errors.push(MALFORMED.into());
        }
    }

    /// A target that an earlier top file had is replaced, and keeps its place.
    fn add_target(&mut self, saltenv: String, target: Value, items: Vec<Value>) {
        let setting = |name| items.iter().rev().find_map(|item| item.get(name));
        let entry = Entry {
            matcher: setting("match").map_or("compound".into(), Value::to_string),
            order: setting("order").and_then(|order| order.clone().parse().ok()).unwrap_or(0),
            patterns: items.iter().filter_map(Value::as_str).map(String::from).collect(),
            saltenv,
            target,
        };
        if setting("ignore_missing").is_some_and(Value::is_truthy) {
            let names = entry.patterns.iter().map(|name| (entry.saltenv.clone(), name.clone()));
            self.optional.extend(names);
        }
        let same = |old: &&mut Entry| old.saltenv == entry.saltenv && old.target == entry.target;
        match self.entries.iter_mut().find(same) {
            Some(old) => *old = entry,
            None => self.entries.push(entry),
        }
    }

    pub fn optional(&self, saltenv: &str) -> Vec<&str> {
        let own = self.optional.iter().filter(|(environment, _)| environment == saltenv);
        own.map(|(_, name)| name.as_str()).collect()
    }

    /// Each environment with the names and globs for this minion, in the order to merge them.
    pub fn matches(&self, sys: &Inspect, only: Option<&str>) -> Result<Vec<(String, Vec<String>)>> {
        let OneOrMany::<String>(preferred) = sys.option("env_order")?;
        let named = self.entries.iter().map(|entry| &entry.saltenv);
        let mut matches: Vec<(String, Vec<String>)> = Vec::new();
        for saltenv in preferred.iter().chain(named) {
            let seen = matches.iter().any(|(seen, _)| seen == saltenv);
            if !seen && only.is_none_or(|only| only == saltenv) {
                matches.push((saltenv.clone(), self.patterns(sys, saltenv)?));
            }
        }
        matches.retain(|(_, patterns)| !patterns.is_empty());
        Ok(matches)
    }

    fn patterns(&self, sys: &Inspect, saltenv: &str) -> Result<Vec<String>> {
        let mut entries: Vec<_> =
            self.entries.iter().filter(|entry| entry.saltenv == saltenv).collect();
        entries.sort_by_key(|entry| entry.order);
        let mut patterns = Vec::new();
        for entry in entries {
            let (kind, expression) = (entry.matcher.clone(), entry.target.clone());
            if sys.matches(Target { kind, expression, ..Target::default() })? {
                for pattern in &entry.patterns {
                    if !patterns.contains(pattern) {
                        patterns.push(pattern.clone());
                    }
                }
            }
        }
        Ok(patterns)
    }
}
