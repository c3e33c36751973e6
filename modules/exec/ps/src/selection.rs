//! Finding processes, and signalling them.

use pinch_procfs::{named, search};
use pinch_sdk::prelude::*;

use crate::kernel::send_signal;
use crate::process::Process;

fn matching(
    user: Option<&str>,
    full: bool,
    fits: &dyn Fn(&str) -> Result<bool>,
) -> Result<Vec<i32>> {
    let mut pids = Vec::new();
    for process in Process::all()? {
        let text = if full { process.arguments().join(" ") } else { process.name() };
        if fits(&text)? && (user.is_none() || process.user().as_deref() == user) {
            pids.push(process.pid);
        }
    }
    Ok(pids)
}

/// Never this process: a minion that ends itself returns nothing, and may not come back.
fn victims(pattern: &str, user: Option<&str>, full: bool) -> Result<Vec<i32>> {
    if pattern.is_empty() && user.is_none() {
        return Err(Error::invalid("an empty pattern would match every process"));
    }
    let mut pids = matching(user, full, &|text| Ok(text.contains(pattern)))?;
    pids.retain(|pid| pid.unsigned_abs() != std::process::id());
    Ok(pids)
}

/// Returns those that were still there.
fn signal_all(sys: &Modify, pids: Vec<i32>, signal: i32) -> Result<Vec<i32>> {
    let mut reached = Vec::new();
    for pid in pids {
        reached.extend(kill_pid(sys, pid, signal)?.then_some(pid));
    }
    Ok(reached)
}

/// Returns the id of every process.
#[function(example = "ps.get_pid_list")]
pub fn get_pid_list() -> Result<Vec<i32>> {
    Ok(Process::all()?.iter().map(|process| process.pid).collect())
}

/// Returns the `pid` and `name` of the processes that are in a state.
#[function(example = "ps.status zombie")]
pub fn status(
    /// Such as `running`, `sleeping`, `disk-sleep`, `stopped`, `idle` or `zombie`.
    status: String,
) -> Result<Vec<Map>> {
    if status.is_empty() {
        return Err(Error::invalid("Filter is required for ps.status"));
    }
    let found = Process::all()?.into_iter().filter(|process| process.state() == status);
    Ok(found.map(|process| named("pid name", list![process.pid, process.name()])).collect())
}

/// Returns the ids of the processes whose name contains `pattern`, or None.
#[function(example = "ps.pgrep sshd")]
pub fn pgrep(
    sys: &Inspect,
    pattern: String,
    /// Only this user's processes.
    user: Option<String>,
    /// Looks in the whole command line.
    #[arg(default = false)]
    full: bool,
    #[arg(default = false)] pattern_is_regex: bool,
) -> Result<Option<Vec<i32>>> {
    let pids = matching(user.as_deref(), full, &|text| match pattern_is_regex {
        true => search(sys, &pattern, text),
        false => Ok(text.contains(&pattern)),
    })?;
    Ok((!pids.is_empty()).then_some(pids))
}

/// Signals a process, and returns whether there was one.
#[function(example = "ps.kill_pid 2071 signal=9")]
pub fn kill_pid(_sys: &Modify, pid: i32, #[arg(default = 15)] signal: i32) -> Result<bool> {
    if pid <= 0 {
        return Err(Error::invalid("pid must be a positive integer"));
    }
    send_signal(pid, signal).with_context(|| format!("cannot send signal {signal} to {pid}"))
}

/// Signals the processes whose name contains `pattern`, except the minion itself.
///
/// Returns their ids under `killed`, or None.
#[function(example = "ps.pkill chromium user=kiosk")]
pub fn pkill(
    sys: &Modify,
    pattern: String,
    /// Only this user's processes.
    user: Option<String>,
    #[arg(default = 15)] signal: i32,
    /// Looks in the whole command line.
    #[arg(default = false)]
    full: bool,
) -> Result<Option<Map>> {
    let killed = signal_all(sys, victims(&pattern, user.as_deref(), full)?, signal)?;
    Ok((!killed.is_empty()).then(|| map! { "killed" => killed }))
}

/// Signals the processes whose command line contains `name`, except the minion itself.
#[state(example = "chromium: {process.absent: [user: kiosk]}")]
pub fn absent(
    _sys: &Inspect,
    name: String,
    /// Only this user's processes.
    user: Option<String>,
    /// 15 unless given.
    signal: Option<i32>,
) -> Result<Plan> {
    const NONE: &str = "No matching processes running";
    let pids = victims(&name, user.as_deref(), true)?;
    let forecast = match pids.len() {
        0 => NONE.to_owned(),
        count => format!("{count} processes will be killed"),
    };
    Ok(Plan::change(forecast, move |sys| {
        let killed = signal_all(sys, pids, signal.filter(|it| *it != 0).unwrap_or(libc::SIGTERM))?;
        if killed.is_empty() {
            return Ok(Done::new(NONE));
        }
        let done = Done::new(format!("Killed {} processes", killed.len()));
        Ok(done.with_changes(map! { "killed" => killed }))
    }))
}
