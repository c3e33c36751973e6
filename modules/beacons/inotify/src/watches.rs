//! The kernel's watches, and the changes that they report.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use crate::rule::Rule;

#[derive(PartialEq)]
pub struct Change {
    /// The file or folder that has the watch.
    pub watched: PathBuf,
    pub path: PathBuf,
    /// Such as `IN_CREATE|IN_ISDIR`.
    pub kind: String,
}

pub struct Watches {
    descriptor: OwnedFd,
    /// Each with the index of its rule.
    paths: BTreeMap<i32, (PathBuf, usize)>,
    has_complained: bool,
}

impl Watches {
    pub fn new() -> Result<Self> {
        let descriptor = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK);
        let descriptor = descriptor.context("cannot start inotify")?;
        Ok(Self { descriptor, paths: BTreeMap::new(), has_complained: false })
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }

    /// Watches the paths that have come, or come back. Returns whether all of them are there.
    pub fn add_missing(&mut self, sys: &Inspect, rules: &[Rule]) -> Result<bool> {
        let mut is_complete = true;
        for (index, rule) in rules.iter().enumerate() {
            if !self.paths.values().any(|(path, owner)| *path == rule.path && *owner == index) {
                is_complete &= self.add(sys, &rule.path, index, rule);
                if rule.recurses {
                    self.add_below(sys, &rule.path, index, rule, &mut |_, _| ())?;
                }
            }
        }
        Ok(is_complete)
    }

    fn add(&mut self, sys: &Inspect, path: &Path, index: usize, rule: &Rule) -> bool {
        match inotify::add_watch(&self.descriptor, path, rule.mask | WatchFlags::MASK_ADD) {
            Ok(watch) => {
                let entry = self.paths.entry(watch).or_insert((PathBuf::new(), index));
                // Where two rules reach one folder, the one that names it has it.
                if entry.1 == index || path == rule.path {
                    *entry = (path.to_owned(), index);
                }
                return true;
            }
            Err(Errno::NOENT) => {}
            Err(Errno::NOSPC) => self.complain(sys, path, "fs.inotify.max_user_watches is reached"),
            Err(error) => self.complain(sys, path, &error.to_string()),
        }
        false
    }

    /// `found` gets each entry, and whether it is a folder.
    fn add_below(
        &mut self,
        sys: &Inspect,
        top: &Path,
        index: usize,
        rule: &Rule,
        found: &mut dyn FnMut(&Path, bool),
    ) -> Result<()> {
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
                let (path, is_folder) =
                    (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
                if rule.excludes(sys, &path)? {
                    continue;
                }
                found(&path, is_folder);
                if is_folder && self.add(sys, &path, index, rule) {
                    folders.push(path);
                }
            }
        }
        Ok(())
    }

    fn complain(&mut self, sys: &Inspect, path: &Path, cause: &str) {
        if !std::mem::replace(&mut self.has_complained, true) {
            sys.warn(format!("The inotify beacon misses changes in {}: {cause}", path.display()));
        }
    }

    /// One buffer of them.
    pub fn read(&mut self, sys: &Inspect, rules: &[Rule]) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (watch, flags, name) in self.read_raw()? {
            if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
                self.complain(sys, &rules[0].path, "they come faster than they can be read");
            }
            let Some((watched, index)) = self.paths.get(&watch).cloned() else { continue };
            if flags.contains(ReadFlags::IGNORED) {
                self.paths.remove(&watch);
            }
            let (path, rule) =
                (name.map_or_else(|| watched.clone(), |name| watched.join(name)), &rules[index]);
            if rule.excludes(sys, &path)? {
                continue;
            }
            changes.push(Change { watched, path: path.clone(), kind: describe(flags) });
            let is_new_folder = flags.contains(ReadFlags::ISDIR)
                && flags.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO);
            if is_new_folder && rule.adds_folders && self.add(sys, &path, index, rule) {
                // What was made in it before it had its watch.
                self.add_below(sys, &path, index, rule, &mut |path, is_folder| {
                    let mut made = flags & ReadFlags::CREATE;
                    made.set(ReadFlags::ISDIR, is_folder);
                    let watched = path.parent().unwrap_or(path).to_owned();
                    let change = Change { watched, path: path.to_owned(), kind: describe(made) };
                    changes.extend(made.contains(ReadFlags::CREATE).then_some(change));
                })?;
            }
        }
        Ok(changes)
    }

    fn read_raw(&self) -> Result<Vec<(i32, ReadFlags, Option<PathBuf>)>> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let (mut reader, mut events) =
            (inotify::Reader::new(&self.descriptor, &mut buffer), Vec::new());
        loop {
            let event = match reader.next() {
                Ok(event) => event,
                Err(Errno::AGAIN | Errno::INTR) => return Ok(events),
                Err(error) => return Err(error).context("cannot read from inotify"),
            };
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()).into());
            events.push((event.wd(), event.events(), name));
            if reader.is_buffer_empty() {
                return Ok(events);
            }
        }
    }
}

fn describe(flags: ReadFlags) -> String {
    let names = (flags - ReadFlags::ISDIR).iter_names().map(|(name, _)| format!("IN_{name}"));
    let folder = flags.contains(ReadFlags::ISDIR).then(|| "IN_ISDIR".to_owned());
    names.chain(folder).collect::<Vec<_>>().join("|")
}
