//! Looks after the minion itself: its other jobs, what it knows and what it keeps.
#![forbid(unsafe_code)]

mod cache;
mod jobs;
mod refresh;
mod sync;

pinch_sdk::module! {
    functions "saltutil": [
        jobs::running, jobs::is_running, jobs::find_job, jobs::signal_job, jobs::term_job,
        jobs::kill_job, jobs::term_all_jobs, jobs::kill_all_jobs,
        refresh::refresh_grains, refresh::refresh_pillar, refresh::refresh_modules,
        refresh::refresh_matchers,
        cache::clear_cache, cache::clear_job_cache, cache::find_cached_job,
        sync::sync_all, sync::sync_modules, sync::sync_states, sync::sync_grains, sync::sync_utils,
        sync::sync_beacons, sync::sync_clouds, sync::sync_engines, sync::sync_executors,
        sync::sync_log_handlers, sync::sync_matchers, sync::sync_output, sync::sync_outputters,
        sync::sync_pillar, sync::sync_proxymodules, sync::sync_renderers, sync::sync_resources,
        sync::sync_returners, sync::sync_sdb, sync::sync_serializers, sync::sync_thorium,
        sync::sync_tops, sync::sync_wrapper, sync::list_extmods,
    ],
}
