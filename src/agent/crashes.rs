//! What a start makes of the crash before it: failed returns, and own jobs that are held back.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use pinch_sdk::{Error, Map, Value, fs, map, msgpack};
use sha2::{Digest, Sha256};

use crate::job::journal::{self, Casualty, Wreck};
use crate::minion::Minion;
use crate::outbox::{self, Report};
use crate::sync::Lock;
use crate::{control, job};

const VERSION: u32 = 1;
/// One of the agent's own jobs is held back after this many crashes in a row while it ran.
const STRIKES: u32 = 3;
/// It is then tried once a day, since the cause may have gone.
const PROBATION: Duration = Duration::from_secs(86_400);
/// How many jobs of each kind the log names.
const NAMED: usize = 20;

pub struct Crashes {
    path: PathBuf,
    /// By the job's mark.
    strikes: Lock<BTreeMap<String, u32>>,
    /// The marks of the jobs that the master has been told of.
    told: Lock<Vec<String>>,
    started: Instant,
}

/// Changes with the job's definition, so that a corrected job runs at once.
pub fn mark(name: &str, publish: &Map) -> String {
    let digest = Sha256::digest(msgpack::encode(&(publish.get("fun"), publish.get("arg"))));
    format!("{name} {:02x?}", &digest[..8])
}

impl Crashes {
    pub fn new(minion: &Minion) -> Self {
        let path = control::folder(&minion.config).join("crashes");
        Self { path, strikes: Lock::default(), told: Lock::default(), started: Instant::now() }
    }

    /// Must be done before any of the agent's own jobs runs.
    pub async fn recover(&self, minion: &'static Minion) {
        let wrecks = journal::wrecks(&control::folder(&minion.config));
        // A start that follows no crash is a fresh one.
        let earlier = std::fs::read(&self.path).ok().filter(|_| !wrecks.is_empty());
        let mut strikes: BTreeMap<String, u32> =
            match earlier.map(|packed| msgpack::decode(&packed)) {
                Some(Ok((VERSION, strikes))) => strikes,
                _ => BTreeMap::new(),
            };
        for wreck in &wrecks {
            log_wreck(wreck);
            for casualty in &wreck.jobs {
                if let Some(mark) = casualty.mark.clone().filter(|_| casualty.was_running) {
                    *strikes.entry(mark).or_default() += 1;
                }
                let report = Report::Return(failure(casualty));
                match casualty.master().and_then(|place| minion.masters.all().get(place)) {
                    Some(master) => master.outbox.post(&report, None),
                    None => minion.masters.post_own(&report, None),
                }
            }
        }
        outbox::spill(minion).await;
        *self.strikes.lock() = strikes;
        self.save();
        for wreck in wrecks {
            if let Err(error) = std::fs::remove_file(&wreck.path) {
                log::warn!("Cannot remove {}: {error}", wreck.path.display());
            }
        }
    }

    /// Whether a job must not run. The first time, the master is told.
    pub fn holds_back(&self, minion: &Minion, name: &str, mark: &str, publish: &Map) -> bool {
        let crashes = self.strikes.lock().get(mark).copied().unwrap_or(0);
        let is_held = crashes >= STRIKES && self.started.elapsed() < PROBATION;
        let mut told = self.told.lock();
        if is_held && !told.iter().any(|known| known == mark) {
            told.push(mark.into());
            log::error!(
                "'{name}' is held back: the agent ended {crashes} times in a row while it ran"
            );
            let data =
                map! { "name" => name, "fun" => publish.get("fun").cloned(), "crashes" => crashes };
            for master in minion.masters.all() {
                master
                    .outbox
                    .post(&Report::notice(&minion.config, "held_back", data.clone()), None);
            }
        }
        is_held
    }

    /// For a job that has run to its end.
    pub fn acquit(&self, mark: &str) {
        if self.strikes.lock().remove(mark).is_some() {
            self.save();
        }
    }

    fn save(&self) {
        let strikes = self.strikes.lock();
        if strikes.is_empty() {
            let _none_yet = std::fs::remove_file(&self.path);
        } else if let Err(error) =
            fs::replace(&self.path, &msgpack::encode(&(VERSION, &*strikes)), 0o600)
        {
            log::warn!("Crashes are not counted: {error}");
        }
    }
}

fn log_wreck(wreck: &Wreck) {
    let list = |running: bool| {
        let jobs = || wreck.jobs.iter().filter(|job| job.was_running == running);
        let name = |job: &Casualty| {
            let publish = job.publish();
            let [jid, fun] = ["jid", "fun"].map(|key| publish.get(key).unwrap_or(&Value::Null));
            format!("{jid} ({fun})")
        };
        let named = jobs().take(NAMED).map(name).collect::<Vec<_>>().join(", ");
        match jobs().count() {
            0 => "none".into(),
            1..=NAMED => named,
            count => format!("{named} and {} more", count - NAMED),
        }
    };
    log::error!(
        "The last agent did not stop cleanly: it crashed or was killed, perhaps for lack of memory. \
         Jobs running: {}. Jobs waiting: {}",
        list(true),
        list(false)
    );
}

fn failure(casualty: &Casualty) -> Map {
    let fate = match casualty.was_running {
        true => "running. It may have done some or all of its work, and was not run again",
        false => "waiting. It was not run",
    };
    let error =
        Error::failed(format!("the minion crashed or was killed while this job was {fate}"));
    let publish = casualty.publish();
    let schedule = publish.get("schedule").cloned();
    let mut fields = job::failure(publish, &error);
    if casualty.mark.is_some() {
        // The master has never heard of its id.
        fields.insert("jid", "req");
        fields.extend(schedule.map(|name| ("schedule", name)));
    }
    fields
}
