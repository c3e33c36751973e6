//! The states for the minion's cache of files.

use std::path::Path;

use pinch_sdk::prelude::*;

use super::pending;
use crate::digest::{self, Digest};
use crate::source::{Download, Source};
use crate::{path, tree};

/// Downloads a file to the cache, where it stays until the cache needs the room.
#[state(example = "salt://firmware.img: file.cached")]
pub fn cached(
    sys: &Inspect,
    /// A URL. A path is only checked.
    name: String,
    /// A checksum, or the URL of a list of them. A source on the web needs one.
    #[arg(default = "")]
    source_hash: String,
    /// The entry to take from that list.
    source_hash_name: Option<String>,
    #[arg(default = false)] skip_verify: bool,
    #[arg(default = "base")] saltenv: String,
    #[arg(default = false)] use_etag: bool,
    _source_hash_sig: Unsupported,
) -> Result<Plan> {
    let source = Source::new(&name, &saltenv);
    if source.is_web() && source_hash.is_empty() && !skip_verify && !use_etag {
        bail!(
            "Unable to verify upstream hash of source file {source}, please set source_hash or set skip_verify or use_etag to True"
        );
    }
    let entry = source_hash_name.as_deref();
    let expected = (!source_hash.is_empty() && !skip_verify)
        .then(|| source.expected_digest(sys, &source_hash, entry, "", Download::default()))
        .transpose()?;
    let kind = match &expected {
        Some(expected) => expected.kind.clone(),
        None => sys.option("hash_type")?,
    };
    let old = source.downloaded(sys)?.map(|copy| digest::of_file(sys, &copy, &kind)).transpose()?;
    let forecast = match (&old, &expected) {
        (None, _) => "File will be cached",
        (Some(_), None) => "No hash found. File will be cached",
        (Some(old), Some(expected)) if *old == expected.hex => "File already cached",
        (Some(_), Some(_)) => "Hashes don't match.\nFile will be cached",
    };
    Ok(Plan::change(format!("{forecast}: {source}"), move |sys| {
        if let Some(file) = source.local() {
            return check_local(&path::resolve(file), old, expected);
        }
        // The file server vouches for its own files, and is not told the checksum.
        let hex = expected.as_ref().filter(|_| source.is_web()).map(|expected| &expected.hex);
        let options = map! { "source_hash" => hex, "use_etag" => use_etag };
        let copy = sys.call("cp.cache_file", Args::new(list![name, saltenv], options))?;
        let Some(copy) = copy.as_str().filter(|copy| !copy.is_empty()) else {
            bail!("Failed to cache {source}, check minion log for more information")
        };
        let new = digest::of_file(sys, copy.as_ref(), &kind)?;
        let done = match expected {
            None => Done::new(format!("File is cached to {copy}")),
            Some(Digest { hex, .. }) if hex == new => {
                Done::new(format!("File is already cached to {copy} with hash {new}"))
            }
            Some(Digest { hex, .. }) => Done::failed(format!(
                "File is cached to {copy}, but the hash ({new}) does not match the specified hash ({hex})"
            )),
        };
        Ok(if old.as_ref() == Some(&new) { done } else { done.changed("hash", old, new) })
    }))
}

fn check_local(file: &Path, actual: Option<String>, expected: Option<Digest>) -> Result<Done> {
    let is_present = format!("File {} is present on the minion", file.display());
    match (actual.unwrap_or_default(), expected) {
        _ if !file.exists() => bail!("File {} is not present on the minion", file.display()),
        (_, None) => Ok(Done::new(is_present)),
        (actual, Some(Digest { hex, .. })) if actual == hex => {
            Ok(Done::new(format!("{is_present} and has hash {hex}")))
        }
        (actual, Some(Digest { hex, .. })) => {
            bail!("{is_present}, but the hash ({actual}) does not match the specified hash ({hex})")
        }
    }
}

/// Removes a URL's file from the cache.
#[state(example = "salt://firmware.img: file.not_cached")]
pub fn not_cached(
    sys: &Inspect,
    name: String,
    #[arg(default = "base")] saltenv: String,
) -> Result<Plan> {
    let source = Source::new(&name, &saltenv);
    if let Some(file) = source.local() {
        let file = path::resolve(file);
        return Ok(Plan::keep(format!("File {} is a local path, no action taken", file.display())));
    }
    let Some(copy) = source.downloaded(sys)? else {
        return Ok(Plan::keep(format!("{source} is not cached")));
    };
    let changes = map! { "deleted" => true };
    let forecast = pending(format!("{} would be deleted", copy.display()), changes.clone());
    Ok(Plan::with_forecast(forecast, move |sys| {
        tree::remove(sys, &copy)?;
        Ok(Done::new(format!("{} was deleted", copy.display())).with_changes(changes))
    }))
}
