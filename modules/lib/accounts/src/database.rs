//! Looks up users and groups.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use pinch_sdk::prelude::*;
use pinch_sdk::users::{Group, User};

use crate::split_names;

/// This system's accounts, from wherever `nsswitch.conf` says, or the files below another root.
/// As an argument, it is Salt's `root`.
#[derive(Clone)]
pub struct Database(Option<String>);

impl FromValue for Database {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(value.parse::<Option<String>>()?.filter(|root| !root.is_empty())))
    }
}

impl Database {
    pub const SYSTEM: Self = Self(None);

    pub(crate) fn root(&self) -> Option<&str> {
        self.0.as_deref()
    }

    /// The text of a file in `/etc`.
    pub fn file(&self, name: &str) -> Result<String> {
        let path = Path::new(self.root().unwrap_or("/")).join("etc").join(name);
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn user(&self, name: &str) -> Result<Option<User>> {
        if self.0.is_none() {
            return User::by_name(name);
        }
        Ok(self.file("passwd")?.lines().filter_map(parse_user).find(|user| user.name == name))
    }

    pub fn group(&self, name: &str) -> Result<Option<Group>> {
        if self.0.is_none() {
            return Group::by_name(name);
        }
        Ok(self.local_groups()?.into_iter().find(|group| group.name == name))
    }

    pub fn users(&self, sys: &Inspect) -> Result<Vec<User>> {
        Ok(self.table(sys, "passwd")?.lines().filter_map(parse_user).collect())
    }

    pub fn groups(&self, sys: &Inspect) -> Result<Vec<Group>> {
        Ok(self.table(sys, "group")?.lines().filter_map(parse_group).collect())
    }

    /// The names of a user's groups: the primary one too, and each name of a shared id.
    pub fn groups_of(&self, user: &User) -> Result<BTreeSet<String>> {
        let local = self.local_groups()?;
        let ids = if self.0.is_none() {
            user.group_ids()?
        } else {
            let joined = local.iter().filter(|group| group.members.contains(&user.name));
            joined.map(|group| group.gid).chain([user.gid]).collect()
        };
        let mut names = BTreeSet::new();
        for id in ids {
            let mut named = local.iter().filter(|group| group.gid == id).peekable();
            if named.peek().is_none() && self.0.is_none() {
                names.extend(Group::by_id(id)?.map(|group| group.name));
            }
            names.extend(named.map(|group| group.name.clone()));
        }
        Ok(names)
    }

    fn local_groups(&self) -> Result<Vec<Group>> {
        Ok(self.file("group")?.lines().filter_map(parse_group).collect())
    }

    fn table(&self, sys: &Inspect, name: &str) -> Result<String> {
        if self.0.is_some() {
            return self.file(name);
        }
        // The C library has one cursor for the whole process, which jobs would share.
        Ok(sys.probe(Command::new("getent").arg(name))?.checked()?.stdout.text())
    }
}

fn fields<const COUNT: usize>(line: &str) -> Option<[&str; COUNT]> {
    line.split(':').collect::<Vec<_>>().try_into().ok()
}

fn parse_user(line: &str) -> Option<User> {
    let [name, password, uid, gid, gecos, home, shell] = fields(line)?;
    Some(User {
        name: name.into(),
        password: password.into(),
        uid: uid.parse().ok()?,
        gid: gid.parse().ok()?,
        gecos: gecos.into(),
        home: home.into(),
        shell: shell.into(),
    })
}

fn parse_group(line: &str) -> Option<Group> {
    let [name, password, gid, members] = fields(line)?;
    let (name, password) = (name.into(), password.into());
    Some(Group { name, password, gid: gid.parse().ok()?, members: split_names(members) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_are_no_entries_are_skipped() {
        for line in ["", "# a comment", "+::::::", "+:::", "pi:x:one:1000::/home/pi:/bin/sh"] {
            assert_eq!((parse_user(line), parse_group(line)), (None, None));
        }
        assert_eq!(parse_group("gpio:x:997:").unwrap().members, [""; 0]);
        assert_eq!(parse_user("pi:x:1000:100:,,,:/home/pi:").unwrap().gid, 100);
    }
}
