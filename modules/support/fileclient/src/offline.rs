//! The files of an offline copy of a highstate: choosing them, and serving from them.

use std::path::PathBuf;

use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

use crate::name::Name;
use crate::source::Source;
use crate::{Listing, SCRATCH_PREFIX, master, remember};

/// Forgets what the master has said in this job, so that every question is asked again.
#[function]
pub fn start_afresh(
    sys: &Inspect,
    /// A folder of files named by their hash, which are taken before the master is asked.
    spares: Option<PathBuf>,
) -> Result<()> {
    let mut scratch = sys.whole(Tree::Scratch)?;
    scratch.retain(|key, _| !key.as_str().is_some_and(|key| key.starts_with(SCRATCH_PREFIX)));
    sys.replace_tree(Tree::Scratch, scratch)?;
    remember(sys, master::SPARES, spares)
}

/// Fetches every file that the job has asked about, and gives their local paths by hash.
#[function]
pub fn gather(
    sys: &Inspect,
    /// More files or folders, each as a `salt://` URL and its saltenv.
    sources: Vec<Vec<String>>,
    max_bytes: u64,
) -> Result<Map> {
    for source in &sources {
        if let [url, saltenv] = source.as_slice()
            && let Ok(Source::Served(Some(name))) = Source::parse(url, saltenv)
            && master::describe(sys, &name)?.is_none()
        {
            describe_folder(sys, &name)?;
        }
    }
    let (names, mut bytes) = (master::described(sys)?, 0);
    for name in &names {
        bytes += master::describe(sys, name)?.and_then(|file| file.size).unwrap_or(0);
    }
    if bytes > max_bytes {
        bail!("its files have {bytes} bytes, and offline_states_max_bytes is {max_bytes}");
    }
    let mut files = Map::new();
    for name in &names {
        // Fetching comes first, since it learns the hash anew if the file has changed.
        if let Some((path, file)) = master::fetch(sys, name)?.zip(master::describe(sys, name)?) {
            files.insert(file.checksum.hex, path);
        }
    }
    Ok(files)
}

/// Asks all that `file.recurse` would.
fn describe_folder(sys: &Inspect, folder: &Name) -> Result<()> {
    let (saltenv, prefix) = (&folder.saltenv, format!("{}/", folder.path));
    let everything = master::list(sys, Listing::Files, saltenv, "")?;
    let paths = everything.as_list().unwrap_or_default().iter().filter_map(Value::as_str);
    for name in
        paths.filter(|path| path.starts_with(&prefix)).filter_map(|path| Name::new(path, saltenv))
    {
        master::describe(sys, &name)?;
    }
    [Listing::Dirs, Listing::EmptyDirs, Listing::Symlinks]
        .into_iter()
        .try_for_each(|kind| master::list(sys, kind, saltenv, "").map(drop))
}
