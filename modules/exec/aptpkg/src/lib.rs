//! `pkg` for Debian and its kin. What is installed is read from dpkg's database; apt and dpkg run
//! only to ask about repositories and to change things.
#![forbid(unsafe_code)]

mod apt;
mod available;
mod database;
mod definition;
mod details;
mod install;
mod key_list;
mod keys;
mod listing;
mod ppa;
mod remove;
mod repos;
mod selections;
mod sources;
mod upkeep;
mod version;

use pinch_sdk::prelude::*;

pinch_sdk::module! {
    needs: [program("apt-get"), path("/var/lib/dpkg/status")],
    functions "pkg": [
        available::available_version, available::latest_version, available::list_repo_pkgs,
        available::list_upgrades, available::refresh_db, available::show,
        available::upgrade_available,
        details::bin_pkg_info, details::file_dict, details::file_list, details::info_installed,
        details::owner, details::which,
        install::install, install::upgrade,
        key_list::get_repo_keys, keys::add_repo_key, keys::del_repo_key,
        listing::list_pkgs, listing::list_provides, listing::normalize_name, listing::parse_arch,
        listing::version,
        remove::autoremove, remove::purge, remove::remove,
        repos::del_repo, repos::expand_repo_def, repos::get_repo, repos::list_repos,
        repos::mod_repo,
        selections::get_selections, selections::hold, selections::set_selections,
        selections::unhold,
        upkeep::list_downloaded, upkeep::services_need_restart,
        version::version_cmp,
    ],
}

/// Salt's functions swallow any keyword, and callers pass those of other package managers.
fn ignore(sys: &Inspect, others: &Map) {
    for keyword in others.keys() {
        sys.warn(format!("pkg: the argument '{keyword}' was ignored"));
    }
}
