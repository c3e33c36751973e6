//! Puts content in place: whole, synced, and never readable by more people than it should be.

use std::fs::{Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use pinch_sdk::fs::{StagedFile, if_found};
use pinch_sdk::prelude::*;
use pinch_textfile::{copy_attributes, sync};

use crate::access::{Access, Mode};
use crate::content::Content;

/// Replaces or creates the file at `path`, a link included. Where `access` is silent, a file keeps
/// what it had, and a new one is the agent's under the umask.
///
/// Returns how the file was before `access` was applied. FAT can only refuse or ignore a change of
/// owner or mode, so a caller that reports them must check them.
pub fn put(sys: &Modify, path: &Path, content: &Content, access: &Access) -> Result<Metadata> {
    let attempt = || format!("cannot write {}", path.display());
    let old = match path.is_symlink() {
        true => path.metadata().ok().filter(|target| target.is_file() && !is_kernel_setting(path)),
        false => if_found(path.metadata()).with_context(attempt)?,
    };
    if let Some(old) = old.as_ref().filter(|old| !old.is_file() || is_kernel_setting(path)) {
        overwrite(sys, path, content).with_context(attempt)?;
        return Ok(old.clone());
    }
    let mode = match access.mode.or(old.as_ref().map(Mode::of)) {
        Some(mode) => mode,
        None => Mode(0o666).masked(sys)?,
    };
    let written = replace(sys, path, old, content, access, mode);
    written.or_else(|error| sys.check_cancelled().and(Err(error).with_context(attempt)))
}

fn replace(
    sys: &Modify,
    path: &Path,
    old: Option<Metadata>,
    content: &Content,
    access: &Access,
    mode: Mode,
) -> io::Result<Metadata> {
    sys.will_stage(path);
    let staged = StagedFile::new(path)?;
    let fresh = staged.file().metadata()?;
    // Asked for as 0600, it is more only where the mount options decide.
    let fixed = Some(Mode::of(&fresh)).filter(|given| given.0 & 0o077 != 0);
    if let (Some(fixed), Some(wanted)) = (fixed, access.mode)
        && fixed.0 & !wanted.0 & 0o044 != 0
    {
        let cause = format!("its file system would show it with mode {fixed}, not {wanted}");
        return Err(io::Error::other(cause));
    }
    content.pour(sys, staged.file())?;
    let before = old.as_ref().unwrap_or(&fresh);
    let owner = (access.uid().unwrap_or(before.uid()), access.gid().unwrap_or(before.gid()));
    // The owner comes first, or the old list of access rights would apply to the wrong group.
    let given = staged.set_access(Some(owner), 0o600).and_then(|()| {
        old.as_ref().map_or(Ok(()), |_| copy_attributes(path, staged.file(), mode.0))?;
        staged.set_access(None, mode.0)
    });
    if fixed.is_none() {
        given?;
    }
    match staged.commit() {
        // The file is a mount point, as `/etc/hosts` is in a container.
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
            access.impose(sys, path, false).map_err(|error| io::Error::other(error.message))?;
            overwrite(sys, path, content)?;
        }
        other => other?,
    }
    Ok(old.unwrap_or(fresh))
}

/// Whether the file is in `/proc`, `/sys` or their like, where nothing can be renamed.
fn is_kernel_setting(path: &Path) -> bool {
    // proc, sysfs, configfs, debugfs, tracefs, cgroup and cgroup2.
    const KINDS: [u32; 7] =
        [0x9fa0, 0x6265_6572, 0x6265_6570, 0x6462_6720, 0x7472_6163, 0x27_e0eb, 0x6367_7270];
    rustix::fs::statfs(path).is_ok_and(|system| KINDS.contains(&(system.f_type as u32)))
}

fn overwrite(sys: &Modify, path: &Path, content: &Content) -> io::Result<()> {
    let file = OpenOptions::new().write(true).truncate(true).open(path)?;
    content.pour(sys, &file)?;
    sync(&file)
}
