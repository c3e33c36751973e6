//! The folder that an archive is extracted to. Paths below it are opened one step at a time, so
//! that no link leads out of it, even one that appears meanwhile.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use rustix::fs::{Mode, OFlags, mkdirat, openat, readlinkat};
use rustix::io::Errno;

use crate::entry::{as_path, split};

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
const LINK_LIMIT: usize = 40;

pub struct Target {
    root: OwnedFd,
    real_path: PathBuf,
}

impl Target {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || -> io::Result<Self> {
            let real_path = path.canonicalize()?;
            Ok(Self { root: rustix::fs::open(&real_path, FOLDER, Mode::empty())?, real_path })
        };
        open().with_context(|| format!("cannot open {}", path.display()))
    }

    /// Opens the folder at the end of `steps`. With a `new_mode`, it makes those that are missing.
    pub fn folder(&self, steps: &[&[u8]], new_mode: Option<u32>) -> io::Result<OwnedFd> {
        let way_out = || io::Error::other("a link leads out of the target");
        let mut ahead: Vec<Vec<u8>> = steps.iter().rev().map(|step| step.to_vec()).collect();
        let (mut opened, mut links) = (Vec::<OwnedFd>::new(), 0);
        while let Some(step) = ahead.pop() {
            if step == b".." {
                opened.pop().ok_or_else(way_out)?;
                continue;
            }
            let (here, name) = (opened.last().unwrap_or(&self.root), as_path(&step));
            match (openat(here, name, FOLDER, Mode::empty()), new_mode) {
                (Ok(folder), _) => opened.push(folder),
                (Err(Errno::NOENT), Some(mode)) => {
                    mkdirat(here, name, Mode::from_raw_mode(mode))?;
                    ahead.push(step);
                }
                (Err(Errno::NOTDIR | Errno::LOOP), _) if links < LINK_LIMIT => {
                    links += 1;
                    let link = readlinkat(here, name, Vec::new()).map_err(|_| Errno::NOTDIR)?;
                    let mut link = as_path(link.as_bytes());
                    if link.is_absolute() {
                        link = link.strip_prefix(&self.real_path).map_err(|_| way_out())?;
                        opened.clear();
                    }
                    let steps = split(link.as_os_str().as_bytes());
                    ahead.extend(steps.iter().rev().map(|step| step.to_vec()));
                }
                (Err(error), _) => return Err(error.into()),
            }
        }
        opened.pop().map_or_else(|| self.root.try_clone(), Ok)
    }

    /// One sync for all files, since one for each would take minutes on an SD card.
    pub fn sync(&self) -> Result<()> {
        rustix::fs::syncfs(&self.root).context("cannot sync the extracted files")
    }
}
