//! Finds and signals jobs. A job is a thread, so its `pid` is the agent's, which gets no signal.

use pinch_sdk::glob;
use pinch_sdk::prelude::*;

const SIGKILL: i32 = 9;
const SIGTERM: i32 = 15;

/// Lists the other jobs that are running or waiting.
#[function(example = "saltutil.running")]
pub fn running(sys: &Inspect) -> Result<Vec<Map>> {
    sys.other_jobs()
}

/// Lists the other jobs whose function matches a glob.
#[function(example = "saltutil.is_running 'state.*'")]
pub fn is_running(sys: &Inspect, fun: String) -> Result<Vec<Map>> {
    let matches = |name: &Value| name.as_str().is_some_and(|name| glob::matches(&fun, name));
    let mut jobs = sys.other_jobs()?;
    jobs.retain(|job| match job.get("fun") {
        Some(Value::List(several)) => several.iter().any(matches),
        one => one.is_some_and(matches),
    });
    Ok(jobs)
}

/// Returns the job with this id, or an empty mapping once it has ended.
#[function(example = "saltutil.find_job 20260102030405060708")]
pub fn find_job(sys: &Inspect, jid: String) -> Result<Map> {
    Ok(sys.find_job(&jid)?.unwrap_or_default())
}

/// Sends a signal to the programs that a job is running. A signal that would end a process also
/// ends the job. Returns empty text if there is no such job.
#[function(example = "saltutil.signal_job 20260102030405060708 15")]
pub fn signal_job(
    sys: &Modify,
    jid: String,
    /// The signal's number.
    sig: i32,
) -> Result<String> {
    let job = find_job(sys, jid)?;
    if job.is_empty() { Ok(String::new()) } else { signal(sys, &job, sig) }
}

/// Ends a job with SIGTERM. Programs that are still running 5 seconds later are killed.
#[function(example = "saltutil.term_job 20260102030405060708")]
pub fn term_job(sys: &Modify, jid: String) -> Result<String> {
    signal_job(sys, jid, SIGTERM)
}

/// Ends a job with SIGKILL.
#[function(example = "saltutil.kill_job 20260102030405060708")]
pub fn kill_job(sys: &Modify, jid: String) -> Result<String> {
    signal_job(sys, jid, SIGKILL)
}

/// Does `saltutil.term_job` to every other job.
#[function(example = "saltutil.term_all_jobs")]
pub fn term_all_jobs(sys: &Modify) -> Result<Vec<String>> {
    signal_all(sys, SIGTERM)
}

/// Does `saltutil.kill_job` to every other job.
#[function(example = "saltutil.kill_all_jobs")]
pub fn kill_all_jobs(sys: &Modify) -> Result<Vec<String>> {
    signal_all(sys, SIGKILL)
}

fn signal_all(sys: &Modify, sig: i32) -> Result<Vec<String>> {
    // The newest first, so that no waiting job starts in the slot of one that has just ended.
    sys.other_jobs()?.iter().rev().map(|job| signal(sys, job, sig)).collect()
}

fn signal(sys: &Modify, job: &Map, sig: i32) -> Result<String> {
    let [jid, pid] = ["jid", "pid"].map(|key| job.get(key).cloned().unwrap_or_default());
    Ok(if sys.signal_job(&jid.to_string(), sig)? {
        format!("Signal {sig} sent to job {jid} at pid {pid}")
    } else {
        format!("Job {jid} was not running and job data has been cleaned up")
    })
}
