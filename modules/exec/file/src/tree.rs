//! Folders and links: walking, making, removing, copying and moving them.

use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use pinch_sdk::fs::{TEMPORARY_PREFIX, if_found};
use pinch_sdk::prelude::*;

use crate::access::{self, Access, Mode};
use crate::content::Content;
use crate::{path, write};

/// The most names that one walk holds.
const WALK_LIMIT: usize = 500_000;

pub struct Entry {
    pub path: PathBuf,
    /// True of a link to a folder too, though that is never entered.
    pub is_dir: bool,
}

/// All that is at most `depth` levels below `root`. A folder comes before what it holds.
pub fn walk(sys: &Inspect, root: &Path, depth: Option<usize>) -> Result<Vec<Entry>> {
    let (mut found, mut pending) = (Vec::new(), vec![(root.to_owned(), 0)]);
    while let Some((folder, level)) = pending.pop() {
        if Some(level) == depth || !folder.is_dir() {
            continue;
        }
        sys.check_cancelled()?;
        let start = found.len();
        let attempt = || format!("cannot list {}", folder.display());
        // A folder in a spool or in `/proc` may go at any moment.
        for entry in if_found(fs::read_dir(&folder)).with_context(attempt)?.into_iter().flatten() {
            let entry = entry.with_context(attempt)?;
            let (path, kind) = (entry.path(), entry.file_type().with_context(attempt)?);
            pending.extend(kind.is_dir().then(|| (path.clone(), level + 1)));
            found.push(Entry { is_dir: kind.is_dir() || kind.is_symlink() && path.is_dir(), path });
            if found.len() > WALK_LIMIT {
                bail!("{} holds more than the limit of {WALK_LIMIT} files", root.display());
            }
        }
        found[start..].sort_unstable_by(|one, other| one.path.cmp(&other.path));
    }
    Ok(found)
}

/// Creates a folder, and those that lead to it, each with this access.
pub fn make_folders(sys: &Modify, folder: &Path, access: &Access) -> Result<()> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.is_dir();
    let missing: Vec<_> = folder.ancestors().take_while(is_missing).collect();
    for folder in missing.into_iter().rev() {
        let mode = if access.mode.is_some() { Mode(0o700) } else { Mode(0o777).masked(sys)? };
        match DirBuilder::new().mode(mode.0).create(folder) {
            Err(_) if folder.is_dir() => continue,
            made => made.with_context(|| format!("cannot create {}", folder.display()))?,
        }
        // FAT gives every folder the mode of the mount, and the files in it are checked themselves.
        let made = Mode::of(&access::metadata(folder, false)?);
        let is_fixed = made.0 & !mode.0 & 0o777 != 0 && access.mode.is_some();
        if !is_fixed {
            access.impose(sys, folder, false)?;
        }
        if access.mode.is_none()
            && made.0 & mode.0 != mode.0
            && sys.child_defaults()?.umask.is_some()
        {
            // The agent's own umask took more than the job's.
            Access::default().with_mode(Some(Mode(made.0 | mode.0))).impose(sys, folder, false)?;
        }
        sync_name(folder);
    }
    Ok(())
}

/// Removes a file, a link or a whole folder, and tells whether there was one.
pub fn remove(_: &Modify, path: &Path) -> Result<bool> {
    // Without a final slash or dot, which would lead through a link.
    let path: PathBuf = path.components().collect();
    let remove = || {
        let Some(metadata) = if_found(path.symlink_metadata())? else { return Ok(false) };
        if !metadata.is_dir() {
            fs::remove_file(&path)?;
        } else if path.canonicalize()?.parent().is_none() {
            return Err(io::Error::other("it is the root folder"));
        } else {
            fs::remove_dir_all(&path)?;
        }
        sync_name(&path);
        Ok(true)
    };
    remove().with_context(|| format!("Could not remove '{}'", path.display()))
}

/// Makes `path` a symbolic link, with no moment at which a file that was there is missing.
pub fn link(sys: &Modify, target: &Path, path: &Path) -> Result<()> {
    put_name(sys, path, &|temporary| symlink(target, temporary))
}

/// As [`link`], for a hard link to a file that `path` is not already.
pub fn hard_link(sys: &Modify, target: &Path, path: &Path) -> Result<()> {
    put_name(sys, path, &|temporary| fs::hard_link(target, temporary))
}

