//! The schedule to read and change: the running agent's, or else the saved file.

use std::path::{Path, PathBuf};

use pinch_sdk::fs;
use pinch_sdk::prelude::*;
use pinch_timetable::{SAVED_FILE, SETTINGS, saved_folder, saved_text};

/// The keys of a job that `schedule.list` shows.
const LISTED_KEYS: &str = "name maxrunning function splay range when once once_fmt returner \
    jid_include args kwargs seconds minutes hours days enabled return_job metadata cron until \
    after return_config return_kwargs run_on_start skip_during_range run_after_skip_range";

#[derive(Default)]
pub struct Book {
    /// Jobs and settings that are not pillar's. They win over those that are.
    pub own: Map,
    pub pillar: Map,
    have_run: Vec<Value>,
    is_live: bool,
}

/// How to make a change.
#[derive(Clone, Copy, ArgumentGroup)]
pub struct Manner {
    /// Only says what would be done.
    #[arg(default = false)]
    pub test: bool,
    /// `False` makes the change last until the minion restarts.
    #[arg(default = true)]
    pub persist: bool,
    /// Changes the saved file, and not the running minion.
    #[arg(default = false)]
    pub offline: bool,
}

impl Book {
    pub fn open(sys: &Inspect, offline: bool) -> Result<Self> {
        if offline {
            return Ok(Self { own: read(sys, SAVED_FILE)?.unwrap_or_default(), ..Self::default() });
        }
        let Some(answer) = sys.ask_scheduler("list", Map::new())? else {
            // Once there is a saved file, it takes the place of the main file's schedule.
            let own = read(sys, SAVED_FILE)?.map_or_else(|| sys.option("schedule"), Ok)?;
            return Ok(Self { own, ..Self::default() });
        };
        let part = |name| answer.get(name).cloned().unwrap_or_default();
        Ok(Self {
            own: part("own").parse()?,
            pillar: part("pillar").parse()?,
            have_run: part("have_run").parse()?,
            is_live: true,
        })
    }

    pub fn all(&self) -> Map {
        self.pillar.iter().chain(&self.own).collect()
    }

    /// A job with what Salt's scheduler fills in. `None` also for a setting.
    pub fn job(&self, name: &str) -> Option<Map> {
        let found = self.own.get(name).or(self.pillar.get(name));
        let found = found.filter(|_| !SETTINGS.contains(&name))?;
        let mut job = found.as_map().cloned().unwrap_or_default();
        if self.is_live {
            job.get_or_insert("name", name);
        }
        if self.have_run.contains(&name.into())
            && job.get_or_insert("jid_include", true).is_truthy()
        {
            job.get_or_insert("maxrunning", 1);
        }
        Some(job)
    }

    /// A job as `schedule.list` shows it.
    pub fn listed(&self, name: &str) -> Option<Map> {
        let mut job = self.job(name)?;
        job.get_or_insert("enabled", true);
        job.retain(|key, value| {
            if let Some(flag @ ("true" | "false")) = value.as_str() {
                *value = (flag == "true").into();
            }
            !value.is_null() && LISTED_KEYS.split(' ').any(|listed| key.as_str() == Some(listed))
        });
        Some(job)
    }

    /// An entry without a value is removed.
    pub fn change(&self, sys: &Modify, entries: Map, persist: bool) -> Result<()> {
        if self.is_live {
            return ask_agent(sys, "change", map! { "entries" => entries, "persist" => persist })
                .map(drop);
        } else if !persist {
            bail!("persist=False needs a running minion, and offline=False");
        }
        let folder = folder(sys)?;
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
        let _lock = fs::lock(&folder)?;
        let mut own = read(sys, SAVED_FILE)?.unwrap_or_else(|| self.own.clone());
        own.extend(entries);
        own.retain(|_, job| !job.is_null());
        fs::replace(&folder.join(SAVED_FILE), saved_text(own).as_bytes(), 0o600)
    }
}

pub fn ask_agent(sys: &Inspect, action: &str, fields: Map) -> Result<Value> {
    let answer = sys.ask_scheduler(action, fields)?;
    answer.ok_or_else(|| Error::failed("this needs the scheduler, and no minion is running"))
}

fn folder(sys: &Inspect) -> Result<PathBuf> {
    let main: PathBuf = sys.option("conf_file")?;
    Ok(saved_folder(Path::new(&main), &sys.option("default_include")?))
}

/// The schedule in a file beside the saved one, if there is such a file.
pub fn read(sys: &Inspect, name: &str) -> Result<Option<Map>> {
    let file = folder(sys)?.join(name);
    let Some(text) = fs::read_if_exists(&file)? else { return Ok(None) };
    let document = pinch_yaml::load(&text).map_err(|error| {
        Error::failed(format!("{}:{}: {}", file.display(), error.line, error.message))
    })?;
    let jobs = document.get("schedule").filter(|jobs| jobs.is_truthy()).cloned();
    jobs.map_or(Ok(Map::new()), Value::parse).map(Some).with_context(|| file.display().to_string())
}
