//! The `ssh` module, and the `ssh_auth` and `ssh_known_hosts` states.
#![forbid(unsafe_code)]

mod auth_functions;
mod auth_states;
mod authorized;
mod key;
mod key_files;
mod known;
mod known_functions;
mod known_states;
mod place;
mod trust;

use auth_functions as auth;
use known_functions as hosts;
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    needs: [program("ssh")],
    functions "ssh": [
        auth::auth_keys, auth::check_key, auth::set_auth_key, auth::rm_auth_key,
        auth::check_key_file, auth::set_auth_key_from_file, auth::rm_auth_key_from_file,
        hosts::get_known_host_entries, hosts::recv_known_host_entries, hosts::check_known_host,
        hosts::set_known_host, hosts::rm_known_host, hosts::hash_known_hosts,
        key_files::host_keys, key_files::user_keys, key_files::key_is_encrypted,
    ],
    states "ssh_auth": [auth_states::present, auth_states::absent, auth_states::manage],
    states "ssh_known_hosts": [known_states::present, known_states::absent],
}

/// The users that an argument names, or all of them if it names none.
fn users(sys: &Inspect, given: Option<Value>) -> Result<Vec<String>> {
    let names = given.filter(Value::is_truthy);
    let names = names.map_or_else(|| sys.query("user.list_users", list![]), Ok)?;
    Ok(names.parse::<OneOrMany<String>>()?.0)
}
