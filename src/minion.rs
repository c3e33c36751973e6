//! What the agent and `pinch call` both consist of.

use std::time::Instant;

use pinch_sdk::message::Refresh;
use pinch_sdk::{Error, Map, Result, Value, map};

use crate::config::Config;
use crate::facts::{Grains, Pillar};
use crate::job::Jobs;
use crate::limits::{self, Limits, RecentLimits};
use crate::link::Link;
use crate::loader::Loader;
use crate::outbox::{self, Outbox, Report};
use crate::schedule::Scheduler;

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
    pub outbox: Outbox,
    pub scheduler: Scheduler,
    /// `None` for a masterless minion.
    pub link: Option<Link>,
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
        let link = config.uses_master().then(|| Link::new(&config)).transpose()?;
        let (grains, pillar, jobs, started) =
            (Grains::default(), Pillar::default(), Jobs::default(), Instant::now());
        let (outbox, (scheduler, limits)) = (Outbox::new(&config), Default::default());
        let minion = Self {
            mode,
            config,
            loader,
            grains,
            pillar,
            jobs,
            outbox,
            scheduler,
            link,
            limits,
            started,
        };
        Ok(Box::leak(Box::new(minion)))
    }

    pub fn limits(&self) -> Limits {
        self.limits.get(&self.config)
    }

    pub fn link(&self) -> Result<&Link> {
        self.link
            .as_ref()
            .ok_or_else(|| Error::failed("this needs a master, and the minion is masterless"))
    }

    /// Has a return or an event delivered, now or when the master is back. Without a master it goes
    /// nowhere.
    pub async fn report(&'static self, report: Report) -> Result<()> {
        match self.mode {
            _ if self.link.is_none() => {}
            Mode::Agent => {
                self.outbox.post(&report, None);
                drop(report);
                self.outbox.await_room().await;
            }
            Mode::Call => outbox::send_or_leave(self, report).await?,
        }
        Ok(())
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

    /// What `pinch status` shows. Blocks.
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
            "limits" => Limits::read(&self.config).report(),
            "outbox" => self.outbox.status(),
            "loaded_modules" => loaded,
            "memory" => limits::memory_report(),
        }
    }
}
