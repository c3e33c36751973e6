//! What the agent and `pinch call` both consist of.

use std::time::Instant;

use pinch_sdk::message::Refresh;
use pinch_sdk::{Error, Map, Result, Value, map};

use crate::config::Config;
use crate::facts::{Grains, Pillar};
use crate::job::Jobs;
use crate::link::Link;
use crate::loader::Loader;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// `pinch run`.
    Agent,
    /// One call and out, so nothing is collected or fetched until it is read.
    Call,
}

pub struct Minion {
    pub mode: Mode,
    pub config: Config,
    pub loader: Loader,
    pub grains: Grains,
    pub pillar: Pillar,
    pub jobs: Jobs,
    /// `None` for a masterless minion.
    pub link: Option<Link>,
    started: Instant,
}

impl Minion {
    /// There is one for the life of the process.
    pub fn new(mode: Mode, config: Config) -> Result<&'static Self> {
        let (loader, warnings) = Loader::new(&config);
        warnings.iter().for_each(|warning| log::warn!("{warning}"));
        if let Some(summary) = &loader.index().policy.unknown_names {
            // Harmless, so not worth a mail from cron after every call.
            log::log!(
                if mode == Mode::Agent { log::Level::Warn } else { log::Level::Info },
                "{summary}"
            );
        }
        let link = config.uses_master().then(|| Link::new(&config)).transpose()?;
        let (grains, pillar, jobs, started) =
            (Grains::default(), Pillar::default(), Jobs::default(), Instant::now());
        Ok(Box::leak(Box::new(Self { mode, config, loader, grains, pillar, jobs, link, started })))
    }

    pub fn link(&self) -> Result<&Link> {
        self.link
            .as_ref()
            .ok_or_else(|| Error::failed("this needs a master, and the minion is masterless"))
    }

    /// Blocks until it is done.
    pub fn refresh(&'static self, what: Refresh) -> Result<()> {
        match what {
            Refresh::Grains => self.grains.refresh(self),
            Refresh::Pillar => self.pillar.refresh(self, Map::new())?,
            Refresh::UncachedPillar => self.pillar.refresh(self, map! { "clean_cache" => true })?,
            Refresh::Modules => {
                self.loader.rescan(&self.config).iter().for_each(|warning| log::warn!("{warning}"));
            }
        }
        Ok(())
    }

    /// The grains that a list option names.
    pub fn grains_named_by(&'static self, option: &str) -> Map {
        let names = self.config.get::<Option<Vec<String>>>(option).unwrap_or_default();
        let grain = |name: String| {
            Some((name.clone(), self.grains.get(self, Some(&name)).get(&name)?.clone()))
        };
        names.into_iter().filter_map(grain).collect()
    }

    /// What `pinch status` shows.
    pub fn status(&self) -> Map {
        let loaded: Value =
            self.loader.residents.loaded().iter().map(ToString::to_string).collect();
        let (running, waiting) = self.jobs.counts();
        map! {
            "id" => &self.config.id,
            "version" => env!("CARGO_PKG_VERSION"),
            "pid" => std::process::id(),
            "uptime" => self.started.elapsed().as_secs(),
            "link" => self.link.as_ref().map_or_else(|| map! { "state" => "masterless" }, Link::status),
            "jobs" => map! { "running" => running, "waiting" => waiting },
            "loaded_modules" => loaded,
            "memory" => memory(),
        }
    }
}

fn memory() -> Map {
    let rollup = std::fs::read_to_string("/proc/self/smaps_rollup").unwrap_or_default();
    let bytes = |field: &str| {
        let line = rollup.lines().find_map(|line| line.strip_prefix(field))?;
        Some(line.trim_end_matches("kB").trim().parse::<u64>().ok()? * 1024)
    };
    map! { "rss_bytes" => bytes("Rss:"), "pss_bytes" => bytes("Pss:"), "anonymous_bytes" => bytes("Anonymous:") }
}
