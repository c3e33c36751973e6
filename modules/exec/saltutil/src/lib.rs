//! Looks after the minion itself: its other jobs, and what it knows.
#![forbid(unsafe_code)]

mod jobs;
mod refresh;

pinch_sdk::module! {
    functions "saltutil": [
        jobs::running, jobs::is_running, jobs::find_job, jobs::signal_job, jobs::term_job,
        jobs::kill_job, jobs::term_all_jobs, jobs::kill_all_jobs,
        refresh::refresh_grains, refresh::refresh_pillar, refresh::refresh_modules,
        refresh::refresh_matchers,
    ],
}
