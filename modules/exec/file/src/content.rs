//! What goes into a file. Another file's content is streamed, never held.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;

/// How much is copied between two looks at whether the job was killed.
const STRIDE: u64 = 16 << 20;
const BLOCK: usize = 16 << 10;

pub enum Content {
    Bytes(Vec<u8>),
    File(PathBuf),
}

impl Content {
    /// At most `limit` bytes from the start.
    pub fn head(&self, limit: usize) -> Result<Cow<'_, [u8]>> {
        match self {
            Self::Bytes(bytes) => Ok(bytes[..bytes.len().min(limit)].into()),
            Self::File(path) => read_head(path, limit).map(Cow::from),
        }
    }

    /// Whether the file at `path` has exactly this content.
    pub fn is_in(&self, path: &Path) -> Result<bool> {
        let compare = || match self {
            Self::Bytes(bytes) => same(File::open(path)?, &bytes[..]),
            Self::File(source) => same(File::open(path)?, File::open(source)?),
        };
        compare().with_context(|| format!("cannot compare {}", path.display()))
    }

    pub fn pour(&self, sys: &Inspect, mut into: &File) -> io::Result<()> {
        match self {
            Self::Bytes(bytes) => into.write_all(bytes),
            Self::File(path) => {
                let source = File::open(path)?;
                while io::copy(&mut (&source).take(STRIDE), &mut into)? == STRIDE {
                    sys.check_cancelled().map_err(|error| io::Error::other(error.message))?;
                }
                Ok(())
            }
        }
    }
}

pub fn read_head(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let read = pinch_textfile::read_head(path, limit);
    read.with_context(|| format!("cannot read {}", path.display()))
}

/// The most that is held of a file to edit it, search it, render it or return it.
pub const READ_LIMIT: usize = 16 << 20;

pub fn read_whole(path: &Path) -> Result<Vec<u8>> {
    let bytes = read_head(path, READ_LIMIT + 1)?;
    if bytes.len() > READ_LIMIT {
        bail!("{} is over the limit of {} MiB for reading whole", path.display(), READ_LIMIT >> 20);
    }
    Ok(bytes)
}

// Sizes are no shortcut: the kernel's own files do not have the size that they report.
fn same(mut one: impl Read, mut other: impl Read) -> io::Result<bool> {
    let (mut ours, mut theirs) = (Vec::with_capacity(BLOCK), Vec::with_capacity(BLOCK));
    loop {
        one.by_ref().take(BLOCK as u64).read_to_end(&mut ours)?;
        other.by_ref().take(BLOCK as u64).read_to_end(&mut theirs)?;
        if ours != theirs || ours.len() < BLOCK {
            return Ok(ours == theirs);
        }
        ours.clear();
        theirs.clear();
    }
}

/// Salt's guess from the first 512 bytes.
pub fn is_binary(content: &[u8]) -> bool {
    pinch_textfile::is_binary(&content[..content.len().min(512)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_seen_past_a_whole_block() {
        let long = vec![7; 2 * BLOCK + 1];
        assert!(same(&long[..], &long[..]).unwrap());
        assert!(!same(&long[..2 * BLOCK], &long[..]).unwrap());
    }

    #[test]
    fn a_little_latin_1_is_still_text() {
        assert!(
            !is_binary(b"caf\xe9 au lait") && !is_binary("привет".as_bytes()) && !is_binary(b"")
        );
        assert!(is_binary(b"a\0bcdefgh") && is_binary(b"\xff\xfe\xfd"));
    }
}
