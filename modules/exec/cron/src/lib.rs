//! The `cron` module and its states.
#![forbid(unsafe_code)]

mod crontab;
mod file;
mod job;
mod schedule;
mod states;
mod table;

use std::path::PathBuf;

use crontab::Edit;
use job::Job;
use pinch_sdk::prelude::*;
use schedule::Schedule;
use table::Variable;

pinch_sdk::module! {
    needs: [program("crontab")],
    functions "cron": [
        raw_cron, list_tab, ls, get_entry, set_job, set_special, rm_job, rm, rm_special, set_env,
        rm_env, write_cron_file, write_cron_file_verbose,
    ],
    states "cron": [
        states::present, states::absent, file::file, states::env_present, states::env_absent,
    ],
}

/// The outcome in a word, or the complaint of `crontab`.
fn edit(sys: &Modify, user: &str, change: Edit) -> Result<String> {
    let outcome = crontab::edit(sys, user, change)?.inspect_err(|_| sys.set_retcode(1));
    Ok(outcome.map_or_else(|complaint| complaint, |outcome| outcome.word().into()))
}

/// Returns a user's crontab as text.
#[function(example = "cron.raw_cron pi")]
fn raw_cron(sys: &Inspect, user: String) -> Result<Value> {
    crontab::read(sys, &user).map(Value::text_or_bytes)
}

/// Returns a user's managed `crons`, `special` jobs and `env`, and as `pre` the lines above them.
#[function(example = "cron.list_tab pi")]
fn list_tab(sys: &Inspect, user: String) -> Result<Map> {
    Ok(crontab::load(sys, &user)?.describe())
}

/// Another name for `cron.list_tab`.
#[function(example = "cron.ls pi")]
fn ls(sys: &Inspect, user: String) -> Result<Map> {
    list_tab(sys, user)
}

/// Returns the job with an identifier or, if none is given, with a command. Otherwise `False`.
#[function(example = "cron.get_entry pi identifier=backup")]
fn get_entry(
    sys: &Inspect,
    user: String,
    identifier: Option<String>,
    cmd: Option<String>,
) -> Result<Value> {
    let identifier = identifier.filter(|identifier| !identifier.is_empty());
    let table = crontab::load(sys, &user)?;
    let found = table.jobs().find(|job| match identifier {
        Some(_) => job.identifier == identifier,
        None => Some(&job.cmd) == cmd.as_ref(),
    });
    Ok(found.map_or(false.into(), |job| job.describe().into()))
}

#[derive(ArgumentGroup)]
struct Details {
    cmd: String,
    /// Keeps the job in the table, but switched off.
    #[arg(default = false)]
    commented: bool,
    /// Goes above the job. Without it, the job keeps the one that it has.
    comment: Option<String>,
    /// What the job is known by. Without one, it is known by its command.
    identifier: Option<String>,
}

impl Details {
    fn set(self, sys: &Modify, user: &str, schedule: Schedule) -> Result<String> {
        let job = Job::new(schedule, &self.cmd, self.commented, self.comment, self.identifier)?;
        edit(sys, user, &|table| table.set_job(&job))
    }
}

#[derive(ArgumentGroup)]
struct Times {
    /// This and the next four are as in a crontab, or `random` or `LOW:HIGH` to draw a number once.
    minute: String,
    hour: String,
    daymonth: String,
    month: String,
    dayweek: String,
}

/// Adds or changes a job. Returns `new`, `updated`, `present`, or why `crontab` refused it.
#[function(example = "cron.set_job pi 0 3 '*' '*' '*' /usr/local/bin/backup identifier=backup")]
fn set_job(
    sys: &Modify,
    user: String,
    #[arg(group)] times: Times,
    #[arg(group)] details: Details,
) -> Result<String> {
    let Times { minute, hour, daymonth, month, dayweek } = times;
    details.set(sys, &user, Schedule::times([minute, hour, daymonth, month, dayweek])?)
}

