//! The options that stock Salt knows and Pinch does not honour, and what to say about them.

use pinch_sdk::{Result, Value, bail, glob};

use super::layers::Setting;
use super::{Config, table};
use crate::output::highstate::MODES;

// Text rather than a table, so that it costs an idle agent no memory.
const STOCK_OPTIONS: &str = include_str!("stock_options.yaml");

/// Each name or pattern, with its default as YAML if it has one.
fn entries() -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    let lines = STOCK_OPTIONS.lines().filter(|line| !line.starts_with('#'));
    let entries = lines.filter_map(|line| line.split_once(':'));
    entries.map(|(name, default)| (name, Some(default).filter(|default| !default.is_empty())))
}

pub fn names() -> impl Iterator<Item = &'static str> {
    entries().map(|(name, _)| name).filter(|name| !glob::is_pattern(name))
}

pub fn default_of(name: &str) -> Option<Value> {
    pinch_yaml::load(entries().find(|(known, _)| *known == name)?.1?).ok()
}

/// Warns of what the files ask for in vain, and refuses what would be unsafe to pass over.
pub fn review(config: &Config) -> Result<Vec<String>> {
    let (mut warnings, mut ignored) = (Vec::new(), Vec::new());
    for setting in config.settings.0.iter().filter(|setting| setting.origin().is_some()) {
        let Some(name) = setting.name.as_str() else { continue };
        let (label, honoured) = (setting.label(), table::find(name).is_some());
        if setting.value.as_str().is_some_and(|text| text.starts_with("sdb://")) {
            let message = format!("{label}: Pinch cannot look up sdb:// values");
            if honoured {
                bail!("{message}");
            }
            warnings.push(message);
        }
        match verdict(config, name, &setting.value) {
            Verdict::Refuse(reason) => bail!("{label}: {reason}"),
            Verdict::Warn(reason) => warnings.push(format!("{label}: {reason}")),
            Verdict::Fine => {}
            Verdict::Usual if honoured => {}
            Verdict::Usual if entries().any(|(known, _)| glob::matches(known, name)) => {
                ignored.push(name);
            }
            Verdict::Usual => warnings.extend(near_miss(setting, name)),
        }
    }
    if !ignored.is_empty() {
        warnings.push(format!("Pinch ignores these options: {}", ignored.join(", ")));
    }
    Ok(warnings)
}

enum Verdict {
    /// Nothing special: the option is honoured or ignored, whatever its value.
    Usual,
    /// The value asks for what Pinch does anyway.
    Fine,
    Warn(&'static str),
    Refuse(&'static str),
}

fn verdict(config: &Config, name: &str, value: &Value) -> Verdict {
    match name {
        "user" => user_verdict(value.as_str().unwrap_or_default()),
        // How results look is no reason to keep a device from its master.
        "state_output" if !MODES.contains(&value.to_string().to_lowercase().as_str()) => {
            Verdict::Warn("expected full, terse, mixed, changes or filter, with or without _id")
        }
        "state_tabular" if value.is_truthy() && value.as_bool().is_none() => {
            Verdict::Warn("ignored; Pinch takes True or False, and no format string")
        }
        _ if table::find(name).is_some() => Verdict::Usual,
        "transport" if matches!(value.as_str(), Some("zeromq" | "detect")) => Verdict::Fine,
        "transport" if config.uses_master() => Verdict::Refuse("Pinch speaks only zeromq"),
        "rejected_retry" | "scheduler_before_connect" if value.is_truthy() => Verdict::Fine,
        "sudo_user" | "module_executors" | "ssl" | "fips_mode" if !value.is_truthy() => {
            Verdict::Fine
        }
        "sudo_user" => Verdict::Refuse("Pinch cannot run jobs through sudo; run it as that user"),
        "module_executors" => Verdict::Warn("ignored; Pinch calls every function directly"),
        "ssl" => Verdict::Warn("ignored; the link has Salt's own encryption, and no TLS"),
        "fips_mode" => Verdict::Warn("ignored; Pinch's cryptography is not FIPS-validated"),
        _ => Verdict::Usual,
    }
}

/// Salt drops from root to `user`. Staying root instead would give the master more than was meant.
fn user_verdict(user: &str) -> Verdict {
    let uid = rustix::process::geteuid();
    let passwd = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
    let entry = passwd.lines().find(|line| line.split(':').next() == Some(user));
    let wanted = entry.and_then(|line| line.split(':').nth(2)?.parse().ok());
    if user.is_empty() || wanted.or((user == "root").then_some(0)) == Some(uid.as_raw()) {
        Verdict::Fine
    } else if uid.is_root() {
        Verdict::Refuse("Pinch does not change user; start it as that user, not as root")
    } else {
        Verdict::Warn("ignored; Pinch runs as the user who started it")
    }
}

/// Any other key is the user's own, for `config.get`, unless it looks like a slip of the hand.
fn near_miss(setting: &Setting, name: &str) -> Option<String> {
    let typed = name.trim().to_lowercase().replace(['-', ' '], "_");
    let allowed = match typed.len() {
        0..=4 => 0,
        5..=11 => 1,
        _ => 2,
    };
    let known = table::OPTIONS.iter().map(|(name, _)| *name).chain(names());
    let close = known.filter(|known| known.len().abs_diff(typed.len()) <= allowed);
    let distances = close.map(|known| (strsim::osa_distance(known, &typed), known));
    let (distance, nearest) = distances.min_by_key(|(distance, _)| *distance)?;
    let message = || format!("{} is not an option; did you mean {nearest}?", setting.label());
    (distance <= allowed).then(message)
}
