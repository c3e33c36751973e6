//! Reboots, the clock and the device's description.
#![forbid(unsafe_code)]

mod clock;
mod naming;
mod power;

pinch_sdk::module! {
    functions "system": [
        power::halt, power::init, power::poweroff, power::reboot, power::shutdown,
        clock::get_system_date, clock::get_system_date_time, clock::get_system_time,
        clock::set_system_date, clock::set_system_date_time, clock::set_system_time,
        clock::has_settable_hwclock,
        naming::get_computer_desc, naming::set_computer_desc, naming::get_computer_name,
        naming::set_computer_name,
    ],
}
