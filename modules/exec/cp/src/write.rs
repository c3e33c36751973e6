//! Writing to where the operator says.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

use pinch_sdk::fs::{StagedFile, if_found};
use pinch_sdk::prelude::*;

pub const FOLDER: u32 = 0o755;
pub const PRIVATE_FOLDER: u32 = 0o700;

pub fn make_folders(path: &Path, mode: u32) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(mode).create(path);
    made.with_context(|| format!("cannot make {}", path.display()))
}

/// Whether the folder that `file` is to be in exists, after making it if that is allowed.
pub fn has_folder(file: &Path, makedirs: bool) -> Result<bool> {
    let folder = file.parent().unwrap_or(file);
    if makedirs {
        make_folders(folder, FOLDER)?;
    }
    Ok(folder.is_dir())
}

pub fn copy(sys: &Inspect, source: &Path, dest: &Path) -> Result<()> {
    let file = File::open(source).with_context(|| format!("cannot read {}", source.display()))?;
    replace(sys, dest, file, None)
}

/// Replaces a file atomically, through a link if `dest` is one. It keeps its owner, and its mode
/// unless one is given.
pub fn replace(
    sys: &Inspect,
    dest: &Path,
    mut content: impl Read,
    mode: Option<u32>,
) -> Result<()> {
    let mut write = || {
        let real = if_found(fs::canonicalize(dest))?.unwrap_or_else(|| dest.to_owned());
        let old = if_found(real.metadata())?;
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        sys.will_stage(&real);
        let staged = StagedFile::new(&real)?;
        io::copy(&mut content, &mut staged.file())?;
        let mode = mode.or(old.as_ref().map(MetadataExt::mode)).unwrap_or(0o644);
        staged.set_access(old.map(|old| (old.uid(), old.gid())), mode & 0o7777)?;
        staged.commit()
    };
    write().with_context(|| format!("cannot write {}", dest.display()))
}