/// As `cron.set_job`, for a job that runs at a time such as `@reboot` or `@daily`.
#[function(example = "cron.set_special pi @reboot /usr/local/bin/kiosk")]
fn set_special(
    sys: &Modify,
    user: String,
    special: String,
    #[arg(group)] details: Details,
) -> Result<String> {
    details.set(sys, &user, Schedule::special(special)?)
}

#[derive(ArgumentGroup)]
struct Removal {
    user: String,
    cmd: String,
    /// With this or any of the next four, the job is removed only if it has that value.
    minute: Option<String>,
    hour: Option<String>,
    daymonth: Option<String>,
    month: Option<String>,
    dayweek: Option<String>,
    /// Needed for a job that has one.
    identifier: Option<String>,
}

/// Removes a job. Returns `removed` or `absent`.
#[function(example = "cron.rm_job pi /usr/local/bin/backup identifier=backup")]
fn rm_job(sys: &Modify, #[arg(group)] removal: Removal) -> Result<String> {
    let Removal { user, cmd, minute, hour, daymonth, month, dayweek, identifier } = removal;
    let wanted = [minute, hour, daymonth, month, dayweek];
    let is_it = |job: &Job| {
        let Schedule::Times(times) = &job.schedule else { return false };
        let is_due = times.iter().zip(&wanted).all(|(field, wanted)| {
            wanted.as_ref().is_none_or(|it| schedule::fits(field, &it.to_ascii_lowercase()))
        });
        is_due && job.is(&cmd, identifier.as_deref())
    };
    edit(sys, &user, &|table| table.remove_job(&is_it))
}

/// Another name for `cron.rm_job`.
#[function(example = "cron.rm pi /usr/local/bin/backup")]
fn rm(sys: &Modify, #[arg(group)] removal: Removal) -> Result<String> {
    rm_job(sys, removal)
}

/// Removes a job that runs at a time such as `@reboot`. Returns `removed` or `absent`.
#[function(example = "cron.rm_special pi /usr/local/bin/kiosk")]
fn rm_special(
    sys: &Modify,
    user: String,
    cmd: String,
    /// With this, the job is removed only if it runs then.
    special: Option<String>,
    /// Needed for a job that has one.
    identifier: Option<String>,
) -> Result<String> {
    let is_it = |job: &Job| {
        let Schedule::Special(word) = &job.schedule else { return false };
        special.as_ref().is_none_or(|special| special == word)
            && job.is(&cmd, identifier.as_deref())
    };
    edit(sys, &user, &|table| table.remove_job(&is_it))
}

/// Sets a variable in a user's crontab. Returns `new`, `updated` or `present`.
#[function(example = "cron.set_env pi MAILTO root")]
fn set_env(sys: &Modify, user: String, name: String, value: Option<String>) -> Result<String> {
    let variable = Variable::new(name, value)?;
    edit(sys, &user, &|table| table.set_variable(&variable))
}

/// Removes a variable from a user's crontab. Returns `removed` or `absent`.
#[function(example = "cron.rm_env pi MAILTO")]
fn rm_env(sys: &Modify, user: String, name: String) -> Result<String> {
    edit(sys, &user, &|table| table.remove_variable(&name))
}

/// Makes a file on this device a user's whole crontab, and tells whether `crontab` took it.
#[function(example = "cron.write_cron_file pi /srv/crontab")]
fn write_cron_file(sys: &Modify, user: String, path: PathBuf) -> Result<bool> {
    write_cron_file_verbose(sys, user, path).map(|_| sys.retcode() == 0)
}

/// As `cron.write_cron_file`, but returns the `pid`, `retcode`, `stdout` and `stderr` of `crontab`.
#[function(example = "cron.write_cron_file_verbose pi /srv/crontab")]
fn write_cron_file_verbose(sys: &Modify, user: String, path: PathBuf) -> Result<Map> {
    let content =
        std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let output = crontab::install(sys, &user, content)?;
    sys.set_retcode(output.retcode);
    Ok(map! {
        "pid" => output.pid,
        "retcode" => output.retcode,
        "stdout" => output.stdout.text(),
        "stderr" => output.stderr.text(),
    })
}
