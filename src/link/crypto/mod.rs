//! Salt's use of RSA, AES and HMAC. Nothing here implements `Debug`, so no key reaches a log.

mod asymmetric;
mod symmetric;

use std::fmt::Write;

pub use asymmetric::{Encryption, PrivateKey, PublicKey, Signing};
pub use symmetric::SymmetricKey;

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the kernel gives random bytes");
    bytes
}

/// A random number from 0 to 1.
pub fn chance() -> f64 {
    f64::from(u32::from_ne_bytes(random())) / f64::from(u32::MAX)
}

/// 32 fresh hex characters, which tie a reply to its request.
pub fn nonce() -> String {
    hex(&random::<16>())
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}
