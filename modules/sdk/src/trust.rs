//! The agent runs as root, so it loads nothing that another user could have replaced.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::process::{getegid, geteuid};

use crate::{Context, Result, bail};

/// Checks a file or folder and all above it, both as named and with links resolved.
pub fn check(path: &Path) -> Result<()> {
    let unreadable = |path: &Path| format!("cannot read {}", path.display());
    let real = fs::canonicalize(path).with_context(|| unreadable(path))?;
    let as_named = (real != path).then(|| path.ancestors()).into_iter().flatten();
    for step in real.ancestors().chain(as_named) {
        let metadata = fs::symlink_metadata(step).with_context(|| unreadable(step))?;
        if let Some(flaw) = flaw(&metadata) {
            bail!("another user could replace it: {} {flaw}", step.display());
        }
    }
    Ok(())
}

/// As [`check`], for an entry of a folder that has just passed it.
pub fn check_entry(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if !metadata.is_symlink() && flaw(&metadata).is_none() => Ok(()),
        _ => check(path),
    }
}

fn flaw(metadata: &Metadata) -> Option<&'static str> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    // A group with its user's number is that user's alone, and comes with a umask of 002.
    let private_group = metadata.gid() == 0 || (metadata.gid() == group && group == user);
    let open_bits = metadata.mode() & if private_group { 0o002 } else { 0o022 };
    // In a sticky folder only an entry's owner can replace it, and that owner is checked too.
    let sticky = metadata.is_dir() && metadata.mode() & 0o1000 != 0;
    if metadata.uid() != 0 && metadata.uid() != user {
        Some("has another owner")
    } else if open_bits != 0 && !sticky && !metadata.is_symlink() {
        Some("is writable by others")
    } else {
        None
    }
}
