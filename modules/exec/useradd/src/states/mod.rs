//! `user.present` and `user.absent`.

mod create;
mod groups;
mod shadow;
mod update;

use pinch_accounts::{Database, Names, Setting, Verdict};
use pinch_sdk::prelude::*;
use pinch_sdk::users::{Group, User};

use crate::fields::{Gecos, Gid};
use shadow::{Ageing, Password};

const SYSTEM: Database = Database::SYSTEM;

#[derive(ArgumentGroup)]
pub struct Wanted {
    name: String,
    #[arg(default = ())]
    uid: Setting<u32>,
    /// The primary group's id or name.
    #[arg(default = ())]
    gid: Setting<Gid>,
    /// Whether the primary group is one of the user's own name.
    usergroup: Option<bool>,
    /// Further groups, which must exist. An empty list leaves them all.
    #[arg(default = ())]
    groups: Setting<Names>,
    /// Further groups, for where they exist.
    #[arg(default = ())]
    optional_groups: Setting<Names>,
    /// Leaves the groups that are not listed.
    #[arg(default = true)]
    remove_groups: bool,
    #[arg(default = ())]
    home: Setting<String>,
    #[arg(default = true)]
    createhome: bool,
    /// Moves the files when `home` changes.
    #[arg(default = false)]
    persist_home: bool,
    #[arg(group)]
    password: Password,
    #[arg(default = ())]
    shell: Setting<String>,
    /// `False` allows a new user a `uid` that another has.
    #[arg(default = true)]
    unique: bool,
    /// Gives a new user an id from the system range.
    #[arg(default = false)]
    system: bool,
    #[arg(group)]
    gecos: Gecos,
    #[arg(group)]
    ageing: Ageing,
    /// Leaves a new user out of `lastlog` and `faillog`.
    #[arg(default = false)]
    nologinit: bool,
    #[arg(default = false)]
    allow_uid_change: bool,
    #[arg(default = false)]
    allow_gid_change: bool,
    /// Not supported.
    _local: Unsupported,
}

/// Keeps a user present. What is not given is left as it is.
#[state(example = "pump: {user.present: [groups: [gpio, i2c], shell: /bin/bash]}")]
pub fn present(sys: &Inspect, #[arg(group)] wanted: Wanted) -> Result<Plan> {
    let mut wanted = wanted;
    if let Some(part) = wanted.gecos.parts()[..4].iter().flatten().find(|part| part.contains(',')) {
        bail!("Unsupported char ',' in {part}");
    }
    wanted.password.prepare(sys, &wanted.name)?;
    groups::take_missing(&mut wanted.optional_groups)?;
    let missing = groups::take_missing(&mut wanted.groups)?.join(",");
    let user = User::by_name(&wanted.name)?;
    let exists = user.is_some();
    let plan = match user {
        Some(user) => update::plan(sys, wanted, user)?,
        None => Plan::change(format!("User {} set to be added", wanted.name), move |sys| {
            create::create(sys, &wanted)
        }),
    };
    if missing.is_empty() {
        return Ok(plan);
    }
    // In a dry run, an earlier state may be about to add them.
    let mut forecast = plan.forecast().clone();
    if !exists {
        forecast.comment += &format!(" (pending groups: {missing})");
    } else if plan.is_change() {
        forecast.comment += &format!("groups (pending creation): {missing}\n");
    }
    Ok(Plan::with_forecast(forecast, move |_| {
        bail!("The following group(s) are not present: {missing}")
    }))
}

/// Keeps a user absent.
#[state(example = "pi: {user.absent: [purge: True]}")]
pub fn absent(
    _sys: &Inspect,
    name: String,
    /// Removes the home and the mail too.
    #[arg(default = false)]
    purge: bool,
    /// Even if the user is logged in.
    #[arg(default = false)]
    force: bool,
    /// Not supported.
    local: Unsupported,
) -> Result<Plan> {
    let Some(user) = User::by_name(&name)? else {
        return Ok(Plan::keep(format!("User {name} is not present")));
    };
    Ok(Plan::change(format!("User {name} set for removal"), move |sys| {
        let groups = SYSTEM.groups_of(&user)?;
        let verdict = crate::delete(sys, name.clone(), purge, force, SYSTEM, local)?;
        if let Verdict::Refused(_) = verdict {
            return Ok(verdict.explain(Done::failed(format!("Failed to remove user {name}"))));
        }
        let mut done = Done::new(format!("Removed user {name}"));
        for group in groups {
            if Group::by_name(&group)?.is_none() {
                done.changes.insert(format!("{group} group"), "removed");
            }
        }
        Ok(done.with_changes(map! { name => "removed" }))
    }))
}
