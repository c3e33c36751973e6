//! Top files: which SLS files this minion gets from which environment.

use std::collections::HashSet;

use pinch_sdk::message::Target;
use pinch_sdk::prelude::*;

use crate::settings::Settings;
use crate::sls::{Fetched, Library};
use crate::{Attempt, Stop};

/// SLS patterns by environment, in order.
pub type Matches = Vec<(String, Vec<String>)>;

/// The rendered top files of each environment: maps from environment to target to list.
type Tops = Vec<(String, Vec<Map>)>;

pub fn matches(library: &mut Library, settings: &Settings, file: Option<&str>) -> Attempt<Matches> {
    let sys = library.sys;
    let file = file.map_or_else(|| sys.option::<String>("state_top"), |file| Ok(file.into()))?;
    let path = file.strip_prefix("salt://").unwrap_or(&file).trim_start_matches('/');
    let environments = match settings.saltenv.clone().or(sys.option("state_top_saltenv")?) {
        Some(only) if !only.is_empty() => vec![only],
        _ => library.environments()?.to_vec(),
    };
    let mut tops = Tops::new();
    for saltenv in environments {
        let files = read_with_includes(library, &saltenv, path)?;
        tops.push((saltenv, files));
    }
    let top = merge(
        &tops,
        &sys.option::<String>("top_file_merging_strategy")?,
        &sys.option::<String>("default_top")?,
    )?;

    let mut selection = Selection { library, settings, matches: Matches::new() };
    for (saltenv, targets) in &top {
        let saltenv = saltenv.to_string();
        if let Some(targets) = targets
            .as_map()
            .filter(|_| settings.saltenv.as_ref().is_none_or(|only| *only == saltenv))
        {
            selection.select(&saltenv, targets)?;
        }
    }
    if settings.has_master {
        selection.add_master_tops()?;
    }
    Ok(selection.matches)
}

fn read_with_includes(library: &mut Library, saltenv: &str, path: &str) -> Attempt<Vec<Map>> {
    let Some(main) = library.fetch(saltenv, path.into())? else { return Ok(Vec::new()) };
    let mut files = vec![render(library, &main, saltenv)?];
    let patterns = files[0].remove("include").unwrap_or_default().parse::<OneOrMany<String>>();
    let mut seen = HashSet::new();
    for pattern in patterns.with_context(|| format!("the include in {saltenv}:{path}"))?.iter() {
        for sls in
            library.expand(saltenv, pattern)?.into_iter().filter(|sls| seen.insert(sls.clone()))
        {
            match library.fetch_sls(saltenv, &sls)? {
                Some(file) => files.push(render(library, &file, saltenv)?),
                None => library
                    .sys
                    .warn(format!("{saltenv}:{path} includes '{sls}', which does not exist")),
            }
        }
    }
    Ok(files)
}

fn render(library: &Library, file: &Fetched, saltenv: &str) -> Attempt<Map> {
    let fault = |cause: &str| {
        Stop::Faults(vec![format!("Unable to render top file {saltenv}:{}: {cause}", file.path)])
    };
    match library.render(file, saltenv, "")? {
        Ok(Value::Map(top)) => Ok(top),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err(fault("it is not a dictionary")),
        Err(error) => Err(fault(&error.message)),
    }
}

/// Applies `top_file_merging_strategy`.
fn merge(tops: &Tops, strategy: &str, default_top: &str) -> Result<Map, Vec<String>> {
    let mut merged = Map::new();
    let files_of = |saltenv: &str| {
        tops.iter().find(|(known, _)| known == saltenv).map_or(&[][..], |(_, files)| files)
    };
    match strategy {
        "merge_all" => {
            tops.iter().try_for_each(|(_, files)| take(&mut merged, files, None, join_entries))?
        }
        "same" => tops.iter().try_for_each(|(saltenv, files)| {
            let files = if files.iter().all(Map::is_empty) { files_of(default_top) } else { files };
            take(&mut merged, files, Some(saltenv), |_, new| new.clone())
        })?,
        // The base top file speaks for every environment; another only for its own, if base has not.
        _ => {
            take(&mut merged, files_of("base"), None, |_, new| new.clone())?;
            for (saltenv, files) in tops {
                if !merged.contains_key(saltenv) {
                    take(&mut merged, files, Some(saltenv), |_, new| new.clone())?;
                }
            }
        }
    }
    Ok(merged)
}

