//! Checksums of files, read a block at a time.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use pinch_sdk::prelude::*;
use sha2::Digest;

const BLOCK: u64 = 64 << 10;

#[derive(PartialEq, Eq)]
pub struct Checksum {
    pub algorithm: String,
    pub hex: String,
}

impl Checksum {
    pub fn of(sys: &Inspect, path: &Path, algorithm: &str) -> Result<Self> {
        let digest = match algorithm {
            "md5" => digest::<md5::Md5>,
            "sha1" => digest::<sha1::Sha1>,
            "sha224" => digest::<sha2::Sha224>,
            "sha256" => digest::<sha2::Sha256>,
            "sha384" => digest::<sha2::Sha384>,
            "sha512" => digest::<sha2::Sha512>,
            _ => {
                bail!("hash type '{algorithm}' is not md5, sha1, sha224, sha256, sha384 or sha512")
            }
        };
        Ok(Self { algorithm: algorithm.to_owned(), hex: digest(sys, path)? })
    }

    /// Whether there is a file at `path` with this checksum.
    pub fn fits(&self, sys: &Inspect, path: &Path) -> Result<bool> {
        Ok(path.is_file() && Self::of(sys, path, &self.algorithm)? == *self)
    }
}

impl FromValue for Checksum {
    fn from_value(value: Value) -> Result<Self> {
        let field = |name| Some(value.get(name)?.to_string().to_ascii_lowercase());
        match (field("hash_type"), field("hsum")) {
            (Some(algorithm), Some(hex)) if hex.bytes().all(|c| c.is_ascii_hexdigit()) => {
                Ok(Self { algorithm, hex })
            }
            _ => Err(value.mismatch("a hash_type and a hexadecimal hsum")),
        }
    }
}

pub fn sha256(text: &str) -> String {
    hex(&sha2::Sha256::digest(text))
}

fn digest<D: Digest>(sys: &Inspect, path: &Path) -> Result<String> {
    let reading = || format!("cannot read {}", path.display());
    let file = File::open(path).with_context(reading)?;
    let (mut state, mut block) = (D::new(), Vec::with_capacity(BLOCK as usize));
    loop {
        block.clear();
        let length = (&file).take(BLOCK).read_to_end(&mut block).with_context(reading)?;
        state.update(&block);
        if (length as u64) < BLOCK {
            return Ok(hex(&state.finalize()));
        }
        sys.check_cancelled()?;
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
