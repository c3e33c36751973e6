//! Functions on device files, named pipes and hard links.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use pinch_sdk::prelude::*;

use super::{as_result, require_absolute};
use crate::access::{Access, Mode};
use crate::node::{self, Kind, Node};
use crate::path::Name;
use crate::tree;

/// Tells whether a path leads to a character device.
#[function(example = "file.is_chrdev /dev/i2c-1")]
pub fn is_chrdev(name: Name) -> bool {
    Kind::Character.is_at(&name)
}

/// Tells whether a path leads to a block device.
#[function(example = "file.is_blkdev /dev/mmcblk0")]
pub fn is_blkdev(name: Name) -> bool {
    Kind::Block.is_at(&name)
}

/// Tells whether a path leads to a named pipe.
#[function(example = "file.is_fifo /run/initctl")]
pub fn is_fifo(name: Name) -> bool {
    Kind::Pipe.is_at(&name)
}

/// Returns a device's major and minor numbers, or two zeros for any other file.
#[function(example = "file.get_devmm /dev/mmcblk0")]
pub fn get_devmm(name: Name) -> Vec<u32> {
    node::numbers(&name).into()
}

#[derive(ArgumentGroup)]
pub struct NodeAccess {
    user: Option<Value>,
    group: Option<Value>,
    #[arg(default = "0660")]
    mode: Mode,
}

impl NodeAccess {
    fn make(self, sys: &Modify, kind: Kind, name: &Name, numbers: [u32; 2]) -> Result<Map> {
        let access = Access::new(self.user, self.group, Some(self.mode))?;
        access.require_known()?;
        let done = match sys.option("test")? {
            true => Done { result: None, ..kind.created(name) },
            false => kind.create(sys, name, numbers, &access)?,
        };
        Ok(as_result(name, done))
    }
}

/// Creates a character device.
#[function(example = "file.mknod_chrdev /srv/jail/dev/null 1 3 mode=0666")]
pub fn mknod_chrdev(
    sys: &Modify,
    name: Name,
    major: u32,
    minor: u32,
    #[arg(group)] access: NodeAccess,
) -> Result<Map> {
    access.make(sys, Kind::Character, &name, [major, minor])
}

/// Creates a block device.
#[function(example = "file.mknod_blkdev /dev/loop8 7 8 group=disk")]
pub fn mknod_blkdev(
    sys: &Modify,
    name: Name,
    major: u32,
    minor: u32,
    #[arg(group)] access: NodeAccess,
) -> Result<Map> {
    access.make(sys, Kind::Block, &name, [major, minor])
}

/// Creates a named pipe.
#[function(example = "file.mknod_fifo /run/readings user=pi")]
pub fn mknod_fifo(sys: &Modify, name: Name, #[arg(group)] access: NodeAccess) -> Result<Map> {
    access.make(sys, Kind::Pipe, &name, [0, 0])
}

/// Creates a device or a named pipe, and the folders that lead to it.
#[function(example = "file.mknod /srv/jail/dev/null c 1 3")]
pub fn mknod(sys: &Modify, #[arg(group)] node: Node) -> Result<Map> {
    let (kind, access) = (Kind::named(&node.ntype)?, node.access()?);
    access.require_known()?;
    let done = match sys.option("test")? {
        true => Done { result: None, ..kind.created(&node.name) },
        false => node.create(sys, kind, &access)?,
    };
    Ok(as_result(&node.name, done))
}

/// Makes `path` a hard link to `src`.
#[function(example = "file.link /srv/app.img /srv/app.previous")]
pub fn link(_sys: &Modify, src: Name, path: PathBuf) -> Result<bool> {
    require_absolute(&src, "File path must be absolute.")?;
    fs::hard_link(&src, &path).with_context(|| format!("Could not create '{}'", path.display()))?;
    tree::sync_name(&path);
    Ok(true)
}

/// Tells whether a file has more than one name. A missing one gives an empty mapping.
#[function(example = "file.is_hardlink /usr/bin/gunzip")]
pub fn is_hardlink(path: Name) -> Result<Value> {
    require_absolute(&path, "Path to file must be absolute.")?;
    Ok(path.symlink_metadata().map_or(Map::new().into(), |found| (found.nlink() > 1).into()))
}
