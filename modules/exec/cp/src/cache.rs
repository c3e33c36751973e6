//! The minion's cache of files.

use std::path::{Path, PathBuf};

use pinch_sdk::fs::TEMPORARY_PREFIX;
use pinch_sdk::glob;
use pinch_sdk::prelude::*;

use crate::client::{Client, SourceHash};
use crate::write;

/// Brings a file into the cache and returns its path there, or `False` if there is no such file.
#[function(example = "cp.cache_file salt://motd")]
pub fn cache_file(
    sys: &Inspect,
    path: String,
    saltenv: Option<String>,
    /// The checksum that a download must have. A cached copy that has it is used again.
    source_hash: Option<SourceHash>,
    #[arg(default = true)] verify_ssl: bool,
    /// Lets the server say that the cached copy is current.
    #[arg(default = false)]
    use_etag: bool,
) -> Result<Value> {
    let wishes =
        map! { "source_hash" => source_hash, "verify_ssl" => verify_ssl, "use_etag" => use_etag };
    cache(&Client::new(sys, saltenv)?, &path, wishes)
}

pub fn cache(client: &Client, url: &str, mut wishes: Map) -> Result<Value> {
    wishes.insert("copy", true);
    Ok(match client.locate(url, wishes)? {
        Some(path) => path.into(),
        None if url.starts_with("salt://") => false.into(),
        // Salt gives a local path back without looking.
        None => client.cache_path(url)?.into(),
    })
}

/// Does as `cp.cache_file` for a list, or for names with commas between them.
#[function(example = "cp.cache_files salt://motd,salt://issue")]
pub fn cache_files(sys: &Inspect, paths: Value, saltenv: Option<String>) -> Result<Vec<Value>> {
    let paths: Vec<String> = match paths {
        Value::Str(joined) => joined.split(',').map(String::from).collect(),
        list => list.parse()?,
    };
    let client = Client::new(sys, saltenv)?;
    paths.iter().map(|path| cache(&client, path, Map::new())).collect()
}

/// Brings every file of an environment into the cache.
#[function(example = "cp.cache_master")]
pub fn cache_master(sys: &Inspect, saltenv: Option<String>) -> Result<Vec<Value>> {
    let client = Client::new(sys, saltenv)?;
    let paths: Vec<String> = client.list("files", "")?;
    paths.iter().map(|path| cache(&client, &format!("salt://{path}"), Map::new())).collect()
}

/// Brings a folder into the cache and returns the paths of its files there.
#[function(example = "cp.cache_dir salt://kiosk include_pat='*.html'")]
pub fn cache_dir(
    sys: &Inspect,
    path: String,
    saltenv: Option<String>,
    #[arg(default = false)] include_empty: bool,
    /// Globs, or regular expressions after `E@`, for the whole path on the file server.
    include_pat: Option<OneOrMany<String>>,
    exclude_pat: Option<OneOrMany<String>>,
) -> Result<Vec<Value>> {
    let (client, folder) = Client::served(sys, &path, saltenv)?;
    let mut cached = Vec::new();
    for file in client.below("files", folder)? {
        if any_fits(sys, include_pat.as_deref(), &file)?.unwrap_or(true)
            && !any_fits(sys, exclude_pat.as_deref(), &file)?.unwrap_or(false)
        {
            cached.push(cache(&client, &format!("salt://{file}"), Map::new())?);
        }
    }
    cached.retain(Value::is_truthy);
    if include_empty {
        for empty in client.below("empty_dirs", folder)? {
            let place = client.cache_path(&format!("salt://{empty}"))?;
            write::make_folders(&place, write::PRIVATE_FOLDER)?;
            cached.push(place.into());
        }
    }
    Ok(cached)
}

/// `None` if there are no patterns.
fn any_fits(sys: &Inspect, patterns: Option<&[String]>, path: &str) -> Result<Option<bool>> {
    let mut fits = None;
    for pattern in patterns.unwrap_or_default().iter().filter(|pattern| !pattern.is_empty()) {
        *fits.get_or_insert(false) |= match pattern.strip_prefix("E@") {
            Some(regex) => sys.support("regex.search", list![regex, path])?.is_truthy(),
            None => glob::matches(pattern, path),
        };
    }
    Ok(fits)
}

/// Returns where a file is, or would be, in the cache.
#[function(example = "cp.cache_dest salt://motd")]
pub fn cache_dest(sys: &Inspect, url: String, saltenv: Option<String>) -> Result<PathBuf> {
    Client::new(sys, saltenv)?.cache_path(&url)
}

/// Returns a file's path in the cache, or empty text if it is not there.
#[function(example = "cp.is_cached salt://motd")]
pub fn is_cached(sys: &Inspect, path: String, saltenv: Option<String>) -> Result<PathBuf> {
    let url = if path.contains("://") { path } else { format!("salt://{path}") };
    let place = Client::new(sys, saltenv)?.cache_path(&url)?;
    Ok(if place.exists() && !url.starts_with("file:") { place } else { PathBuf::new() })
}

/// Lists the cached files of an environment.
#[function(example = "cp.list_minion")]
pub fn list_minion(sys: &Inspect, saltenv: Option<String>) -> Result<Vec<PathBuf>> {
    let any_file = Client::new(sys, saltenv)?.cache_path("salt://any")?;
    let mut folders = Vec::from_iter(any_file.parent().map(Path::to_owned));
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            } else if !entry.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX) {
                files.push(entry.path());
            }
        }
    }
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(files)
}
