//! The hash functions, by the names that Python's `hashlib` has for them.

use std::io::{self, Read};

use hmac::digest::block_api::BlockSizeUser;
use hmac::{KeyInit, Mac, SimpleHmac};
use pinch_sdk::prelude::*;
use sha2::Digest;

pub struct Algorithm {
    pub digest: fn(&mut dyn Read) -> io::Result<Vec<u8>>,
    /// Takes the key and then the message.
    pub hmac: fn(&[u8], &[u8]) -> Result<Vec<u8>>,
}

impl Algorithm {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "md5" => Self::of::<md5::Md5>(),
            "sha1" => Self::of::<sha1::Sha1>(),
            "sha224" => Self::of::<sha2::Sha224>(),
            "sha256" => Self::of::<sha2::Sha256>(),
            "sha384" => Self::of::<sha2::Sha384>(),
            "sha512" => Self::of::<sha2::Sha512>(),
            _ => bail!("Hash func '{name}' is not supported."),
        })
    }

    fn of<D: Digest + BlockSizeUser>() -> Self {
        Self { digest: digest::<D>, hmac: hmac::<D> }
    }
}

fn digest<D: Digest>(source: &mut dyn Read) -> io::Result<Vec<u8>> {
    let (mut hasher, mut chunk) = (D::new(), [0; 16 << 10]);
    loop {
        match source.read(&mut chunk) {
            Ok(0) => return Ok(hasher.finalize().to_vec()),
            Ok(length) => hasher.update(&chunk[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

fn hmac<D: Digest + BlockSizeUser>(key: &[u8], message: &[u8]) -> Result<Vec<u8>> {
    let signer = SimpleHmac::<D>::new_from_slice(key).context("cannot use the secret")?;
    Ok(signer.chain_update(message).finalize().into_bytes().to_vec())
}
