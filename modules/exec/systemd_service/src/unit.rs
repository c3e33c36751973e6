//! A unit's name, and what systemd knows of it.

use std::path::PathBuf;

use pinch_sdk::prelude::*;

use crate::systemctl::{self, Systemctl, below};

const TYPES: [&str; 9] =
    ["service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer"];

pub struct Unit(String);

#[derive(Default)]
pub struct Standing {
    pub known: bool,
    pub active: bool,
    file_changed: bool,
}

/// The name that Salt lists a unit by, if it lists units of that type.
pub fn short_name(unit: &str) -> Option<&str> {
    let (stem, kind) = unit.rsplit_once('.').filter(|(_, kind)| TYPES.contains(kind))?;
    Some(if kind == "service" { stem } else { unit })
}

impl Unit {
    /// A name without a type is a service's.
    pub fn new(name: &str) -> Self {
        Self(if short_name(name).is_some() { name.into() } else { format!("{name}.service") })
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    /// Whether stopping it would end the job that asks.
    pub fn is_the_agent(&self) -> bool {
        matches!(self.name(), "pinch.service" | "salt-minion.service")
    }

    /// Where an administrator's file for it, or its mask, would be.
    pub fn local_file(&self, runtime: bool, root: Option<&str>) -> PathBuf {
        let top = if runtime { "run" } else { "etc" };
        below(root, &format!("/{top}/systemd/system/{}", self.0))
    }

    /// How it stands, once systemd has read any new or changed file of it.
    pub fn refresh(&self, sys: &Inspect) -> Result<Standing> {
        if !systemctl::booted() {
            return Ok(Standing::default());
        }
        let standing = self.standing(sys)?;
        let stale = match standing.known {
            true => standing.file_changed,
            false => self.local_file(false, None).exists(),
        };
        if !stale {
            return Ok(standing);
        }
        systemctl::daemon_reload(sys)?;
        self.standing(sys)
    }

    /// `show` refuses a template such as `getty@`, which then counts as known and inactive.
    fn standing(&self, sys: &Inspect) -> Result<Standing> {
        let show =
            Systemctl::new("show").option("--property=LoadState,ActiveState,NeedDaemonReload");
        let shown = show.ask(sys, self)?.stdout.text();
        let says = |property| shown.lines().any(|line| line == property);
        let active = ["ActiveState=active", "ActiveState=reloading", "ActiveState=refreshing"]
            .into_iter()
            .any(says);
        let known = active || !says("LoadState=not-found");
        Ok(Standing { known, active, file_changed: says("NeedDaemonReload=yes") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_type_after_a_dot_counts() {
        for (given, full) in [
            ("ssh", "ssh.service"),
            ("apt-daily.timer", "apt-daily.timer"),
            ("zramswap", "zramswap.service"),
            ("php8.2-fpm", "php8.2-fpm.service"),
        ] {
            assert_eq!(Unit::new(given).name(), full);
            assert_eq!(short_name(full), Some(given));
        }
    }
}
