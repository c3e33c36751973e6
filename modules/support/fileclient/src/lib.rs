//! Files from the master, from `file_roots` and from URLs, each as a path on this device.
#![forbid(unsafe_code)]

mod cache;
mod digest;
mod extensions;
mod master;
mod name;
mod offline;
mod roots;
mod source;
mod web;

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use digest::Checksum;
use name::Name;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;
use roots::Roots;
use source::Source;

pinch_sdk::module! {
    support "fileclient": [
        fetch, hash, files, dirs, empty_dirs, symlinks, envs, url, url_hash, cache_path, local_hash,
        offline::start_afresh, offline::gather, extensions::sync,
    ],
}

const SCRATCH_PREFIX: &str = "fileclient.";

#[derive(Debug, Clone, Copy)]
enum Listing {
    Files,
    Dirs,
    EmptyDirs,
    Symlinks,
}

/// A local path, never to be written to, or `None`.
#[function]
fn fetch(
    sys: &Inspect,
    path: String,
    #[arg(default = "base")] saltenv: String,
) -> Result<Option<PathBuf>> {
    Name::new(&path, &saltenv).map_or(Ok(None), |name| locate(sys, &name))
}

fn locate(sys: &Inspect, name: &Name) -> Result<Option<PathBuf>> {
    if is_remote(sys)? {
        master::fetch(sys, name)
    } else {
        Roots::new(sys, &name.saltenv)?.find(&name.path)
    }
}

/// `{hsum, hash_type, mode}`, or `None`. The mode is all of `st_mode`.
#[function]
fn hash(sys: &Inspect, path: String, #[arg(default = "base")] saltenv: String) -> Result<Value> {
    describe(sys, Name::new(&path, &saltenv))
}

/// As `hash`, for a `salt://` URL.
#[function]
fn url_hash(sys: &Inspect, url: String, saltenv: String) -> Result<Value> {
    match Source::parse(&url, &saltenv)? {
        Source::Served(name) => describe(sys, name),
        _ => bail!("only a salt:// URL has a hash on the file server"),
    }
}

/// As `hash`, for a file on this device.
#[function]
fn local_hash(sys: &Inspect, path: PathBuf, hash_type: Option<String>) -> Result<Value> {
    let Some(metadata) = path.metadata().ok().filter(Metadata::is_file) else {
        return Ok(Value::Null);
    };
    let hash_type = hash_type.map_or_else(|| sys.option("hash_type"), Ok)?;
    Ok(summary(&Checksum::of(sys, &path, &hash_type)?, Some(metadata.mode())).into())
}

fn describe(sys: &Inspect, name: Option<Name>) -> Result<Value> {
    let Some(name) = name else { return Ok(Value::Null) };
    if is_remote(sys)? {
        return Ok(master::describe(sys, &name)?.map(|file| file.summary()).into());
    }
    locate(sys, &name)?.map_or(Ok(Value::Null), |path| local_hash(sys, path, None))
}

#[derive(ArgumentGroup)]
struct Scope {
    #[arg(default = "base")]
    saltenv: String,
    /// Plain text, not a folder. Slashes at its ends do not count.
    #[arg(default = "")]
    prefix: String,
}

/// Every file, sorted.
#[function]
fn files(sys: &Inspect, #[arg(group)] scope: Scope) -> Result<Value> {
    listing(sys, Listing::Files, &scope)
}

/// Every folder, sorted.
#[function]
fn dirs(sys: &Inspect, #[arg(group)] scope: Scope) -> Result<Value> {
    listing(sys, Listing::Dirs, &scope)
}

/// The folders that hold nothing, sorted.
#[function]
fn empty_dirs(sys: &Inspect, #[arg(group)] scope: Scope) -> Result<Value> {
    listing(sys, Listing::EmptyDirs, &scope)
}

/// `{link: target}`.
#[function]
fn symlinks(sys: &Inspect, #[arg(group)] scope: Scope) -> Result<Value> {
    listing(sys, Listing::Symlinks, &scope)
}

fn listing(sys: &Inspect, kind: Listing, scope: &Scope) -> Result<Value> {
    let prefix = scope.prefix.trim_matches('/');
    let mut listed = if is_remote(sys)? {
        master::list(sys, kind, &scope.saltenv, prefix)?
    } else {
        Roots::new(sys, &scope.saltenv)?.list(kind)?
    };
    // Callers build local paths from these names.
    let wanted = |path: &Value| {
        path.as_str().is_some_and(|path| path.starts_with(prefix) && name::stays_inside(path))
    };
    match &mut listed {
        Value::List(paths) => paths.retain(wanted),
        Value::Map(links) => links.retain(|path, _| wanted(path)),
        _ => bail!("the master did not list the files of saltenv '{}'", scope.saltenv),
    }
    Ok(listed)
}

/// The names of the environments.
#[function]
fn envs(sys: &Inspect) -> Result<Vec<String>> {
    if is_remote(sys)? {
        let envs = once_a_job(sys, "envs", || sys.ask_master("_file_envs", Map::new()))?;
        return envs.parse().context("the master did not list its environments");
    }
    let mut envs: Vec<_> = sys.option::<Map>("file_roots")?.keys().map(Value::to_string).collect();
    envs.sort();
    Ok(envs)
}

/// A local path for any source, or `None` if there is no such file.
#[function]
fn url(
    sys: &Inspect,
    url: String,
    #[arg(default = "base")] saltenv: String,
    #[arg(group)] wishes: web::Wishes,
    /// Copies a file of `file_roots` to the cache, as Salt does.
    #[arg(keyword, default = false)]
    copy: bool,
) -> Result<Option<PathBuf>> {
    match Source::parse(&url, &saltenv)? {
        Source::Served(None) => Ok(None),
        Source::Served(Some(name)) => match locate(sys, &name)? {
            Some(path) if copy && !is_remote(sys)? => cache::copy_in(sys, &name, &path).map(Some),
            found => Ok(found),
        },
        Source::Local(path) => Ok(path.exists().then_some(path)),
        Source::Web(address) => web::fetch(sys, &address, &saltenv, &wishes),
    }
}

/// Where a source is, or would be, in the cache.
#[function]
fn cache_path(sys: &Inspect, url: String, saltenv: String) -> Result<PathBuf> {
    match Source::parse(&url, &saltenv)? {
        Source::Served(None) => bail!("{url} leads out of the file server's roots"),
        Source::Served(Some(name)) => cache::place_of(sys, &name),
        Source::Local(path) => Ok(path),
        Source::Web(address) => cache::place_of_download(sys, &address, &saltenv),
    }
}

fn is_remote(sys: &Inspect) -> Result<bool> {
    Ok(sys.option::<String>("file_client")? == "remote")
}

/// What a file server says of a file.
fn summary(checksum: &Checksum, mode: Option<u32>) -> Map {
    map! { "hsum" => &checksum.hex, "hash_type" => &checksum.algorithm, "mode" => mode }
}

fn recall(sys: &Inspect, key: &str) -> Result<Option<Value>> {
    sys.lookup(Tree::Scratch, [format!("{SCRATCH_PREFIX}{key}")])
}

fn remember(sys: &Inspect, key: &str, value: impl Into<Value>) -> Result<()> {
    sys.overlay(Tree::Scratch, map! { format!("{SCRATCH_PREFIX}{key}") => value.into() })
}

fn once_a_job(sys: &Inspect, key: &str, find: impl FnOnce() -> Result<Value>) -> Result<Value> {
    if let Some(known) = recall(sys, key)? {
        return Ok(known);
    }
    let found = find()?;
    remember(sys, key, &found)?;
    Ok(found)
}
