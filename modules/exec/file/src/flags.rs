//! The inode flags that `chattr` sets, which Salt calls `attrs`.

use std::fs::File;
use std::path::Path;
use std::{fmt, io};

use pinch_sdk::prelude::*;
use rustix::fs::{IFlags, OFlags, ioctl_getflags, ioctl_setflags};

use crate::access::add_failure;

/// Says how the data is stored, and is not for users to clear.
const EXTENTS: u32 = 0x8_0000;
/// In the order of `lsattr`.
const LETTERS: [(char, u32); 14] = [
    ('s', 0x1),
    ('u', 0x2),
    ('S', 0x8),
    ('D', 0x1_0000),
    ('i', 0x10),
    ('a', 0x20),
    ('d', 0x40),
    ('A', 0x80),
    ('c', 0x4),
    ('j', 0x4000),
    ('t', 0x8000),
    ('T', 0x2_0000),
    ('e', EXTENTS),
    ('C', 0x80_0000),
];

#[derive(Clone)]
pub struct Flags {
    given: String,
    bits: u32,
}

impl FromValue for Flags {
    fn from_value(value: Value) -> Result<Self> {
        let given: String = value.parse()?;
        let bits = given.chars().try_fold(0, |bits, wanted| {
            match LETTERS.iter().find(|(letter, _)| *letter == wanted) {
                Some((_, bit)) => Ok(bits | bit),
                None => Err(Error::invalid(format!("'{wanted}' is not a file attribute"))),
            }
        })?;
        Ok(Self { given, bits })
    }
}

impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.given)
    }
}

impl Flags {
    /// Salt's record of the change that a file needs. A file system without flags has none set.
    pub fn difference(&self, path: &Path) -> Option<Map> {
        let current = open(path).map_or(0, |(_, bits)| bits);
        let set = LETTERS.iter().filter(|(_, bit)| current & bit != 0);
        let old: String = set.map(|(letter, _)| letter).collect();
        (self.laid_over(current) != current).then(|| map! { "old" => old, "new" => &self.given })
    }

    pub fn enforce(&self, _: &Modify, path: &Path, done: &mut Done) {
        let Some(change) = self.difference(path) else { return };
        let set = open(path).and_then(|(file, current)| {
            Ok(ioctl_setflags(file, IFlags::from_bits_retain(self.laid_over(current)))?)
        });
        match set {
            Ok(()) => drop(done.changes.insert("attrs", change)),
            Err(error) => {
                add_failure(done, &format!("Failed to change attributes to {self}: {error}"))
            }
        }
    }

    fn laid_over(&self, current: u32) -> u32 {
        let managed = LETTERS.iter().fold(0, |all, (_, bit)| all | bit) & !EXTENTS;
        current & !managed | self.bits & managed
    }
}

fn open(path: &Path) -> io::Result<(File, u32)> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, rustix::fs::Mode::empty())?);
    let bits = ioctl_getflags(&file)?.bits();
    Ok((file, bits))
}
