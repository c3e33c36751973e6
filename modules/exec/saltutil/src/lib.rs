//! Looks after the minion itself: its other jobs, what it knows and what it keeps.
#![forbid(unsafe_code)]

mod cache;
mod jobs;
mod refresh;

pinch_sdk::module! {
    functions "saltutil": [
        jobs::running, jobs::is_running, jobs::find_job, jobs::signal_job, jobs::term_job,
        jobs::kill_job, jobs::term_all_jobs, jobs::kill_all_jobs,
        refresh::refresh_grains, refresh::refresh_pillar, refresh::refresh_modules,
        refresh::refresh_matchers,
        cache::clear_cache, cache::clear_job_cache, cache::find_cached_job,
    ],
}
