//! The `group` module and its states.
#![forbid(unsafe_code)]

mod states;

use pinch_accounts::{Database, Names, Setting, Verdict};
use pinch_sdk::prelude::*;
use pinch_sdk::users::Group;
use states::{absent, present};

pinch_sdk::module! {
    functions "group": [info, getent, add, delete, chgid, adduser, deluser, members],
    states "group": [present, absent],
}

/// Returns a group's `name`, `passwd`, `gid` and `members`, or nothing.
#[function(example = "group.info gpio")]
fn info(
    name: String,
    /// The folder of another system to act on.
    #[arg(default = ())]
    root: Database,
) -> Result<Map> {
    Ok(root.group(&name)?.map(describe).unwrap_or_default())
}

/// Returns `group.info` for every group. Nothing is cached, so it is always fresh.
#[function(example = "group.getent")]
fn getent(
    sys: &Inspect,
    _refresh: Option<bool>,
    #[arg(default = ())] root: Database,
) -> Result<Vec<Map>> {
    Ok(root.groups(sys)?.into_iter().map(describe).collect())
}

fn describe(Group { name, password, gid, members }: Group) -> Map {
    map! { "name" => name, "passwd" => password, "gid" => gid, "members" => members }
}

/// Adds a group.
#[function(example = "group.add gpio system=True")]
fn add(
    sys: &Modify,
    name: String,
    #[arg(default = ())] gid: Setting<u32>,
    #[arg(default = false)] system: bool,
    #[arg(default = ())] root: Database,
    /// Allows a `gid` that another group has.
    #[arg(default = false)]
    non_unique: bool,
    /// Not supported.
    _local: Unsupported,
) -> Result<Verdict> {
    let gid = gid.0.filter(|gid| *gid != 0);
    let tool = root.tool("groupadd").option_if_some("-g", gid);
    tool.flag_if(non_unique && gid.is_some(), "-o").flag_if(system, "-r").run(sys, &name)
}

/// Removes a group.
#[function(example = "group.delete games")]
fn delete(
    sys: &Modify,
    name: String,
    #[arg(default = ())] root: Database,
    _local: Unsupported,
) -> Result<Verdict> {
    root.tool("groupdel").run(sys, &name)
}

/// Changes a group's id. Its files keep the old one.
#[function(example = "group.chgid gpio 997")]
fn chgid(
    sys: &Modify,
    name: String,
    gid: u32,
    #[arg(default = ())] root: Database,
    #[arg(default = false)] non_unique: bool,
) -> Result<Verdict> {
    match root.group(&name)? {
        None => Ok(Verdict::Refused(format!("there is no group {name}"))),
        Some(group) if group.gid == gid => Ok(Verdict::Made),
        Some(_) => {
            root.tool("groupmod").flag_if(non_unique, "-o").option("-g", gid).run(sys, &name)
        }
    }
}

/// Adds a user to a group.
#[function(example = "group.adduser gpio pi")]
fn adduser(
    sys: &Modify,
    name: String,
    username: String,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    root.tool("gpasswd").option("--add", username).run(sys, &name)
}

/// Takes a user out of a group.
#[function(example = "group.deluser sudo pi")]
fn deluser(
    sys: &Modify,
    name: String,
    username: String,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    if !root.group(&name)?.is_some_and(|group| group.members.contains(&username)) {
        return Ok(Verdict::Made);
    }
    root.tool("gpasswd").option("--delete", username).run(sys, &name)
}

/// Gives a group exactly these members.
#[function(example = "group.members gpio pi,pump")]
fn members(
    sys: &Modify,
    name: String,
    members_list: Names,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    root.tool("gpasswd").option("--members", members_list.0.join(",")).run(sys, &name)
}
