//! What the agent and `pinch call` both consist of.

use std::time::Instant;

use pinch_sdk::message::Refresh;
use pinch_sdk::{Map, Result, Value, map};

use crate::beacons::Beacons;
use crate::config::Config;
use crate::facts::{Grains, Pillar};
use crate::job::Jobs;
use crate::limits::{self, Limits, RecentLimits};
use crate::link::Link;
use crate::loader::{self, Loader};
use crate::masters::Masters;
use crate::outbox::{self, Report};
use crate::schedule::Scheduler;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// `pinch run`.
    Agent,
    /// One call and out, so nothing is collected or fetched until it is read.
    Call,
}

#[derive(Clone, Copy)]
pub enum Audience {
    /// A master that is away gets it later.
    All,
    Present,
}

pub struct Minion {
    pub mode: Mode,
    pub config: Config,
    pub loader: Loader,
    pub grains: Grains,
    pub pillar: Pillar,
    pub jobs: Jobs,
    pub scheduler: Scheduler,
    pub beacons: Beacons,
    pub masters: Masters,
    limits: RecentLimits,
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
        let masters = Masters::new(mode, &config)?;
        let (grains, pillar, jobs, started) =
            (Grains::default(), Pillar::default(), Jobs::default(), Instant::now());
        let (scheduler, beacons, limits) = Default::default();
        let minion = Self {
            mode,
            config,
            loader,
            grains,
            pillar,
            jobs,
            scheduler,
            beacons,
            masters,
            limits,
            started,
        };
        Ok(Box::leak(Box::new(minion)))
    }

    pub fn limits(&self) -> Limits {
        self.limits.get(&self.config)
    }

    /// The link for the minion's own work. `None` for a masterless minion.
    pub fn link(&self) -> Option<&Link> {
        self.masters.choose(None).map(|master| &master.link)
    }

    /// Has a report delivered to several masters. `pinch call` has one at a time.
    pub async fn report(&'static self, report: Report, audience: Audience) -> Result<()> {
        let masters = self.masters.all().iter().filter(|master| match (audience, self.mode) {
            (Audience::All, _) => true,
            (Audience::Present, Mode::Agent) => master.link.is_connected(),
            (Audience::Present, Mode::Call) => master.link.recent_fault().is_none(),
        });
        let masters: Vec<_> = masters.collect();
        if let (Mode::Call, [master]) = (self.mode, masters.as_slice()) {
            return outbox::send_or_leave(self, master, report).await;
        }
        masters.iter().for_each(|master| master.outbox.post(&report, None));
        drop(report);
        for master in masters {
            master.outbox.await_room().await;
        }
        Ok(())
    }

    /// Blocks until it is done. `master` is the place of the one to ask.
    pub fn refresh(&'static self, what: Refresh, master: Option<usize>) -> Result<()> {
        match what {
            Refresh::Grains => self.grains.refresh(self),
            Refresh::Pillar => self.pillar.refresh(self, master, Map::new())?,
            Refresh::UncachedPillar => {
                self.pillar.refresh(self, master, map! { "clean_cache" => true })?;
            }
            Refresh::Modules => self.rescan_modules(),
        }
        Ok(())
    }

    pub fn rescan_modules(&self) {
        self.loader.rescan(&self.config).iter().for_each(|warning| log::warn!("{warning}"));
        self.beacons.reconsider();
    }

    /// The grains that a list option names.
    pub fn grains_named_by(&'static self, option: &str) -> Map {
        let names = self.config.get::<Option<Vec<String>>>(option).unwrap_or_default();
        let grain = |name: String| {
            Some((name.clone(), self.grains.get(self, Some(&name)).get(&name)?.clone()))
        };
        names.into_iter().filter_map(grain).collect()
    }

    /// What `pinch status` shows. Blocks.
    pub fn status(&self) -> Map {
        let loaded: Value =
            self.loader.residents.loaded().iter().map(ToString::to_string).collect();
        let (running, waiting) = self.jobs.counts();
        let mut status = map! {
            "id" => &self.config.id,
            "version" => env!("CARGO_PKG_VERSION"),
            "target" => loader::TARGET,
            "pid" => std::process::id(),
            "uptime" => self.started.elapsed().as_secs(),
            "jobs" => map! { "running" => running, "waiting" => waiting },
            "limits" => Limits::read(&self.config).report(),
            "loaded_modules" => loaded,
            "memory" => limits::memory_report(),
        };
        status.extend(self.masters.status());
        status
    }
}
