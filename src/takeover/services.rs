//! The two agents as systemd services.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pinch_sdk::{Context, Result, Value, bail};

use super::claim;
use super::handover::{Agent, Device};
use super::stock::Stock;
use crate::config::Config;
use crate::control::{self, Order};
use crate::systemd::{ask, order};

/// The unit that does the handover, out of reach of both agents' stops.
pub const WATCHER: &str = "pinch-takeover.service";

fn unit(agent: Agent) -> &'static str {
    match agent {
        Agent::Pinch => "pinch.service",
        Agent::Stock => "salt-minion.service",
    }
}

fn property(unit: &str, name: &str) -> Result<String> {
    ask(&["show", "--value", "--property", name, unit])
}

/// Fails unless there are two agents to choose between, and no handover is under way.
pub fn require_both() -> Result<()> {
    if !rustix::process::geteuid().is_root() {
        bail!("only root can change which agent runs");
    }
    if !Path::new("/run/systemd/system").is_dir() {
        bail!("a takeover needs systemd; stop salt-minion yourself, and start `pinch run`");
    }
    let (pinch, stock) = (unit(Agent::Pinch), unit(Agent::Stock));
    if property(pinch, "LoadState")? != "loaded" {
        bail!("{pinch} is missing or masked; it comes with the pinch package");
    }
    // A mask outlives the package that it hides.
    let folders =
        ["/lib/systemd/system", "/usr/lib/systemd/system", "/usr/local/lib/systemd/system"];
    let is_installed = match property(stock, "LoadState")?.as_str() {
        "loaded" => property(stock, "Id")? == stock,
        _ => folders
            .iter()
            .map(|folder| Path::new(folder).join(stock))
            .any(|file| file.symlink_metadata().is_ok_and(|found| found.is_file())),
    };
    if !is_installed {
        bail!("there is no stock {stock} here; `systemctl enable --now pinch` starts Pinch");
    }
    if !matches!(property(WATCHER, "ActiveState")?.as_str(), "inactive" | "failed") {
        bail!("a handover is under way; see `journalctl -u {WATCHER}`");
    }
    Ok(())
}

/// Whether it runs, and is the one agent that starts at boot.
pub fn is_in_charge(agent: Agent) -> Result<bool> {
    let is_enabled = |agent| property(unit(agent), "UnitFileState").map(|state| state == "enabled");
    Ok(property(unit(agent), "ActiveState")? == "active"
        && is_enabled(agent)?
        && !is_enabled(agent.other())?)
}

/// Runs this program with `arguments` as a unit, again and again until it exits with 0 or `verdict`.
pub fn start_watcher(arguments: &[&str], verdict: i32) -> Result<()> {
    let program = std::env::current_exe().context("cannot find this program's own file")?;
    let own = [
        "--quiet",
        "--collect",
        "--description=Handover between salt-minion and Pinch",
        &format!("--unit={WATCHER}"),
        "--property=Restart=on-failure",
        "--property=RestartSec=5",
        &format!("--property=RestartPreventExitStatus={verdict}"),
        &program.to_string_lossy(),
    ];
    order("systemd-run", &[&own, arguments].concat())
}

pub struct Services {
    /// `None` if Pinch cannot read it, which is one reason to go back.
    config: Option<Config>,
    pidfile: PathBuf,
    stock: Stock,
    last_pause: Instant,
}

impl Services {
    pub fn new(config: Option<Config>) -> Self {
        let path = |name| config.as_ref().map(|config| config.get::<PathBuf>(name));
        let pidfile = path("pidfile").unwrap_or_else(|| "/var/run/salt-minion.pid".into());
        let stock = Stock::new(pidfile.clone(), path("cachedir"));
        Self { config, pidfile, stock, last_pause: Instant::now() }
    }

    fn pinch_status(&self, section: &str) -> Option<Value> {
        control::ask(self.config.as_ref()?, &Order::Status).ok()??.get(section).cloned()
    }
}

impl Device for Services {
    fn is_busy(&mut self, agent: Agent) -> bool {
        match agent {
            Agent::Stock => self.stock.is_busy(),
            Agent::Pinch => self.pinch_status("jobs").is_some_and(|jobs| {
                ["running", "waiting"]
                    .iter()
                    .any(|kind| jobs.get(kind).is_some_and(Value::is_truthy))
            }),
        }
    }

    fn is_signed_in(&mut self, agent: Agent) -> bool {
        let masterless = self.config.as_ref().is_some_and(|config| !config.uses_master());
        match agent {
            Agent::Stock if masterless => self.stock.pid().is_some(),
            Agent::Stock => self.stock.is_subscribed(),
            Agent::Pinch => self.pinch_status("link").is_some_and(|link| {
                masterless || link.get("state").and_then(Value::as_str) == Some("connected")
            }),
        }
    }

    fn switch_to(&mut self, agent: Agent) -> Result<()> {
        if property(unit(agent), "LoadState")? == "masked" {
            order("systemctl", &["unmask", unit(agent)])?;
        }
        order("systemctl", &["stop", unit(agent.other())])?;
        if agent == Agent::Stock {
            // A Pinch that hangs has not given it up.
            claim::withdraw(&self.pidfile);
        }
        // The time that the stop took is not the new agent's.
        self.last_pause = Instant::now();
        order("systemctl", &["start", "--no-block", unit(agent)])
    }

    fn settle_on(&mut self, agent: Agent) -> Result<()> {
        order("systemctl", &["enable", unit(agent)])?;
        // Were the two changes to reach the card in the other order, a boot could start neither.
        rustix::fs::sync();
        order("systemctl", &["disable", unit(agent.other())])?;
        // Or a state or a package upgrade would start it, and so stop Pinch.
        if agent == Agent::Pinch
            && let Err(error) = order("systemctl", &["mask", unit(Agent::Stock)])
        {
            log::warn!("The stock minion is disabled, but can still be started: {error}");
        }
        rustix::fs::sync();
        Ok(())
    }

    fn pause(&mut self) -> Duration {
        std::thread::sleep(Duration::from_millis(500));
        std::mem::replace(&mut self.last_pause, Instant::now()).elapsed()
    }
}
