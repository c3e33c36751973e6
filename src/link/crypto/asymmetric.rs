//! RSA keys, in the schemes and the PEM text that Salt uses.

use base64ct::{Base64, Encoding};
use getrandom::SysRng;
use pinch_sdk::{Context, Error, Result};
use rsa::pkcs1::{DecodeRsaPrivateKey, DecodeRsaPublicKey, EncodeRsaPrivateKey};
use rsa::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePublicKey, LineEnding};
use rsa::traits::PublicKeyParts;
use rsa::{BoxedUint, hazmat};
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256};

use super::hex;

/// How symmetric keys are wrapped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encryption {
    OaepSha1,
    OaepSha224,
}

impl Encryption {
    pub fn named(name: &str) -> Option<Self> {
        [Self::OaepSha1, Self::OaepSha224].into_iter().find(|scheme| scheme.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::OaepSha1 => "OAEP-SHA1",
            Self::OaepSha224 => "OAEP-SHA224",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signing {
    Pkcs1Sha1,
    Pkcs1Sha224,
}

impl Signing {
    pub const ALL: [Self; 2] = [Self::Pkcs1Sha1, Self::Pkcs1Sha224];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scheme| scheme.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pkcs1Sha1 => "PKCS1v15-SHA1",
            Self::Pkcs1Sha224 => "PKCS1v15-SHA224",
        }
    }
}

#[derive(Clone)]
pub struct PublicKey {
    key: rsa::PublicKey,
    /// As it was read: the master compares, signs and fingerprints keys as text.
    pem: String,
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl PublicKey {
    pub fn from_pem(pem: &str) -> Option<Self> {
        let der = pem_content(pem)?;
        let key = rsa::PublicKey::from_public_key_der(&der).ok();
        let key = key.or_else(|| rsa::PublicKey::from_pkcs1_der(&der).ok())?;
        Some(Self { key, pem: pem.to_owned() })
    }

    pub fn pem(&self) -> &str {
        &self.pem
    }

    /// The SHA-256 fingerprints that `salt-key -F` prints, without their colons: of the base64
    /// lines (up to 3007), and of the whole text (3008).
    pub fn fingerprints(&self) -> [String; 2] {
        let hash = |lines: &mut dyn Iterator<Item = &str>| {
            let add = |hash: Sha256, line| hash.chain_update(line).chain_update("\n");
            hex(&lines.fold(Sha256::new(), add).finalize())
        };
        [hash(&mut base64_lines(&self.pem)), hash(&mut self.pem.trim().lines())]
    }

    pub fn wrap(&self, scheme: Encryption, secret: &[u8]) -> Result<Vec<u8>> {
        match scheme {
            Encryption::OaepSha1 => self.key.oaep_encrypt::<Sha1>(secret),
            Encryption::OaepSha224 => self.key.oaep_encrypt::<Sha224>(secret),
        }
        .context("cannot encrypt to the master's key")
    }

    pub fn verifies(&self, scheme: Signing, message: &[u8], signature: &[u8]) -> bool {
        match scheme {
            Signing::Pkcs1Sha1 => self.key.pkcs1v15_verify::<Sha1>(message, signature),
            Signing::Pkcs1Sha224 => self.key.pkcs1v15_verify::<Sha224>(message, signature),
        }
        .is_ok()
    }

    pub fn verifies_x931(&self, message: &[u8], signature: &[u8]) -> bool {
        let modulus = self.key.n().as_ref();
        let signature = BoxedUint::from_be_slice(signature, self.key.n_bits_precision()).ok();
        let recovered = signature
            .filter(|signature| signature < modulus)
            .and_then(|signature| hazmat::rsa_encrypt(&self.key, &signature).ok());
        // The signer sends the smaller of s and n - s.
        recovered.zip(x931_block(&self.key, message)).is_some_and(|(recovered, block)| {
            recovered == block || modulus.wrapping_sub(&recovered) == block
        })
    }
}

pub struct PrivateKey(rsa::PrivateKey);

impl PrivateKey {
    pub fn generate(bits: usize) -> Result<Self> {
        rsa::PrivateKey::new(&mut SysRng, bits).map(Self).context("cannot make a key")
    }

