//! `group.present` and `group.absent`.

use std::collections::BTreeSet;

use pinch_accounts::{Database, Names, Setting, Verdict};
use pinch_sdk::prelude::*;
use pinch_sdk::users::Group;

const SYSTEM: Database = Database::SYSTEM;

#[derive(ArgumentGroup)]
pub struct Wanted {
    name: String,
    #[arg(default = ())]
    gid: Setting<u32>,
    /// Gives a new group an id from the system range.
    #[arg(default = false)]
    system: bool,
    /// Users who must be members.
    addusers: Option<Names>,
    /// Users who must not be members.
    delusers: Option<Names>,
    /// All of its members.
    members: Option<Names>,
    /// Allows a `gid` that another group has.
    #[arg(default = false)]
    non_unique: bool,
    /// Not supported.
    _local: Unsupported,
}

enum Change {
    Gid(u32),
    Members(Vec<String>),
    Add(Vec<String>),
    Remove(Vec<String>),
    /// Removes all of these members, because `members` is empty.
    Empty(Vec<String>),
}

/// Keeps a group present, with the given id and members.
#[state(example = "gpio: {group.present: [system: True, addusers: [pi]]}")]
pub fn present(_sys: &Inspect, #[arg(group)] wanted: Wanted) -> Result<Plan> {
    if let Some(conflict) = wanted.conflict() {
        // Salt's result for these is `None`, in a real run too.
        return Ok(Done { result: None, ..Done::new(conflict) }.into());
    }
    let name = &wanted.name;
    let Some(group) = Group::by_name(name)? else {
        return Ok(Plan::change(format!("Group {name} set to be added"), move |sys| {
            wanted.create(sys)
        }));
    };
    let changes = wanted.changes(&group);
    if changes.is_empty() {
        return Ok(Plan::keep(format!("Group {name} is present and up to date")));
    }
    let lines: String = changes.iter().map(Change::line).collect();
    let comment = format!("The following group attributes are set to be changed:\n{lines}");
    Ok(Plan::change(comment.clone(), move |sys| {
        let mut verdicts = Vec::new();
        for change in changes {
            verdicts.extend(change.apply(sys, &wanted)?);
        }
        let done = match wanted.shortfall()? {
            None => Done::new(comment)
                .with_changes(map! { "Final" => "All changes applied successfully" }),
            Some(failed) => {
                Done::failed(comment + "Some changes could not be applied").with_changes(failed)
            }
        };
        Ok(verdicts.into_iter().fold(done, |done, verdict| verdict.explain(done)))
    }))
}

/// Keeps a group absent.
#[state(example = "games: group.absent")]
pub fn absent(_sys: &Inspect, name: String, local: Unsupported) -> Result<Plan> {
    if Group::by_name(&name)?.is_none() {
        return Ok(Plan::keep("Group not present"));
    }
    Ok(Plan::change(format!("Group {name} is set for removal"), move |sys| {
        Ok(match crate::delete(sys, name.clone(), SYSTEM, local)? {
            Verdict::Made => {
                Done::new(format!("Removed group {name}")).with_changes(map! { name => "" })
            }
            refused => refused.explain(Done::failed(format!("Failed to remove group {name}"))),
        })
    }))
}

fn listed(names: &Option<Names>) -> &[String] {
    names.as_ref().map_or(&[], |names| &names.0)
}

