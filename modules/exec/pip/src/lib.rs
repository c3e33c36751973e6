//! Installs Python packages with pip.
#![forbid(unsafe_code)]

mod functions;
mod install;
mod pip;
mod requirement;
mod requirement_files;
mod states;
mod version;

pinch_sdk::module! {
    functions "pip": [
        install::install, install::uninstall, functions::upgrade, functions::list,
        functions::freeze, functions::list_freeze_parse, functions::version,
        functions::is_installed, functions::list_upgrades, functions::upgrade_available,
        functions::list_all_versions, functions::normalize,
    ],
    states "pip": [states::installed, states::removed, states::uptodate],
}
