//! Which further groups a user should be in.

use std::collections::{BTreeMap, BTreeSet};

use pinch_accounts::{Names, Setting};
use pinch_sdk::prelude::*;
use pinch_sdk::users::{Group, User};

use super::{SYSTEM, Wanted};

/// Names with their ids, since several names may share one.
type Groups = BTreeMap<String, u32>;

/// Takes the groups that do not exist out of a list.
pub fn take_missing(groups: &mut Setting<Names>) -> Result<Vec<String>> {
    let Some(Names(names)) = &mut groups.0 else { return Ok(Vec::new()) };
    let existing = look_up(names.iter().cloned())?;
    Ok(names.extract_if(.., |name| !existing.contains_key(name)).collect())
}

/// `groups`, then `optional_groups`.
pub fn listed(wanted: &Wanted) -> Vec<String> {
    [&wanted.groups, &wanted.optional_groups]
        .into_iter()
        .flat_map(|groups| &groups.0)
        .flat_map(|names| names.0.clone())
        .collect()
}

/// The list to give `usermod`, if the user's groups must change. `primary` is the id that the
/// primary group will have.
pub fn change(wanted: &Wanted, user: &User, primary: Option<u32>) -> Result<Option<Vec<String>>> {
    let mut current = look_up(SYSTEM.groups_of(user)?)?;
    let mut goal = look_up(listed(wanted))?;
    if !wanted.remove_groups || (wanted.groups.0.is_none() && goal.is_empty()) {
        goal.extend(current.clone());
    }
    // Neither primary group counts, and nor does an unlisted one of the user's own name.
    goal.retain(|_, gid| Some(*gid) != primary);
    let own = current.get(&user.name).copied().filter(|_| !goal.contains_key(&user.name));
    current.retain(|_, gid| ![primary, Some(user.gid), own].contains(&Some(*gid)));

    let ids = |groups: &Groups| groups.values().copied().collect::<BTreeSet<_>>();
    let settled = match wanted.remove_groups {
        true => ids(&goal) == ids(&current),
        false => ids(&goal).is_subset(&ids(&current)),
    };
    Ok((!settled).then(|| goal.into_keys().collect()))
}

fn look_up(names: impl IntoIterator<Item = String>) -> Result<Groups> {
    let mut groups = Groups::new();
    for name in names {
        groups.extend(Group::by_name(&name)?.map(|group| (name, group.gid)));
    }
    Ok(groups)
}
