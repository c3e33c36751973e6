//! Finds module files. Of several with one kind and name, the first found is the module.

use std::path::{Path, PathBuf};

use super::embedded;
use super::file::{Kind, ModuleFile, Source};
use crate::config::Config;

#[derive(Default)]
pub struct Search {
    pub found: Vec<ModuleFile>,
    pub warnings: Vec<String>,
}

impl Search {
    /// The folders that the configuration names, which may change while the agent runs.
    pub fn configured(config: &Config) -> Self {
        let mut search = Self::default();
        for (option, kind) in [
            ("module_dirs", Kind::Exec),
            ("grains_dirs", Kind::Grains),
            ("beacons_dirs", Kind::Beacons),
        ] {
            for folder in config.get::<Option<Vec<PathBuf>>>(option).unwrap_or_default() {
                let folder = std::path::absolute(&folder).unwrap_or(folder);
                if !folder.is_dir() {
                    search.warnings.push(format!(
                        "{}: {} is not a folder",
                        config.label(option),
                        folder.display()
                    ));
                }
                search.add_tree(&folder);
                // As in Salt, files may also lie in the folder itself.
                search.add_folder(&folder, kind, "");
                search.report_python(&folder);
            }
        }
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
            search.add(kind, name, None, || source);
        }
        search
    }

    fn add_tree(&mut self, root: &Path) {
        for kind in Kind::ALL {
            self.add_folder(&root.join(kind.folder()), kind, "");
        }
    }

    fn add_folder(&mut self, folder: &Path, kind: Kind, prefix: &str) {
        for file_name in names_in(folder, prefix, ".so") {
            let (name, path) =
                (&file_name[prefix.len()..file_name.len() - 3], folder.join(&file_name));
            self.add(kind, name, Some(path.clone()), || Source::open(&path));
        }
    }

    fn add(
        &mut self,
        kind: Kind,
        name: &str,
        path: Option<PathBuf>,
        open: impl FnOnce() -> pinch_sdk::Result<Source>,
    ) {
        if !self.found.iter().any(|file| file.kind == kind && file.name == name) {
            self.found.push(ModuleFile::read(kind, name.to_owned(), path, open()));
        }
    }

    fn report_python(&mut self, folder: &Path) {
        let names = names_in(folder, "", ".py");
        if !names.is_empty() {
            let (folder, names) = (folder.display(), names.join(", "));
            self.warnings.push(format!(
                "Pinch does not run Python modules, so these in {folder} are not available: {names}"
            ));
        }
    }
}

fn names_in(folder: &Path, prefix: &str, suffix: &str) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names
        .filter(|name| name.starts_with(prefix) && name.ends_with(suffix) && !name.starts_with('.'))
        .collect();
    names.sort_unstable();
    names
}
