//! The returns that `cache_jobs` keeps, in Salt's place and format.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use pinch_sdk::{Context, Map, Result, bail, fs, msgpack};

use super::Pins;
use super::pass::Pass;
use crate::config::Config;

/// For `keep_jobs_seconds: 0`, and for records from a clock that was ahead.
const MAX_BYTES: u64 = 64 << 20;

fn folder(config: &Config) -> PathBuf {
    config.get::<PathBuf>("cachedir").join("minion_jobs")
}

/// Keeps a return if the configuration asks for that. Blocks.
pub fn record_job(config: &Config, fields: &Map) {
    if config.get("cache_jobs")
        && let Err(error) = write(config, fields)
    {
        log::warn!("A return was not cached: {error}");
    }
}

fn write(config: &Config, fields: &Map) -> Result<()> {
    let jid = fields.get("jid").map(ToString::to_string).unwrap_or_default();
    if jid.is_empty() || jid.starts_with('.') || jid.contains('/') {
        bail!("its job id is no file name");
    }
    let place = folder(config).join(jid);
    let mut pins = Pins::default();
    pins.add(config, &place);
    let made = std::fs::create_dir_all(config.get::<PathBuf>("cachedir"))
        .and_then(|()| DirBuilder::new().recursive(true).mode(0o700).create(&place));
    made.with_context(|| format!("cannot make {}", place.display()))?;
    let written = fs::replace(&place.join("return.p"), &msgpack::encode(fields), 0o600);
    written.inspect_err(|_| drop(std::fs::remove_dir(&place)))
}

pub fn collect(pass: &mut Pass) {
    let max_age = match pass.config.get("keep_jobs_seconds") {
        Duration::ZERO => Duration::MAX,
        seconds => seconds,
    };
    // A block for its folder, and one for its file.
    pass.least_size = 8 << 10;
    pass.bound(&[folder(pass.config)], max_age, MAX_BYTES);
}
