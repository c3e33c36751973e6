//! Functions that create, move and remove files, and set their access.

use std::path::PathBuf;

use pinch_sdk::prelude::*;

use super::require_absolute;
use crate::access::{self, Access, Mode};
use crate::content::Content;
use crate::path::{self as paths, Name};
use crate::prune::Pruned;
use crate::times::Times;
use crate::{tree, write};

const RELATIVE: &str = "File path must be absolute.";

/// Sets a file's mode, and returns it.
#[function(example = "file.set_mode /etc/app.conf 0640")]
pub fn set_mode(sys: &Modify, path: Name, mode: Mode) -> Result<Mode> {
    if !path.exists() {
        bail!("{path}: File not found");
    }
    Access::default().with_mode(Some(mode)).impose(sys, &path, true)?;
    Ok(mode)
}

/// Salt returns its complaints here, rather than fail.
fn set_owner(
    sys: &Modify,
    path: &Name,
    user: Value,
    group: Value,
    follow: bool,
) -> Result<Option<String>> {
    let mut access = Access::new(Some(user), Some(group), None)?;
    let complaints = [
        access.unknown_user().map(|_| "User does not exist\n"),
        access.unknown_group().map(|_| "Group does not exist\n"),
        (!paths::is_taken(path)).then_some("File not found"),
    ];
    if complaints.iter().any(Option::is_some) {
        return Ok(Some(complaints.into_iter().flatten().collect()));
    }
    // As with the system call, a program does not stay set-id for its new owner.
    let current = access::metadata(path, follow)?;
    if current.is_file() && !access.differences(&current).is_empty() {
        access.mode = Some(Mode(Mode::of(&current).0 & !0o6000));
    }
    access.impose(sys, path, follow).map(|()| None)
}

/// Sets a file's owner and group.
#[function(example = "file.chown /srv/data pi pi")]
pub fn chown(sys: &Modify, path: Name, user: Value, group: Value) -> Result<Option<String>> {
    set_owner(sys, &path, user, group, true)
}

/// As `file.chown`, for a symbolic link itself.
#[function(example = "file.lchown /srv/current pi pi")]
pub fn lchown(sys: &Modify, path: Name, user: Value, group: Value) -> Result<Option<String>> {
    set_owner(sys, &path, user, group, false)
}

/// Sets a file's group.
#[function(example = "file.chgrp /srv/data gpio")]
pub fn chgrp(sys: &Modify, path: Name, group: Value) -> Result<Option<String>> {
    set_owner(sys, &path, Value::Null, group, true)
}

#[derive(ArgumentGroup)]
pub struct FolderAccess {
    user: Option<Value>,
    group: Option<Value>,
    mode: Option<Mode>,
}

impl FolderAccess {
    fn make(self, sys: &Modify, folder: &Name) -> Result<()> {
        let access = Access::new(self.user, self.group, self.mode)?;
        access.require_known()?;
        tree::make_folders(sys, paths::normalize(folder.as_str()).as_ref(), &access)
    }
}

/// Creates a folder, and those that lead to it.
#[function(example = "file.mkdir /srv/data user=pi mode=0750")]
pub fn mkdir(sys: &Modify, dir_path: Name, #[arg(group)] access: FolderAccess) -> Result<bool> {
    access.make(sys, &dir_path).map(|()| true)
}

/// Creates the folders that lead to a file. End the path with `/` if it is a folder itself.
#[function(example = "file.makedirs /srv/data/")]
pub fn makedirs(
    sys: &Modify,
    path: Name,
    #[arg(group)] access: FolderAccess,
) -> Result<Option<String>> {
    let folder = Name::from(paths::normalize(path.folder().as_str()).as_str());
    if folder.is_dir() {
        return Ok(Some(format!("Directory '{folder}' already exists")));
    }
    if folder.exists() {
        return Ok(Some(format!("The path '{folder}' already exists and is not a directory")));
    }
    require_absolute(&folder, RELATIVE)?;
    access.make(sys, &folder).map(|()| None)
}

/// As `file.mkdir`, but fails if the name is taken.
#[function(example = "file.makedirs_perms /srv/data/new pi pi")]
pub fn makedirs_perms(
    sys: &Modify,
    name: Name,
    user: Option<Value>,
    group: Option<Value>,
    #[arg(default = "0755")] mode: Option<Mode>,
) -> Result<()> {
    if paths::is_taken(&name) {
        bail!("cannot create {name}: it exists");
    }
    FolderAccess { user, group, mode }.make(sys, &name)
}

/// Removes a file, a link or a whole folder, and tells whether there was one.
#[function(example = "file.remove /tmp/build")]
pub fn remove(
    sys: &Modify,
    path: Name,
    /// Matters only on Windows.
    #[arg(keyword)]
    _force: Option<bool>,
) -> Result<bool> {
    require_absolute(&path, &format!("File path must be absolute: {path}"))?;
    tree::remove(sys, &path)
}

