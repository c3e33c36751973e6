//! Clones into a hidden folder of the target, and moves the result up once it is whole. A clone
//! that was cut short would otherwise pass for a repository.

use std::ffi::CString;
use std::io;
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_tooling::{children, remove};
use rustix::fs::{Dir, Mode, OFlags, fsync, open, openat, renameat, syncfs};

use super::Checkout;
use crate::run::Git;

const UNFINISHED: &str = ".pinch-clone";

impl Checkout {
    fn unfinished(&self) -> PathBuf {
        Path::new(&self.target).join(UNFINISHED)
    }

    /// Whether the target holds nothing, or only a clone that was cut short.
    pub(super) fn is_vacant(&self) -> Result<bool> {
        Ok(children(self.target.as_ref())?.iter().all(|child| child.ends_with(UNFINISHED)))
    }

    pub(super) fn clone_whole(&self, sys: &Modify, options: &[String]) -> Result<()> {
        let (target, unfinished) = (Path::new(&self.target), self.unfinished());
        let existed = target.exists();
        remove(&unfinished)?;
        let git = Git { cwd: Some(unfinished.clone()), ..self.online.clone() };
        if let Err(error) = git.clone_url(sys, &self.url, options) {
            let _ = remove(&unfinished);
            if !existed {
                let _ = std::fs::remove_dir(target);
            }
            return Err(Error::new(error.kind, error.message.replace(&git.place(), &self.target)));
        }
        move_up(target).with_context(|| format!("cannot move the clone into {}", self.target))?;
        remove(&unfinished).map(drop)
    }
}

/// By descriptors, since the folders may belong to a user who could swap one for a link.
fn move_up(target: &Path) -> io::Result<()> {
    let folder = OFlags::DIRECTORY | OFlags::CLOEXEC;
    let above = open(target, folder, Mode::empty())?;
    let below = openat(&above, UNFINISHED, folder | OFlags::NOFOLLOW, Mode::empty())?;
    syncfs(&below)?;
    // The states know a repository by its `.git`, or a bare one by its `refs`, so these go last.
    let (mut names, mut last) = (Vec::<CString>::new(), Vec::new());
    for entry in Dir::read_from(&below)? {
        let name = entry?.file_name().to_owned();
        match name.to_bytes() {
            b"." | b".." => {}
            b"refs" => last.insert(0, name),
            b".git" => last.push(name),
            _ => names.push(name),
        }
    }
    for name in names.iter().chain(&last) {
        renameat(&below, name, &above, name)?;
    }
    Ok(fsync(&above)?)
}
