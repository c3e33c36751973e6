//! The `user` module and its states.
#![forbid(unsafe_code)]

mod account;
mod change;
mod fields;
mod states;

use account::{add, delete};
use change::{
    chfullname, chgid, chgroups, chhome, chhomephone, chother, chroomnumber, chshell, chuid,
    chworkphone, rename,
};
use pinch_accounts::Database;
use pinch_sdk::prelude::*;
use pinch_sdk::users::{Group, User};
use states::{absent, present};

pinch_sdk::module! {
    functions "user": [
        info, getent, list_users, list_groups, primary_group, add, delete, rename, chuid, chgid,
        chshell, chhome, chgroups, chfullname, chroomnumber, chworkphone, chhomephone, chother,
    ],
    states "user": [present, absent],
}

/// Returns a user's ids, groups, home, shell and GECOS fields, or nothing.
#[function(example = "user.info pi")]
fn info(
    name: String,
    /// The folder of another system to act on.
    #[arg(default = ())]
    root: Database,
) -> Result<Map> {
    root.user(&name)?.map_or(Ok(Map::new()), |user| describe(user, &root))
}

/// Returns `user.info` for every user. Nothing is cached, so it is always fresh.
#[function(example = "user.getent")]
fn getent(
    sys: &Inspect,
    _refresh: Option<bool>,
    #[arg(default = ())] root: Database,
) -> Result<Vec<Map>> {
    root.users(sys)?.into_iter().map(|user| describe(user, &root)).collect()
}

/// Lists the users' names.
#[function(example = "user.list_users")]
fn list_users(sys: &Inspect, #[arg(default = ())] root: Database) -> Result<Vec<String>> {
    let mut names: Vec<_> = root.users(sys)?.into_iter().map(|user| user.name).collect();
    names.sort();
    Ok(names)
}

/// Lists a user's groups, the primary one among them.
#[function(example = "user.list_groups pi")]
fn list_groups(name: String) -> Result<Vec<String>> {
    let Some(user) = User::by_name(&name)? else { return Ok(Vec::new()) };
    Ok(Vec::from_iter(Database::SYSTEM.groups_of(&user)?))
}

/// Returns the name of a user's primary group.
#[function(example = "user.primary_group pi")]
fn primary_group(name: String) -> Result<String> {
    let gid = existing(&name, &Database::SYSTEM)?.gid;
    Ok(Group::by_id(gid)?.map_or_else(|| gid.to_string(), |group| group.name))
}

fn existing(name: &str, root: &Database) -> Result<User> {
    root.user(name)?.ok_or_else(|| Error::failed(format!("User '{name}' does not exist")))
}

fn describe(user: User, root: &Database) -> Result<Map> {
    let groups = Vec::from_iter(root.groups_of(&user)?);
    let mut info = map! {
        "gid" => user.gid,
        "groups" => groups,
        "home" => user.home,
        "name" => user.name,
        "passwd" => user.password,
        "shell" => user.shell,
        "uid" => user.uid,
    };
    info.extend(fields::GECOS.into_iter().zip(fields::split_gecos(&user.gecos)));
    Ok(info)
}
