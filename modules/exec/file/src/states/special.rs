//! The states for hard links, device files and named pipes.

use std::os::unix::fs::MetadataExt;

use pinch_sdk::prelude::*;

use super::{pending, prefixed, preflight};
use crate::access::{self, Access, Mode};
use crate::node::{self, Kind, Node};
use crate::path::Name;
use crate::tree;

#[derive(ArgumentGroup)]
pub struct Hardlink {
    name: Name,
    target: String,
    /// Replaces a file that has no other name.
    #[arg(default = false)]
    force: bool,
    #[arg(default = false)]
    makedirs: bool,
    /// The owner of the folders that `makedirs` creates.
    user: Option<Value>,
    group: Option<Value>,
    dir_mode: Option<Mode>,
}

/// Makes a hard link.
#[state(example = "/srv/app.current: {file.hardlink: [target: /srv/app-1.2.img]}")]
pub fn hardlink(_sys: &Inspect, #[arg(group)] args: Hardlink) -> Result<Plan> {
    let Hardlink { name, target, force, makedirs, user, group, dir_mode } = args;
    let (access, target) = (Access::with_owner(user, group, dir_mode)?, Name::from(&*target));
    let relative = format!("Specified target {target} is not an absolute path");
    preflight(&name, &access, (!target.is_absolute()).then_some(relative))?;
    if !target.exists() {
        bail!("Target {target} for hard link does not exist");
    } else if target.is_dir() {
        bail!("Unable to hard link from directory {target}");
    } else if name.is_dir() {
        bail!("Unable to hard link to directory {name}");
    }
    let original = access::metadata(&target, false)?;
    let mut done = Done::new(format!("Created new hard link {name} -> {target}"));
    let forecast = match name.symlink_metadata() {
        Err(_) => pending(
            format!("Hard link {name} to {target} is set for creation"),
            map! { "new" => &name },
        ),
        Ok(found) if (found.dev(), found.ino()) == (original.dev(), original.ino()) => {
            let forecast = format!("The hard link {name} is presently targetting {target}");
            done.comment = format!("Target of hard link {name} is already pointing to {target}");
            return Ok(Plan::with_forecast(Done::new(forecast), |_| Ok(done)));
        }
        Ok(found) if found.nlink() > 1 => {
            done.comment = format!("Set target of hard link {name} -> {target}");
            let comment = format!("Link {name} target is set to be changed to {target}");
            pending(comment, map! { "change" => &name })
        }
        Ok(_) if force => {
            done.changes.insert("forced", "File for hard link was forcibly replaced");
            let comment = format!(
                "The file or directory {name} is set for removal to make way for a new hard link targeting {target}"
            );
            pending(comment, Map::new())
        }
        Ok(_) => {
            let forecast = Done::failed(format!(
                "File or directory exists where the hard link {name} should be. Did you mean to use force?"
            ));
            return Ok(Plan::with_forecast(forecast, move |_| {
                bail!("File exists where the hard link {name} should be")
            }));
        }
    };
    Ok(Plan::with_forecast(forecast, move |sys| {
        let folder = name.folder();
        if !folder.is_dir() && !makedirs {
            bail!("Directory {folder} for hard link is not present");
        }
        tree::make_folders(sys, &folder, &access)?;
        tree::hard_link(sys, &target, &name).map_err(|error| {
            prefixed(&format!("Unable to create new hard link {name} -> {target}"), error)
        })?;
        Ok(done.with_changes(map! { "new" => &name }))
    }))
}

/// Makes a device file or a named pipe. One of another kind or number is left, and fails the state.
#[state(example = "/run/readings: {file.mknod: [ntype: p, user: pi]}")]
pub fn mknod(_sys: &Inspect, #[arg(group)] node: Node) -> Result<Plan> {
    let (kind, access, name) = (Kind::named(&node.ntype)?, node.access()?, node.name.clone());
    let (title, wanted) = (kind.title(), access.clone());
    if name.is_file() {
        let kind = title.to_ascii_lowercase();
        bail!("File {name} exists and is not a {kind}. Refusing to continue");
    } else if !kind.is_at(&name) {
        let create = move |sys: &Modify| node.create(sys, kind, &wanted);
        return access
            .guard(Ok(Plan::change(format!("{title} {name} is set to be created"), create)));
    }
    let [major, minor] = node::numbers(&name);
    if kind != Kind::Pipe && (major, minor) != (node.major, node.minor) {
        bail!(
            "{title} {name} exists and has a different major/minor {major}/{minor}. Refusing to continue"
        );
    }
    let changes = access.differences(&access::metadata(&name, false)?);
    if changes.is_empty() {
        return Ok(Plan::keep(format!("{title} {name} is in the correct state")));
    }
    access.guard(Ok(Plan::with_forecast(pending("", changes), move |sys| {
        let mut done = Done::new("");
        wanted.enforce(sys, &name, false, &mut done).map(|()| done)
    })))
}