    pub fn from_pem(pem: &str) -> Option<Self> {
        let der = pem_content(pem)?;
        let key = rsa::PrivateKey::from_pkcs1_der(&der).ok();
        key.or_else(|| rsa::PrivateKey::from_pkcs8_der(&der).ok()).map(Self)
    }

    pub fn to_pem(&self) -> Result<impl AsRef<[u8]>> {
        self.0.to_pkcs1_pem(LineEnding::LF).context("cannot encode the private key")
    }

    pub fn public_key(&self) -> Result<PublicKey> {
        let key = self.0.to_public_key();
        let pem = key.to_public_key_pem(LineEnding::LF).context("cannot encode the public key")?;
        Ok(PublicKey { key, pem })
    }

    pub fn unwrap_secret(&self, scheme: Encryption, wrapped: &[u8]) -> Option<Vec<u8>> {
        match scheme {
            Encryption::OaepSha1 => self.0.oaep_decrypt::<Sha1>(wrapped).ok(),
            Encryption::OaepSha224 => self.0.oaep_decrypt::<Sha224>(wrapped).ok(),
        }
    }

    pub fn sign(&self, scheme: Signing, message: &[u8]) -> Result<Vec<u8>> {
        match scheme {
            Signing::Pkcs1Sha1 => self.0.pkcs1v15_sign::<Sha1>(message),
            Signing::Pkcs1Sha224 => self.0.pkcs1v15_sign::<Sha224>(message),
        }
        .context("cannot sign")
    }

    pub fn sign_x931(&self, message: &[u8]) -> Result<Vec<u8>> {
        let key = &self.0;
        let block =
            x931_block(key, message).ok_or_else(|| Error::failed("the key is too small"))?;
        let signature =
            hazmat::rsa_decrypt_and_check(key, Some(&mut SysRng), &block).context("cannot sign")?;
        let bytes = key.n().as_ref().wrapping_sub(&signature).min(signature).to_be_bytes();
        Ok(bytes[bytes.len() - key.size()..].to_vec())
    }
}

/// X9.31 padding as Salt applies it: no hashing, and no byte that names a hash.
fn x931_block(key: &impl PublicKeyParts, message: &[u8]) -> Option<BoxedUint> {
    let filler = vec![0xbb; key.size().checked_sub(message.len() + 3)?];
    let block = [&[0x6b], &filler[..], &[0xba], message, &[0xcc]].concat();
    BoxedUint::from_be_slice(&block, key.n_bits_precision()).ok()
}

fn base64_lines(pem: &str) -> impl Iterator<Item = &str> {
    let lines = pem.lines().map(str::trim).filter(|line| !line.is_empty());
    let body = lines.skip_while(|line| !line.contains("-----BEGIN")).skip(1);
    body.take_while(|line| !line.starts_with("-----END"))
}

/// Takes any line width and line ending, as OpenSSL does and the `rsa` crate does not.
fn pem_content(pem: &str) -> Option<Vec<u8>> {
    pem.contains("-----END").then_some(())?;
    Base64::decode_vec(&base64_lines(pem).collect::<String>()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::testing::{MASTER, STRANGER};

    #[test]
    fn x931_verifies_the_signed_message_alone() {
        // Half of all signatures are sent as n - s.
        for byte in 0..16 {
            let signature = MASTER.private.sign_x931(&[byte]).unwrap();
            assert!(MASTER.public.verifies_x931(&[byte], &signature));
            assert!(!MASTER.public.verifies_x931(&[byte + 1], &signature));
            assert!(!STRANGER.public.verifies_x931(&[byte], &signature));
        }
        for signature in [&[][..], &[0; 128], &[0xff; 128], &[1; 4096]] {
            assert!(!MASTER.public.verifies_x931(b"salt", signature));
        }
    }

    #[test]
    fn line_endings_change_neither_key_nor_fingerprints() {
        let windows =
            PublicKey::from_pem(MASTER.public.pem().replace('\n', "\r\n").trim()).unwrap();
        assert!(windows == MASTER.public);
        assert_eq!(windows.fingerprints(), MASTER.public.fingerprints());
    }
}
