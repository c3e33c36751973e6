//! `user.present` for a user who does not exist.

use pinch_accounts::{Names, Setting};
use pinch_sdk::prelude::*;

use super::shadow::REDACTED;
use super::{SYSTEM, Wanted, groups};
use crate::account::NewUser;

pub fn create(sys: &Modify, wanted: &Wanted) -> Result<Done> {
    let (name, user) = (&wanted.name, new_user(wanted));
    let verdict = user.create(sys)?;
    if !verdict.is_made() {
        return Ok(verdict.explain(Done::failed(format!("Failed to create new user {name}"))));
    }
    let joined = user.join_groups(sys)?;
    let mut changes = crate::info(name.clone(), SYSTEM)?;
    if !wanted.createhome {
        changes.insert("home", "");
    }
    let mut failures = set_shadow(sys, wanted, &mut changes)?;
    failures.extend((!joined.is_made()).then(|| "set groups".into()));
    let done = match failures.last() {
        None => Done::new(format!("New user {name} created")),
        Some(failure) => Done::failed(format!("User {name} created but failed to {failure}")),
    };
    Ok(joined.explain(done.with_changes(changes)))
}

fn new_user(wanted: &Wanted) -> NewUser {
    NewUser {
        name: wanted.name.clone(),
        uid: wanted.uid.clone(),
        gid: wanted.gid.clone(),
        groups: Setting(Some(Names(groups::listed(wanted)))),
        home: wanted.home.clone(),
        shell: wanted.shell.clone(),
        unique: wanted.unique,
        system: wanted.system,
        gecos: wanted.gecos.clone(),
        createhome: wanted.createhome,
        nologinit: wanted.nologinit,
        root: SYSTEM,
        usergroup: wanted.usergroup,
        _loginclass: Unsupported,
        _local: Unsupported,
    }
}

/// Returns what it failed to do.
fn set_shadow(sys: &Modify, wanted: &Wanted, changes: &mut Map) -> Result<Vec<String>> {
    let Wanted { name, password, ageing, .. } = wanted;
    let mut failures = Vec::new();
    match (&password.hash.0, password.empty) {
        (Some(hash), false) => {
            changes.insert("password", REDACTED);
            failures.extend(
                (!password.set(sys, name, hash)?).then(|| format!("set password to {REDACTED}")),
            );
        }
        (None, true) => {
            changes.insert("password", "");
            failures.extend((!password.clear(sys, name)?).then(|| "empty password".into()));
        }
        _ => {}
    }
    // As in Salt, a limit of 0 waits for the next run.
    for days in ageing.given().filter(|days| days.value != 0 || days.key == "date") {
        changes.insert(days.key, days.value);
        failures.extend(
            (!days.set(sys, name)?).then(|| format!("set {} to {}", days.title, days.value)),
        );
    }
    Ok(failures)
}