/// Copies the sections of `files`, or only that of one environment.
fn take(
    merged: &mut Map,
    files: &[Map],
    only: Option<&str>,
    join: fn(&Value, &Value) -> Value,
) -> Result<(), Vec<String>> {
    let wanted = |saltenv: &Value| {
        saltenv.as_str() != Some("include")
            && only.is_none_or(|only| saltenv.as_str() == Some(only))
    };
    for (saltenv, targets) in files.iter().flatten().filter(|(saltenv, _)| wanted(saltenv)) {
        let no_targets =
            || vec![format!("Unable to render top file. No targets found for '{saltenv}'.")];
        for (target, entries) in targets.as_map().ok_or_else(no_targets)? {
            if entries.as_list().is_none() {
                return Err(vec![format!(
                    "Malformed topfile: state declarations for matcher {} in saltenv {} are not formed as a list (got {})",
                    target.repr(),
                    saltenv.repr(),
                    entries.type_name()
                )]);
            }
            if let Value::Map(section) = merged.get_or_insert(saltenv, Map::new()) {
                let joined =
                    section.get(target).map_or_else(|| entries.clone(), |old| join(old, entries));
                section.insert(target, joined);
            }
        }
    }
    Ok(())
}

/// The later `match` wins, as it comes last.
fn join_entries(old: &Value, new: &Value) -> Value {
    let mut entries = old.as_list().unwrap_or_default().to_vec();
    pinch_merge::extend_with_new(&mut entries, new.as_list().unwrap_or_default().to_vec());
    entries.into()
}

struct Selection<'a, 'l> {
    library: &'l mut Library<'a>,
    settings: &'l Settings,
    matches: Matches,
}

impl Selection<'_, '_> {
    fn patterns(&mut self, saltenv: &str) -> &mut Vec<String> {
        let place =
            self.matches.iter().position(|(known, _)| known == saltenv).unwrap_or_else(|| {
                self.matches.push((saltenv.into(), Vec::new()));
                self.matches.len() - 1
            });
        &mut self.matches[place].1
    }

    fn select(&mut self, saltenv: &str, targets: &Map) -> Result<()> {
        for (expression, entries) in targets {
            let entries = entries.as_list().unwrap_or(std::slice::from_ref(entries));
            let kind = entries.iter().rev().find_map(|entry| entry.get("match"));
            let target = Target {
                kind: kind.map_or_else(|| "compound".into(), Value::to_string),
                expression: expression.to_string().into(),
                nodegroups: self.settings.nodegroups.clone(),
                ..Target::default()
            };
            if self.library.sys.matches(target)? {
                self.patterns(saltenv);
                entries.iter().try_for_each(|entry| self.add(saltenv, entry))?;
            }
        }
        Ok(())
    }

    /// An entry is an SLS name, `environment: name`, `subfilter: targets` or `match: kind`.
    fn add(&mut self, saltenv: &str, entry: &Value) -> Result<()> {
        let Value::Map(entry) = entry else {
            self.patterns(saltenv).extend((!entry.is_null()).then(|| entry.to_string()));
            return Ok(());
        };
        for (key, value) in entry {
            match (key.to_string().as_str(), value) {
                ("match", _) => {}
                ("subfilter", Value::Map(targets)) => self.select(saltenv, targets)?,
                (other, _) if self.library.has_environment(other)? => {
                    self.patterns(other).push(value.to_string())
                }
                (other, _) => self.library.sys.warn(format!(
                    "The top file's entry '{other}' is no environment, and is ignored"
                )),
            }
        }
        Ok(())
    }

    fn add_master_tops(&mut self) -> Result<()> {
        let sys = self.library.sys;
        let known = map! { "id" => sys.option::<String>("id")?, "grains" => sys.whole(pinch_sdk::message::Tree::Grains)? };
        let external = sys
            .ask_master("_master_tops", map! { "opts" => known })?
            .parse::<Map>()
            .unwrap_or_default();
        let first: bool = sys.option("master_tops_first")?;
        for (saltenv, names) in external {
            let (ours, mut theirs) =
                (self.patterns(&saltenv.to_string()), names.parse::<OneOrMany<String>>()?.0);
            if first {
                std::mem::swap(ours, &mut theirs);
            }
            theirs.retain(|name| !ours.contains(name));
            ours.extend(theirs);
        }
        Ok(())
    }
}
