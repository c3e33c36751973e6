//! The schedule as options and pillar define it, with a timer for each job.

use std::hash::{BuildHasher, RandomState};

use pinch_sdk::{Map, Result, Value, map};
use pinch_timetable::{Local, Now, Rules, SETTINGS, Task, Timer, Verdict, Wake, unused_keys};

use super::clock;
use crate::config::Config;
use crate::minion::Minion;

pub const MINE_JOB: &str = "__mine_interval";
/// The stock minion saves these beside the operator's jobs, and makes them anew at each start.
const STOCK_JOBS: [&str; 4] = [MINE_JOB, "__master_alive", "__master_failback", "__ping_master"];
/// What `schedule.enable_job`, `skip_job` and their like change, without starting the job over.
const ADJUSTMENTS: [&str; 3] = ["enabled", "skip_explicit", "run_explicit"];

#[derive(Default)]
pub struct Agenda {
    /// The jobs that are not pillar's, once an order has changed them.
    pub changed: Option<Map>,
    entries: Vec<Entry>,
    /// The name of each run that has not ended.
    running: Vec<String>,
    /// What `schedule.run_job` has asked for.
    asked: Vec<Task>,
    /// An update of the mine fell due while the master was away.
    owes_mine: bool,
}

pub struct Entry {
    name: String,
    definition: Value,
    pub job: Result<(Task, Timer)>,
    pub last_run: Option<Local>,
    /// Why and when the last run that fell due was left out.
    pub skipped: Option<(&'static str, Local)>,
}

fn is_stock_job(name: &Value) -> bool {
    name.as_str().is_some_and(|name| STOCK_JOBS.iter().any(|stock| name.starts_with(stock)))
}

pub fn is_configured(config: &Config) -> bool {
    config.get::<Map>("schedule").keys().any(|name| !is_stock_job(name))
}

pub fn from_pillar(minion: &Minion) -> Result<Map> {
    let pillar = minion.pillar.peek().unwrap_or_default();
    pillar
        .get("schedule")
        .filter(|jobs| jobs.is_truthy())
        .cloned()
        .map_or(Ok(Map::new()), Value::parse)
}

/// Without them there is nothing to wake for. With a master, its pillar comes first.
fn has_mine_functions(minion: &Minion) -> bool {
    let Some(pillar) = minion.pillar.peek() else { return false };
    let masters = pillar.get("master").and_then(|options| options.get("mine_functions"));
    let own = minion.config.option("mine_functions");
    [own.as_ref(), pillar.get("mine_functions"), masters]
        .into_iter()
        .flatten()
        .any(Value::is_truthy)
}

/// Times that `when` can name. Pillar's win over those of the grains.
fn named_times(minion: &Minion) -> Map {
    let trees = [minion.grains.peek(), minion.pillar.peek().unwrap_or_default()];
    trees.iter().filter_map(|tree| tree.get("whens")?.as_map()).flatten().collect()
}

fn without_adjustments(definition: &Value) -> Option<Map> {
    let mut job = definition.as_map()?.clone();
    job.retain(|key, _| key.as_str().is_none_or(|key| !ADJUSTMENTS.contains(&key)));
    Some(job)
}

impl Agenda {
    /// The jobs and settings that are not pillar's.
    pub fn own(&self, config: &Config) -> Map {
        self.changed.clone().unwrap_or_else(|| {
            let mut own: Map = config.get("schedule");
            own.retain(|name, _| !is_stock_job(name));
            if config.get("mine_enabled") {
                let job = map! {
                    "function" => "mine.update",
                    "minutes" => config.option("mine_interval"),
                    "jid_include" => true,
                    "maxrunning" => 2,
                    "run_on_start" => true,
                    "return_job" => config.option("mine_return_job"),
                    "enabled" => true,
                };
                own.insert(MINE_JOB, job);
            }
            own
        })
    }