impl Wanted {
    fn conflict(&self) -> Option<&'static str> {
        if self.members.is_some() && (self.addusers.is_some() || self.delusers.is_some()) {
            return Some(
                r#"Error: Conflicting options "members" with "addusers" and/or "delusers" can not be used together. "#,
            );
        }
        let overlap =
            listed(&self.addusers).iter().any(|user| listed(&self.delusers).contains(user));
        overlap.then_some("Error. Same user(s) can not be added and deleted simultaneously")
    }

    fn changes(&self, group: &Group) -> Vec<Change> {
        let mut changes = Vec::new();
        changes.extend(self.gid.0.filter(|gid| ![0, group.gid].contains(gid)).map(Change::Gid));
        let current = BTreeSet::from_iter(&group.members);
        match &self.members {
            Some(Names(members)) if BTreeSet::from_iter(members) == current => {}
            Some(Names(members)) if members.is_empty() => {
                changes.push(Change::Empty(group.members.clone()))
            }
            Some(Names(members)) => changes.push(Change::Members(members.clone())),
            None => {}
        }
        let among = |names, are_members| {
            let users = listed(names).iter().filter(|user| current.contains(user) == are_members);
            Some(users.cloned().collect::<Vec<_>>()).filter(|users| !users.is_empty())
        };
        changes.extend(among(&self.addusers, false).map(Change::Add));
        changes.extend(among(&self.delusers, true).map(Change::Remove));
        changes
    }

    /// The `changes` of a state that has left something undone.
    fn shortfall(&self) -> Result<Option<Map>> {
        let Some(group) = Group::by_name(&self.name)? else {
            bail!("Group {} has vanished", self.name)
        };
        let left: Map = self.changes(&group).iter().map(Change::entry).collect();
        Ok((!left.is_empty()).then(|| map! { "Failed" => left }))
    }

    fn create(&self, sys: &Modify) -> Result<Done> {
        let Self { name, gid, system, non_unique, .. } = self;
        if let Some(gid) = gid.0.filter(|_| !non_unique)
            && let Some(owner) = Group::by_id(gid)?
        {
            bail!(
                "Group {name} is not present but gid {gid} is already taken by group {}",
                owner.name
            );
        }
        let mut verdict =
            crate::add(sys, name.clone(), gid.clone(), *system, SYSTEM, *non_unique, Unsupported)?;
        if !verdict.is_made() {
            return Ok(verdict.explain(Done::failed(format!("Failed to create new group {name}"))));
        }
        let members = [listed(&self.members), listed(&self.addusers)].concat();
        if !members.is_empty() {
            verdict = crate::members(sys, name.clone(), Names(members), SYSTEM)?;
        }
        Ok(verdict.explain(match self.shortfall()? {
            None => Done::new(format!("New group {name} created"))
                .with_changes(crate::info(name.clone(), SYSTEM)?),
            Some(failed) => Done::failed(format!(
                "Group {name} has been created but, some changes could not be applied"
            ))
            .with_changes(failed),
        }))
    }
}

impl Change {
    fn entry(&self) -> (&'static str, Value) {
        match self {
            Self::Gid(gid) => ("gid", (*gid).into()),
            Self::Members(users) => ("members", users.clone().into()),
            Self::Add(users) => ("addusers", users.clone().into()),
            Self::Remove(users) | Self::Empty(users) => ("delusers", users.clone().into()),
        }
    }

    fn line(&self) -> String {
        match (self, self.entry()) {
            // Salt prints a set here.
            (Self::Empty(_), (key, users)) => {
                format!("{key}: {{{}}}\n", users.to_string().trim_matches(['[', ']']))
            }
            (_, (key, value)) => format!("{key}: {value}\n"),
        }
    }

    fn apply(self, sys: &Modify, wanted: &Wanted) -> Result<Vec<Verdict>> {
        let name = || wanted.name.clone();
        match self {
            Self::Gid(gid) => Ok(vec![crate::chgid(sys, name(), gid, SYSTEM, wanted.non_unique)?]),
            Self::Members(users) => Ok(vec![crate::members(sys, name(), Names(users), SYSTEM)?]),
            Self::Add(users) => {
                users.into_iter().map(|user| crate::adduser(sys, name(), user, SYSTEM)).collect()
            }
            Self::Remove(users) | Self::Empty(users) => {
                users.into_iter().map(|user| crate::deluser(sys, name(), user, SYSTEM)).collect()
            }
        }
    }
}
