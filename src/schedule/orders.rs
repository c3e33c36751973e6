//! What the `schedule` module asks of the running agent. The module words the answers.

use std::path::PathBuf;

use pinch_sdk::{Context, Map, Result, Value, bail, fs, map};
use pinch_timetable::{Local, SAVED_FILE, Task, format_time, saved_folder, saved_text};

use super::agenda::{self, Agenda, Entry};
use super::clock;
use crate::config::Config;
use crate::minion::Minion;

/// Blocks. The answer is a mapping, since `None` would read as "no agent is running".
pub fn obey(minion: &'static Minion, action: &str, mut fields: Map) -> Result<Value> {
    let mut take = |key: &str| fields.remove(key).unwrap_or_default();
    let scheduler = &minion.scheduler;
    // The scheduler's task may not have seen the pillar that the asking job has just refreshed.
    scheduler.agenda.lock().read(minion);
    let answer = match action {
        "list" => Ok(list(minion, &scheduler.agenda.lock())),
        "change" => {
            change(minion, take("entries").parse()?, take("persist").parse()?).map(|()| Map::new())
        }
        "run" => Task::parse(&take("name").to_string(), &take("job").parse()?).map(|task| {
            scheduler.agenda.lock().ask_for(task);
            Map::new()
        }),
        "status" => {
            let (agenda, format) = (scheduler.agenda.lock(), take("time_fmt").to_string());
            let entry = agenda.find(&take("name").to_string());
            Ok(entry.map(|entry| status(entry, &format)).unwrap_or_default())
        }
        _ => bail!("the scheduler has no action '{action}'"),
    };
    scheduler.changed.ring();
    answer.map(Value::from)
}

fn list(minion: &Minion, agenda: &Agenda) -> Map {
    let pillar = agenda::from_pillar(minion).unwrap_or_default();
    let own = agenda.own(&minion.config);
    let has_run =
        |name: &&Value| agenda.find(&name.to_string()).is_some_and(|it| it.last_run.is_some());
    let have_run: Value = own.keys().chain(pillar.keys()).filter(has_run).collect();
    map! { "own" => own, "pillar" => pillar, "have_run" => have_run }
}

/// An entry without a value is removed.
fn change(minion: &Minion, entries: Map, persist: bool) -> Result<()> {
    let _turn = minion.scheduler.changing.lock();
    let mut agenda = minion.scheduler.agenda.lock();
    let mut own = agenda.own(&minion.config);
    own.extend(entries);
    own.retain(|_, job| !job.is_null());
    agenda.changed = Some(own.clone());
    agenda.read(minion);
    drop(agenda);
    if !persist {
        return Ok(());
    }
    // It stays in force: on a full disk, the job to be stopped may be what fills it.
    save(&minion.config, own).context("the change lasts only until the minion restarts")
}

fn save(config: &Config, own: Map) -> Result<()> {
    let folder = saved_folder(&config.get::<PathBuf>("conf_file"), &config.get("default_include"));
    let (file, text) = (folder.join(SAVED_FILE), saved_text(own));
    if std::fs::read(&file).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot make {}", folder.display()))?;
    fs::replace(&file, text.as_bytes(), 0o600)
}

/// Under the names that Salt's scheduler keeps its notes by.
fn status(entry: &Entry, format: &str) -> Map {
    let show = |time: Local| format_time(time, format);
    let timer = match &entry.job {
        Ok((_, timer)) => timer,
        Err(error) => return map! { "_next_fire_time" => (), "_error" => &error.message },
    };
    let now = clock::now();
    let next = timer.next_regular(now);
    let splayed = next.filter(|_| timer.splay() > 0).map(|next| next + i64::from(timer.splay()));
    let mut notes = map! {
        "_next_fire_time" => next.map(show),
        "_splay" => splayed.map(show),
        "_run_on_start" => timer.is_starting(),
    };
    notes.extend(timer.rules().interval().map(|seconds| ("_seconds", seconds as i64)));
    notes.extend(entry.last_run.map(|time| ("_last_run", show(time))));
    let disabled = (!timer.rules().enabled).then_some(("disabled", now.wall as Local));
    if let Some((reason, time)) = disabled.or(entry.skipped) {
        notes.extend(
            map! { "_skipped" => true, "_skip_reason" => reason, "_skipped_time" => show(time) },
        );
    }
    notes
}
