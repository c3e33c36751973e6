//! The minion's pillar. Asking for it is also how the master learns the grains.

use std::sync::Arc;

use pinch_sdk::{Context, Map, Result, Value, bail, list, map};

use super::stowed::Stowed;
use super::{local_pillar, pillar_cache};
use crate::link::Link;
use crate::minion::{Minion, Mode};
use crate::sync::Lock;
use crate::worker;

/// An error in an otherwise empty pillar: even `cmd.run` looks there, and must work from boot.
const NO_MASTER_YET: &str =
    "There is no pillar, as the master has not been reached since the start";

#[derive(Default)]
pub struct Pillar {
    /// Held during a fetch, so that an older answer never replaces a newer one.
    fetching: Lock<()>,
    /// `None` until a fetch has been tried. A good pillar outlasts a failed fetch.
    current: Lock<Option<Result<Stowed>>>,
    /// The cache on disk, which stands in until a fetch has succeeded.
    recalled: Lock<Option<Arc<Map>>>,
}

impl Pillar {
    /// Blocks while slow grains may still change it, and fetches it if there is none yet.
    pub fn get(&self, minion: &'static Minion) -> Result<Arc<Map>> {
        if !Self::reads_grains_lazily(minion) {
            minion.grains.get(minion, None);
        }
        if let Some(pillar) = self.fetched() {
            return Ok(pillar);
        }
        if Self::awaits_master(minion) {
            let none_yet = || Arc::new(map! { "_errors" => list![NO_MASTER_YET] });
            return Ok(self.peek().unwrap_or_else(none_yet));
        }
        let _turn = self.fetching.lock();
        let fetched = self.fetched().map_or_else(|| self.fetch(minion, None, Map::new()), Ok);
        fetched.or_else(|error| {
            self.recall(minion);
            self.peek().ok_or(error)
        })
    }

    /// What is known now. Never blocks.
    pub fn peek(&self) -> Option<Arc<Map>> {
        self.fetched().or_else(|| self.recalled.lock().clone())
    }

    fn fetched(&self) -> Option<Arc<Map>> {
        Some(self.current.lock().as_mut()?.as_mut().ok()?.tree().clone())
    }

    pub fn pack(&self) {
        self.current.lock().iter_mut().flatten().for_each(Stowed::pack);
    }

    /// Whether a fetch has succeeded since the start.
    pub fn is_fetched(&self) -> bool {
        matches!(*self.current.lock(), Some(Ok(_)))
    }

    /// Reads the cache on disk, if there is nothing better. Blocks.
    pub fn recall(&self, minion: &Minion) {
        if !minion.masters.is_empty() && self.peek().is_none() {
            *self.recalled.lock() = pillar_cache::load(&minion.config).map(Arc::new);
            minion.beacons.reconsider();
        }
    }

    pub fn was_tried(&self) -> bool {
        self.current.lock().is_some()
    }

    /// An agent's link keeps trying by itself, so a scheduled job need make no tries of its own.
    fn awaits_master(minion: &Minion) -> bool {
        let is_in =
            |link: &Link| matches!(link.status().get_str("state"), Some("signed in" | "connected"));
        minion.mode == Mode::Agent && minion.link().is_some_and(|link| !is_in(link))
    }

    /// Blocks until there has been one attempt at a fetch, whatever came of it.
    pub fn await_first(&self, minion: &'static Minion) {
        if !self.was_tried() {
            let _turn = self.fetching.lock();
            if !self.was_tried() {
                self.fetch_or_log(minion, None);
            }
        }
    }

    /// `master` is the place of the one to ask, and `fields` are added to the request.
    pub fn refresh(
        &self,
        minion: &'static Minion,
        master: Option<usize>,
        fields: Map,
    ) -> Result<()> {
        let _turn = self.fetching.lock();
        if Self::reads_grains_lazily(minion) {
            *self.current.lock() = None;
            return Ok(());
        }
        self.fetch(minion, master, fields).map(drop)
    }

    /// Fetches again after a change of grains, unless the first fetch is yet to come. A master
    /// that is away is asked when it is back.
    pub fn follow_grains(&self, minion: &'static Minion) {
        if Self::reads_grains_lazily(minion) {
            return;
        }
        let _turn = self.fetching.lock();
        if !self.was_tried() {
            return;
        }
        if minion.mode == Mode::Call || minion.masters.is_empty() {
            return self.fetch_or_log(minion, None);
        }
        for master in minion.masters.all().iter().filter(|master| master.link.is_connected()) {
            self.fetch_or_log(minion, Some(master.place));
        }
    }

    fn fetch_or_log(&self, minion: &'static Minion, master: Option<usize>) {
        if let Err(error) = self.fetch(minion, master, Map::new()) {
            log::error!("{error}");
        }
    }

    fn fetch(
        &self,
        minion: &'static Minion,
        master: Option<usize>,
        fields: Map,
    ) -> Result<Arc<Map>> {
        let fetched = Self::compile(minion, master, fields).map(Arc::new);
        if fetched.is_ok() || !self.is_fetched() {
            *self.current.lock() = Some(fetched.clone().map(Stowed::Tree));
        }
        if fetched.is_ok() {
            *self.recalled.lock() = None;
        }
        minion.scheduler.follow_pillar();
        minion.beacons.reconsider();
        fetched
    }

    /// A fresh pillar that nothing keeps. `fields` override those of the request.
    pub fn compile(minion: &'static Minion, master: Option<usize>, fields: Map) -> Result<Map> {
        let pillar = match minion.masters.choose(master) {
            Some(master) => Self::ask_master(minion, &master.link, fields)?,
            None => local_pillar::compile(minion, &fields).context("cannot compile pillar")?,
        };
        for error in pillar.get("_errors").and_then(Value::as_list).unwrap_or_default() {
            log::error!("Pillar render error: {error}");
        }
        Ok(pillar)
    }

    /// In `pinch call` without a master, pillar reads each grain that it needs, and waits for it.
    pub fn reads_grains_lazily(minion: &Minion) -> bool {
        minion.mode == Mode::Call && minion.masters.is_empty()
    }

    fn ask_master(minion: &'static Minion, link: &'static Link, fields: Map) -> Result<Map> {
        // It has just had all its tries at signing in.
        if let Some(fault) = link.recent_fault().filter(|_| minion.mode == Mode::Call) {
            bail!("cannot fetch pillar: {fault}");
        }
        let mut request = map! {
            "grains" => Arc::unwrap_or_clone(minion.grains.collect(minion, None)),
            "saltenv" => minion.config.option("saltenv"),
            "pillarenv" => minion.config.option("pillarenv"),
        };
        let is_the_usual = (fields.iter()).all(|(name, value)| {
            name.as_str() == Some("clean_cache") || request.get(name) == Some(value)
        });
        request.extend(fields);
        let pillar = worker::wait_for(link.pillar(request)).context("cannot fetch pillar")?;
        if is_the_usual {
            pillar_cache::save(&minion.config, &pillar);
        }
        Ok(pillar)
    }
}
