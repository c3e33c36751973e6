//! `file.symlink`.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use pinch_sdk::prelude::*;

use super::{pending, prefixed, preflight};
use crate::access::{self, Access, Mode, group_name, user_name};
use crate::path::{self, Name};
use crate::tree;

#[derive(ArgumentGroup)]
pub struct Symlink {
    name: Name,
    target: String,
    /// Replaces a file that is in the way, and an old backup.
    #[arg(default = false)]
    force: bool,
    /// Where to move what is in the way.
    backupname: Option<String>,
    #[arg(default = false)]
    makedirs: bool,
    user: Option<Value>,
    group: Option<Value>,
    /// The mode of the folders that `makedirs` creates.
    mode: Option<Mode>,
    /// Replaces a file that is in the way. Every replacement is atomic.
    #[arg(keyword, default = false)]
    atomic: bool,
    #[arg(keyword, default = false)]
    disallow_copy_and_unlink: bool,
    /// A link that exists keeps its owner, where none is named.
    #[arg(keyword, default = false)]
    inherit_user_and_group: bool,
    /// Makes no difference on Linux.
    #[arg(keyword)]
    _follow_symlinks: Option<bool>,
    #[arg(keyword)]
    owner: Option<Value>,
}

/// Makes a symbolic link.
#[state(example = "/etc/localtime: {file.symlink: [target: /usr/share/zoneinfo/UTC]}")]
pub fn symlink(_sys: &Inspect, #[arg(group)] args: Symlink) -> Result<Plan> {
    args.plan()
}

impl Symlink {
    pub fn plan(mut self) -> Result<Plan> {
        let link = self.name.symlink_metadata().ok().filter(Metadata::is_symlink);
        self.user = self.user.take().or(self.owner.take());
        if let Some(link) = link.as_ref().filter(|_| self.inherit_user_and_group) {
            self.user.get_or_insert(user_name(link.uid())?);
            self.group.get_or_insert(group_name(link.gid())?);
        }
        let access = Access::with_owner(self.user.take(), self.group.take(), self.mode)?;
        preflight(&self.name, &access, None)?;
        let mut forecast = self.forecast(link.as_ref(), &access)?;
        match (self.name.folder(), self.makedirs) {
            (folder, _) if folder.is_dir() => {}
            (folder, true) => forecast.comment += &format!("\n{folder} will be created"),
            (folder, false) => {
                forecast.comment += &format!("\nDirectory {folder} for symlink is not present")
            }
        }
        Ok(Plan::with_forecast(forecast, move |sys| self.apply(sys, &access)))
    }

    fn is_right(&self) -> bool {
        let current = self.name.read_link();
        current.is_ok_and(|current| {
            path::normalize(&current.to_string_lossy()) == path::normalize(&self.target)
        })
    }

    fn forecast(&self, link: Option<&Metadata>, access: &Access) -> Result<Done> {
        let Self { name, target, .. } = self;
        Ok(match link {
            None if !name.exists() => pending(
                format!("Symlink {name} to {target} is set for creation"),
                map! { "new" => name },
            ),
            None if self.force || self.atomic || self.backupname.is_some() => pending(
                format!(
                    "The file or directory {name} is set for removal to make way for a new symlink targeting {target}"
                ),
                Map::new(),
            ),
            None => Done::failed(format!(
                "File or directory exists where the symlink {name} should be. Did you mean to use force?"
            )),
            Some(_) if !self.is_right() => pending(
                format!("Link {name} target is set to be changed to {target}"),
                map! { "change" => name },
            ),
            Some(link) if access.differences(link).is_empty() => {
                Done::new(format!("The symlink {name} is present"))
            }
            Some(link) => {
                let (old, new) = (
                    format!("{}:{}", user_name(link.uid())?, group_name(link.gid())?),
                    ownership(access),
                );
                pending(
                    format!(
                        "The symlink {name} is present, but the ownership of the symlink would be changed from {old} to {new}"
                    ),
                    map! { "ownership" => old },
                )
            }
        })
    }

    fn apply(&self, sys: &Modify, access: &Access) -> Result<Done> {
        let (Self { name, target, .. }, owner) = (self, ownership(access));
        if self.is_right() {
            if access.differences(&access::metadata(name, false)?).is_empty() {
                return Ok(Done::new(format!("Symlink {name} is present and owned by {owner}")));
            }
            access.impose(sys, name, false)?;
            let done = Done::new(format!("Set ownership of symlink {name} to {owner}"));
            return Ok(done.with_changes(map! { "ownership" => owner }));
        }
        let folder = name.folder();
        if !folder.is_dir() && !self.makedirs {
            bail!("Directory {folder} for symlink is not present");
        }
        tree::make_folders(sys, &folder, access)?;
        if name.exists() && !name.is_symlink() {
            self.make_way(sys)?;
        }
        tree::link(sys, target.as_ref(), name).map_err(|error| {
            prefixed(&format!("Unable to create new symlink {name} -> {target}"), error)
        })?;
        let mut done = Done::new(format!("Created new symlink {name} -> {target}"))
            .with_changes(map! { "new" => name });
        if access.impose(sys, name, false).is_err() {
            done.result = Some(false);
            done.comment += &format!(", but was unable to set ownership to {owner}");
        }
        Ok(done)
    }

    fn make_way(&self, sys: &Modify) -> Result<()> {
        let Self { name, target, .. } = self;
        let Some(backup) = &self.backupname else {
            if self.force || self.atomic {
                return Ok(());
            }
            let kind = if name.is_dir() {
                "Directory"
            } else if name.is_file() {
                "File"
            } else {
                "File system entry"
            };
            bail!("{kind} exists where the symlink {name} should be");
        };
        if backup.contains('/') && !backup.starts_with('/') {
            bail!("Backupname must be an absolute path or a file name: {backup}");
        }
        let backup = Name::from(path::join(name.trimmed().folder().as_str(), backup).as_str());
        if path::is_taken(&backup) && !self.force {
            bail!(
                "Symlink & backup dest exists and Force not set. {name} -> {target} - backup: {backup}"
            );
        }
        if self.disallow_copy_and_unlink {
            tree::remove(sys, &backup)?;
            return tree::rename(name, &backup)
                .with_context(|| format!("cannot move {name} to {backup}"));
        }
        tree::transfer(sys, name, &backup)
    }
}

fn ownership(access: &Access) -> String {
    [&access.user, &access.group]
        .into_iter()
        .flatten()
        .map(|account| account.given.to_string())
        .collect::<Vec<_>>()
        .join(":")
}
