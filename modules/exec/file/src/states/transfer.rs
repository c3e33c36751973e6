//! The states that copy, move and touch files of this device.

use pinch_sdk::prelude::*;

use super::{pending, prefixed};
use crate::access::{self, Access, Mode};
use crate::content::Content;
use crate::path::{self, Name};
use crate::times::Times;
use crate::tree;

#[derive(ArgumentGroup)]
pub struct Copying {
    name: Name,
    source: Name,
    /// Replaces what is there, at every run.
    #[arg(default = false)]
    force: bool,
    #[arg(default = false)]
    makedirs: bool,
    /// Keeps the source's owner and mode.
    #[arg(default = false)]
    preserve: bool,
    user: Option<Value>,
    group: Option<Value>,
    mode: Option<Mode>,
    dir_mode: Option<Mode>,
    /// If `name` is a folder, copies into it.
    #[arg(default = false)]
    subdir: bool,
    #[arg(keyword)]
    owner: Option<Value>,
}

fn not_overwritten(name: &Name) -> Plan {
    Plan::keep(format!("The target file \"{name}\" exists and will not be overwritten"))
}

fn require_folder(sys: &Modify, name: &Name, makedirs: bool, access: &Access) -> Result<()> {
    let folder = name.trimmed().folder();
    if !folder.is_dir() && !makedirs {
        bail!("The target directory {folder} is not present");
    }
    tree::make_folders(sys, &folder, access)
}

/// Copies a file or a folder, unless there is one by that name.
#[state(example = "/boot/config.orig: {file.copy: [source: /boot/config.txt]}")]
pub fn copy(_sys: &Inspect, #[arg(group)] mut args: Copying) -> Result<Plan> {
    let Copying { name, source, .. } = &args;
    name.require_absolute()?;
    let Ok(original) = source.metadata() else { bail!("Source file \"{source}\" is not present") };
    let comment = format!("Copied \"{source}\" to \"{name}\"");
    let access = if args.preserve {
        Access::like(&original)
    } else {
        let mode = args.mode.unwrap_or(Mode::of(&original));
        Access::with_owner(args.user.take().or(args.owner.take()), args.group.take(), Some(mode))?
    };
    if args.subdir && args.name.is_dir() {
        args.name =
            path::join(args.name.as_str(), path::basename(args.source.as_str())).as_str().into();
    }
    let Copying { name, source, .. } = &args;
    if path::is_taken(name) && !args.force {
        return access.guard(Ok(not_overwritten(name)));
    }
    let forecast =
        pending(format!("File \"{source}\" is set to be copied to \"{name}\""), Map::new());
    let wanted = access.clone();
    access.guard(Ok(Plan::with_forecast(forecast, move |sys| args.apply(sys, &wanted, comment))))
}

impl Copying {
    fn apply(&self, sys: &Modify, access: &Access, mut comment: String) -> Result<Done> {
        let Self { name, source, .. } = self;
        let content = Content::File(source.to_path_buf());
        if name.is_file() && source.is_file() && content.is_in(name)? {
            comment += " - files are identical but force flag is set";
        }
        let folders = access.with_mode(self.dir_mode.or(access.mode.map(Mode::searchable)));
        require_folder(sys, name, self.makedirs, &folders)?;
        let original = access::metadata(source, true)?;
        let mut done = Done::new(comment).with_changes(map! { name => source });
        let copied = tree::copy(sys, &path::resolve(source), &name.trimmed(), Some(access));
        copied.map_err(|error| {
            prefixed(&format!("Failed to copy \"{source}\" to \"{name}\""), error)
        })?;
        if self.preserve {
            return Ok(done);
        }
        // Salt reports what differs from a plain copy, which is the agent's and has the source's mode.
        let agents = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        for (key, account, id) in
            [("user", &access.user, agents.0), ("group", &access.group, agents.1)]
        {
            done.changes.extend(
                account
                    .as_ref()
                    .filter(|account| account.id != Some(id))
                    .map(|account| (key, &account.given)),
            );
        }
        done.changes.extend(
            self.mode.filter(|mode| *mode != Mode::of(&original)).map(|mode| ("mode", mode)),
        );
        access.with_mode(self.mode).enforce(sys, name, false, &mut done)?;
        Ok(done)
    }
}

/// Moves a file or a folder, unless there is one by that name.
#[state(example = "/etc/motd.old: {file.rename: [source: /etc/motd]}")]
pub fn rename(
    _sys: &Inspect,
    name: Name,
    source: Name,
    #[arg(default = false)] force: bool,
    #[arg(default = false)] makedirs: bool,
) -> Result<Plan> {
    let [name, source] =
        [name, source].map(|path| Name::from(path::expand_variables(path.as_str()).as_str()));
    name.require_absolute()?;
    if !path::is_taken(&source) {
        return Ok(Plan::keep(format!(
            "Source file \"{source}\" has already been moved out of place"
        )));
    }
    if path::is_taken(&name) && !force {
        return Ok(not_overwritten(&name));
    }
    Ok(Plan::change(format!("File \"{source}\" is set to be moved to \"{name}\""), move |sys| {
        require_folder(sys, &name, makedirs, &Access::default())?;
        tree::transfer(sys, &source.trimmed(), &name.trimmed()).map_err(|error| {
            prefixed(&format!("Failed to move \"{source}\" to \"{name}\""), error)
        })?;
        Ok(Done::new(format!("Moved \"{source}\" to \"{name}\""))
            .with_changes(map! { &name => &source }))
    }))
}

/// Creates an empty file, or sets the times of one that exists.
#[state(example = "/boot/ssh: file.touch")]
pub fn touch(
    _sys: &Inspect,
    name: Name,
    #[arg(group)] times: Times,
    #[arg(default = false)] makedirs: bool,
) -> Result<Plan> {
    name.require_absolute()?;
    let (new, touched) = (map! { "new" => &name }, map! { "touched" => &name });
    let (forecast, done) = if name.exists() {
        let forecast = if times.are_given() {
            pending(format!("Times set to be updated on file {name}"), touched.clone())
        } else {
            Done::new(format!("File {name} exists and has the correct times")).with_changes(new)
        };
        let kind = if name.is_dir() { "directory" } else { "file" };
        (forecast, Done::new(format!("Updated times on {kind} {name}")).with_changes(touched))
    } else {
        let forecast = pending(format!("File {name} is set to be created"), new.clone());
        (forecast, Done::new(format!("Created empty file {name}")).with_changes(new))
    };
    Ok(Plan::with_forecast(forecast, move |sys| {
        if !name.folder().is_dir() && !makedirs {
            bail!("Directory not present to touch file {name}");
        }
        tree::make_folders(sys, &name.folder(), &Access::default())?;
        times.set(sys, &name)?;
        Ok(done)
    }))
}
