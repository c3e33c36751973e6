//! The executables of `grains.d`. The support module `grainscript` runs them.

use std::path::Path;

use pinch_sdk::message::Role;
use pinch_sdk::{Result, bail, fs, trust};

use super::file::{Kind, ModuleFile, Source, Table};
use super::index::Index;
use super::search::names_in;
use crate::config::Config;

/// In the order of their names.
pub fn find(config: &Config) -> Vec<ModuleFile> {
    let folder = config.static_grains_file().with_file_name(Kind::GrainScript.folder());
    let folder = std::path::absolute(&folder).unwrap_or(folder);
    let mut names = names_in(&folder);
    names.retain(|name| !is_leftover(name) && !folder.join(name).is_dir());
    let describe = |name: String| {
        let path = folder.join(&name);
        let stem = name.rsplit_once('.').map_or(name.as_str(), |(stem, _)| stem);
        let tables = vec![Table::new(Role::Collector, vec![stem.into()], &[])];
        let (kind, source) = (Kind::GrainScript, check(&path));
        ModuleFile { kind, name, path: Some(path), source, tables, needs: Vec::new() }
    };
    names.into_iter().map(describe).collect()
}

/// Of an editor or a package manager.
fn is_leftover(name: &str) -> bool {
    name.ends_with('~')
        || name.ends_with(".bak")
        || name.contains(".dpkg-")
        || name.contains(".ucf-")
}

fn check(path: &Path) -> Result<Source> {
    trust::check(path)?;
    if fs::which(&path.to_string_lossy()).is_none() {
        bail!("it is not an executable file");
    }
    Ok(Source::Program)
}

impl ModuleFile {
    pub fn is_grain_script(&self) -> bool {
        self.kind == Kind::GrainScript
    }
}

impl Index {
    /// Whether a script has come, gone, or become fit or unfit since this index was made.
    pub fn has_stale_grain_scripts(&self, config: &Config) -> bool {
        let summary = |file: &ModuleFile| (file.name.clone(), file.source.as_ref().err().cloned());
        let known = self.files.iter().filter(|file| file.is_grain_script());
        !known.map(|file| summary(file)).eq(find(config).iter().map(summary))
    }
}
