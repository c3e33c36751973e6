//! The beacons that the minion runs. See `docs/beacons.md`.
#![forbid(unsafe_code)]

mod edit;
mod register;
mod show;
mod states;

pinch_sdk::module! {
    functions "beacons": [
        show::list, show::list_available, edit::add, edit::modify, edit::delete, edit::save,
        edit::reset, edit::enable, edit::disable, edit::enable_beacon, edit::disable_beacon,
    ],
    states "beacon": [states::present, states::absent, states::enabled, states::disabled],
}
