//! The `service` module of a Debian host that has not booted with systemd.
#![forbid(unsafe_code)]

mod processes;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use pinch_sdk::fs::{if_found, which};
use pinch_sdk::glob;
use pinch_sdk::message::Level;
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    // One need fewer than `systemd_service`, which is therefore tried first.
    needs: [program("update-rc.d")],
    functions "service": [
        start, stop, restart, reload, force_reload, status, available, missing, enable, disable,
        enabled, disabled, get_all, get_enabled, get_disabled, offline,
    ],
}

/// The name of an init script. Neither `service` nor `update-rc.d` knows `--`.
struct Script(String);

impl FromValue for Script {
    fn from_value(value: Value) -> Result<Self> {
        match String::from_value(value)? {
            name if name.is_empty() || name.starts_with('-') || name.contains('/') => {
                Err(Error::invalid("a service's name cannot be empty, start with '-' or hold '/'"))
            }
            name => Ok(Self(name)),
        }
    }
}

impl Script {
    fn command(&self, program: &str, action: &str) -> Command {
        Command::new(program).args([&self.0, action])
    }

    /// A failure is logged, and gives `false`.
    fn attempt(&self, sys: &Modify, program: &str, action: &str) -> Result<bool> {
        // A daemon that keeps its script's output open would hold the job for as long as it runs.
        let detached = Command::shell(r#"exec "$@" >/dev/null 2>&1"#).args(["sh", program]);
        let retcode = sys.run(detached.args([&self.0, action]))?.retcode;
        sys.set_retcode(retcode);
        if retcode != 0 {
            sys.log(
                Level::Error,
                format!("{program} {} {action} failed with exit code {retcode}", self.0),
            );
        }
        Ok(retcode == 0)
    }

    fn is_running(&self, sys: &Inspect) -> Result<bool> {
        Ok(sys.probe(self.command("service", "status"))?.success())
    }
}

/// Starts a service.
#[function(example = "service.start ssh")]
fn start(sys: &Modify, name: Script) -> Result<bool> {
    name.attempt(sys, "service", "start")
}

/// Stops a service.
#[function(example = "service.stop ssh")]
fn stop(sys: &Modify, name: Script) -> Result<bool> {
    name.attempt(sys, "service", "stop")
}

/// Restarts a service.
#[function(example = "service.restart ssh")]
fn restart(sys: &Modify, name: Script) -> Result<bool> {
    name.attempt(sys, "service", "restart")
}

/// Makes a service read its configuration again.
#[function(example = "service.reload ssh")]
fn reload(sys: &Modify, name: Script) -> Result<bool> {
    name.attempt(sys, "service", "reload")
}

/// Reloads a service, or restarts one that cannot reload.
#[function(example = "service.force_reload ssh")]
fn force_reload(sys: &Modify, name: Script) -> Result<bool> {
    name.attempt(sys, "service", "force-reload")
}

/// Whether a service runs. A glob gives the answer for each service that matches.
#[function(example = "service.status ssh")]
fn status(
    sys: &Inspect,
    name: Script,
    /// A regular expression to look for in all command lines, in place of asking the script.
    sig: Option<String>,
) -> Result<Value> {
    if let Some(sig) = sig.filter(|sig| !sig.is_empty()) {
        return processes::any_matches(sys, &sig).map(Value::from);
    }
    if !glob::is_pattern(&name.0) {
        return name.is_running(sys).map(Value::from);
    }
    let mut answers = Map::new();
    for script in get_all(sys)?.into_iter().filter(|script| glob::matches(&name.0, script)) {
        answers.insert(&script, Value::from(&script).parse::<Script>()?.is_running(sys)?);
    }
    Ok(answers.into())
}

/// Whether a service is installed.
#[function(example = "service.available ssh")]
fn available(sys: &Inspect, name: String) -> Result<bool> {
    Ok(get_all(sys)?.contains(&name))
}

/// The opposite of `service.available`.
#[function(example = "service.missing ssh")]
fn missing(sys: &Inspect, name: String) -> Result<bool> {
    Ok(!available(sys, name)?)
}

/// Makes a service start at boot.
#[function(example = "service.enable ssh")]
fn enable(sys: &Modify, name: Script) -> Result<bool> {
    // `enable` only renames links, so a new script must get some first.
    Ok(name.attempt(sys, "update-rc.d", "defaults")?
        && name.attempt(sys, "update-rc.d", "enable")?)
}

/// Keeps a service from starting at boot.
#[function(example = "service.disable ssh")]
fn disable(sys: &Modify, name: Script) -> Result<bool> {
    name.attempt(sys, "update-rc.d", "disable")
}

/// Whether a service starts at boot.
#[function(example = "service.enabled ssh")]
fn enabled(sys: &Inspect, name: String) -> Result<bool> {
    Ok(started_at_boot(sys)?.contains(&name))
}

/// Whether a service is installed, and does not start at boot.
#[function(example = "service.disabled ssh")]
fn disabled(sys: &Inspect, name: String) -> Result<bool> {
    Ok(get_disabled(sys)?.contains(&name))
}

/// Lists the services.
#[function(example = "service.get_all")]
fn get_all(sys: &Inspect) -> Result<Vec<String>> {
    Ok(scripts()?.union(&started_at_boot(sys)?).cloned().collect())
}

/// Lists the services that start at boot.
#[function(example = "service.get_enabled")]
fn get_enabled(sys: &Inspect) -> Result<Vec<String>> {
    Ok(Vec::from_iter(started_at_boot(sys)?))
}

/// Lists the services that do not start at boot.
#[function(example = "service.get_disabled")]
fn get_disabled(sys: &Inspect) -> Result<Vec<String>> {
    Ok(scripts()?.difference(&started_at_boot(sys)?).cloned().collect())
}

/// Whether systemd is installed but not running, as in a chroot.
#[function(example = "service.offline")]
fn offline() -> bool {
    which("systemctl").is_some() && !Path::new("/run/systemd/system").exists()
}

fn scripts() -> Result<BTreeSet<String>> {
    let is_script = |name: &String| name != "README" && !name.starts_with('.');
    Ok(file_names("/etc/init.d")?.filter(is_script).collect())
}

fn started_at_boot(sys: &Inspect) -> Result<BTreeSet<String>> {
    let levels = which("runlevel").map(|program| sys.probe(Command::new(program))).transpose()?;
    let levels = levels.map(|output| output.stdout.text()).unwrap_or_default();
    let level = levels.split_whitespace().nth(1).unwrap_or("2");
    let links = file_names("/etc/rcS.d")?.chain(file_names(&format!("/etc/rc{level}.d"))?);
    // As in `S01ssh`.
    Ok(links.filter_map(|link| Some(link.strip_prefix('S')?.get(2..)?.to_owned())).collect())
}

fn file_names(folder: &str) -> Result<impl Iterator<Item = String> + use<>> {
    let entries =
        if_found(fs::read_dir(folder)).with_context(|| format!("cannot list {folder}"))?;
    Ok(entries
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok()))
}
