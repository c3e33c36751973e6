//! The names in an archive, and whether extracting them would stay inside a target.

use std::io::ErrorKind;
use std::path::Path;

use pinch_sdk::prelude::*;

use crate::entry::{Entry, Kind, Sink, shown, split, steps};
use crate::formats::{Archive, Format};
use crate::target::Target;

/// What the names of one archive may take in memory, with `ENTRY_COST` for each.
const MEMORY_LIMIT: usize = 24 << 20;
const ENTRY_COST: usize = 64;

pub type Name = Vec<u8>;

/// Each list is sorted, and a folder's name ends with a slash.
#[derive(Default)]
pub struct Contents {
    pub dirs: Vec<Name>,
    pub files: Vec<Name>,
    pub links: Vec<Name>,
    /// What the hard links among `files` lead to.
    originals: Vec<Name>,
    pub needs_tar_program: bool,
    cost: usize,
}

impl Sink for Contents {
    fn begin(&mut self, Entry { mut name, kind, .. }: Entry) -> Result<bool> {
        self.cost += name.len() + ENTRY_COST;
        self.needs_tar_program |= kind == Kind::Special;
        match kind {
            Kind::Folder => {
                name.extend((!name.ends_with(b"/")).then_some(b'/'));
                self.dirs.push(name);
            }
            Kind::Symlink(_) => self.links.push(name),
            Kind::HardLink(original) => {
                self.cost += original.len();
                self.originals.push(original);
                self.files.push(name);
            }
            Kind::File | Kind::Special => self.files.push(name),
        }
        if self.cost > MEMORY_LIMIT {
            bail!("The archive's names take more than {} MiB", MEMORY_LIMIT >> 20);
        }
        Ok(false)
    }
}

impl Contents {
    /// Leaves out the first `strip` levels of each name.
    pub fn of(sys: &Inspect, archive: &Archive, strip: usize) -> Result<Self> {
        let mut contents = Self::default();
        archive.read(sys, &mut contents, true)?;
        if archive.format == Format::Zip {
            // A zip need not list its folders.
            for file in &contents.files {
                let end = file.iter().rposition(is_slash).map_or(0, |slash| slash + 1);
                if end > 0 && contents.dirs.last().is_none_or(|last| *last != file[..end]) {
                    contents.dirs.push(file[..end].to_vec());
                }
            }
            contents.dirs.sort_unstable();
            contents.dirs.dedup();
        }
        let Self { dirs, files, links, originals, .. } = &mut contents;
        for names in [dirs, files, links, originals] {
            names.retain_mut(|name| {
                *name = name.splitn(strip + 1, is_slash).nth(strip).unwrap_or_default().to_vec();
                !name.is_empty()
            });
            names.sort_unstable();
        }
        Ok(contents)
    }

    pub fn leave_out(&mut self, excludes: &[String]) {
        for names in [&mut self.dirs, &mut self.files, &mut self.links] {
            names.retain(|name| !excludes.iter().any(|excluded| excluded.as_bytes() == name));
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Name> {
        self.dirs.iter().chain(&self.files).chain(&self.links)
    }

    /// With the folder that all names start with, even if it has no entry.
    pub fn top_dirs(&self) -> Vec<Name> {
        let mut tops = with_slashes(&self.dirs, 1);
        let first = self.all().next().and_then(|name| name.split_inclusive(is_slash).next());
        let shared = first.filter(|top| self.all().all(|name| name.starts_with(top)));
        if tops.is_empty() {
            tops.extend(shared.filter(|top| top.ends_with(b"/")).map(Vec::from));
        }
        tops
    }

    pub fn top_files(&self) -> Vec<Name> {
        with_slashes(&self.files, 0)
    }

    pub fn top_links(&self) -> Vec<Name> {
        with_slashes(&self.links, 0)
    }

    /// What `clean` removes. In an archive of `./`, that is what it names one level down.
    pub fn tops_to_clean(&self) -> Vec<Name> {
        let mut tops = [self.top_dirs(), self.top_files()].concat();
        if tops.iter().any(|top| split(top).is_empty()) {
            tops = self.all().filter_map(|name| Some(split(name).first()?.to_vec())).collect();
            tops.sort_unstable();
            tops.dedup();
        }
        tops
    }

    /// Refuses names that lead out of any target, and entries below one that is no folder.
    pub fn check_names(&self) -> Result<()> {
        let mut leaves = Vec::new();
        for name in self.files.iter().chain(&self.links) {
            let leaf = steps(name)?.join(&b'/');
            if leaf.is_empty() {
                bail!("The entry '{}' leads to the target itself, and is no folder", shown(name));
            }
            leaves.push(leaf);
        }
        leaves.sort_unstable();
        for name in self.all().chain(&self.originals) {
            let steps = steps(name)?;
            let folders =
                (0..steps.len() + usize::from(name.ends_with(b"/"))).map(|end| &steps[..end]);
            let mut folders = folders.map(|steps| steps.join(&b'/'));
            if let Some(leaf) = folders.find(|folder| leaves.binary_search(folder).is_ok()) {
                bail!(
                    "The entry '{}' leads through '{}', which is no folder",
                    shown(name),
                    shown(&leaf)
                );
            }
        }
        Ok(())
    }

    /// Refuses entries that the links now in `target` would lead out of it. Of the names in
    /// `going`, only the ways to them count.
    pub fn check_ways(&self, target: &Path, going: &[Name]) -> Result<()> {
        if !target.is_dir() {
            return Ok(());
        }
        let target = Target::open(target)?;
        let going: Vec<_> = going.iter().map(|name| split(name)).collect();
        let mut checked = Vec::new();
        for name in self.all().chain(&self.originals) {
            let mut folder = steps(name)?;
            if !name.ends_with(b"/") {
                folder.pop();
            }
            for gone in &going {
                if folder.starts_with(gone) {
                    folder.truncate(gone.len().saturating_sub(1));
                }
            }
            if folder == checked {
                continue;
            }
            // Any other trouble is for the extraction to report.
            if let Err(error) = target.folder(&folder, None)
                && error.kind() == ErrorKind::Other
            {
                bail!("Cannot extract '{}': {error}", shown(name));
            }
            checked = folder;
        }
        Ok(())
    }

    pub fn check(&self, target: &Path) -> Result<()> {
        self.check_names()?;
        self.check_ways(target, &[])
    }
}

fn is_slash(byte: &u8) -> bool {
    *byte == b'/'
}

fn with_slashes(names: &[Name], count: usize) -> Vec<Name> {
    let fits = |name: &&Name| name.iter().filter(|byte| is_slash(byte)).count() == count;
    names.iter().filter(fits).cloned().collect()
}