    /// Brings the entries in line with options and pillar. A job that is as it was keeps its timer.
    pub fn read(&mut self, minion: &Minion) {
        let complain = |error: &_| log::error!("The schedule in pillar is left out: {error}");
        let mut jobs = from_pillar(minion).inspect_err(complain).unwrap_or_default();
        let own = self.own(&minion.config);
        jobs.extend(&own);
        if !has_mine_functions(minion) {
            jobs.remove(MINE_JOB);
        }
        let settings: Map =
            SETTINGS.iter().filter_map(|&key| Some((key, jobs.remove(key)?))).collect();
        let (whens, mut earlier) = (named_times(minion), std::mem::take(&mut self.entries));
        for (key, definition) in jobs {
            let (name, is_own) = (key.to_string(), own.contains_key(&key));
            let old = earlier.iter().position(|entry| entry.name == name);
            let old = old.map(|place| earlier.swap_remove(place)).filter(|old| {
                old.definition == definition
                    || (is_own
                        && without_adjustments(&old.definition) == without_adjustments(&definition))
            });
            let parsed = definition.clone().parse().and_then(|job: Map| {
                Ok((Task::parse(&name, &job)?, Rules::parse(&job, &settings, &whens)?))
            });
            let source = if is_own { "options" } else { "pillar" };
            self.entries.push(Entry::new(name, source, definition, parsed, old));
        }
    }

    pub fn find(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    pub fn ask_for(&mut self, task: Task) {
        self.asked.push(task);
    }

    /// What must start now. Each counts as running until [`Agenda::ended`].
    pub fn take_due(&mut self, minion: &Minion, now: Now) -> Vec<Task> {
        let (mut due, running) = (Vec::new(), &mut self.running);
        let mut start = |task: Task| {
            let has_room =
                running.iter().filter(|name| **name == task.name).count() < task.max_running;
            if !has_room {
                log::info!("The scheduled job '{}' is skipped: maxrunning is reached", task.name);
            } else if !task.dry_run {
                running.push(task.name.clone());
                due.push(task);
            }
            has_room
        };
        std::mem::take(&mut self.asked).into_iter().for_each(|task| _ = start(task));
        for entry in &mut self.entries {
            let mut task = entry.advance(now);
            if let (MINE_JOB, Ok((update, timer))) = (entry.name.as_str(), &entry.job) {
                self.owes_mine = (self.owes_mine || task.is_some()) && timer.rules().enabled;
                let can_send = minion.link().is_none_or(|link| link.is_connected());
                task = (can_send && std::mem::take(&mut self.owes_mine)).then(|| update.clone());
            }
            match task.map(&mut start) {
                Some(true) => entry.last_run = Some(now.wall as Local),
                Some(false) => entry.skipped = Some(("maxrunning", now.wall as Local)),
                None => {}
            }
        }
        due
    }

    pub fn ended(&mut self, name: &str) {
        if let Some(place) = self.running.iter().position(|running| running == name) {
            self.running.swap_remove(place);
        }
    }

    pub fn wakes(&self) -> Vec<Wake> {
        self.timers().map(Timer::wake).collect()
    }

    pub fn follows_wall_clock(&self) -> bool {
        self.timers().any(Timer::follows_wall_clock)
    }

    fn timers(&self) -> impl Iterator<Item = &Timer> {
        self.entries.iter().filter_map(|entry| Some(&entry.job.as_ref().ok()?.1))
    }
}

impl Entry {
    /// `old` is the same job as it was before. What was logged of it is not logged again.
    fn new(
        name: String,
        source: &str,
        definition: Value,
        parsed: Result<(Task, Rules)>,
        old: Option<Self>,
    ) -> Self {
        let (last_run, skipped) =
            old.as_ref().map_or((None, None), |old| (old.last_run, old.skipped));
        let job = match (parsed, old.map(|old| old.job)) {
            (Ok((task, rules)), Some(Ok((_, mut timer)))) => {
                timer.revise(rules, clock::now());
                Ok((task, timer))
            }
            (Ok((task, rules)), _) => {
                for complaint in definition.as_map().map(unused_keys).unwrap_or_default() {
                    log::warn!("The scheduled job '{name}' in {source}: {complaint}");
                }
                Ok((task, Timer::new(rules, clock::now(), RandomState::new().hash_one(&name))))
            }
            (Err(error), Some(Err(known))) if error == known => Err(error),
            (Err(error), _) => {
                log::error!("The scheduled job '{name}' in {source} is left out: {error}");
                Err(error)
            }
        };
        Self { name, definition, job, last_run, skipped }
    }

    fn advance(&mut self, now: Now) -> Option<Task> {
        let (task, timer) = self.job.as_mut().ok()?;
        let verdict = timer.advance(now)?;
        self.skipped = None;
        let Verdict::Skip(skip) = verdict else { return Some(task.clone()) };
        let function = timer.rules().skip_function.clone().filter(|_| skip.runs_skip_function());
        if function.is_none() {
            self.skipped = Some((skip.reason(), now.wall as Local));
        }
        function.map(|function| Task { function, ..task.clone() })
    }
}
