//! The `kmod` module and its states.
#![forbid(unsafe_code)]

mod boot;
mod names;
mod states;

use std::fs;
use std::path::{Path, PathBuf};

use names::Names;
use pinch_sdk::prelude::*;
use pinch_textfile::{LineFile, require_one_line, require_operand};
use states::{absent, present};

pinch_sdk::module! {
    functions "kmod": [available, check_available, lsmod, mod_list, is_loaded, load, remove],
    states "kmod": [present, absent],
}

/// Lists the modules of the running kernel, the built-in ones included.
#[function(example = "kmod.available")]
fn available(sys: &Inspect) -> Result<Names> {
    let mut names = built_in(sys)?;
    let mut folders = vec![modules_folder(sys)?];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            } else if let Some((name, _)) = entry.file_name().to_string_lossy().split_once(".ko") {
                names.add(&name.replace('-', "_"));
            }
        }
    }
    Ok(names)
}

fn modules_folder(sys: &Inspect) -> Result<PathBuf> {
    Ok(Path::new("/lib/modules").join(sys.read_text("/proc/sys/kernel/osrelease")?.trim()))
}

fn built_in(sys: &Inspect) -> Result<Names> {
    let mut names = Names::default();
    for path in LineFile::read(&modules_folder(sys)?.join("modules.builtin"))?.lines() {
        names.add(path.rsplit('/').next().unwrap_or(path).trim_end_matches(".ko"));
    }
    Ok(names)
}

/// Returns whether the running kernel has a module. In any name, `-` and `_` are the same.
#[function(example = "kmod.check_available i2c-dev")]
fn check_available(sys: &Inspect, #[arg(name = "mod")] module: String) -> Result<bool> {
    Ok(available(sys)?.has(&module))
}

/// Describes each loaded module: `module`, `size`, `depcount`, and in `deps` those that use it.
#[function(example = "kmod.lsmod")]
fn lsmod(sys: &Inspect) -> Result<Vec<Map>> {
    let listing = sys.probe(Command::new("lsmod"))?.checked()?.stdout.text();
    let describe = |line: &str| {
        let mut fields = line.split_whitespace();
        let (module, size, count) = (fields.next()?, fields.next()?, fields.next()?);
        let users: Value = fields.next().unwrap_or_default().split_terminator(',').collect();
        Some(map! { "size" => size, "module" => module, "depcount" => count, "deps" => users })
    };
    Ok(listing.lines().skip(1).filter_map(describe).collect())
}

/// Lists the loaded modules.
#[function(example = "kmod.mod_list")]
fn mod_list(
    sys: &Inspect,
    /// Lists those that `persist` has set to load at boot instead.
    #[arg(default = false)]
    only_persist: bool,
) -> Result<Names> {
    if only_persist { boot::list(sys) } else { loaded(sys) }
}

fn loaded(sys: &Inspect) -> Result<Names> {
    let mut names = Names::default();
    for module in lsmod(sys)? {
        names.add(module.get_str("module").unwrap_or_default());
    }
    Ok(names)
}

/// Returns whether a module is loaded.
#[function(example = "kmod.is_loaded i2c-dev")]
fn is_loaded(sys: &Inspect, #[arg(name = "mod")] module: String) -> Result<bool> {
    Ok(loaded(sys)?.has(&module))
}

/// The modules that were loaded or removed, or what the program complained of.
type Outcome = Result<Names, String>;

fn report(sys: &Inspect, outcome: Outcome) -> Value {
    sys.set_retcode(outcome.is_err().into());
    outcome.map_or_else(Value::from, Value::from)
}

/// Loads a module. Returns the modules that this added, or the text of an error.
#[function(example = "kmod.load i2c-dev persist=True")]
fn load(
    sys: &Modify,
    /// A name, which may be followed by parameters unless `persist` is set.
    #[arg(name = "mod")]
    module: String,
    /// Loads it at boot too, through `/etc/modules-load.d/salt_managed.conf`, or `/etc/modules`
    /// without systemd.
    #[arg(default = false)]
    persist: bool,
) -> Result<Value> {
    Ok(report(sys, insert(sys, &module, persist)?))
}

fn insert(sys: &Modify, module: &str, persist: bool) -> Result<Outcome> {
    require_one_line("the name of a module", module)?;
    let words = pinch_sdk::process::split_words(module)?;
    let name = words.first().map_or("", String::as_str);
    require_operand("kernel module", name)?;
    if persist && words.len() > 1 {
        bail!("The parameters of {name} cannot persist here: put them in /etc/modprobe.d");
    }
    let before = loaded(sys)?;
    let output = sys.run(Command::new("modprobe").arg("--").args(&words))?;
    if !output.success() {
        return Ok(Err(format!("Error loading module {module}: {}", output.stderr.text())));
    }
    let mut added = loaded(sys)?.without(&before);
    if persist && boot::add(sys, name)? && !added.has(name) {
        added.add(name);
    }
    Ok(Ok(added))
}

/// Unloads a module. Returns the modules that this removed, or the text of an error.
#[function(example = "kmod.remove snd_bcm2835 persist=True")]
fn remove(
    sys: &Modify,
    #[arg(name = "mod")] module: String,
    /// Undoes the `persist` of `kmod.load`. It does not blacklist the module.
    #[arg(default = false)]
    persist: bool,
    /// Comments its line out, rather than deleting it.
    #[arg(default = true)]
    comment: bool,
) -> Result<Value> {
    Ok(report(sys, unload(sys, &module, persist, comment)?))
}

fn unload(sys: &Modify, name: &str, persist: bool, comment: bool) -> Result<Outcome> {
    require_operand("kernel module", name)?;
    let before = loaded(sys)?;
    let is_only_listed = persist && !before.has(name) && boot::list(sys)?.has(name);
    if !is_only_listed {
        let output = sys.run(Command::new("rmmod").args(["--", name]))?;
        if !output.success() {
            return Ok(Err(format!("Error removing module {name}: {}", output.stderr.text())));
        }
    }
    let mut removed = before.without(&loaded(sys)?);
    if persist && boot::remove(sys, name, comment)? && !removed.has(name) {
        removed.add(name);
    }
    Ok(Ok(removed))
}
