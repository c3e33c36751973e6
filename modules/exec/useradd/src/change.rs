//! Changing one thing about a user.

use std::collections::BTreeSet;

use pinch_accounts::{Database, Names, Tool, Verdict};
use pinch_sdk::prelude::*;

use crate::existing;
use crate::fields::{Gid, join_gecos, split_gecos};

/// Changes a user's id.
#[function(example = "user.chuid pi 1001")]
pub fn chuid(
    sys: &Modify,
    name: String,
    uid: u32,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    let differs = existing(&name, &root)?.uid != uid;
    run_if(differs, sys, root.tool("usermod").option("-u", uid), &name)
}

/// Changes a user's primary group, given its id or name.
#[function(example = "user.chgid pi 100")]
pub fn chgid(
    sys: &Modify,
    name: String,
    gid: Gid,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    let differs = Some(existing(&name, &root)?.gid) != gid.resolve(&root)?;
    run_if(differs, sys, root.tool("usermod").option("-g", gid), &name)
}

/// Changes a user's shell.
#[function(example = "user.chshell pi /bin/zsh")]
pub fn chshell(
    sys: &Modify,
    name: String,
    shell: String,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    let differs = existing(&name, &root)?.shell.as_os_str() != shell.as_str();
    run_if(differs, sys, root.tool("usermod").option("-s", shell), &name)
}

/// Changes a user's home. With `persist`, the files move there.
#[function(example = "user.chhome pi /srv/pi persist=True")]
pub fn chhome(
    sys: &Modify,
    name: String,
    home: String,
    #[arg(default = false)] persist: bool,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    let differs = existing(&name, &root)?.home.as_os_str() != home.as_str();
    run_if(differs, sys, root.tool("usermod").flag_if(persist, "-m").option("-d", home), &name)
}

/// Sets a user's further groups, or with `append` adds to them.
#[function(example = "user.chgroups pi gpio,i2c append=True")]
pub fn chgroups(
    sys: &Modify,
    name: String,
    groups: Names,
    #[arg(default = false)] append: bool,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    let current = root.user(&name)?.map(|user| root.groups_of(&user)).transpose()?;
    let tool = root.tool("usermod").flag_if(append, "-a").option("-G", groups.0.join(","));
    run_if(current != Some(BTreeSet::from_iter(groups.0)), sys, tool, &name)
}

/// Changes a user's name. The home and the group keep theirs.
#[function(example = "user.rename pi admin")]
pub fn rename(
    sys: &Modify,
    name: String,
    new_name: String,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    if root.user(&new_name)?.is_some() {
        bail!("User '{new_name}' already exists");
    }
    existing(&name, &root)?;
    root.tool("usermod").option("-l", new_name).run(sys, &name)
}

/// Changes a user's full name.
#[function(example = "user.chfullname pi 'Pump Operator'")]
pub fn chfullname(
    sys: &Modify,
    name: String,
    fullname: Option<String>,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    set_gecos(sys, &name, 0, fullname.as_deref(), &root)
}

/// Changes a user's room number.
#[function(example = "user.chroomnumber pi 12")]
pub fn chroomnumber(
    sys: &Modify,
    name: String,
    roomnumber: Option<String>,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    set_gecos(sys, &name, 1, roomnumber.as_deref(), &root)
}

/// Changes a user's work phone.
#[function(example = "user.chworkphone pi 555-0100")]
pub fn chworkphone(
    sys: &Modify,
    name: String,
    workphone: Option<String>,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    set_gecos(sys, &name, 2, workphone.as_deref(), &root)
}

/// Changes a user's home phone.
#[function(example = "user.chhomephone pi 555-0101")]
pub fn chhomephone(
    sys: &Modify,
    name: String,
    homephone: Option<String>,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    set_gecos(sys, &name, 3, homephone.as_deref(), &root)
}

/// Changes the last part of a user's GECOS field.
#[function(example = "user.chother pi 'night shift'")]
pub fn chother(
    sys: &Modify,
    name: String,
    other: Option<String>,
    #[arg(default = ())] root: Database,
) -> Result<Verdict> {
    set_gecos(sys, &name, 4, other.as_deref(), &root)
}

pub fn set_gecos(
    sys: &Modify,
    name: &str,
    part: usize,
    text: Option<&str>,
    root: &Database,
) -> Result<Verdict> {
    let (user, text) = (existing(name, root)?, text.unwrap_or_default());
    let mut parts = split_gecos(&user.gecos);
    let differs = std::mem::replace(&mut parts[part], text) != text;
    let field = join_gecos(parts);
    if split_gecos(&field) != parts {
        // It would spill into the next part.
        return Err(Error::invalid(format!("Unsupported char ',' in {text}")));
    }
    run_if(differs, sys, root.tool("usermod").option("-c", field), name)
}

fn run_if(differs: bool, sys: &Modify, tool: Tool, name: &str) -> Result<Verdict> {
    if differs { tool.run(sys, name) } else { Ok(Verdict::Made) }
}
