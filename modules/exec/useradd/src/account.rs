//! Adding and removing users.

use pinch_accounts::{Database, Names, Setting, Verdict};
use pinch_sdk::prelude::*;

use crate::change::chgroups;
use crate::fields::{Gecos, Gid, join_gecos};

/// `userdel` has removed the user, but not all of the files.
const FILES_REMAIN: i32 = 12;

/// In the order of `user.add`.
#[derive(ArgumentGroup)]
pub struct NewUser {
    pub name: String,
    #[arg(default = ())]
    pub uid: Setting<u32>,
    /// The primary group's id or name.
    #[arg(default = ())]
    pub gid: Setting<Gid>,
    #[arg(default = ())]
    pub groups: Setting<Names>,
    #[arg(default = ())]
    pub home: Setting<String>,
    #[arg(default = ())]
    pub shell: Setting<String>,
    /// `False` allows a `uid` that another user has.
    #[arg(default = true)]
    pub unique: bool,
    #[arg(default = false)]
    pub system: bool,
    #[arg(group)]
    pub gecos: Gecos,
    #[arg(default = true)]
    pub createhome: bool,
    /// Not supported.
    pub _loginclass: Unsupported,
    /// Leaves the user out of `lastlog` and `faillog`.
    #[arg(default = false)]
    pub nologinit: bool,
    #[arg(default = ())]
    pub root: Database,
    /// Whether to make a group of the user's name. By default `login.defs` decides.
    pub usergroup: Option<bool>,
    /// Not supported.
    pub _local: Unsupported,
}

impl NewUser {
    pub fn create(&self, sys: &Modify) -> Result<Verdict> {
        let gid = self.primary_group()?;
        let gecos = join_gecos(self.gecos.parts().map(Option::unwrap_or_default));
        self.root
            .tool("useradd")
            .option_if_some("-u", self.uid.0)
            .flag_if(gid.is_none() && self.usergroup == Some(true), "-U")
            .flag_if(self.usergroup == Some(false), "-N")
            .option_if_some("-g", gid)
            .option_if_some("-d", self.home.0.as_ref())
            .option_if_some("-s", self.shell.0.as_ref())
            .option("-c", gecos)
            .flag(if self.createhome { "-m" } else { "-M" })
            .flag_if(self.nologinit, "-l")
            .flag_if(!self.unique, "-o")
            .flag_if(self.system, "-r")
            .run(sys, &self.name)
    }

    pub fn join_groups(&self, sys: &Modify) -> Result<Verdict> {
        match self.groups.0.clone().filter(|groups| !groups.0.is_empty()) {
            Some(groups) => chgroups(sys, self.name.clone(), groups, false, self.root.clone()),
            None => Ok(Verdict::Made),
        }
    }

    /// Where `useradd` would fail to make a group of the user's name because it is among
    /// `groups`, that one serves.
    fn primary_group(&self) -> Result<Option<Gid>> {
        let listed = self.groups.0.as_ref().is_some_and(|groups| groups.0.contains(&self.name));
        if self.gid.0.is_some() || self.usergroup == Some(true) || !listed {
            return Ok(self.gid.0.clone());
        }
        let definitions = self.root.file("login.defs").unwrap_or_default();
        let makes_groups =
            definitions.lines().any(|line| line.split_whitespace().eq(["USERGROUPS_ENAB", "yes"]));
        Ok(self.root.group(&self.name)?.filter(|_| makes_groups).map(|group| Gid::Id(group.gid)))
    }
}

/// Adds a user.
#[function(example = "user.add pump groups=gpio,i2c shell=/bin/bash")]
pub fn add(sys: &Modify, #[arg(group)] user: NewUser) -> Result<bool> {
    let created = user.create(sys)?.is_made();
    if created {
        // The user exists all the same. The log and the return code tell of a failure here.
        let _logged = user.join_groups(sys)?;
    }
    Ok(created)
}

/// Removes a user.
#[function(example = "user.delete pi remove=True")]
pub fn delete(
    sys: &Modify,
    name: String,
    /// Removes the home and the mail too.
    #[arg(default = false)]
    remove: bool,
    /// Even if the user is logged in.
    #[arg(default = false)]
    force: bool,
    #[arg(default = ())] root: Database,
    _local: Unsupported,
) -> Result<Verdict> {
    let output =
        root.tool("userdel").flag_if(remove, "-r").flag_if(force, "-f").output(sys, &name)?;
    let complaint = output.stderr.text();
    let about_mail = ["var/mail", "var/spool/mail"].iter().any(|spool| complaint.contains(spool));
    // Debian's `userdel` may fail over a mail spool that the user never had.
    let harmless = output.retcode == FILES_REMAIN && about_mail;
    let verdict = Verdict::of(sys, output);
    Ok(if harmless { Verdict::Made } else { verdict })
}
