//! `minion_pillar_cache`: the last good pillar on disk, as a `pillar_roots` folder like Salt's.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use pinch_sdk::{Context, Map, Result, Value, fs, list, map};
use pinch_yaml::{DumpOptions, Flow};

use crate::config::{self, Config};

const DATA: &str = "cache.sls";
/// Keeps whoever reads it as an SLS file from taking a value for a template.
const HEADER: &str = "#!yaml\n";

pub fn is_wanted(config: &Config) -> bool {
    config.get::<Option<bool>>("minion_pillar_cache") == Some(true) || config.get("offline_states")
}

pub fn folder(config: &Config) -> PathBuf {
    config.get::<PathBuf>("cachedir").join("pillar")
}

/// Whether there is one that Pinch has written, and that no option asks for any more.
pub fn is_abandoned(config: &Config) -> bool {
    let is_ours = |content: Vec<u8>| content.starts_with(HEADER.as_bytes());
    // A masterless call may be reading it as its `pillar_roots`.
    config.uses_master()
        && !is_wanted(config)
        && std::fs::read(folder(config).join(DATA)).is_ok_and(is_ours)
}

pub fn load(config: &Config) -> Option<Map> {
    let loaded = is_wanted(config).then(|| config::read_yaml_file(&folder(config).join(DATA)))?;
    loaded.inspect_err(|error| log::warn!("The cached pillar is not used: {error}")).ok()?
}

pub fn save(config: &Config, pillar: &Map) {
    if !is_wanted(config) || pillar.contains_key("_errors") {
        return;
    }
    let (folder, saltenv) = (folder(config), config.get::<Option<String>>("saltenv"));
    let top =
        map! { saltenv.as_deref().unwrap_or("base") => map! { &config.id => list!["cache"] } };
    let made = std::fs::create_dir_all(config.get::<PathBuf>("cachedir"))
        .and_then(|()| DirBuilder::new().recursive(true).mode(0o700).create(&folder));
    let saved = made
        .with_context(|| format!("cannot make {}", folder.display()))
        .and_then(|()| write(&folder.join(DATA), pillar.clone().into()))
        .and_then(|()| write(&folder.join("top.sls"), top.into()));
    if let Err(error) = saved {
        log::warn!("Pillar is not cached: {error}");
    }
}

fn write(path: &Path, data: Value) -> Result<()> {
    let options = DumpOptions { flow: Flow::Never, sort_keys: false, ..DumpOptions::default() };
    let text = HEADER.to_owned() + &pinch_yaml::dump(&data, options);
    if std::fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    fs::replace(path, text.as_bytes(), 0o600)
}
