//! The jobs that the minion runs by itself. See `docs/schedule.md`.
#![forbid(unsafe_code)]

mod book;
mod definition;
mod edit;
mod outcome;
mod show;
mod states;
mod steer;
mod transfer;

pinch_sdk::module! {
    functions "schedule": [
        show::list, show::is_enabled, show::show_next_fire_time, show::job_status,
        definition::build_schedule_item, edit::add, edit::modify, edit::delete, edit::purge,
        edit::save, edit::reload, steer::enable, steer::disable, steer::enable_job,
        steer::disable_job, steer::run_job, steer::skip_job, steer::postpone_job,
        transfer::copy, transfer::move_job,
    ],
    states "schedule": [states::present, states::absent, states::enabled, states::disabled],
}
