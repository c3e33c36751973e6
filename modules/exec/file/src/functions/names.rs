//! Functions on the names of paths, users and groups.

use pinch_sdk::prelude::*;
use rustix::process::geteuid;

use crate::access::{Account, group_name, user_name};
use crate::path as paths;

/// Returns the last part of a path.
#[function(example = "file.basename /etc/hosts")]
pub fn basename(path: String) -> String {
    paths::basename(&path).into()
}

/// Returns a path without its last part.
#[function(example = "file.dirname /etc/hosts")]
pub fn dirname(path: String) -> String {
    paths::dirname(&path).into()
}

/// Joins the parts of a path. An absolute part starts it anew.
#[function(example = "file.join /etc ssh sshd_config")]
pub fn join(#[arg(rest)] args: Vec<String>) -> String {
    args.iter().fold(String::new(), |head, tail| paths::join(&head, tail))
}

/// Drops `.`, `..` and doubled slashes from a path.
#[function(example = "file.normpath /etc/../boot")]
pub fn normpath(path: String) -> String {
    paths::normalize(&path)
}

/// Returns `..`, the name of a folder's parent.
#[function(example = "file.pardir")]
pub fn pardir() -> String {
    "..".into()
}

fn id_or_empty(account: Option<Account>) -> Value {
    account.and_then(|account| account.id).map_or("".into(), Value::from)
}

/// Returns a user's number, or empty text if there is no such user.
#[function(example = "file.user_to_uid pi")]
pub fn user_to_uid(user: Value) -> Result<Value> {
    let user = if user.is_null() { geteuid().as_raw().into() } else { user };
    Account::user(Some(user)).map(id_or_empty)
}

/// Returns a group's number, or empty text if there is no such group.
#[function(example = "file.group_to_gid gpio")]
pub fn group_to_gid(group: Value) -> Result<Value> {
    Account::group(Some(group)).map(id_or_empty)
}

/// Returns a user's name, or the number if it has none.
#[function(example = "file.uid_to_user 1000")]
pub fn uid_to_user(uid: u32) -> Result<Value> {
    user_name(uid)
}

/// Returns a group's name, or the number if it has none.
#[function(example = "file.gid_to_group 1000")]
pub fn gid_to_group(gid: Value) -> Result<Value> {
    let id = gid.clone().parse().or_else(|_| group_to_gid(gid)?.parse());
    id.map_or(Ok("".into()), group_name)
}
