//! Reads one section of an ELF object without mapping it, and refuses objects that would crash or
//! confuse the dynamic linker.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use pinch_sdk::{Context, Error, Result, bail};

/// The most that is read in one piece: a header table, the section names or a manifest.
const MAX_READ: u64 = 4 << 20;
const WORD: usize = size_of::<usize>();
const MACHINES: [(u64, &str); 5] =
    [(3, "x86"), (40, "arm"), (62, "x86_64"), (183, "aarch64"), (243, "riscv64")];

/// A stretch of an open file: all of a module's file, or its place inside the executable.
#[derive(Clone)]
pub struct Extent {
    pub file: Arc<File>,
    pub start: u64,
    pub length: u64,
}

impl Extent {
    pub fn whole(file: Arc<File>) -> Result<Self> {
        let length = file.metadata().context("cannot read it")?.len();
        Ok(Self { file, start: 0, length })
    }

    pub fn part(&self, offset: u64, length: u64) -> Result<Self> {
        match offset.checked_add(length) {
            Some(end) if end <= self.length => {
                Ok(Self { file: self.file.clone(), start: self.start + offset, length })
            }
            _ => bail!("it is truncated: it ends after {} bytes", self.length),
        }
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        if self.length > MAX_READ {
            bail!("it has a table or manifest of more than {MAX_READ} bytes");
        }
        let mut bytes = vec![0; self.length as usize];
        self.file.read_exact_at(&mut bytes, self.start).context("cannot read it")?;
        Ok(bytes)
    }
}

/// A little-endian field. Only this machine's class is read, so a word is a `usize`.
fn field(record: &[u8], offset: usize, width: usize) -> u64 {
    record[offset..offset + width].iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}

/// Finds the section called `name`, once the object is known to be whole and for this machine.
pub fn section(object: &Extent, name: &str) -> Result<Extent> {
    let header = read_header(object)?;
    let (program_size, section_size) = (8 + 6 * WORD, 16 + 6 * WORD);
    let table = |offset_at, count_at, size: usize| {
        let length = field(&header, count_at, 2) * size as u64;
        object.part(field(&header, offset_at, WORD), length)?.read()
    };

    // Touching a mapped page beyond the end of its file is a SIGBUS.
    for segment in table(24 + WORD, 32 + 3 * WORD, program_size)?.chunks_exact(program_size) {
        object.part(field(segment, WORD, WORD), field(segment, 4 * WORD, WORD))?;
    }

    let sections = table(24 + 2 * WORD, 36 + 3 * WORD, section_size)?;
    let content = |section: &[u8]| {
        object.part(field(section, 8 + 2 * WORD, WORD), field(section, 8 + 3 * WORD, WORD))
    };
    let absent = || Error::failed(format!("it has no {name} section, so it is no Pinch module"));
    let names_index = field(&header, 38 + 3 * WORD, 2) as usize;
    let names = sections.chunks_exact(section_size).nth(names_index).ok_or_else(absent)?;
    let names = content(names)?.read()?;
    let wanted = sections.chunks_exact(section_size).find(|section| {
        let own = names.get(field(section, 0, 4) as usize..).unwrap_or_default();
        own.split(|byte| *byte == 0).next() == Some(name.as_bytes())
    });
    content(wanted.ok_or_else(absent)?)
}

fn read_header(object: &Extent) -> Result<Vec<u8>> {
    let length = 40 + 3 * WORD as u64;
    let header = object.part(0, object.length.min(length))?.read()?;
    if !header.iter().zip(b"\x7fELF").all(|(found, magic)| found == magic) {
        bail!("it is not an ELF object");
    }
    object.part(0, length)?;
    let code = field(&header, 18, 2);
    let known = MACHINES.iter().find(|(known, _)| *known == code);
    let machine = known.map_or("an unknown architecture", |(_, name)| name);
    let (bits, little_endian) = (usize::from(header[4]) * 32, header[5] == 1);
    let ours = std::env::consts::ARCH;
    if machine != ours || bits != WORD * 8 || !little_endian {
        bail!("it has the wrong architecture: it was built for {machine} ({bits}-bit), not {ours}");
    }
    Ok(header)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn text_section_of(bytes: &[u8]) -> Result<u64> {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        Ok(section(&Extent::whole(Arc::new(file))?, ".text")?.length)
    }

    fn program() -> Vec<u8> {
        std::fs::read("/bin/true").unwrap()
    }

    #[test]
    fn finds_a_section_of_a_real_object() {
        assert!(text_section_of(&program()).unwrap() > 0);
    }

    #[test]
    fn names_what_is_wrong() {
        let mut foreign = program();
        foreign[18] = 3;
        let error = |bytes: &[u8]| text_section_of(bytes).unwrap_err().message;
        assert!(error(&foreign).contains("built for x86 "));
        assert!(error(b"#!/bin/sh").contains("not an ELF object"));
        for length in [0, 3, 30, 5000, foreign.len() - 1] {
            assert!(error(&program()[..length]).contains("truncated"), "{length}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn damaged_headers_never_point_outside_the_file(
            damage in prop::collection::vec((0..2000usize, any::<bool>(), any::<u8>()), 1..40),
        ) {
            let mut bytes = program();
            let last = bytes.len() - 1;
            for (place, from_end, byte) in damage {
                bytes[if from_end { last - place } else { place }] = byte;
            }
            prop_assert!(text_section_of(&bytes).unwrap_or(0) <= bytes.len() as u64);
        }
    }
}
