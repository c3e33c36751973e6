//! A file that is read whole, edited as text and put back.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;

use crate::access::Access;
use crate::backup::Suffix;
use crate::content::{self, Content};
use crate::{diff, path, write};

/// These private characters stand for the bytes that are not UTF-8, so that those survive an edit.
const STAND_INS: RangeInclusive<u32> = 0x10_ff80..=0x10_ffff;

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
}

fn stood_for(character: char) -> Option<u8> {
    STAND_INS.contains(&character.into()).then_some(character as u8)
}

pub fn decode(bytes: &[u8]) -> String {
    let stand_ins = |bytes: &[u8]| -> String {
        bytes
            .iter()
            .filter_map(|byte| char::from_u32(STAND_INS.start() | u32::from(*byte)))
            .collect()
    };
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match stood_for(character) {
                // The file itself holds such a character.
                Some(_) => text += &stand_ins(character.encode_utf8(&mut [0; 4]).as_bytes()),
                None => text.push(character),
            }
        }
        text += &stand_ins(chunk.invalid());
    }
    text
}

pub fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match stood_for(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{decode, encode};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_bytes_come_back(start: Vec<u8>, middle in "[aé\u{10ff7f}-\u{10ffff}]{0,4}", end: Vec<u8>) {
            let bytes = [start, middle.into(), end].concat();
            prop_assert_eq!(encode(&decode(&bytes)), bytes);
        }
    }
}
