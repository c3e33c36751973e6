//! Finds module files. Of several with one kind and name, the first found is the module.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use pinch_sdk::trust;

use super::file::{Kind, ModuleFile, Source};
use super::{TARGET, embedded, grain_scripts};
use crate::config::Config;

/// For each kind that can come from outside: Salt's name for its folder, and its option.
const FORMS: [(Kind, &str, &str); 4] = [
    (Kind::Exec, "modules", "module_dirs"),
    (Kind::States, "states", "states_dirs"),
    (Kind::Grains, "grains", "grains_dirs"),
    (Kind::Beacons, "beacons", "beacons_dirs"),
];

#[derive(Default)]
pub struct Search {
    pub found: Vec<ModuleFile>,
    pub warnings: Vec<String>,
    interpreter: String,
}

impl Search {
    /// The folders that the configuration names, and then what has been synced. Both may change
    /// while the agent runs.
    pub fn configured(config: &Config) -> Self {
        let mut search = Self { interpreter: config.get("python_interpreter"), ..Self::default() };
        let absolute = |folder: PathBuf| std::path::absolute(&folder).unwrap_or(folder);
        for (kind, _, option) in FORMS {
            for folder in config.get::<Option<Vec<PathBuf>>>(option).unwrap_or_default() {
                let folder = absolute(folder);
                if !folder.is_dir() {
                    search.warnings.push(format!(
                        "{}: {} is not a folder",
                        config.label(option),
                        folder.display()
                    ));
                }
                search.add_tree(&folder);
                if kind == Kind::Exec {
                    search.add_forms(&folder, "");
                    search.add_forms(&folder, "_");
                }
                // As in Salt, files may also lie in the folder itself.
                search.add_folder(&folder, kind, "");
                search.add_scripts(&folder, kind);
            }
        }
        search.add_forms(&absolute(config.get("extension_modules")), "");
        search.found.extend(grain_scripts::find(config));
        search
    }

    /// The modules that came with this executable.
    pub fn standard() -> Self {
        let mut search = Self::default();
        let executable = std::env::current_exe().unwrap_or_default();
        if let Some(folder) = executable.parent() {
            search.add_tree(&folder.parent().unwrap_or(folder).join("lib/pinch/modules"));
            search.add_tree(folder);
            // Cargo's names, for a build that has not been installed.
            for kind in Kind::ALL {
                search.add_folder(folder, kind, &format!("libpinch_{}_", kind.folder()));
            }
        }
        for (kind, name, source) in embedded::modules() {
            if search.lacks(kind, name) {
                search.found.push(ModuleFile::read(kind, name.into(), None, source));
            }
        }
        search
    }

    fn add_tree(&mut self, root: &Path) {
        for kind in Kind::ALL {
            self.add_folder(&root.join(kind.folder()), kind, "");
        }
    }

    /// Salt's layout, in which a shared object lies in the folder of its target.
    fn add_forms(&mut self, root: &Path, prefix: &str) {
        for (kind, form, _) in FORMS {
            let folder = root.join(format!("{prefix}{form}"));
            self.add_folder(&folder.join(TARGET), kind, "");
            self.add_scripts(&folder, kind);
        }
    }

    fn add_folder(&mut self, folder: &Path, kind: Kind, prefix: &str) {
        let is_trusted = LazyCell::new(|| trust::check(folder).is_ok());
        for file_name in names_in(folder) {
            let name = file_name.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(".so"));
            if let Some(name) = name.filter(|name| self.lacks(kind, name)) {
                let path = folder.join(&file_name);
                let source = Source::open(&path, *is_trusted);
                self.found.push(ModuleFile::read(kind, name.into(), Some(path), source));
            }
        }
    }

    /// Python files and packages. Salt leaves out those that start with an underscore.
    fn add_scripts(&mut self, folder: &Path, kind: Kind) {
        for file_name in names_in(folder).iter().filter(|name| !name.starts_with('_')) {
            let (name, path) = match file_name.strip_suffix(".py") {
                Some(name) => (name, folder.join(file_name)),
                None => (file_name.as_str(), folder.join(file_name).join("__init__.py")),
            };
            if !path.exists() || !self.lacks(kind, name) {
                continue;
            }
            if kind == Kind::Beacons {
                self.warnings.push(format!("Pinch runs no Python beacons: {}", path.display()));
            } else {
                self.found.push(ModuleFile::read_script(
                    kind,
                    name.into(),
                    path,
                    &self.interpreter,
                ));
            }
        }
    }

    fn lacks(&self, kind: Kind, name: &str) -> bool {
        !self.found.iter().any(|file| file.kind == kind && file.name == name)
    }
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort_unstable();
    names
}
