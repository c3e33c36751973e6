//! The `virtualenv.managed` state.

use std::path::Path;

use pinch_sdk::prelude::*;
use pinch_tooling::{Commas, discreet};

use crate::creation::Creation;

/// These are the arguments of `pip.install`, some with `pip_` before their names.
#[derive(ArgumentGroup)]
pub struct Packages {
    /// Requirements files: paths or `salt://` URLs.
    requirements: Commas,
    /// Packages to install.
    pip_pkgs: Commas,
    cwd: Option<Value>,
    index_url: Option<Value>,
    extra_index_url: Option<Value>,
    pre_releases: Option<Value>,
    no_deps: Option<Value>,
    no_binary: Option<Value>,
    proxy: Option<Value>,
    env_vars: Option<Value>,
    pip_upgrade: Option<Value>,
    pip_exists_action: Option<Value>,
    pip_ignore_installed: Option<Value>,
    pip_no_cache_dir: Option<Value>,
    pip_cache_dir: Option<Value>,
    pip_download_cache: Option<Value>,
    /// Not supported, like the other options that pip has dropped.
    _pip_download: Unsupported,
    _use_wheel: Unsupported,
    _no_use_wheel: Unsupported,
    _process_dependency_links: Unsupported,
    /// Further arguments of `pip.install`.
    #[arg(keywords)]
    kwargs: Map,
}

impl Packages {
    /// `None` if there is nothing to install.
    fn into_arguments(self) -> Option<Map> {
        if self.requirements.0.is_empty() && self.pip_pkgs.0.is_empty() {
            return None;
        }
        let mut arguments = map! {
            "pkgs" => self.pip_pkgs.0,
            "requirements" => self.requirements.0,
            "cwd" => self.cwd,
            "index_url" => self.index_url,
            "extra_index_url" => self.extra_index_url,
            "pre_releases" => self.pre_releases,
            "no_deps" => self.no_deps,
            "no_binary" => self.no_binary,
            "proxy" => self.proxy,
            "env_vars" => self.env_vars,
            "upgrade" => self.pip_upgrade,
            "exists_action" => self.pip_exists_action,
            "ignore_installed" => self.pip_ignore_installed,
            "no_cache_dir" => self.pip_no_cache_dir,
            "cache_dir" => self.pip_cache_dir,
            "download_cache" => self.pip_download_cache,
            "disable_version_check" => true,
        };
        arguments.extend(self.kwargs);
        Some(arguments)
    }
}

/// Makes a virtual environment, and has pip install packages to it at every run.
///
/// A dry run does not look at the packages. An environment that was left half made is finished.
#[state(
    example = "/opt/app/venv: {virtualenv.managed: [requirements: salt://app/requirements.txt]}"
)]
pub fn managed(
    sys: &Inspect,
    name: String,
    #[arg(group)] how: Creation,
    #[arg(group)] packages: Packages,
) -> Result<Plan> {
    discreet(&name, plan(sys, name.clone(), how, packages))
}

/// Another name of `virtualenv.managed`.
#[state(example = "/opt/app/venv: {virtualenv.manage: [pip_pkgs: [gpiozero]]}")]
pub fn manage(
    sys: &Inspect,
    name: String,
    #[arg(group)] how: Creation,
    #[arg(group)] packages: Packages,
) -> Result<Plan> {
    managed(sys, name, how, packages)
}

fn plan(sys: &Inspect, name: String, how: Creation, packages: Packages) -> Result<Plan> {
    if !name.starts_with('/') {
        bail!("{name} is not an absolute path");
    }
    how.check_clearing(name.as_ref())?;
    let saltenv = sys.saltenv()?;
    for url in packages.requirements.0.iter().filter(|url| url.starts_with("salt://")) {
        if sys.support("fileclient.url_hash", list![url, &saltenv])?.is_null() {
            bail!("pip requirements file '{url}' not found");
        }
    }
    let has = |file| Path::new(&name).join(file).exists();
    // Both tools write the activation scripts last.
    let exists = has("bin/python") && (has("bin/activate") || !has("pyvenv.cfg"));
    let mut done = Done::new("virtualenv exists");
    if exists && how.clear {
        done.changes.insert("cleared_packages", freeze(sys, &name, &how)?);
        done.changes.insert("old", python_version(sys, &name)?);
    }
    let ignored = packages.kwargs.clone();
    let mut install = packages.into_arguments();
    match &mut install {
        Some(arguments) => {
            arguments.extend(
                map! { "bin_env" => &name, "user" => how.user.as_ref(), "env" => how.env.clone() },
            );
            arguments.get_or_insert("saltenv", saltenv);
        }
        None => {
            for keyword in ignored.keys() {
                done = done.warn(format!(
                    "'{keyword}' is not an argument of virtualenv.managed and was ignored"
                ));
            }
        }
    }
    let (result, outlook) = match (exists, how.clear) {
        (true, false) => (Some(true), "is already created"),
        (true, true) => (None, "is set to be cleared"),
        (false, _) => (None, "is set to be created"),
    };
    let forecast = Done { result, comment: format!("Virtualenv {name} {outlook}"), ..done.clone() };
    Ok(Plan::with_forecast(forecast, move |sys| {
        if !exists || how.clear {
            let output = how.run(sys, name.as_ref())?;
            if !output.success() {
                return Ok(Done {
                    result: Some(false),
                    comment: output.stdout.text() + &output.stderr.text(),
                    ..done
                });
            }
            done.changes.insert("new", python_version(sys, &name)?);
            done.comment =
                if how.clear { "Cleared existing virtualenv" } else { "Created new virtualenv" }
                    .into();
        }
        if let Some(arguments) = install
            && let Err(error) = install_packages(sys, &name, &how, arguments, &mut done)
        {
            sys.check_cancelled()?;
            done.result = Some(false);
            done.comment += &format!("\n{error}");
        }
        Ok(done)
    }))
}

fn install_packages(
    sys: &Modify,
    name: &str,
    how: &Creation,
    arguments: Map,
    done: &mut Done,
) -> Result<()> {
    let before = freeze(sys, name, how)?;
    let outcome: Map = sys.call("pip.install", arguments)?.parse()?;
    let after = freeze(sys, name, how)?;
    if before != after {
        let beyond = |these: &[Value], those: &[Value]| {
            let lines: Value = these.iter().filter(|line| !those.contains(line)).collect();
            if lines.is_truthy() { lines } else { "".into() }
        };
        done.changes.insert(
            "packages",
            map! { "new" => beyond(&after, &before), "old" => beyond(&before, &after) },
        );
    }
    if outcome.get("retcode").is_some_and(Value::is_truthy) {
        let text = |stream| outcome.get_str(stream).unwrap_or_default();
        bail!("{}\n{}", text("stdout"), text("stderr"));
    }
    Ok(())
}

fn freeze(sys: &Inspect, name: &str, how: &Creation) -> Result<Vec<Value>> {
    sys.query("pip.freeze", list![name, how.user.as_ref()])?.parse()
}

/// As Salt has it, from standard error, where only Python 2 prints it.
fn python_version(sys: &Inspect, name: &str) -> Result<String> {
    Ok(sys.probe(Command::new(format!("{name}/bin/python")).arg("-V"))?.stderr.text())
}
