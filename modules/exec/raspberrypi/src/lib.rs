//! The sensors, boot files and interfaces of a Raspberry Pi.
#![forbid(unsafe_code)]

mod boot_file;
mod cmdline;
mod config;
mod interfaces;
mod sensors;

pinch_sdk::module! {
    needs: [text("/proc/device-tree/model", "Raspberry Pi")],
    functions "raspberrypi": [
        sensors::temperature,
        sensors::clocks,
        sensors::voltages,
        sensors::throttled,
        config::states::config,
        cmdline::cmdline,
        interfaces::interfaces,
        boot_file::reboot_required,
    ],
    states "raspberrypi": [
        config::states::config_present,
        config::states::config_absent,
        config::states::dtparam_present,
        config::states::dtparam_absent,
        config::states::dtoverlay_present,
        config::states::dtoverlay_absent,
        config::states::include_present,
        config::states::include_absent,
        cmdline::cmdline_present,
        cmdline::cmdline_absent,
        interfaces::interface_enabled,
        interfaces::interface_disabled,
    ],
}
