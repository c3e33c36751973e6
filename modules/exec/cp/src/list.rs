//! What the file server has.

use std::collections::BTreeSet;

use pinch_sdk::prelude::*;

use crate::client::Client;

#[derive(ArgumentGroup)]
pub struct Scope {
    saltenv: Option<String>,
    /// The text that each path starts with.
    #[arg(default = "")]
    prefix: String,
}

/// Lists the file server's environments.
#[function(example = "cp.envs")]
pub fn envs(sys: &Inspect) -> Result<Value> {
    sys.support("fileclient.envs", list![])
}

/// Lists the file server's files.
#[function(example = "cp.list_master prefix=wifi")]
pub fn list_master(sys: &Inspect, #[arg(group)] scope: Scope) -> Result<Value> {
    Client::new(sys, scope.saltenv)?.list("files", &scope.prefix)
}

/// Lists the file server's folders.
#[function(example = "cp.list_master_dirs")]
pub fn list_master_dirs(sys: &Inspect, #[arg(group)] scope: Scope) -> Result<Value> {
    Client::new(sys, scope.saltenv)?.list("dirs", &scope.prefix)
}

/// Lists the file server's symbolic links, each with its target.
#[function(example = "cp.list_master_symlinks")]
pub fn list_master_symlinks(sys: &Inspect, #[arg(group)] scope: Scope) -> Result<Value> {
    Client::new(sys, scope.saltenv)?.list("symlinks", &scope.prefix)
}

/// Lists the names of the file server's SLS files.
#[function(example = "cp.list_states")]
pub fn list_states(sys: &Inspect, saltenv: Option<String>) -> Result<Value> {
    let paths: Vec<String> = Client::new(sys, saltenv)?.list("files", "")?;
    let stems = paths
        .iter()
        .filter_map(|path| path.strip_suffix("/init.sls").or(path.strip_suffix(".sls")));
    Ok(stems.map(|stem| stem.replace('/', ".")).collect::<BTreeSet<_>>().into_iter().collect())
}

/// Returns the checksum of a file on the file server or on this device.
#[function(example = "cp.hash_file salt://motd")]
pub fn hash_file(sys: &Inspect, path: String, saltenv: Option<String>) -> Result<Value> {
    Ok(match Client::new(sys, saltenv)?.describe(&path)? {
        Some(mut description) => {
            description.remove("mode");
            description.into()
        }
        None if path.starts_with("salt://") => "".into(),
        None => list![Map::new(), ()].into(),
    })
}

/// Returns the mode of a file on the file server or on this device.
#[function(example = "cp.stat_file salt://motd")]
pub fn stat_file(
    sys: &Inspect,
    path: String,
    saltenv: Option<String>,
    /// Gives text such as `0644`, in place of all of `st_mode` as a number.
    #[arg(default = true)]
    octal: bool,
) -> Result<Value> {
    let description = Client::new(sys, saltenv)?.describe(&path)?.unwrap_or_default();
    Ok(match description.get("mode").and_then(Value::as_int) {
        Some(mode) if octal => format!("{:04o}", mode & 0o7777).into(),
        mode => mode.into(),
    })
}
