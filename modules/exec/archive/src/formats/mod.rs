//! Reads archives, a chunk at a time.

mod compression;
mod tar;
mod zip;

use std::path::PathBuf;

use pinch_sdk::prelude::*;

use crate::entry::{Entry, Sink};

const CHUNK: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Tar,
    Zip,
}

impl Format {
    /// The name of the format that a file's name suggests.
    pub fn guess(name: &str) -> Option<&'static str> {
        const TAR: &str =
            ".tar .tar.gz .tgz .tar.bz2 .tbz2 .tbz .tar.xz .txz .tar.lzma .tlz .tar.zst .tzst";
        let name = name.to_ascii_lowercase();
        let endings = [("tar", TAR), ("zip", ".zip"), ("rar", ".rar")];
        let fits = |endings: &str| endings.split(' ').any(|ending| name.ends_with(ending));
        endings.into_iter().find(|(_, endings)| fits(endings)).map(|(format, _)| format)
    }

    pub fn named(name: &str) -> Result<Option<Self>> {
        Ok(match name {
            "tar" => Some(Self::Tar),
            "zip" => Some(Self::Zip),
            "rar" => bail!("Pinch does not support rar archives"),
            _ => None,
        })
    }

    pub fn name(self) -> &'static str {
        if self == Self::Tar { "tar" } else { "zip" }
    }
}

pub struct Archive {
    pub path: PathBuf,
    pub format: Format,
    /// A command that prints a tar archive whose compression is not recognised.
    pub decompressor: Option<String>,
    pub password: Option<String>,
}

impl Archive {
    pub fn new(path: PathBuf, format: Format) -> Self {
        Self { path, format, decompressor: None, password: None }
    }

    /// Hands over every entry. When `only_listing`, the targets of a zip's links are left empty.
    pub fn read(&self, sys: &Inspect, sink: &mut dyn Sink, only_listing: bool) -> Result<()> {
        match self.format {
            Format::Tar => compression::read_tar(sys, self, sink),
            Format::Zip => zip::read(sys, self, sink, only_listing),
        }
    }

    /// Reads all content, and keeps none.
    pub fn try_out(&self, sys: &Inspect) -> Result<()> {
        struct Drain;
        impl Sink for Drain {
            fn begin(&mut self, _: Entry) -> Result<bool> {
                Ok(true)
            }
        }
        self.read(sys, &mut Drain, false)
    }

    pub fn is_encrypted(&self) -> Result<bool> {
        Ok(self.format == Format::Zip && zip::is_encrypted(&self.path)?)
    }
}
