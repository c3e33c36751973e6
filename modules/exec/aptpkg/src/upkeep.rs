//! What is left around an upgrade: the files that wait for it, and the services that predate it.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use pinch_sdk::clock;
use pinch_sdk::fs::{if_found, which};
use pinch_sdk::prelude::*;

use crate::details::Archive;
use crate::ignore;

/// Describes the package files in apt's cache, by name and version.
#[function(example = "pkg.list_downloaded")]
pub fn list_downloaded(
    sys: &Inspect,
    /// Another root, whose cache is meant.
    root: Option<PathBuf>,
    #[arg(keywords)] others: Map,
) -> Result<Map> {
    ignore(sys, &others);
    let mut folders = vec![root.unwrap_or_else(|| "/".into()).join("var/cache/apt")];
    let mut found = Map::new();
    while let Some(folder) = folders.pop() {
        let attempt = || format!("cannot read {}", folder.display());
        for entry in if_found(folder.read_dir()).with_context(attempt)?.into_iter().flatten() {
            let entry = entry.with_context(attempt)?;
            let (path, facts) = (entry.path(), entry.metadata().with_context(attempt)?);
            // What is in `partial` has not arrived whole.
            if facts.is_dir() && entry.file_name() != "partial" {
                folders.push(path);
            } else if path.extension().is_some_and(|ending| ending == "deb") {
                let Archive { name, version, .. } = Archive::read(sys, &path.to_string_lossy())?;
                let file = map! {
                    "path" => path,
                    "size" => facts.len(),
                    "creation_date_time_t" => facts.ctime(),
                    "creation_date_time" => clock::utc_time("%Y-%m-%dT%H:%M:%S", facts.ctime()),
                };
                found.merge_deep(map! { name => map! { version => file } });
            }
        }
    }
    Ok(found)
}

/// Lists the services that still use files which an upgrade has replaced. It needs the package
/// `debian-goodies`.
#[function(example = "pkg.services_need_restart")]
pub fn services_need_restart(sys: &Inspect, #[arg(keywords)] others: Map) -> Result<Value> {
    ignore(sys, &others);
    if which("checkrestart").is_none() {
        bail!("'checkrestart' is needed. It is part of the 'debian-goodies' package");
    }
    let output = sys.probe(Command::new("checkrestart").args(["--machine", "--package"]))?;
    // It may also fail to say that it has found something.
    let report =
        if output.stdout.bytes.is_empty() { output.checked()? } else { output }.stdout.text();
    let service = |line| str::strip_prefix(line, "SERVICE:")?.split(',').next();
    let services: Map = report.lines().filter_map(service).map(|name| (name, ())).collect();
    Ok(services.keys().collect())
}
