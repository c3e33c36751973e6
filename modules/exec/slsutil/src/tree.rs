//! What the state tree holds.

use pinch_jinja::normalize_path;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

/// Whether a listing has the path. Each listing is fetched once in a job.
fn is_listed(sys: &Inspect, function: &str, path: &str, saltenv: &str) -> Result<bool> {
    let key = format!("slsutil {function} {saltenv}");
    if sys.lookup(Tree::Scratch, [key.as_str(), "is_known"])?.is_none() {
        let paths: Vec<String> = sys.support(function, list![saltenv])?.parse()?;
        let paths: Map = paths.into_iter().map(|path| (path, true)).collect();
        sys.overlay(Tree::Scratch, map! { &key => map! { "is_known" => true, "paths" => paths } })?;
    }
    Ok(sys.lookup(Tree::Scratch, [&key, "paths", path])?.is_some())
}

/// Whether the state tree has this file.
#[function(example = "slsutil.file_exists pump/defaults.yaml")]
pub fn file_exists(
    sys: &Inspect,
    path: String,
    #[arg(default = "base")] saltenv: String,
) -> Result<bool> {
    is_listed(sys, "fileclient.files", &path, &saltenv)
}

/// Whether the state tree has this folder.
#[function(example = "slsutil.dir_exists pump/files")]
pub fn dir_exists(
    sys: &Inspect,
    path: String,
    #[arg(default = "base")] saltenv: String,
) -> Result<bool> {
    is_listed(sys, "fileclient.dirs", &path, &saltenv)
}

/// Whether the state tree has this file or folder.
#[function(example = "slsutil.path_exists pump")]
pub fn path_exists(
    sys: &Inspect,
    path: String,
    #[arg(default = "base")] saltenv: String,
) -> Result<bool> {
    Ok(file_exists(sys, path.clone(), saltenv.clone())? || dir_exists(sys, path, saltenv)?)
}

/// Looks for a file in a folder of the state tree and then in each folder above it.
#[function(example = "slsutil.findup pump/config map.jinja")]
pub fn findup(
    sys: &Inspect,
    startpath: Value,
    /// One name, or several to try in each folder.
    filenames: OneOrMany<String>,
    #[arg(default = "base")] saltenv: String,
) -> Result<String> {
    let start =
        if startpath.is_truthy() { normalize_path(&startpath.to_string()) } else { String::new() };
    let exists = |path: &str| path_exists(sys, path.into(), saltenv.clone());
    if !start.is_empty() && !exists(&start)? {
        return Err(Error::invalid(format!("Starting path not found in the state tree: {start}")));
    }
    for folder in std::path::Path::new(&start).ancestors() {
        for name in filenames.iter() {
            let path = normalize_path(&format!("./{}/{name}", folder.display()));
            if exists(&path)? {
                return Ok(path);
            }
        }
    }
    bail!("File pattern(s) not found in path ancestry")
}
