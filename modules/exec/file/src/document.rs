//! A file that is read whole, edited as text and put back.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_textfile::{decode, encode};

use crate::access::Access;
use crate::backup::Suffix;
use crate::content::{self, Content};
use crate::{diff, path, write};

pub struct Document {
    /// With its links resolved.
    pub path: PathBuf,
    pub text: String,
}

impl Document {
    pub fn open(path: &Path) -> Result<Self> {
        let path = path::resolve(path);
        if !path.is_file() {
            return Err(Error::invalid(format!("File not found: {}", path.display())));
        }
        let bytes = content::read_whole(&path)?;
        if content::is_binary(&bytes) {
            return Err(Error::invalid(format!(
                "Cannot perform string replacements on a binary file: {}",
                path.display()
            )));
        }
        Ok(Self { text: decode(&bytes), path })
    }

    /// As [`Document::open`], where a missing file reads as empty.
    pub fn open_or_new(path: &Path) -> Result<Self> {
        if path.exists() {
            Self::open(path)
        } else {
            Ok(Self { path: path::resolve(path), text: String::new() })
        }
    }

    pub fn diff(&self, edited: &str) -> String {
        diff::unified(&encode(&self.text), &encode(edited))
    }

    pub fn save(&self, sys: &Modify, edited: &str, backup: &Suffix) -> Result<()> {
        backup.keep_copy(sys, &self.path)?;
        write::put(sys, &self.path, &Content::Bytes(encode(edited)), &Access::default()).map(drop)
    }

    pub fn save_in_place(&self, sys: &Modify, edited: &str, backup: &Suffix) -> Result<()> {
        backup.keep_copy(sys, &self.path)?;
        let written = pinch_textfile::overwrite(&self.path, &encode(edited));
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