fn put_name(sys: &Modify, path: &Path, make: &dyn Fn(&Path) -> io::Result<()>) -> Result<()> {
    let temporary = beside(sys, path);
    let made = make(&temporary).and_then(|()| rename(&temporary, path));
    made.inspect_err(|_| drop(fs::remove_file(&temporary)))
        .with_context(|| format!("Could not create '{}'", path.display()))
}

/// Moves anything, across file systems too. What was at `to` goes only once that has worked.
pub fn transfer(sys: &Modify, from: &Path, to: &Path) -> Result<()> {
    use ErrorKind::{
        AlreadyExists, CrossesDevices, DirectoryNotEmpty, IsADirectory, NotADirectory,
    };
    let attempt = || format!("cannot move {} to {}", from.display(), to.display());
    let Err(error) = rename(from, to) else { return Ok(()) };
    match error.kind() {
        CrossesDevices if !path::resolve(from).starts_with(path::resolve(to)) => {
            copy(sys, from, to, None)?;
            remove(sys, from).map(drop)
        }
        AlreadyExists | DirectoryNotEmpty | IsADirectory | NotADirectory if path::is_taken(to) => {
            // No temporary name: after a power cut this is the only copy, and must not be collected.
            let aside = to.with_file_name(temporary_name().replace("-tmp-", "-old-"));
            fs::rename(to, &aside).with_context(attempt)?;
            rename(from, to).inspect_err(|_| drop(fs::rename(&aside, to))).with_context(attempt)?;
            remove(sys, &aside).map(drop)
        }
        _ => Err(error).with_context(attempt),
    }
}

/// Copies anything over whatever is at `to`, with links as links. Each file keeps its owner and
/// mode, except that all get the owner in `access`, and the outermost its mode.
pub fn copy(sys: &Modify, from: &Path, to: &Path, access: Option<&Access>) -> Result<()> {
    if from.is_dir()
        && !from.is_symlink()
        && path::resolve(to.parent().unwrap_or(to)).starts_with(path::resolve(from))
    {
        bail!("cannot copy {} into itself", from.display());
    }
    let temporary = beside(sys, to);
    let copied = copy_one(sys, from, &temporary, access).and_then(|()| {
        if !from.is_symlink() {
            copy_into(sys, from, &temporary, access)?;
        }
        transfer(sys, &temporary, to)
    });
    copied.inspect_err(|_| drop(remove(sys, &temporary)))
}

/// Copies what one folder holds into another.
pub fn copy_into(sys: &Modify, from: &Path, to: &Path, owner: Option<&Access>) -> Result<()> {
    let owner = owner.map(|owner| owner.with_mode(None));
    for Entry { path, .. } in walk(sys, from, None)? {
        copy_one(sys, &path, &to.join(path.strip_prefix(from).unwrap_or(&path)), owner.as_ref())?;
    }
    Ok(())
}

fn copy_one(sys: &Modify, from: &Path, to: &Path, access: Option<&Access>) -> Result<()> {
    let original = access::metadata(from, false)?;
    let mut access = access.cloned().unwrap_or_else(|| Access::like(&original));
    access.mode.get_or_insert(Mode::of(&original));
    if original.is_dir() {
        make_folders(sys, to, &access)
    } else if original.is_symlink() {
        let target = from.read_link().with_context(|| format!("cannot read {}", from.display()))?;
        link(sys, &target, to)?;
        access.impose(sys, to, false)
    } else if original.is_file() {
        write::put(sys, to, &Content::File(from.into()), &access)?;
        if let Ok(modified) = original.modified() {
            // The content is safe, and not every file system keeps times.
            let _ = File::open(to).and_then(|file| file.set_modified(modified));
        }
        Ok(())
    } else {
        bail!("cannot copy {}: it is a device, a pipe or a socket", from.display())
    }
}

/// Renames, and makes that outlast a power cut.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    sync_name(to);
    if from.parent() != to.parent() {
        sync_name(from);
    }
    Ok(())
}

/// Syncs the folder that holds `path`. The change is made, whether or not that works.
pub fn sync_name(path: &Path) {
    if let Some(Ok(folder)) = path.parent().map(File::open) {
        let _ = folder.sync_all();
    }
}

/// A name that nobody can foresee.
pub fn temporary_name() -> String {
    format!("{TEMPORARY_PREFIX}{:016x}", RandomState::new().hash_one(std::process::id()))
}

fn beside(sys: &Modify, path: &Path) -> PathBuf {
    sys.will_stage(path);
    path.with_file_name(temporary_name())
}
