//! `clean`: what a folder holds that no state accounts for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;

use super::listing::Selection;
use crate::filter::Patterns;
use crate::path::{self, Name};
use crate::tree;

/// What is spared.
#[derive(Default)]
pub struct Kept {
    paths: HashSet<PathBuf>,
    /// Spared with all that they hold.
    folders: Vec<PathBuf>,
}

impl Kept {
    /// The files of the `file` states that the one for `root` requires.
    pub fn required(sys: &Inspect, root: &Path, requisites: Option<&Value>) -> Result<Self> {
        let mut kept = Self::default();
        let required = requisites.and_then(|all| all.get("require")?.as_list()).unwrap_or_default();
        for chunk in required.iter().filter_map(Value::as_map) {
            let Some(name) = chunk.get("name").filter(|_| chunk.get_str("state") == Some("file"))
            else {
                continue;
            };
            let name = Name::from(path::normalize(name.clone().parse::<Name>()?.as_str()).as_str());
            if !name.starts_with(root) {
                continue;
            }
            kept.add(&name);
            if chunk.get_str("fun") == Some("recurse") {
                Selection::of_state(sys, chunk)?
                    .paths()
                    .for_each(|path| kept.add(&name.join(path)));
            } else if name.is_dir() {
                kept.folders.push(name.to_path_buf());
            }
        }
        Ok(kept)
    }

    /// Spares a path, and so the folders that lead to it.
    pub fn add(&mut self, path: &Path) {
        self.paths.extend(path.ancestors().map(Path::to_owned));
    }

    /// All below `root` that is neither spared nor excluded. A folder comes before what it holds.
    pub fn strays(
        mut self,
        sys: &Inspect,
        root: &Path,
        excluded: &Patterns,
    ) -> Result<Vec<PathBuf>> {
        let mut found: Vec<_> =
            tree::walk(sys, root, None)?.into_iter().map(|entry| entry.path).collect();
        for path in &found {
            if excluded.cover(&path.strip_prefix(root).unwrap_or(path).to_string_lossy())? {
                self.add(path);
            }
        }
        found.retain(|path| {
            !self.paths.contains(path) && !self.folders.iter().any(|kept| path.starts_with(kept))
        });
        Ok(found)
    }
}

/// Removes strays, and lists those that did not go with their folder.
pub fn remove(sys: &Modify, strays: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut removed = Vec::new();
    for stray in strays {
        if tree::remove(sys, &stray)? {
            removed.push(stray);
        }
    }
    Ok(removed)
}
