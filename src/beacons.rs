//! Keeps one thread for each beacon that is configured and enabled. See `docs/beacons.md`.

use std::sync::Arc;
use std::time::Duration;

use pinch_sdk::message::{Call, Intent, Role};
use pinch_sdk::{Caller, ErrorKind, Map, Value, list, map};
use rustix::process::Signal;
use smol::Timer;

use crate::job::{Job, Session, View};
use crate::loader::ModuleFile;
use crate::minion::{Minion, Mode};
use crate::sync::{Bell, Lock};
use crate::{runtime, worker};

const MAX_BEACONS: usize = 64;
/// For one that failed for any cause but its settings.
const RETRY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Beacons {
    /// Takes the place of the option, once the `beacons` module has made a change.
    own: Lock<Option<Map>>,
    changed: Bell,
}

impl Beacons {
    /// For when pillar or the modules have changed.
    pub fn reconsider(&self) {
        self.changed.ring();
    }

    /// Sets entries, removes those without a value, and gives all that are there now.
    pub fn change(&self, minion: &Minion, changes: Map) -> Map {
        if !changes.is_empty() {
            let mut own = self.own.lock();
            let own = own.get_or_insert_with(|| minion.config.get("beacons"));
            own.extend(changes);
            own.retain(|_, definition| !definition.is_null());
            self.changed.ring();
        }
        let is_running = minion.mode == Mode::Agent;
        map! { "own" => self.own(minion), "pillar" => from_pillar(minion), "is_running" => is_running }
    }

    fn own(&self, minion: &Minion) -> Map {
        self.own.lock().clone().unwrap_or_else(|| minion.config.get("beacons"))
    }

    fn wanted(&self, minion: &Minion) -> Map {
        let mut all = from_pillar(minion);
        all.extend(self.own(minion));
        let is_on = |flag: Option<&Value>| flag.is_none_or(Value::is_truthy);
        let are_on = is_on(all.remove("enabled").as_ref());
        all.retain(|_, definition| are_on && is_on(setting(definition, "enabled")));
        all
    }
}

fn from_pillar(minion: &Minion) -> Map {
    let pillar = minion.pillar.peek().unwrap_or_default();
    let beacons = pillar.get("beacons").filter(|beacons| beacons.is_truthy()).cloned();
    beacons.map_or(Ok(Map::new()), Value::parse).unwrap_or_else(|error| {
        log::warn!("The beacons in pillar are left out: {error}");
        Map::new()
    })
}

/// A definition is a list of mappings, of which the later win.
fn setting<'a>(definition: &'a Value, name: &str) -> Option<&'a Value> {
    definition.as_list()?.iter().rev().find_map(|item| item.get(name))
}

/// Dropping it ends its thread.
struct Watcher {
    name: Value,
    definition: Value,
    /// Another in its place takes over.
    file: Option<Arc<ModuleFile>>,
    job: Arc<Job>,
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.job.signal(Signal::TERM);
    }
}

pub async fn run(minion: &'static Minion) {
    let mut watchers: Vec<Watcher> = Vec::new();
    loop {
        let mut wanted = minion.beacons.wanted(minion);
        let index = minion.loader.index();
        let file_of =
            |name: &Value, definition: &Value| index.beacon_file(&module_of(name, definition));
        watchers.retain(|Watcher { name, definition, file, .. }| {
            wanted.get(name) == Some(definition)
                && file.as_ref().map(Arc::as_ptr)
                    == file_of(name, definition).as_ref().map(Arc::as_ptr)
        });
        wanted.retain(|name, _| watchers.iter().all(|watcher| watcher.name != *name));
        for (name, definition) in wanted {
            let file = file_of(&name, &definition);
            let watcher = Watcher { name, definition, file, job: Arc::default() };
            let name = &watcher.name;
            if minion.masters.is_empty() {
                log::warn!("The beacon '{name}' is not run: the minion is masterless");
            } else if watchers.len() >= MAX_BEACONS {
                log::error!("The beacon '{name}' is not run: the limit is {MAX_BEACONS}");
                continue;
            } else {
                start(minion, &watcher);
            }
            watchers.push(watcher);
        }
        drop(index);
        minion.beacons.changed.wait().await;
    }
}

fn start(minion: &'static Minion, watcher: &Watcher) {
    let Watcher { name, definition, job, .. } = watcher;
    let (name, definition, job) = (name.clone(), definition.clone(), job.clone());
    let watching = async move {
        let mut known = None;
        loop {
            let call = call_for(&name, &definition);
            let work = |session: &Session| worker::idling(|| session.call(call));
            let outcome = Session::run(minion, "beacon", job.clone(), View::default(), work).await;
            let Some(error) = outcome.flatten().err().filter(|_| !job.is_cancelled()) else {
                return;
            };
            if known.replace(error.clone()).as_ref() != Some(&error) {
                log::error!("The beacon '{name}' is not run: {error}");
            }
            let pause = async { Ok(Timer::after(RETRY).await) };
            if error.kind == ErrorKind::Invalid || job.unless_cancelled(pause).await.is_err() {
                return;
            }
        }
    };
    runtime::spawn(watching).detach();
}

fn module_of(name: &Value, definition: &Value) -> String {
    setting(definition, "beacon_module").unwrap_or(name).to_string()
}

fn call_for(name: &Value, definition: &Value) -> Call {
    let module = module_of(name, definition);
    Call {
        role: Role::Beacon,
        name: format!("{module}.watch"),
        args: list![name, definition].into(),
        caller: Caller::Module,
        intent: Intent::Modify,
    }
}
