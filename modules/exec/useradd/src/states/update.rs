//! `user.present` for a user who exists.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::Path;

use pinch_accounts::{Names, Verdict};
use pinch_sdk::prelude::*;
use pinch_sdk::users::{Group, User};

use super::shadow::{self, Days, REDACTED, hash_in};
use super::{SYSTEM, Wanted, groups};
use crate::change::{chgid, chgroups, chhome, chshell, chuid, set_gecos};
use crate::fields::{GECOS, Gid, split_gecos};

enum Change {
    Uid(u32),
    Gid(Gid),
    Groups(Vec<String>),
    Home(String),
    MissingHome(String),
    Shell(String),
    Password(String),
    EmptyPassword,
    Ageing(Days),
    Lock(bool),
    Gecos(usize, String),
}

pub fn plan(sys: &Inspect, wanted: Wanted, user: User) -> Result<Plan> {
    let old_shadow = shadow_entry(sys, &wanted)?;
    let mut changes = changes(&wanted, &user, &old_shadow)?;
    let refusals: Vec<_> =
        changes.iter().filter_map(|change| change.refusal(&wanted, &user)).collect();
    if !refusals.is_empty() {
        let heading = "Encountered error checking for needed changes. Additional info follows:";
        return Ok(Plan::fail(format!("{heading}\n\n{}", refusals.join("\n"))));
    }
    let settled = format!("User {} is present and up to date", wanted.name);
    if changes.is_empty() {
        return Ok(Plan::keep(settled));
    }
    let lines = changes.iter().map(Change::entry).map(|(key, value)| format!("{key}: {value}\n"));
    let forecast = format!(
        "The following user attributes are set to be changed:\n{}",
        String::from_iter(lines)
    );
    Ok(Plan::change(forecast, move |sys| {
        let old_info = crate::describe(user.clone(), &SYSTEM)?;
        let mut done = Done::new(settled);
        changes.sort_by_key(Change::turn);
        for change in changes {
            done = change.apply(sys, &wanted, &user)?.explain(done);
        }
        report(sys, &wanted, &old_info, &old_shadow, done)
    }))
}

/// Empty unless the state has a say in it, so that the rest works without the `shadow` module.
fn shadow_entry(sys: &Inspect, wanted: &Wanted) -> Result<Map> {
    let managed = wanted.password.is_managed() || wanted.ageing.given().next().is_some();
    if managed { shadow::info(sys, &wanted.name) } else { Ok(Map::new()) }
}

/// In the order that Salt lists them.
fn changes(wanted: &Wanted, user: &User, entry: &Map) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    changes.extend(wanted.uid.0.filter(|uid| ![0, user.uid].contains(uid)).map(Change::Uid));
    let has_own_group = wanted.usergroup == Some(true) && Group::by_name(&user.name)?.is_some();
    let gid = if has_own_group { Some(Gid::Name(user.name.clone())) } else { wanted.gid.0.clone() };
    let primary = gid.as_ref().map_or(Ok(Some(user.gid)), |gid| gid.resolve(&SYSTEM))?;
    changes.extend(gid.filter(|_| primary != Some(user.gid)).map(Change::Gid));
    changes.extend(groups::change(wanted, user, primary)?.map(Change::Groups));

    let differing = |wanted: &Option<String>, current: &Path| {
        wanted.clone().filter(|path| current.as_os_str() != path.as_str())
    };
    changes.extend(differing(&wanted.home.0, &user.home).map(Change::Home));
    let home = wanted.home.0.clone().unwrap_or_else(|| user.home.to_string_lossy().into());
    if wanted.createhome && !Path::new(&home).is_dir() {
        changes.push(Change::MissingHome(home));
    }
    changes.extend(differing(&wanted.shell.0, &user.shell).map(Change::Shell));

    let (password, hash) = (&wanted.password, hash_in(entry));
    changes.extend(
        password.hash.0.clone().filter(|_| password.needs_setting(hash)).map(Change::Password),
    );
    changes.extend(password.needs_emptying(hash).then_some(Change::EmptyPassword));
    changes.extend(wanted.ageing.given().filter(|days| !days.is_in(entry)).map(Change::Ageing));
    changes.extend(password.needs_locking(hash).map(Change::Lock));

    let parts = wanted.gecos.parts().into_iter().zip(split_gecos(&user.gecos)).enumerate();
    for (part, (text, current)) in parts {
        changes.extend(
            text.filter(|text| *text != current).map(|text| Change::Gecos(part, text.into())),
        );
    }
    Ok(changes)
}

