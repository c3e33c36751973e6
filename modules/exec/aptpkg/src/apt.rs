//! Runs apt and dpkg: without prompts, past other programs' locks, and outside the agent's unit.

use std::path::Path;
use std::time::{Duration, Instant};

use pinch_sdk::fs::which;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;

use crate::database::Database;

const NO_PROMPTS: [(&str, &str); 4] = [
    ("APT_LISTBUGS_FRONTEND", "none"),
    ("APT_LISTCHANGES_FRONTEND", "none"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("UCF_FORCE_CONFFOLD", "1"),
];
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Refuses a word that apt would read as an option, a search, a file or an order to remove.
pub fn check_name(name: &str) -> Result<&str> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '*')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-._:~=/^*?[]".contains(c))
        && !name.ends_with('-');
    if !is_plain {
        return Err(Error::invalid(format!("{} is not a package name", Value::from(name).repr())));
    }
    Ok(name)
}

/// The options that make apt prefer a release.
pub fn release_options(fromrepo: Option<&str>) -> Vec<String> {
    let release = fromrepo.filter(|release| !release.is_empty());
    release
        .map(|name| vec!["-o".into(), format!("APT::Default-Release={name}")])
        .unwrap_or_default()
}

/// Runs a command again for as long as a lock turns it away, up to `aptpkg_lock_timeout`.
pub fn outwait_locks(sys: &Inspect, run: impl Fn() -> Result<Output>) -> Result<Output> {
    let limit: Duration = sys.option("aptpkg_lock_timeout")?;
    let (start, mut pause) = (Instant::now(), Duration::from_secs(1));
    loop {
        let mut output = run()?;
        let complaint = output.stderr.text();
        let Some(lock) = refusing_lock(&complaint).filter(|_| !output.success()) else {
            return Ok(output);
        };
        let Some(left) = limit.checked_sub(start.elapsed()) else {
            let note = format!("Gave up after {} seconds (aptpkg_lock_timeout)", limit.as_secs());
            output.stderr.bytes.extend(note.bytes());
            return Ok(output);
        };
        sys.warn(format!("Waiting for another package manager: {lock}"));
        sys.sleep(pause.min(left))?;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

fn refusing_lock(complaint: &str) -> Option<&str> {
    // Then the work had begun, and it was a package's script that met the lock.
    if complaint.contains("E: Sub-process") {
        return None;
    }
    complaint.lines().find(|line| {
        line.starts_with("E: Could not get lock") || line.contains("locked by another process")
    })
}

/// Runs its arguments, and prints their two outputs only once they have ended. A write to the pipe
/// of an agent that has gone would otherwise kill dpkg.
const HOLD_OUTPUT: &str = r#"
exec 3>&1
errors=$(
    exec 4>&1
    printed=$("$@" </dev/null 2>&4 3>&- 4>&-)
    code=$?
    printf '%s\n' "$printed" >&3
    exit $code
)
code=$?
printf '%s\n' "$errors" >&2
exit $code
"#;

/// Runs an `apt-get` that installs or removes, and which must not be cut short. In a session of
/// its own it outlives a killed job, and in a scope of its own a restart of the agent, which the
/// very package that it is installing may ask for.
pub fn transact(sys: &Modify, arguments: &[String], env: &Map) -> Result<Output> {
    let run = |scope: &[&str]| -> Result<Output> {
        let variables = env.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        let command = Command::new("setsid").arg("--wait").args(scope);
        let command = command.args(["/bin/sh", "-s", "apt-get", "-q", "-y"]).args(arguments);
        let command = command.stdin(HOLD_OUTPUT).envs(variables).envs(NO_PROMPTS);
        let output = outwait_locks(sys, || sys.run(command.clone()))?;
        Ok(Output { program: "apt-get".into(), ..output })
    };
    Database::forget(sys)?;
    if wants_scope(sys)? {
        let output =
            run(&["systemd-run", "--scope", "--quiet", "--description=apt-get, for Pinch"])?;
        let complaint = output.stderr.text();
        // apt's own failures have the code 100.
        if output.retcode != 1 || !complaint.starts_with("Failed to ") {
            return Ok(output);
        }
        sys.warn(format!("Running apt-get without a systemd scope: {complaint}"));
    }
    run(&[])
}

fn wants_scope(sys: &Inspect) -> Result<bool> {
    if !Path::new("/run/systemd/system").exists() || which("systemd-run").is_none() {
        return Ok(false);
    }
    for tree in [Tree::Options, Tree::Grains, Tree::Pillar] {
        if let Some(setting) = sys.lookup(tree, ["systemd.scope"])? {
            return setting.parse().context("systemd.scope");
        }
    }
    Ok(true)
}

/// What a failed run complained of.
pub fn complaint(output: Output) -> Option<String> {
    match output.stderr.text() {
        _ if output.success() => None,
        text if text.is_empty() => output.checked().err().map(|error| error.message),
        text => Some(text),
    }
}

/// The `env` argument: a mapping, or a list of them.
pub fn variables(env: Option<OneOrMany<Map>>) -> Map {
    env.into_iter().flat_map(|maps| maps.0).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_pass() {
        for name in ["g++", "libc6:armhf=1:2.3~a-1", "vim/bookworm-backports", "linux-*"] {
            assert_eq!(check_name(name), Ok(name));
        }
        for name in ["", "-y", "--purge", "ssh-", "~i", "?installed", "./a.deb", "a b", "a\nb"] {
            assert!(check_name(name).is_err(), "{name}");
        }
    }

    #[test]
    fn a_lock_that_a_script_met_is_not_waited_for() {
        let lock = "E: Could not get lock /var/lib/dpkg/lock-frontend";
        assert_eq!(refusing_lock(lock), Some(lock));
        assert_eq!(refusing_lock(&format!("{lock}\nE: Sub-process /usr/bin/dpkg returned")), None);
        assert_eq!(refusing_lock("E: Could not open lock file (13: Permission denied)"), None);
    }
}
