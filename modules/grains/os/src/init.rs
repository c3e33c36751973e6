//! The init system.

use std::path::Path;

use pinch_collect::{bytes, exists, installed, output, text};
use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;

/// What runs as process 1.
#[collector(provides = "init")]
pub fn init() -> Map {
    let name = if exists("/run/systemd/system") { Some("systemd") } else { first_process() };
    map! { "init" => name.unwrap_or("unknown") }
}

fn first_process() -> Option<&'static str> {
    let command = text("/proc/1/cmdline")?.replace('\0', " ");
    let words: Vec<&str> = command.split_whitespace().collect();
    let program = which(words.first()?);
    if let Some(program) = program.filter(|path| path.to_string_lossy().ends_with("bin/init")) {
        return named_within(&program);
    }
    let runs = |name: &&str| {
        let is_it = |word: &&str| word.ends_with(name) && which(name) == Some(word.into());
        words.iter().any(is_it)
    };
    let runit = words == ["runit"] || words.contains(&"/sbin/my_init");
    ["supervisord", "dumb-init", "tini"].into_iter().find(runs).or(runit.then_some("runit"))
}

/// Several systems install themselves as `init`, and each holds its own name somewhere.
fn named_within(program: &Path) -> Option<&'static str> {
    let content = bytes(program)?;
    ["upstart", "sysvinit", "systemd"].into_iter().find(|name| {
        content.windows(name.len()).any(|window| window.eq_ignore_ascii_case(name.as_bytes()))
    })
}

/// The version of systemd and the features that it was built with, where it is installed.
#[collector(provides = "systemd")]
pub fn systemd(sys: &Inspect) -> Map {
    if !(installed("systemctl") && installed("localectl")) {
        return Map::new();
    }
    let banner = output(sys, "systemctl", &["--version"]).unwrap_or_default();
    let mut lines = banner.strip_prefix("systemd ").unwrap_or_default().lines();
    let version = lines.next().and_then(|line| line.split_whitespace().next());
    let details = map! {
        "version" => version.unwrap_or("UNDEFINED"),
        "features" => lines.next().unwrap_or_default(),
    };
    map! { "systemd" => details }
}
