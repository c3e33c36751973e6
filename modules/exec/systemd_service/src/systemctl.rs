//! Builds and runs `systemctl` command lines.

use std::path::{Path, PathBuf};

use pinch_sdk::message::{Level, Role};
use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;

use crate::unit::Unit;

pub fn booted() -> bool {
    Path::new("/run/systemd/system").exists()
}

/// An absolute path, as it is found below `root`.
pub fn below(root: Option<&str>, path: &str) -> PathBuf {
    format!("{}{path}", root.unwrap_or_default()).into()
}

/// A verb with its options.
#[must_use]
pub struct Systemctl(Vec<String>);

impl Systemctl {
    pub fn new(verb: &str) -> Self {
        Self(vec![verb.into()])
    }

    pub fn option(self, option: &str) -> Self {
        self.option_if(true, option)
    }

    pub fn option_if(mut self, wanted: bool, option: &str) -> Self {
        self.0.extend(wanted.then(|| option.into()));
        self
    }

    pub fn root(self, root: Option<&str>) -> Self {
        let root = root.unwrap_or_default();
        self.option_if(!root.is_empty(), &format!("--root={root}"))
    }

    pub fn ask(self, sys: &Inspect, unit: &Unit) -> Result<Output> {
        sys.probe(Command::new("systemctl").args(self.0).args(["--", unit.name()]))
    }

    /// The words of each line of a table.
    pub fn table(self, sys: &Inspect) -> Result<Vec<Vec<String>>> {
        let plain = ["--full", "--plain", "--no-legend", "--no-pager"];
        let output = sys.probe(Command::new("systemctl").args(self.0).args(plain))?.checked()?;
        let words = |line: &str| line.split_whitespace().map(String::from).collect();
        Ok(output.stdout.text().lines().map(words).collect())
    }

    /// A failure is an error in systemd's own words.
    pub fn change(self, sys: &Modify, unit: &Unit) -> Result<bool> {
        let output = sys.run(self.changing(sys, unit)?)?;
        match output.stderr.text() {
            complaint if !output.success() && !complaint.is_empty() => bail!("{complaint}"),
            _ => output.checked().map(|_| true),
        }
    }

    /// A failure is logged, and gives `false`.
    pub fn attempt(self, sys: &Modify, unit: &Unit) -> Result<bool> {
        attempt(sys, self.changing(sys, unit)?)
    }

    fn changing(self, sys: &Inspect, unit: &Unit) -> Result<Command> {
        Ok(scoped(sys, "systemctl")?.args(self.0).args(["--", unit.name()]))
    }
}

pub fn attempt(sys: &Modify, command: Command) -> Result<bool> {
    let output = sys.run(command)?;
    sys.set_retcode(output.retcode);
    Ok(output.checked().inspect_err(|error| sys.log(Level::Error, &error.message)).is_ok())
}

/// Runs a program outside the agent's control group, so that stopping the agent does not end it.
pub fn scoped(sys: &Inspect, program: &str) -> Result<Command> {
    const SETTING: &str = "systemd.scope";
    let wanted = if sys.exists(Role::Function, "config.get")? {
        sys.query("config.get", list![SETTING, true])?.is_truthy()
    } else {
        sys.option::<Option<bool>>(SETTING)?.unwrap_or(true)
    };
    Ok(if wanted && booted() {
        Command::new("systemd-run").args(["--scope", "--quiet", "--", program])
    } else {
        Command::new(program)
    })
}

/// This only refreshes systemd's cache of the unit files, so a dry run does it too, as in Salt.
pub fn daemon_reload(sys: &Inspect) -> Result<()> {
    let command = Command::new("systemctl").args(["--system", "daemon-reload"]).merge_stderr();
    let output = sys.probe(command)?;
    if !output.success() {
        bail!("Problem performing systemctl daemon-reload: {}", output.stdout.text());
    }
    Ok(())
}
