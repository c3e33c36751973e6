//! The master's file server.

use std::io::Write;
use std::path::{Path, PathBuf};

use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

use crate::cache::{self, Partial};
use crate::digest::Checksum;
use crate::name::Name;
use crate::{Listing, SCRATCH_PREFIX, once_a_job, recall, remember};

/// A file may change on the master while it is being fetched.
const ATTEMPTS: usize = 3;
/// In the job's cache: the folder of an offline copy's files. It is `None` while a copy is made.
pub const SPARES: &str = "spares";

pub struct Served {
    pub checksum: Checksum,
    /// Some of the master's backends know neither mode nor size.
    mode: Option<u32>,
    pub size: Option<u64>,
}

impl Served {
    pub fn summary(&self) -> Map {
        crate::summary(&self.checksum, self.mode)
    }
}

pub fn list(sys: &Inspect, kind: Listing, saltenv: &str, prefix: &str) -> Result<Value> {
    let command = match kind {
        Listing::Files => "_file_list",
        Listing::Dirs => "_dir_list",
        Listing::EmptyDirs => "_file_list_emptydirs",
        Listing::Symlinks => "_symlink_list",
    };
    // An offline copy must answer for any prefix.
    let prefix = if recall(sys, SPARES)?.is_some() { "" } else { prefix };
    let key = |prefix| format!("{command}\0{saltenv}\0{prefix}");
    if let Some(everything) = recall(sys, &key(""))? {
        return Ok(everything);
    }
    let fields = map! { "saltenv" => saltenv, "prefix" => prefix };
    once_a_job(sys, &key(prefix), || sys.ask_master(command, fields))
}

pub fn describe(sys: &Inspect, name: &Name) -> Result<Option<Served>> {
    let answer = once_a_job(sys, &name.key("hash"), || ask_hash(sys, name))?;
    let Some([checksum, stat]) = answer.as_list() else {
        bail!("the master did not give the hash of {name}");
    };
    if !checksum.is_truthy() {
        return Ok(None);
    }
    let checksum = checksum.clone().parse();
    let stat = |index: usize| stat.as_list()?.get(index)?.as_int();
    Ok(Some(Served {
        checksum: checksum.with_context(|| format!("the master's hash of {name}"))?,
        mode: stat(0).and_then(|mode| mode.try_into().ok()),
        size: stat(6).and_then(|size| size.try_into().ok()),
    }))
}

/// The names that [`describe`] has been asked for in this job.
pub fn described(sys: &Inspect) -> Result<Vec<Name>> {
    let name = |key: &Value| Name::from_key("hash", key.as_str()?.strip_prefix(SCRATCH_PREFIX)?);
    Ok(sys.whole(Tree::Scratch)?.keys().filter_map(name).collect())
}

fn ask_hash(sys: &Inspect, name: &Name) -> Result<Value> {
    sys.ask_master("_file_hash_and_stat", fields(name))
}

fn fields(name: &Name) -> Map {
    // Without the bar, the master takes what follows a question mark for a query.
    let bar = if name.path.contains('?') { "|" } else { "" };
    map! { "path" => format!("{bar}{}", name.path), "saltenv" => &name.saltenv }
}

pub fn fetch(sys: &Inspect, name: &Name) -> Result<Option<PathBuf>> {
    let (place, checked) = (cache::place_of(sys, name)?, name.key("checked"));
    if recall(sys, &checked)?.is_some() && place.is_file() {
        return Ok(Some(place));
    }
    for _ in 0..ATTEMPTS {
        let Some(served) = describe(sys, name)? else { return Ok(None) };
        if served.checksum.fits(sys, &place)?
            || take_spare(sys, &served.checksum, &place)?
            || download(sys, name, &served, &place)?
        {
            remember(sys, &checked, true)?;
            return Ok(Some(place));
        }
        remember(sys, &name.key("hash"), ask_hash(sys, name)?)?;
    }
    bail!(
        "{name} did not match the master's hash of it in {ATTEMPTS} downloads. The master hashes a \
         file anew only when its modification time changes"
    )
}

/// Whether an offline copy had the file, which is then at `place`.
fn take_spare(sys: &Inspect, checksum: &Checksum, place: &Path) -> Result<bool> {
    let folder: Option<PathBuf> = recall(sys, SPARES)?.unwrap_or_default().parse()?;
    match folder.map(|folder| folder.join(&checksum.hex)) {
        Some(spare) if checksum.fits(sys, &spare)? => {
            cache::copy_to(sys, &spare, place).map(|()| true)
        }
        _ => Ok(false),
    }
}

/// Whether what came has the right checksum, and so is now at `place`.
fn download(sys: &Inspect, name: &Name, served: &Served, place: &Path) -> Result<bool> {
    let mut partial = Partial::open(sys, place, &served.checksum.hex)?;
    let mut length = partial.length()?;
    partial.resumable = true;
    while served.size.is_none_or(|size| length < size) {
        let mut request = fields(name);
        request.insert("loc", length);
        let answer = sys.ask_master("_serve_file", request)?;
        let Some(chunk) = answer.get("data").and_then(Value::as_bytes) else {
            bail!("the master did not send {name}");
        };
        if chunk.is_empty() {
            break;
        }
        // A full disk is not to stay full.
        let written = partial.file.write_all(chunk).inspect_err(|_| partial.resumable = false);
        written.with_context(|| partial.writing())?;
        length += chunk.len() as u64;
    }
    let whole = served.checksum.fits(sys, &partial.path)?;
    partial.resumable = false;
    if whole {
        partial.commit()?;
    }
    Ok(whole)
}
