//! Renders SLS files, with all that they include, into high data.

use std::collections::{HashMap, HashSet};

use pinch_sdk::prelude::*;
use pinch_sdk::{ErrorKind, glob};

use crate::high::{High, Source};
use crate::top::Matches;
use crate::{Attempt, unless_faults};

/// The most that is read of one SLS or top file.
const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_INCLUDE_DEPTH: usize = 200;

/// The file server, as the engine needs it.
pub struct Library<'a> {
    pub sys: &'a Inspect<'a>,
    environments: Option<Vec<String>>,
    names: HashMap<String, Vec<String>>,
}

/// A file on the file server, and its local copy.
pub struct Fetched {
    pub path: String,
    pub local: String,
}

impl<'a> Library<'a> {
    pub fn new(sys: &'a Inspect<'a>) -> Self {
        Self { sys, environments: None, names: HashMap::new() }
    }

    /// In `env_order`, or else with `base` first.
    pub fn environments(&mut self) -> Result<&[String]> {
        if self.environments.is_none() {
            let served: Vec<String> = self.sys.support("fileclient.envs", list![])?.parse()?;
            let mut order = self.sys.option::<OneOrMany<String>>("env_order")?.0;
            if order.is_empty() {
                order = [vec!["base".into()], served].concat();
            } else {
                order.retain(|name| served.contains(name));
            }
            let mut seen = HashSet::new();
            order.retain(|name| seen.insert(name.clone()));
            self.environments = Some(order);
        }
        Ok(self.environments.as_deref().unwrap_or_default())
    }

    /// `__env__` stands for any environment.
    pub fn has_environment(&mut self, name: &str) -> Result<bool> {
        Ok(name == "base"
            || self.environments()?.iter().any(|known| known == name || known == "__env__"))
    }

    /// The SLS names that fit a pattern. A plain name stands for itself, and costs no listing.
    pub fn expand(&mut self, saltenv: &str, pattern: &str) -> Result<Vec<String>> {
        if !glob::is_pattern(pattern) {
            return Ok(vec![pattern.into()]);
        }
        if !self.names.contains_key(saltenv) {
            let paths: Vec<String> =
                self.sys.support("fileclient.files", list![saltenv])?.parse()?;
            let stems = paths
                .iter()
                .filter_map(|path| path.strip_suffix("/init.sls").or(path.strip_suffix(".sls")));
            let mut names: Vec<_> = stems.map(|stem| stem.replace('/', ".")).collect();
            names.sort_unstable();
            names.dedup();
            self.names.insert(saltenv.into(), names);
        }
        let fitting: Vec<_> = self.names[saltenv]
            .iter()
            .filter(|name| glob::matches(pattern, name))
            .cloned()
            .collect();
        Ok(if fitting.is_empty() { vec![pattern.into()] } else { fitting })
    }

    pub fn fetch(&self, saltenv: &str, path: String) -> Result<Option<Fetched>> {
        let local: Option<String> =
            self.sys.support("fileclient.fetch", list![&path, saltenv])?.parse()?;
        Ok(local.map(|local| Fetched { path, local }))
    }

    pub fn fetch_sls(&self, saltenv: &str, sls: &str) -> Result<Option<Fetched>> {
        let stem = sls.replace('.', "/");
        match self.fetch(saltenv, format!("{stem}.sls"))? {
            None => self.fetch(saltenv, format!("{stem}/init.sls")),
            found => Ok(found),
        }
    }

    /// The inner error is a fault in the file.
    pub fn render(&self, file: &Fetched, saltenv: &str, sls: &str) -> Result<Result<Value>> {
        match read(file) {
            Ok(text) => self.render_text(&text, Some(&file.path), saltenv, sls),
            Err(fault) => Ok(Err(fault)),
        }
    }

    pub fn render_text(
        &self,
        text: &str,
        path: Option<&str>,
        saltenv: &str,
        sls: &str,
    ) -> Result<Result<Value>> {
        if text.trim().is_empty() {
            return Ok(Ok(Value::Null));
        }
        let default: String = self.sys.option("renderer")?;
        let args = map! { "text" => text, "path" => path, "saltenv" => saltenv, "sls" => sls, "default" => default };
        match self.sys.support("render.data", args) {
            Err(error) if error.kind == ErrorKind::Cancelled => Err(error),
            rendered => Ok(rendered),
        }
    }
}

fn read(file: &Fetched) -> Result<String> {
    let path = &file.path;
    if std::fs::metadata(&file.local).is_ok_and(|found| found.len() > MAX_FILE_BYTES) {
        bail!("{path} is larger than {MAX_FILE_BYTES} bytes");
    }
    let bytes = std::fs::read(&file.local).with_context(|| format!("cannot read {path}"))?;
    String::from_utf8(bytes).map_err(|error| {
        let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + good.iter().filter(|byte| **byte == b'\n').count();
        Error::failed(format!("{path}, line {line}: the file is not UTF-8"))
    })
}

/// One rendering of a set of SLS files, in which each is read once.
pub struct Rendering<'a, 'l> {
    library: &'l mut Library<'a>,
    rendered: HashSet<(String, String)>,
    /// The next automatic `order`, if states get one.
    next_order: Option<i64>,
    faults: Vec<String>,
}

impl<'a, 'l> Rendering<'a, 'l> {
    pub fn new(library: &'l mut Library<'a>) -> Result<Self> {
        let next_order = library.sys.option::<bool>("state_auto_order")?.then_some(10_000);
        Ok(Self { library, rendered: HashSet::new(), next_order, faults: Vec::new() })
    }

