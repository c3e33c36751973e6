//! The folders of `file_roots`, which stand in for the master's file server.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use pinch_sdk::glob;
use pinch_sdk::prelude::*;

use crate::{Listing, name, once_a_job};

const ANY_ENVIRONMENT: &str = "__env__";

pub struct Roots<'a> {
    sys: &'a Inspect<'a>,
    folders: Vec<PathBuf>,
    follow_links: bool,
    ignored_globs: Vec<String>,
    ignored_regexes: Vec<String>,
}

#[derive(Default)]
struct Found {
    files: BTreeSet<String>,
    dirs: BTreeSet<String>,
    empty_dirs: BTreeSet<String>,
    links: Map,
}

impl<'a> Roots<'a> {
    pub fn new(sys: &'a Inspect, saltenv: &str) -> Result<Self> {
        let mut roots: Map = sys.option("file_roots")?;
        let folders = match (roots.remove(saltenv), roots.remove(ANY_ENVIRONMENT)) {
            (Some(own), _) => own.parse()?,
            (None, Some(shared)) if name::stays_inside(saltenv) => {
                let shared = shared.parse::<Vec<String>>()?.into_iter();
                shared.map(|folder| folder.replace(ANY_ENVIRONMENT, saltenv).into()).collect()
            }
            (None, _) => Vec::new(),
        };
        Ok(Self {
            sys,
            folders,
            follow_links: sys.option("fileserver_followsymlinks")?,
            ignored_globs: sys.option("file_ignore_glob")?,
            ignored_regexes: sys.option("file_ignore_regex")?,
        })
    }

    /// The file in the first root that has it.
    pub fn find(&self, path: &str) -> Result<Option<PathBuf>> {
        for root in &self.folders {
            let full = root.join(path);
            // As in Salt, a look-up tries the patterns on the full path, and a listing does not.
            if full.is_file()
                && (self.follow_links || really_inside(root, &full))
                && !self.ignores(&full.to_string_lossy())?
            {
                return std::path::absolute(full).map(Some).context("cannot find file_roots");
            }
        }
        Ok(None)
    }

    fn ignores(&self, path: &str) -> Result<bool> {
        for pattern in &self.ignored_regexes {
            let found = self.sys.support("regex.search", list![pattern, path]);
            if found.context("file_ignore_regex")?.is_truthy() {
                return Ok(true);
            }
        }
        Ok(self.ignored_globs.iter().any(|pattern| glob::matches(pattern, path)))
    }

    pub fn list(&self, kind: Listing) -> Result<Value> {
        once_a_job(self.sys, &format!("{kind:?}\0{:?}", self.folders), || {
            let mut found = Found::default();
            let skip_links = self.sys.option("fileserver_ignoresymlinks")?;
            for root in &self.folders {
                Walk { roots: self, root, skip_links, above: Vec::new(), found: &mut found }
                    .enter("")?;
            }
            Ok(match kind {
                Listing::Files => found.files.into_iter().collect(),
                Listing::Dirs => found.dirs.into_iter().collect(),
                Listing::EmptyDirs => found.empty_dirs.into_iter().collect(),
                Listing::Symlinks => found.links.into(),
            })
        })
    }
}

/// One pass over one root. Like Salt's, it passes over what it may not read.
struct Walk<'a> {
    roots: &'a Roots<'a>,
    root: &'a Path,
    skip_links: bool,
    /// The folders that lead here, so that a link back to one of them is not followed.
    above: Vec<(u64, u64)>,
    found: &'a mut Found,
}

impl Walk<'_> {
    /// `prefix` is empty or ends in a slash.
    fn enter(&mut self, prefix: &str) -> Result<()> {
        self.roots.sys.check_stack()?;
        let folder = self.root.join(prefix);
        let (Ok(metadata), Ok(entries)) = (folder.metadata(), folder.read_dir()) else {
            return Ok(());
        };
        let identity = (metadata.dev(), metadata.ino());
        if self.above.contains(&identity) {
            return Ok(());
        }
        let entries = entries.flatten().map(|entry| (entry.file_name(), entry.file_type()));
        let entries: Vec<_> = entries.collect();
        if entries.is_empty() && self.found.dirs.contains(prefix.trim_end_matches('/')) {
            self.found.empty_dirs.insert(prefix.trim_end_matches('/').to_owned());
        }
        self.above.push(identity);
        for (name, kind) in entries {
            if let (Some(name), Ok(kind)) = (name.to_str(), kind) {
                self.visit(format!("{prefix}{name}"), kind)?;
            }
        }
        self.above.pop();
        Ok(())
    }

    fn visit(&mut self, path: String, kind: fs::FileType) -> Result<()> {
        let (full, is_link) = (self.root.join(&path), kind.is_symlink());
        let is_dir = kind.is_dir() || is_link && full.is_dir();
        if !(is_link && self.skip_links || self.roots.ignores(&path)?) {
            if is_link && let Ok(target) = full.read_link() {
                self.note_link(&path, &target);
            }
            if is_dir { &mut self.found.dirs } else { &mut self.found.files }.insert(path.clone());
        }
        if is_dir && (!is_link || self.roots.follow_links) {
            self.enter(&(path + "/"))?;
        }
        Ok(())
    }

    /// A link that leaves the root is served as what it leads to, if links are followed.
    fn note_link(&mut self, path: &str, target: &Path) {
        // Salt reckons a leading `..` from the link itself, and so allows one step too many.
        let start = if target.starts_with("..") { path.to_owned() } else { format!("{path}/..") };
        let end = if target.is_absolute() {
            Some(target.to_owned())
        } else {
            name::normalize(&format!("{start}/{}", target.display())).map(|end| self.root.join(end))
        };
        if !self.roots.follow_links || end.is_some_and(|end| really_inside(self.root, &end)) {
            self.found.links.insert(path, target);
        }
    }
}

/// Whether `path`, or as much of it as exists, is under `root` once links are resolved.
fn really_inside(root: &Path, path: &Path) -> bool {
    let real = path.ancestors().find_map(|part| part.canonicalize().ok());
    real.zip(root.canonicalize().ok()).is_some_and(|(real, root)| real.starts_with(root))
}
