//! Makes Python virtual environments.
#![forbid(unsafe_code)]

mod creation;
mod queries;
mod states;

use queries::{
    get_distribution_path, get_resource_content, get_resource_path, get_site_packages,
    virtualenv_ver,
};

pinch_sdk::module! {
    functions "virtualenv": [
        creation::create, get_site_packages, get_distribution_path, get_resource_path,
        get_resource_content, virtualenv_ver,
    ],
    states "virtualenv": [states::managed, states::manage],
}
