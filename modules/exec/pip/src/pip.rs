//! Finds a pip, and asks it what is installed and what could be.

use std::path::{Path, PathBuf};

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;
use pinch_tooling::{command, redact};

use crate::requirement::normal_name;
use crate::version::Version;

pub struct Pip {
    start: Command,
}

/// The `env_vars` argument.
#[derive(Clone, Default)]
pub struct Variables(pub Map);

impl FromValue for Variables {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(if value.is_truthy() { value.parse()? } else { Map::new() }))
    }
}

#[derive(ArgumentGroup)]
pub struct Place {
    /// A virtual environment, or the path of a pip or a Python. By default, the system's `python3`.
    pub bin_env: Option<String>,
    /// The user to run pip as.
    pub user: Option<String>,
    pub cwd: Option<PathBuf>,
}

impl Place {
    pub fn pip(&self) -> Result<Pip> {
        let start = |program: &Path| {
            command(&program.to_string_lossy(), self.user.as_deref(), self.cwd.as_deref())
        };
        let by_python = |python: &Path| start(python).map(|start| start.args(["-m", "pip"]));
        let start = match self.bin_env.as_deref().filter(|path| !path.is_empty()).map(Path::new) {
            None => by_python(&which("python3").ok_or_else(no_pip)?)?,
            Some(folder) if folder.is_dir() => {
                let mut pythons =
                    ["python", "bin/python", "bin/python3"].iter().map(|name| folder.join(name));
                let Some(python) = pythons.find(|python| python.is_file()) else {
                    bail!("Could not find a pip binary in virtualenv {}", folder.display());
                };
                by_python(&python)?.env("VIRTUAL_ENV", folder)
            }
            Some(given) => {
                let Some(program) = which(&given.to_string_lossy()) else {
                    bail!("Access denied to {}, could not find a pip binary", given.display());
                };
                let is_python =
                    given.file_name().is_some_and(|name| name.to_string_lossy().contains("python"));
                if is_python { by_python(&program)? } else { start(&program)? }
            }
        };
        Ok(Pip { start })
    }
}

fn no_pip() -> Error {
    Error::failed("Could not find a `pip` binary")
}

impl Pip {
    pub fn with(mut self, variables: &Variables) -> Self {
        for (name, value) in &variables.0 {
            self.start = self.start.env(name.to_string(), value.to_string());
        }
        self
    }

    pub fn command(&self, words: &[&str]) -> Command {
        self.start.clone().args(words)
    }

    /// The output of a command that changes nothing, and must succeed.
    pub fn read(&self, sys: &Inspect, words: &[&str]) -> Result<String> {
        let output = sys.probe(self.command(words).arg("--disable-pip-version-check"))?;
        if output.stderr.text().ends_with("No module named pip") {
            return Err(no_pip());
        }
        Ok(checked(output)?.stdout.text())
    }

    pub fn version(&self, sys: &Inspect) -> Result<String> {
        let printed = self.read(sys, &["--version"])?;
        printed
            .strip_prefix("pip ")
            .and_then(|rest| rest.split(' ').next())
            .map(String::from)
            .ok_or_else(no_pip)
    }

    fn list(&self, sys: &Inspect, words: &[&str]) -> Result<Vec<Map>> {
        let printed = self.read(sys, words)?;
        let line = printed
            .lines()
            .find(|line| line.starts_with("[{") || *line == "[]")
            .unwrap_or(&printed);
        pinch_json::load(line).context("pip did not list its packages as JSON")?.parse()
    }

    /// The version of each package, by its normal name.
    pub fn installed(&self, sys: &Inspect) -> Result<Map> {
        let packages = self.list(sys, &["list", "--format=json"])?;
        let entry = |package: &Map| {
            (normal_name(field(package, "name")), field(package, "version").to_owned())
        };
        Ok(packages.iter().map(entry).collect())
    }

    pub fn upgrades(&self, sys: &Inspect) -> Result<Map> {
        let mut upgrades = Map::new();
        for package in &self.list(sys, &["list", "--outdated", "--format=json"])? {
            let latest = format!(
                "{} [{}]",
                field(package, "latest_version"),
                field(package, "latest_filetype")
            );
            upgrades.insert(field(package, "name"), latest);
        }
        Ok(upgrades)
    }

    /// What the index has of a package, oldest first. `at_index` says which index that is.
    pub fn available(
        &self,
        sys: &Inspect,
        name: &str,
        with_prereleases: bool,
        at_index: &dyn Fn(Command) -> Command,
    ) -> Result<Vec<(Version, String)>> {
        let ask = |words: &[&str], subject: &str| -> Result<String> {
            let command = at_index(self.command(words)).args(with_prereleases.then_some("--pre"));
            let command =
                command.args(["--disable-pip-version-check", "--", subject]).merge_stderr();
            Ok(sys.probe(command)?.stdout.text())
        };
        let mut printed = ask(&["index", "versions"], name)?;
        if printed.contains("unknown command") {
            // Before 21.2, pip only lists versions when it lacks the one that is asked for.
            let old_resolver = Version::parse(&self.version(sys)?) >= Version::parse("20.3");
            let words = ["install", "--use-deprecated=legacy-resolver"];
            printed = ask(&words[..1 + usize::from(old_resolver)], &format!("{name}==versions"))?;
        }
        let listed =
            printed.lines().find_map(|line| line.split_once("versions: ")).unwrap_or_default().1;
        // Pip lists them in order, but the direction depends on its version.
        let mut versions: Vec<_> = (listed.trim_end_matches(')').split(", "))
            .filter_map(|text| Some((Version::parse(text)?, text.to_owned())))
            .collect();
        if versions.first() > versions.last() {
            versions.reverse();
        }
        Ok(versions)
    }
}

fn field<'a>(package: &'a Map, name: &str) -> &'a str {
    package.get_str(name).unwrap_or_default()
}

fn checked(output: Output) -> Result<Output> {
    output.checked().map_err(|error| Error::failed(redact(&error.message)))
}
