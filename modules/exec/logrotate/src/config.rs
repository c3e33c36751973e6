//! The main file with all that it includes.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_textfile::split_lines;

use crate::syntax::{Entry, parse};

/// That of logrotate itself.
const MAX_INCLUDE_DEPTH: usize = 16;
/// The endings of the files that logrotate passes over in a folder.
const TABOO: &str = ",v .bak .cfsaved .disabled .dpkg-bak .dpkg-del .dpkg-dist .dpkg-new .dpkg-old \
    .dpkg-tmp .rpmnew .rpmorig .rpmsave .swp .ucf-dist .ucf-new .ucf-old ~";

#[derive(Default)]
pub struct Config {
    /// What `show_conf` returns. Of two entries with one key, the later counts.
    pub settings: Map,
    /// The file that each key of `settings` comes from.
    origins: Map,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        Self::load_nested(path, 0)
    }

    fn load_nested(path: &Path, depth: usize) -> Result<Self> {
        if depth > MAX_INCLUDE_DEPTH {
            bail!("{}: includes are more than {MAX_INCLUDE_DEPTH} deep", path.display());
        }
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut config = Self::default();
        for entry in parse(&split_lines(&bytes)).entries {
            match entry {
                Entry::Block(block) => block
                    .logs
                    .iter()
                    .for_each(|log| config.note(log, block.describe().into(), path)),
                Entry::Directive(directive) => {
                    if directive.name == "include" {
                        config.include(Path::new(&directive.value.to_string()), depth)?;
                    }
                    config.note(&directive.name, directive.value, path);
                }
            }
        }
        Ok(config)
    }

    fn note(&mut self, key: &str, value: Value, path: &Path) {
        self.settings.insert(key, value);
        self.origins.insert(key, path);
    }

    fn include(&mut self, place: &Path, depth: usize) -> Result<()> {
        let mut listing = Map::new();
        for (name, path) in included(place)?.sorted().unwrap_or_default() {
            let inner = Self::load_nested(&path.clone().parse::<PathBuf>()?, depth + 1)?;
            listing.insert(name, inner.settings.keys().collect::<Value>());
            self.settings.extend(inner.settings);
            self.origins.extend(inner.origins);
        }
        if let Value::Map(files) = self.settings.get_or_insert("include files", Map::new()) {
            files.extend(listing);
        }
        Ok(())
    }

    /// A global directive, or a log's block. Of several logs, the first stands for all.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.settings.get(key).or_else(|| self.settings.get(key.split_whitespace().next()?))
    }

    pub fn origin(&self, key: &str) -> Option<PathBuf> {
        self.origins.get(key.split_whitespace().next()?)?.clone().parse().ok()
    }
}

/// The paths that an `include` stands for, by file name.
fn included(place: &Path) -> Result<Map> {
    let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if !place.is_dir() {
        return Ok(map! { name_of(place) => place });
    }
    let attempt = || format!("cannot list {}", place.display());
    let mut files = Map::new();
    for entry in place.read_dir().with_context(attempt)? {
        let path = entry.with_context(attempt)?.path();
        let name = name_of(&path);
        let is_taboo = TABOO.split(' ').any(|ending| name.ends_with(ending));
        if path.is_file() && !is_taboo && !name.starts_with(pinch_sdk::fs::TEMPORARY_PREFIX) {
            files.insert(name, path);
        }
    }
    Ok(files)
}
