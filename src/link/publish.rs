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

#[cfg(test)]
mod tests {
    use pinch_sdk::{map, msgpack};
    use proptest::prelude::*;

    use super::*;
    use crate::link::testing::*;

    fn envelope(content: &[u8], signer: &Pair, scheme: Signing) -> Map {
        let sealed = key(1).seal(content);
        let sig = Value::Bytes(signer.private.sign(scheme, &sealed).unwrap());
        map! { "enc" => "aes", "load" => Value::Bytes(sealed), "sig_algo" => scheme.name(), "sig" => sig }
    }

    fn job() -> Map {
        map! { "fun" => "test.ping" }
    }

    fn signed_by(signer: &Pair) -> Map {
        envelope(&msgpack::encode(&job()), signer, Signing::Pkcs1Sha1)
    }

    fn check(envelope: &Map, allow_unsigned: bool) -> Result<Map, Dropped> {
        Verified::new(&msgpack::encode(envelope), &MASTER.public, allow_unsigned)?.open(&key(1))
    }

    #[test]
    fn either_algorithm_serves_and_no_other() {
        for scheme in Signing::ALL {
            let mut publish = envelope(&msgpack::encode(&job()), &MASTER, scheme);
            assert_eq!(check(&publish, false), Ok(job()));
            for name in ["PKCS1v15-SHA256".into(), "none".into(), Value::Null] {
                publish.insert("sig_algo", name);
                assert_eq!(check(&publish, true), Err(Dropped::UnknownAlgorithm));
            }
        }
    }

    #[test]
    fn holding_the_publish_key_is_not_enough() {
        let mut forged = signed_by(&STRANGER);
        assert_eq!(check(&forged, false), Err(Dropped::Forged));
        assert_eq!(check(&forged, true), Err(Dropped::Forged));
        forged.remove("sig");
        assert_eq!(check(&forged, false), Err(Dropped::Unsigned));
        assert_eq!(check(&forged, true), Ok(job()));
    }

    #[test]
    fn a_clear_publish_is_dropped() {
        let mut publish = signed_by(&MASTER);
        publish.insert("enc", "clear");
        assert_eq!(check(&publish, true), Err(Dropped::NotEncrypted));
    }

    #[test]
    fn even_the_masters_job_has_a_depth_limit() {
        let deep = [&b"\x81\xa3arg"[..], &[0x91; 100_000], &[0xc0]].concat();
        let publish = envelope(&deep, &MASTER, Signing::Pkcs1Sha1);
        assert_eq!(check(&publish, false), Err(Dropped::Malformed));
    }

    #[test]
    fn other_minions_copies_are_dropped() {
        let topics = Topics::new("abc");
        let payload = |frames: &[&str]| topics.payload(frames.iter().map(|&f| f.into()).collect());
        let own = "a9993e364706816aba3e25717850c26c9cd0d89d";
        for frames in [&["job"][..], &["broadcast", "job"], &[own, "job"]] {
            assert_eq!(payload(frames), Some("job".into()));
        }
        assert_eq!(payload(&["syndic", "job"]), None);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_hostile_publish_is_verified(
            bytes: Vec<u8>,
            fields in hostile_map(&["enc", "load", "sig", "sig_algo"]),
        ) {
            let mut encrypted = fields.clone();
            encrypted.insert("enc", "aes");
            for payload in [bytes, msgpack::encode(&fields), msgpack::encode(&encrypted)] {
                prop_assert!(Verified::new(&payload, &MASTER.public, false).is_err());
            }
        }
    }
}