/// Tells what has changed, and what has not.
fn report(
    sys: &Inspect,
    wanted: &Wanted,
    old_info: &Map,
    old_shadow: &Map,
    mut done: Done,
) -> Result<Done> {
    let user = crate::existing(&wanted.name, &SYSTEM)?;
    let new_shadow = shadow_entry(sys, wanted)?;
    done.changes = differences(old_info, crate::describe(user.clone(), &SYSTEM)?);
    // Salt leaves out the ageing of a user who has had the given password all along.
    if [old_shadow, &new_shadow]
        .iter()
        .any(|entry| wanted.password.hash.0.as_deref() != Some(hash_in(entry)))
    {
        done.changes.extend(differences(old_shadow, new_shadow.clone()));
    }
    if let Some(hash) = done.changes.get_mut("passwd") {
        *hash = REDACTED.into();
    }
    let left: Map = changes(wanted, &user, &new_shadow)?.iter().map(Change::entry).collect();
    if !left.is_empty() {
        done.result = Some(false);
        done.comment = format!("These values could not be changed: {}", Value::from(left));
    } else if !done.changes.is_empty() {
        done.comment = format!("Updated user {}", wanted.name);
    }
    Ok(done)
}

fn differences(old: &Map, mut new: Map) -> Map {
    new.retain(|key, value| old.get(key) != Some(value));
    new
}

impl Change {
    fn entry(&self) -> (&'static str, Value) {
        match self {
            Self::Uid(uid) => ("uid", (*uid).into()),
            Self::Gid(gid) => ("gid", gid.clone().into()),
            Self::Groups(groups) => ("groups", groups.clone().into()),
            Self::Home(home) => ("home", home.into()),
            Self::MissingHome(home) => ("homeDoesNotExist", home.into()),
            Self::Shell(shell) => ("shell", shell.into()),
            Self::Password(_) => ("passwd", REDACTED.into()),
            Self::EmptyPassword => ("empty_password", true.into()),
            Self::Ageing(days) => (days.key, days.value.into()),
            Self::Lock(lock) => ("password_lock", (*lock).into()),
            Self::Gecos(part, text) => (GECOS[*part], text.into()),
        }
    }

    fn refusal(&self, wanted: &Wanted, user: &User) -> Option<String> {
        let old = match self {
            Self::Uid(_) if !wanted.allow_uid_change => user.uid,
            Self::Gid(_) if !wanted.allow_gid_change => user.gid,
            _ => return None,
        };
        let (id, new) = self.entry();
        Some(format!(
            "- Changing {id} ({old} -> {new}) not permitted, set allow_{id}_change to True to force \
             this change. Note that this will not change file ownership."
        ))
    }

    /// The home comes before the ids, so that `usermod` hands it over to the new ones. The groups
    /// come last, once the primary one is settled.
    fn turn(&self) -> u8 {
        match self {
            Self::Uid(_) | Self::Gid(_) => 1,
            Self::Groups(_) => 2,
            _ => 0,
        }
    }

    fn apply(self, sys: &Modify, wanted: &Wanted, user: &User) -> Result<Verdict> {
        let (name, key) = (wanted.name.clone(), self.entry().0);
        let by_shadow = |made| match made {
            true => Verdict::Made,
            false => Verdict::Refused(format!("the log says why '{key}' was not changed")),
        };
        match self {
            Self::Uid(uid) => chuid(sys, name, uid, SYSTEM),
            Self::Gid(gid) => chgid(sys, name, gid, SYSTEM),
            Self::Groups(groups) => {
                chgroups(sys, name, Names(groups), !wanted.remove_groups, SYSTEM)
            }
            Self::Home(home) => chhome(sys, name, home, wanted.persist_home, SYSTEM),
            Self::MissingHome(home) => make_home(Path::new(&home), user).map(|()| Verdict::Made),
            Self::Shell(shell) => chshell(sys, name, shell, SYSTEM),
            Self::Gecos(part, text) => set_gecos(sys, &name, part, Some(&text), &SYSTEM),
            Self::Password(hash) => wanted.password.set(sys, &name, &hash).map(by_shadow),
            Self::EmptyPassword => wanted.password.clear(sys, &name).map(by_shadow),
            Self::Ageing(days) => days.set(sys, &name).map(by_shadow),
            Self::Lock(lock) => {
                let function = if lock { "shadow.lock_password" } else { "shadow.unlock_password" };
                Ok(by_shadow(sys.call(function, list![name])?.is_truthy()))
            }
        }
    }
}

/// The user gets each folder that has to be made, as in Salt.
fn make_home(home: &Path, user: &User) -> Result<()> {
    if !home.is_absolute() {
        bail!("The home '{}' is not an absolute path", home.display());
    }
    let missing: Vec<_> = home.ancestors().take_while(|folder| !folder.is_dir()).collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir(folder)
            .and_then(|()| fs::set_permissions(folder, Permissions::from_mode(0o755)))
            .and_then(|()| chown(folder, Some(user.uid), Some(user.gid)))
            .with_context(|| format!("cannot make {}", folder.display()))?;
    }
    Ok(())
}
