//! The minion's grains: collected on demand, with slow collectors in the background.

use std::sync::{Arc, Condvar, PoisonError};
use std::time::{Duration, Instant};

use pinch_sdk::Map;

use super::collect::{self, Collector, covers, lay_over};
use super::stowed::Stowed;
use crate::config::Config;
use crate::minion::{Minion, Mode};
use crate::sync::Lock;
use crate::{runtime, worker};

/// How long readers wait for slow collectors, and then again for the pillar that follows.
const SLOW_WAIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Grains {
    /// The collectors that have not run; `None` before the first read and after a refresh. Held
    /// while they run, so that no reader sees half of their answers.
    pending: Lock<Option<Vec<Collector>>>,
    layers: Lock<Layers>,
    settled: Condvar,
}

#[derive(Default)]
struct Layers {
    merged: Stowed,
    /// The slow collectors' last answer, which overrides the others'.
    slow: Map,
    /// The scripts' answer, which overrides every collector's.
    custom: Map,
    /// The static grains, which override everything.
    fixed: Map,
    unsettled: Option<Unsettled>,
}

/// Slow collectors are at work.
struct Unsettled {
    provides: Vec<String>,
    deadline: Instant,
}

impl Layers {
    fn absorb(&mut self, config: &Config, answer: Map) {
        let merged = Arc::make_mut(self.merged.tree());
        merged.extend(answer.into_iter().chain(self.slow.clone()));
        lay_over(config, merged, self.custom.clone());
        lay_over(config, merged, self.fixed.clone());
    }
}

impl Grains {
    /// Grains that include `key`, or with `None` all of them. Blocks while collectors run.
    pub fn get(&self, minion: &'static Minion, key: Option<&str>) -> Arc<Map> {
        self.collect(minion, key);
        let mut layers = self.layers.lock();
        while let Some(unsettled) =
            layers.unsettled.as_ref().filter(|slow| covers(&slow.provides, key))
        {
            let Some(left) = unsettled.deadline.checked_duration_since(Instant::now()) else {
                break;
            };
            layers =
                self.settled.wait_timeout(layers, left).unwrap_or_else(PoisonError::into_inner).0;
        }
        drop(layers);
        // Again, since a refresh may have begun during the wait.
        self.collect(minion, key)
    }

    /// As [`Grains::get`], but slow collectors are only started, and not waited for.
    pub fn collect(&self, minion: &'static Minion, key: Option<&str>) -> Arc<Map> {
        let mut pending = self.pending.lock();
        let pending = pending.get_or_insert_with(|| self.begin(minion));
        let wanted = |collector: &Collector| covers(&collector.provides, key);
        if pending.iter().any(|collector| collector.slow && wanted(collector)) {
            self.start_slow(minion, pending.extract_if(.., |collector| collector.slow).collect());
        }
        // Scripts come last, and may read any grain.
        let scripts: Vec<_> = pending.extract_if(.., |collector| collector.is_script()).collect();
        let is_due = |it: &mut Collector| wanted(it) || !scripts.is_empty() && !it.slow;
        let due: Vec<_> = pending.extract_if(.., is_due).collect();
        if !due.is_empty() {
            let answer = collect::run(minion, due);
            self.layers.lock().absorb(&minion.config, answer);
            pending.shrink_to_fit();
        }
        if !scripts.is_empty() {
            let answer = collect::run(minion, scripts);
            let mut layers = self.layers.lock();
            layers.custom = answer;
            layers.absorb(&minion.config, Map::new());
        }
        self.peek()
    }

    /// What is known now. Never blocks.
    pub fn peek(&self) -> Arc<Map> {
        self.layers.lock().merged.tree().clone()
    }

    pub fn pack(&self) {
        self.layers.lock().merged.pack();
    }

    /// All grains, if no collector has anything left to add.
    pub fn complete(&self) -> Option<Arc<Map>> {
        let pending = self.pending.lock();
        let mut layers = self.layers.lock();
        let is_complete = pending.as_ref()?.is_empty() && layers.unsettled.is_none();
        is_complete.then(|| layers.merged.tree().clone())
    }

    pub fn refresh(&self, minion: &'static Minion) {
        if minion.loader.index().has_stale_grain_scripts(&minion.config) {
            minion.rescan_modules();
        }
        *self.pending.lock() = None;
        if minion.mode == Mode::Agent {
            self.collect(minion, None);
        }
    }

    /// Forgets what the quick collectors said, and returns the collectors to run.
    fn begin(&self, minion: &Minion) -> Vec<Collector> {
        if minion.config.get::<Option<bool>>("skip_grains") == Some(true) {
            return Vec::new();
        }
        let fixed = collect::static_grains(minion);
        let mut layers = self.layers.lock();
        match fixed {
            Ok(fixed) => layers.fixed = fixed,
            // An agent that stopped over this could not be told to mend it.
            Err(error) => {
                log::error!("The static grains are not read: {error}");
                lay_over(&minion.config, &mut layers.fixed, minion.config.get("grains"));
            }
        }
        (layers.merged, layers.custom) = Default::default();
        layers.absorb(&minion.config, pinch_sdk::map! { "id" => &minion.config.id });
        drop(layers);
        collect::enabled_collectors(minion)
    }

    fn start_slow(&self, minion: &'static Minion, collectors: Vec<Collector>) {
        let mut layers = self.layers.lock();
        if layers.unsettled.is_some() {
            return;
        }
        let provides = collectors.iter().flat_map(|collector| collector.provides.clone()).collect();
        layers.unsettled = Some(Unsettled { provides, deadline: Instant::now() + SLOW_WAIT });
        let background = async move {
            let work =
                move || minion.grains.take_slow_answer(minion, collect::run(minion, collectors));
            if let Err(error) = worker::run("slow-grains", work).await {
                log::error!("Cannot collect grains: {error}");
            }
            minion.grains.layers.lock().unsettled = None;
            minion.grains.settled.notify_all();
        };
        runtime::spawn(background).detach();
    }

    fn take_slow_answer(&self, minion: &'static Minion, answer: Map) {
        let mut layers = self.layers.lock();
        let before = layers.merged.tree().clone();
        layers.slow = answer;
        layers.absorb(&minion.config, Map::new());
        if *layers.merged.tree() == before {
            return;
        }
        if let Some(unsettled) = &mut layers.unsettled {
            unsettled.deadline = Instant::now() + SLOW_WAIT;
        }
        drop(layers);
        minion.pillar.follow_grains(minion);
    }
}
