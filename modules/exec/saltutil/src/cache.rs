//! What the minion keeps under `cachedir`.

use std::path::PathBuf;

use pinch_sdk::fs::if_found;
use pinch_sdk::message::{Level, Sweep};
use pinch_sdk::msgpack;
use pinch_sdk::prelude::*;

/// Removes cached files, backups and job records, except those that a job is using. Returns that
/// are waiting for the master stay.
#[function(example = "saltutil.clear_cache")]
pub fn clear_cache(sys: &Modify) -> Result<bool> {
    clear(sys, Sweep::Caches)
}

/// Removes the job records that `cache_jobs` has kept.
#[function(example = "saltutil.clear_job_cache hours=12")]
pub fn clear_job_cache(
    sys: &Modify,
    /// Younger records stay.
    #[arg(default = 24)]
    hours: f64,
) -> Result<bool> {
    clear(sys, Sweep::JobRecords { older_than_seconds: (hours * 3600.0) as u64 })
}

fn clear(sys: &Modify, sweep: Sweep) -> Result<bool> {
    let report = sys.collect(sweep)?;
    let errors = report.values().filter_map(|store| store.get("error"));
    Ok(errors.inspect(|error| sys.log(Level::Error, format!("Cannot clear {error}"))).count() == 0)
}

/// Returns the return of an earlier job, if `cache_jobs` has kept it.
#[function(example = "saltutil.find_cached_job 20260102030405060708")]
pub fn find_cached_job(sys: &Inspect, jid: String) -> Result<Value> {
    if jid.contains('/') {
        return Err(Error::invalid(format!("'{jid}' is not a job id")));
    }
    let folder = sys.option::<PathBuf>("cachedir")?.join("minion_jobs").join(jid);
    let path = folder.join("return.p");
    let unreadable = || format!("cannot read {}", path.display());
    Ok(match if_found(std::fs::read(&path)).with_context(unreadable)? {
        Some(packed) => msgpack::decode(&packed).with_context(unreadable)?,
        None if sys.option("cache_jobs")? => {
            format!("Local jobs cache directory {} not found", folder.display()).into()
        }
        None => {
            "Local jobs cache directory not found; you may need to enable cache_jobs on this minion"
                .into()
        }
    })
}