/// Removes a folder if it is empty, and tells whether it was.
#[function(example = "file.rmdir /srv/old")]
pub fn rmdir(
    sys: &Modify,
    path: Name,
    /// Removes the empty folders below it first.
    #[arg(default = false)]
    recurse: bool,
    /// Returns `result`, and the lists `deleted` and `errors`.
    #[arg(default = false)]
    verbose: bool,
    /// Spares the folders that changed within this many days.
    older_than: Option<u32>,
) -> Result<Value> {
    require_absolute(&path, RELATIVE)?;
    if !path.is_dir() {
        return Err(Error::invalid(format!("A valid directory was not specified: {path}")));
    }
    let pruned = Pruned::run(sys, &path, recurse, older_than)?;
    let (result, mut report) = (pruned.succeeded(recurse), pruned.into_map());
    report.insert("result", result);
    Ok(if verbose { report.into() } else { result.into() })
}

/// Renames a file or a folder within one file system.
#[function(example = "file.rename /etc/motd /etc/motd.old")]
pub fn rename(_sys: &Modify, src: Name, dst: Name) -> Result<bool> {
    require_absolute(&src, RELATIVE)?;
    tree::rename(&src, &dst).with_context(|| format!("Could not rename '{src}' to '{dst}'"))?;
    Ok(true)
}

/// Moves a file or a folder. If `dst` is a folder, into that.
#[function(example = "file.move /tmp/app.tar /srv")]
pub fn r#move(
    sys: &Modify,
    src: Name,
    dst: Name,
    #[arg(default = false)] disallow_copy_and_unlink: bool,
) -> Result<Value> {
    if disallow_copy_and_unlink {
        return rename(sys, src, dst).map(Value::from);
    }
    require_absolute(&src, "Source path must be absolute.")?;
    require_absolute(&dst, "Destination path must be absolute.")?;
    let to = if dst.is_dir() {
        dst.join(paths::basename(src.trimmed().as_str()))
    } else {
        dst.to_path_buf()
    };
    if (dst.is_dir() || src.is_dir()) && paths::is_taken(&to) {
        bail!(
            "Unable to move '{src}' to '{dst}': Destination path '{}' already exists",
            to.display()
        );
    }
    tree::transfer(sys, &src, &to)?;
    Ok(map! { "result" => true, "comment" => format!("'{src}' moved to '{dst}'") }.into())
}

/// Copies a file with its owner and mode, or with `recurse` a folder.
#[function(example = "file.copy /boot/config.txt /boot/config.orig")]
pub fn copy(
    sys: &Modify,
    src: Name,
    dst: Name,
    #[arg(default = false)] recurse: bool,
    /// Replaces the folder, in place of adding to it.
    #[arg(default = false)]
    remove_existing: bool,
) -> Result<bool> {
    require_absolute(&src, RELATIVE)?;
    let Ok(original) = src.metadata() else { bail!("No such file or directory '{src}'") };
    if (src.is_dir() || dst.is_dir()) && !recurse {
        return Err(Error::invalid(
            "Cannot copy overwriting a directory without recurse flag set to true!",
        ));
    }
    if dst.exists() && src.is_dir() != dst.is_dir() {
        bail!("Could not copy '{src}' to '{dst}': only one of them is a directory");
    }
    let (from, to, access) = (paths::resolve(&src), paths::resolve(&dst), Access::like(&original));
    if from == to {
        bail!("Could not copy '{src}' to '{dst}': they are the same");
    } else if !src.is_dir() {
        write::put(sys, &to, &Content::File(from), &access)?;
    } else if remove_existing || !dst.exists() {
        tree::make_folders(sys, &dst.trimmed().folder(), &Access::default())?;
        tree::copy(sys, &from, &to, None)?;
    } else {
        tree::copy_into(sys, &from, &to, None)?;
        access.impose(sys, &to, true)?;
    }
    Ok(true)
}

/// Makes `path` a symbolic link to `src`. With `force` or `atomic`, it replaces a file or a link.
#[function(example = "file.symlink /opt/app-1.2 /opt/app")]
pub fn symlink(
    sys: &Modify,
    src: PathBuf,
    path: Name,
    #[arg(default = false)] force: bool,
    #[arg(default = false)] atomic: bool,
    /// Makes no difference, as in Salt: a broken link is in the way with or without it.
    #[arg(default = true)]
    _follow_symlinks: bool,
) -> Result<bool> {
    require_absolute(&path, &format!("Link path must be absolute: {path}"))?;
    match path.read_link() {
        Ok(current) if current == src => return Ok(true),
        _ if force || atomic || !paths::is_taken(&path) => {}
        Ok(_) => bail!("Found existing symlink: {path}"),
        Err(_) => bail!("Existing path is not a symlink: {path}"),
    }
    tree::link(sys, &src, &path).map(|()| true)
}

/// Creates an empty file, or sets the times of one that exists.
#[function(example = "file.touch /boot/ssh")]
pub fn touch(sys: &Modify, name: Name, #[arg(group)] times: Times) -> Result<bool> {
    times.set(sys, &name).map(|()| true)
}
