//! What an environment's own Python is asked. Names reach it as arguments, never as code.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_tooling::command;

const RESOURCE: &str = "import importlib, os, sys\n\
    path = os.path.join(os.path.dirname(importlib.import_module(sys.argv[1]).__file__), sys.argv[2])\n";

fn ask(sys: &Inspect, venv: &Path, code: &str, names: &[String]) -> Result<String> {
    let python = venv.join("bin/python");
    if !python.exists() {
        bail!(
            "Path '{}' does not appear to be a virtualenv: '{}' not found.",
            venv.display(),
            python.display()
        );
    }
    Ok(sys.probe(Command::new(python).args(["-c", code]).args(names))?.checked()?.stdout.text())
}

/// Returns the folder that an environment's packages are installed to.
#[function(example = "virtualenv.get_site_packages /opt/app/venv")]
pub fn get_site_packages(sys: &Inspect, venv: PathBuf) -> Result<String> {
    ask(sys, &venv, "import sysconfig; print(sysconfig.get_path('purelib'))", &[])
}

/// Returns the folder that one installed package is in.
#[function(example = "virtualenv.get_distribution_path /opt/app/venv gpiozero")]
pub fn get_distribution_path(sys: &Inspect, venv: PathBuf, distribution: String) -> Result<String> {
    let code =
        "import importlib.metadata as m, sys; print(m.distribution(sys.argv[1]).locate_file(''))";
    ask(sys, &venv, code, &[distribution])
}

/// Returns the path of a file that comes with a package.
#[function(example = "virtualenv.get_resource_path /opt/app/venv certifi cacert.pem")]
pub fn get_resource_path(
    sys: &Inspect,
    venv: PathBuf,
    package: String,
    resource: String,
) -> Result<String> {
    ask(sys, &venv, &format!("{RESOURCE}print(path)"), &[package, resource])
}

/// Returns the content of a file that comes with a package, as Python prints bytes.
#[function(example = "virtualenv.get_resource_content /opt/app/venv certifi cacert.pem")]
pub fn get_resource_content(
    sys: &Inspect,
    venv: PathBuf,
    package: String,
    resource: String,
) -> Result<String> {
    ask(sys, &venv, &format!("{RESOURCE}print(open(path, 'rb').read())"), &[package, resource])
}

/// Returns the version of a `virtualenv` program, as a list of numbers.
#[function(example = "virtualenv.virtualenv_ver virtualenv")]
pub fn virtualenv_ver(sys: &Inspect, venv_bin: String, user: Option<String>) -> Result<Vec<u32>> {
    let printed = sys
        .probe(command(&venv_bin, user.as_deref(), None)?.arg("--version"))?
        .checked()?
        .stdout
        .text();
    let Some(version) =
        printed.split(' ').find(|word| word.starts_with(|c: char| c.is_ascii_digit()))
    else {
        bail!("{venv_bin} did not print its version: {printed}");
    };
    let numbers =
        version.split(|c: char| c != '.' && !c.is_ascii_digit()).next().unwrap_or_default();
    Ok(numbers.split('.').filter_map(|number| number.parse().ok()).collect())
}