    pub fn render_all(mut self, matches: &Matches) -> Attempt<High> {
        let mut high = High::default();
        for (saltenv, patterns) in matches {
            if !self.library.has_environment(saltenv)? {
                self.faults.push(format!(
                    "No matching salt environment for environment '{saltenv}' found"
                ));
            }
            for pattern in patterns {
                for sls in self.library.expand(saltenv, pattern)? {
                    match self.render_sls(saltenv, &sls, 0)? {
                        Some(more) => high.absorb(more, &mut self.faults),
                        None => self.faults.push(format!(
                            "No matching sls found for '{pattern}' in env '{saltenv}'"
                        )),
                    }
                }
            }
        }
        Ok(unless_faults(self.faults, high)?)
    }

    /// For a template that is not on the file server, though what it includes is.
    pub fn render_one(mut self, source: &Source, rendered: Result<Value>) -> Attempt<High> {
        let high = self.compile(source, rendered, false, 0)?;
        Ok(unless_faults(self.faults, high)?)
    }

    /// `None` if there is no such file.
    fn render_sls(&mut self, saltenv: &str, sls: &str, depth: usize) -> Result<Option<High>> {
        let key = (saltenv.to_owned(), sls.to_owned());
        if self.rendered.contains(&key) {
            return Ok(Some(High::default()));
        }
        let Some(file) = self.library.fetch_sls(saltenv, sls)? else { return Ok(None) };
        self.rendered.insert(key);
        let rendered = self.library.render(&file, saltenv, sls)?;
        self.compile(&Source { saltenv, sls }, rendered, file.path.ends_with("/init.sls"), depth)
            .map(Some)
    }

    fn compile(
        &mut self,
        source: &Source,
        rendered: Result<Value>,
        is_init: bool,
        depth: usize,
    ) -> Result<High> {
        let Source { saltenv, sls } = source;
        let mut document = match rendered {
            Ok(Value::Map(document)) => document,
            Ok(empty) if !empty.is_truthy() => Map::new(),
            Ok(_) => self.fault(format!("SLS {sls} does not render to a dictionary")),
            Err(error) => self.fault(format!("Rendering SLS '{saltenv}:{sls}' failed: {error}")),
        };
        let includes = match document.remove("include") {
            Some(Value::List(includes)) => includes,
            Some(_) => {
                self.fault(format!("Include Declaration in SLS {sls} is not formed as a list"))
            }
            None => Vec::new(),
        };
        let mut high = High::declare(document, source, &mut self.faults);
        for include in &includes {
            for mut included in self.include(source, include, is_init, depth)? {
                included.note_included_from(sls);
                high.absorb(included, &mut self.faults);
            }
        }
        // After the includes, whose states thereby come first.
        if let Some(next_order) = &mut self.next_order {
            high.number(next_order);
        }
        Ok(high)
    }

    fn fault<T: Default>(&mut self, message: String) -> T {
        self.faults.push(message);
        T::default()
    }

    fn include(
        &mut self,
        source: &Source,
        include: &Value,
        is_init: bool,
        depth: usize,
    ) -> Result<Vec<High>> {
        let place = format!("within SLS '{}:{}'", source.saltenv, source.sls);
        let (saltenv, name) = match include.as_map().and_then(|entry| entry.iter().next_back()) {
            Some((saltenv, name)) => (saltenv.to_string(), name.to_string()),
            None => (source.saltenv.to_owned(), include.to_string()),
        };
        if saltenv != source.saltenv && !self.library.has_environment(&saltenv)? {
            return Ok(self.fault(format!(
                "Nonexistent saltenv '{saltenv}' found in include of '{name}' {place}"
            )));
        }
        if depth >= MAX_INCLUDE_DEPTH {
            return Ok(
                self.fault(format!("Includes nest deeper than {MAX_INCLUDE_DEPTH} levels {place}"))
            );
        }
        let Some(pattern) = absolute_name(&name, source.sls, is_init) else {
            return Ok(self.fault(format!(
                "Attempted relative include of '{name}' {place} goes beyond top level package "
            )));
        };
        let mut included = Vec::new();
        for sls in self.library.expand(&saltenv, &pattern)? {
            match self.render_sls(&saltenv, &sls, depth + 1)? {
                Some(high) => included.push(high),
                None => self.faults.push(format!(
                    "Specified SLS {sls} in saltenv {saltenv} is not available on the salt master or through a configured fileserver"
                )),
            }
        }
        Ok(included)
    }
}

/// Each leading dot goes up one level from the including file.
fn absolute_name(name: &str, including: &str, is_init: bool) -> Option<String> {
    let rest = name.trim_start_matches('.');
    if rest == name {
        return Some(name.into());
    }
    let mut parts: Vec<_> = including.split('.').chain(is_init.then_some("init")).collect();
    parts.truncate(parts.len().checked_sub(name.len() - rest.len())?);
    parts.push(rest);
    Some(parts.join("."))
}

#[cfg(test)]
mod tests {
    use super::absolute_name;

    #[test]
    fn relative_includes_start_from_the_files_folder() {
        assert_eq!(absolute_name(".b", "web.a", false).unwrap(), "web.b");
        assert_eq!(absolute_name(".b", "web", true).unwrap(), "web.b");
        assert_eq!(absolute_name("..b", "web", true).unwrap(), "b");
        assert_eq!(absolute_name("..b", "web", false), None);
    }
}
