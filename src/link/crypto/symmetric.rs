//! Sealed messages: AES-192-CBC, then HMAC-SHA256 over the IV and the ciphertext.

use aes::Aes192;
use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use base64ct::{Base64, Encoding};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

/// Starts every plaintext. No pickling is involved.
const PREFIX: &[u8] = b"pickle::";
const BLOCK: usize = 16;
const TAG: usize = 32;

#[derive(Clone)]
pub struct SymmetricKey {
    cipher: [u8; 24],
    mac: [u8; 32],
}

impl SymmetricKey {
    /// Reads a key as it travels: 76 base64 characters.
    pub fn from_base64(text: &[u8]) -> Option<Self> {
        let mut buffer = [0; 56];
        let (cipher, mac) = Base64::decode(text, &mut buffer).ok()?.split_first_chunk()?;
        Some(Self { cipher: *cipher, mac: mac.try_into().ok()? })
    }

    /// Names the key without revealing it.
    pub fn id(&self) -> u64 {
        let digest = Sha256::new().chain_update(self.cipher).chain_update(self.mac).finalize();
        digest[..8].iter().fold(0, |id, byte| id << 8 | u64::from(*byte))
    }

    pub fn seal(&self, message: &[u8]) -> Vec<u8> {
        self.seal_with_iv(super::random(), message)
    }

    fn seal_with_iv(&self, iv: [u8; BLOCK], message: &[u8]) -> Vec<u8> {
        let length = PREFIX.len() + message.len();
        let end = BLOCK + (length + 1).next_multiple_of(BLOCK);
        let mut sealed = Vec::with_capacity(end + TAG);
        for part in [&iv, PREFIX, message] {
            sealed.extend_from_slice(part);
        }
        sealed.resize(end, 0);
        cbc::Encryptor::<Aes192>::new(&self.cipher.into(), &iv.into())
            .encrypt_padded::<Pkcs7>(&mut sealed[BLOCK..], length)
            .expect("there is room for the padding");
        let tag = self.authenticator(&sealed).finalize().into_bytes();
        sealed.extend_from_slice(&tag);
        sealed
    }

    /// The message inside, or `None` if this key did not seal it.
    pub fn open(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        let (covered, tag) = sealed.split_last_chunk::<TAG>()?;
        // In constant time and before decrypting, so that there is no padding oracle.
        self.authenticator(covered).verify_slice(tag).ok()?;
        let (iv, ciphertext) = covered.split_first_chunk::<BLOCK>()?;
        let mut plain = cbc::Decryptor::<Aes192>::new(&self.cipher.into(), &(*iv).into())
            .decrypt_padded_vec::<Pkcs7>(ciphertext)
            .ok()
            .filter(|plain| plain.starts_with(PREFIX))?;
        plain.drain(..PREFIX.len());
        Some(plain)
    }

    fn authenticator(&self, covered: &[u8]) -> Hmac<Sha256> {
        Hmac::new_from_slice(&self.mac).expect("HMAC takes any key length").chain_update(covered)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::link::crypto::hex;
    use crate::link::testing::{key, seeded};

    #[test]
    fn sealing_matches_salt() {
        let text = Base64::encode_string(&Vec::from_iter(0..56));
        let key = SymmetricKey::from_base64(text.as_bytes()).unwrap();
        let sealed = key.seal_with_iv([0; 16], b"\x81\xa1a\x01");
        assert_eq!(hex(&sealed[16..32]), "3022078b3f845122a2dc322ce723eb99");
        let tag = "6f924acbbfa669a898ac3a80591e006f96fd6df811c5aca4bb7c04507c4f217e";
        assert_eq!(hex(&sealed[32..]), tag);
    }

    #[test]
    fn a_key_of_another_length_is_refused() {
        for length in [0, 24, 55, 57] {
            let text = Base64::encode_string(&vec![0; length]);
            assert!(SymmetricKey::from_base64(text.as_bytes()).is_none(), "{length}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn only_what_was_sealed_opens(message: Vec<u8>, at: prop::sample::Index, flip in 1..=255_u8) {
            let mut sealed = key(1).seal(&message);
            prop_assert_eq!(key(1).open(&sealed), Some(message));
            prop_assert_eq!(key(2).open(&sealed), None);
            let at = at.index(sealed.len());
            prop_assert_eq!(key(1).open(&sealed[..at]), None);
            sealed[at] ^= flip;
            prop_assert_eq!(key(1).open(&sealed), None);
        }
    }
}
