//! The functions that list packages, and `pip.upgrade`.

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_tooling::{lines, redact, warn_of_terminal};

use crate::install::Options;
use crate::pip::{Pip, Place, Variables};
use crate::requirement::normal_name;
use crate::version::Stage;

/// Returns a package's name in the form that pip compares.
#[function(example = "pip.normalize RPi.GPIO")]
pub fn normalize(name: String) -> String {
    normal_name(&name)
}

/// Returns the version of pip.
#[function(example = "pip.version /opt/app/venv")]
pub fn version(
    sys: &Inspect,
    bin_env: Option<String>,
    cwd: Option<PathBuf>,
    user: Option<String>,
) -> Result<String> {
    Place { bin_env, user, cwd }.pip()?.version(sys)
}

/// Returns the version of each installed package.
#[function(example = "pip.list gpio bin_env=/opt/app/venv")]
pub fn list(
    sys: &Inspect,
    /// What the names must start with.
    prefix: Option<String>,
    #[arg(group)] place: Place,
    env_vars: Variables,
) -> Result<Map> {
    Ok(starting_with(prefix, place.pip()?.with(&env_vars).installed(sys)?))
}

fn starting_with(prefix: Option<String>, mut packages: Map) -> Map {
    let prefix = normal_name(&prefix.unwrap_or_default());
    packages.retain(|name, _| name.as_str().is_some_and(|name| name.starts_with(&prefix)));
    packages
}

/// Returns the lines of `pip freeze --all`.
#[function(example = "pip.freeze /opt/app/venv")]
pub fn freeze(
    sys: &Inspect,
    #[arg(group)] place: Place,
    #[arg(default = false)] use_vt: bool,
    env_vars: Variables,
) -> Result<Vec<String>> {
    warn_of_terminal(sys, use_vt);
    Ok(lines(&redact(&place.pip()?.with(&env_vars).read(sys, &["freeze", "--all"])?)))
}

/// As `pip.list`, but from `pip freeze`: an editable package has its URL for a version.
#[function(example = "pip.list_freeze_parse bin_env=/opt/app/venv")]
pub fn list_freeze_parse(
    sys: &Inspect,
    prefix: Option<String>,
    #[arg(group)] place: Place,
    env_vars: Variables,
) -> Result<Map> {
    let mut packages = Map::new();
    for line in freeze(sys, place, false, env_vars)?.iter().filter(|line| !line.starts_with('#')) {
        let editable = line.strip_prefix("-e ").and_then(|rest| rest.split_once("#egg="));
        if let Some((name, version)) =
            editable.map(|(url, name)| (name, url)).or(line.split_once("=="))
        {
            packages.insert(normal_name(name), version.trim_start_matches('='));
        }
    }
    Ok(starting_with(prefix, packages))
}

/// Returns whether a package is installed.
#[function(example = "pip.is_installed gpiozero")]
pub fn is_installed(sys: &Inspect, pkgname: String, #[arg(group)] place: Place) -> Result<bool> {
    Ok(place.pip()?.installed(sys)?.contains_key(&normal_name(&pkgname)))
}

/// Returns the latest version of each package that is outdated.
#[function(example = "pip.list_upgrades /opt/app/venv")]
pub fn list_upgrades(sys: &Inspect, #[arg(group)] place: Place) -> Result<Map> {
    place.pip()?.upgrades(sys)
}

/// Returns whether a package is outdated.
#[function(example = "pip.upgrade_available gpiozero")]
pub fn upgrade_available(sys: &Inspect, pkg: String, #[arg(group)] place: Place) -> Result<bool> {
    Ok(list_upgrades(sys, place)?
        .keys()
        .any(|name| normal_name(&name.to_string()) == normal_name(&pkg)))
}

/// Upgrades each outdated package, and returns `result`, `comment` and `changes`.
#[function(example = "pip.upgrade /opt/app/venv")]
pub fn upgrade(
    sys: &Modify,
    #[arg(group)] place: Place,
    #[arg(default = false)] use_vt: bool,
) -> Result<Map> {
    warn_of_terminal(sys, use_vt);
    let pip = place.pip()?;
    upgrade_each(sys, &pip, &pip.upgrades(sys)?)
}

pub fn upgrade_each(sys: &Modify, pip: &Pip, outdated: &Map) -> Result<Map> {
    let old = pip.installed(sys)?;
    let (mut result, mut comment) = (true, String::new());
    for name in outdated.keys() {
        let output = sys.run(pip.command(&[
            "install",
            "-U",
            "--disable-pip-version-check",
            "--",
            &name.to_string(),
        ]))?;
        result &= output.success();
        comment += &redact(&output.stderr.text());
    }
    let (new, mut changes) = (pip.installed(sys)?, Map::new());
    for name in old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)) {
        let [old, new] = [&old, &new].map(|side| side.get(name).cloned().unwrap_or("".into()));
        changes.insert(name, map! { "old" => old, "new" => new });
    }
    Ok(map! { "changes" => changes, "result" => result, "comment" => comment })
}

/// Lists the versions of a package that the index has, oldest first, or returns `None`.
#[function(example = "pip.list_all_versions gpiozero")]
pub fn list_all_versions(
    sys: &Inspect,
    pkg: String,
    bin_env: Option<String>,
    #[arg(default = false)] include_alpha: bool,
    #[arg(default = false)] include_beta: bool,
    #[arg(default = false)] include_rc: bool,
    user: Option<String>,
    cwd: Option<PathBuf>,
    index_url: Option<String>,
    extra_index_url: Option<String>,
) -> Result<Option<Vec<String>>> {
    let mut options = Options::default();
    options.indexes(index_url.as_deref(), extra_index_url.as_deref())?;
    let (pip, with_prereleases) =
        (Place { bin_env, user, cwd }.pip()?, include_alpha || include_beta || include_rc);
    let mut versions =
        pip.available(sys, &pkg, with_prereleases, &|command| options.add_to(command))?;
    versions.retain(|(version, _)| match version.stage() {
        Stage::Dev | Stage::Alpha(_) => include_alpha,
        Stage::Beta(_) => include_beta,
        Stage::Candidate(_) => include_rc,
        Stage::Final => true,
    });
    Ok((!versions.is_empty()).then(|| versions.into_iter().map(|(_, text)| text).collect()))
}
