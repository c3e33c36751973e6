//! Copies of a file from before a change. Each has the owner and mode of the original.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use pinch_sdk::clock;
use pinch_sdk::prelude::*;

use crate::access::{self, Access};
use crate::content::Content;
use crate::{tree, write};

/// What is added to a file's name for the copy beside it. `False` asks for no copy.
pub struct Suffix(Option<String>);

impl FromValue for Suffix {
    fn from_value(value: Value) -> Result<Self> {
        value.is_truthy().then(|| value.parse()).transpose().map(Self)
    }
}

impl Suffix {
    pub const NONE: Self = Self(None);

    /// The present moment, as `file.line` names its copies.
    pub fn dated() -> Self {
        Self(Some(clock::local_time(".%Y-%m-%d-%H-%M-%S", clock::now().as_secs())))
    }

    pub fn keep_copy(&self, sys: &Modify, path: &Path) -> Result<()> {
        self.added_to(path).map_or(Ok(()), |backup| copy(sys, path, &backup))
    }

    /// For a file edited through a link: a link beside that one, to the copy.
    pub fn keep_link(&self, sys: &Modify, link: &Path) -> Result<()> {
        let target = link.read_link().ok().and_then(|target| self.added_to(&target));
        match (target, self.added_to(link)) {
            (Some(target), Some(backup)) => tree::link(sys, &target, &backup),
            _ => Ok(()),
        }
    }

    fn added_to(&self, path: &Path) -> Option<PathBuf> {
        let mut name = path.as_os_str().to_owned();
        name.push(self.0.as_ref()?);
        Some(name.into())
    }
}

/// Keeps a copy under `cachedir/file_backup` if `wanted`, or else the option `backup_mode`, says so.
pub fn to_cache(sys: &Modify, path: &Path, wanted: &Value) -> Result<()> {
    let wanted = if wanted.is_truthy() { wanted.clone() } else { sys.option("backup_mode")? };
    if !is_local(&wanted) {
        return Ok(());
    }
    let mut backup = place_in_cache(sys, path)?;
    let folder = backup.parent().unwrap_or(&backup);
    sys.keep(folder)?;
    // Private, since the original may owe its secrecy to the folders above it.
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.with_context(|| format!("cannot create {}", folder.display()))?;
    let now = clock::now();
    let format = stamp(&format!("{:06}", now.subsec_micros()));
    backup.as_mut_os_string().push(clock::local_time(&format, now.as_secs()));
    sys.keep(&backup)?;
    copy(sys, path, &backup)
}

/// The name of a file's copies, before their [`stamp`].
pub fn place_in_cache(sys: &Inspect, path: &Path) -> Result<PathBuf> {
    let root = sys.option::<PathBuf>("cachedir")?.join("file_backup");
    Ok(root.join(path.strip_prefix("/").unwrap_or(path)))
}

/// The format of the time that ends the name of a copy in the cache.
pub fn stamp(microseconds: &str) -> String {
    format!("_%a_%b_%d_%H:%M:%S_{microseconds}_%Y")
}

/// Whether a `backup` argument asks for a copy on the minion, the only kind that there is.
pub fn is_local(wanted: &Value) -> bool {
    matches!(wanted.as_str(), Some("minion" | "both"))
}

fn copy(sys: &Modify, path: &Path, backup: &Path) -> Result<()> {
    let access = Access::like(&access::metadata(path, true)?);
    write::put(sys, backup, &Content::File(path.into()), &access).map(drop)
}
