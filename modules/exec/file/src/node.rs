//! Device files and named pipes.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use pinch_sdk::prelude::*;
use rustix::fs::{CWD, FileType, major, makedev, minor, mknodat};

use crate::access::{Access, Mode};
use crate::path::{self, Name};
use crate::tree;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Character,
    Block,
    Pipe,
}

impl Kind {
    pub fn named(letter: &str) -> Result<Self> {
        match letter {
            "c" => Ok(Self::Character),
            "b" => Ok(Self::Block),
            "p" => Ok(Self::Pipe),
            _ => Err(Error::invalid(format!(
                "Node type unavailable: '{letter}'. Available node types are character ('c'), block ('b'), and pipe ('p')"
            ))),
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Character => "Character device",
            Self::Block => "Block device",
            Self::Pipe => "Fifo pipe",
        }
    }

    fn file_type(self) -> FileType {
        match self {
            Self::Character => FileType::CharacterDevice,
            Self::Block => FileType::BlockDevice,
            Self::Pipe => FileType::Fifo,
        }
    }

    pub fn is_at(self, path: &Path) -> bool {
        path.metadata().is_ok_and(|found| FileType::from_raw_mode(found.mode()) == self.file_type())
    }

    /// Makes a node, unless the name is taken.
    pub fn create(
        self,
        sys: &Modify,
        name: &Name,
        [major, minor]: [u32; 2],
        access: &Access,
    ) -> Result<Done> {
        if path::is_taken(name) {
            return Ok(Done::failed(format!("File {name} exists and cannot be overwritten")));
        }
        // Closed to all until it has its owner.
        let closed = rustix::fs::Mode::empty();
        mknodat(CWD, &**name, self.file_type(), closed, makedev(major, minor))
            .with_context(|| format!("cannot create {name}"))?;
        access.impose(sys, name, false)?;
        tree::sync_name(name);
        Ok(self.created(name))
    }

    pub fn created(self, name: &Name) -> Done {
        Done::new("").with_changes(map! { "new" => format!("{} {name} created.", self.title()) })
    }
}

#[derive(ArgumentGroup)]
pub struct Node {
    pub name: Name,
    /// `c` for a character device, `b` for a block device or `p` for a pipe.
    pub ntype: String,
    #[arg(default = 0)]
    pub major: u32,
    #[arg(default = 0)]
    pub minor: u32,
    user: Option<Value>,
    group: Option<Value>,
    #[arg(default = "0600")]
    mode: Mode,
}

impl Node {
    pub fn access(&self) -> Result<Access> {
        Access::new(self.user.clone(), self.group.clone(), Some(self.mode))
    }

    pub fn create(&self, sys: &Modify, kind: Kind, access: &Access) -> Result<Done> {
        self.name.require_absolute()?;
        tree::make_folders(sys, &self.name.folder(), &access.with_mode(None))?;
        kind.create(sys, &self.name, [self.major, self.minor], access)
    }
}

/// The major and minor numbers, which are zero for what is no device.
pub fn numbers(path: &Path) -> [u32; 2] {
    let device = path.metadata().map_or(0, |found| found.rdev());
    [major(device), minor(device)]
}
