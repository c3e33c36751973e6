//! Whether to believe a publish, without IO.

use std::fmt;

use pinch_sdk::{Map, Value};
use sha1::{Digest, Sha1};

use super::crypto::{self, PublicKey, Signing, SymmetricKey};
use super::message::{bytes_field, decode_content, decode_envelope};

/// Why a publish is dropped. None of these quotes it, since anyone may have written it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dropped {
    Malformed,
    NotEncrypted,
    Unsigned,
    UnknownAlgorithm,
    Forged,
    /// Sealed with another publish key: a newer one, or an older one if it is a replay.
    OtherKey,
    Replayed,
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Malformed => "is malformed, or too deep or large to decode",
            Self::NotEncrypted => "is not encrypted",
            Self::Unsigned => "is not signed; turn sign_pub_messages on in the master",
            Self::UnknownAlgorithm => "names an unknown signing algorithm",
            Self::Forged => "is not signed by the master's key",
            Self::OtherKey => "is not sealed with the master's present key",
            Self::Replayed => "is a replay",
        })
    }
}

/// The topics that a master with `zmq_filtering` sends this minion's jobs under.
pub struct Topics(pub [String; 2]);

impl Topics {
    pub fn new(id: &str) -> Self {
        Self(["broadcast".to_owned(), crypto::hex(&Sha1::digest(id))])
    }

    /// The publish in a message, with or without a topic, unless that is another minion's copy.
    pub fn payload(&self, mut frames: Vec<Vec<u8>>) -> Option<Vec<u8>> {
        let payload = frames.pop()?;
        let is_ours = |topic: &Vec<u8>| self.0.iter().any(|ours| ours.as_bytes() == topic);
        frames.iter().all(is_ours).then_some(payload)
    }
}

/// A publish that has passed the signature check, which is the only way to get one.
pub struct Verified {
    envelope: Value,
}

impl Verified {
    /// Every accepted minion holds the publish key, so only the signature shows who sent a job.
    pub fn new(payload: &[u8], master: &PublicKey, allow_unsigned: bool) -> Result<Self, Dropped> {
        let envelope = decode_envelope(payload).map_err(|_| Dropped::Malformed)?;
        if envelope.get("enc").and_then(Value::as_str) != Some("aes") {
            return Err(Dropped::NotEncrypted);
        }
        let sealed = bytes_field(&envelope, "load").ok_or(Dropped::Malformed)?;
        match bytes_field(&envelope, "sig") {
            Some(signature) => {
                let scheme = match envelope.get("sig_algo") {
                    Some(name) => name.as_str().and_then(Signing::named),
                    None => Some(Signing::Pkcs1Sha1),
                };
                if !master.verifies(scheme.ok_or(Dropped::UnknownAlgorithm)?, sealed, signature) {
                    return Err(Dropped::Forged);
                }
            }
            None if allow_unsigned => {}
            None => return Err(Dropped::Unsigned),
        }
        Ok(Self { envelope })
    }

    pub fn open(&self, key: &SymmetricKey) -> Result<Map, Dropped> {
        let plain = bytes_field(&self.envelope, "load").and_then(|sealed| key.open(sealed));
        let job = decode_content(&plain.ok_or(Dropped::OtherKey)?).and_then(Value::parse);
        job.map_err(|_| Dropped::Malformed)
    }
}
