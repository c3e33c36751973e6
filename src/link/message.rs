//! Requests and their replies, without IO.

use pinch_sdk::{Error, Map, Result, Value, map, msgpack};

use super::crypto::{self, SymmetricKey};
use super::keys::Identity;
use super::settings::Settings;
use super::sign_in::Grant;

/// The only protocol version spoken: earlier ones let minions pass for each other.
pub const VERSION: i64 = 3;

const MAX_ENVELOPE_VALUES: usize = 256;
const MAX_CONTENT_VALUES: usize = 1_000_000;

/// Decodes what is not yet authenticated, which is always a handful of fields.
pub fn decode_envelope(bytes: &[u8]) -> Result<Value> {
    msgpack::decode_value(bytes, MAX_ENVELOPE_VALUES)
}

/// Decodes what the master is known to have sent.
pub fn decode_content(bytes: &[u8]) -> Result<Value> {
    msgpack::decode_value(bytes, MAX_CONTENT_VALUES)
}

pub fn bytes_field<'a>(map: &'a Value, name: &str) -> Option<&'a [u8]> {
    map.get(name)?.as_bytes()
}

/// Why a reply is not an answer.
#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    /// The session key may have expired. Anyone on the path can make it seem so.
    Refused,
    Invalid(String),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Invalid(error.message)
    }
}

fn invalid(reason: &str) -> Fault {
    Fault::Invalid(reason.to_owned())
}

/// A request, which can be sent more than once.
pub struct Request<'a> {
    settings: &'a Settings,
    identity: &'a Identity,
    cmd: &'a str,
    load: Map,
    nonce: String,
}

impl<'a> Request<'a> {
    pub fn new(
        settings: &'a Settings,
        identity: &'a Identity,
        cmd: &'a str,
        mut load: Map,
    ) -> Self {
        load.extend([("cmd", cmd), ("id", &settings.id)]);
        if cmd == "_pillar" {
            load.insert("ver", "2");
            // Without the field, the master renders an empty pillar and reports no error.
            load.get_or_insert("grains", Map::new());
        }
        Self { settings, identity, cmd, load, nonce: String::new() }
    }

    /// The bytes to send, under a new nonce: replies to earlier sendings no longer count.
    pub fn seal(&mut self, grant: &Grant, unix_time: u64) -> Result<Vec<u8>> {
        for stale in ["sig", "tok", "nonce"] {
            self.load.remove(stale);
        }
        self.load.insert("ts", unix_time);
        if self.settings.sign_returns && self.cmd == "_return" {
            let signed = msgpack::encode(&as_master_reads(self.load.clone().into()));
            let signature = self.identity.private.sign(self.settings.signing, &signed)?;
            self.load.insert("sig", Value::Bytes(signature));
        }
        self.nonce = crypto::nonce();
        self.load.insert("tok", Value::Bytes(self.identity.token.clone()));
        self.load.insert("nonce", &self.nonce);
        let sealed = grant.session_key.seal(&msgpack::encode(&self.load));
        Ok(msgpack::encode(&map! {
            "enc" => "aes",
            "version" => VERSION,
            "id" => &self.settings.id,
            "enc_algo" => self.settings.encryption.name(),
            "sig_algo" => self.settings.signing.name(),
            "load" => Value::Bytes(sealed),
        }))
    }

    pub fn open_reply(&self, grant: &Grant, reply: Vec<u8>) -> Result<Value, Fault> {
        let envelope = decode_envelope(&reply)?;
        drop(reply);
        match &envelope {
            Value::Str(hint) if hint == "bad load" => Err(Fault::Refused),
            // Ciphertext is never valid UTF-8 in practice, and so arrives as bytes.
            Value::Bytes(sealed) => {
                let plain = grant.session_key.open(sealed).ok_or(Fault::Refused)?;
                drop(envelope);
                let content = plain.strip_prefix(self.nonce.as_bytes()).ok_or_else(replayed)?;
                if self.cmd == "_pillar" {
                    return Err(invalid("the master failed to compile it; its log says why"));
                }
                Ok(decode_content(content)?)
            }
            Value::Map(map) if self.cmd == "_pillar" && map.contains_key("pillar") => {
                self.open_pillar(grant, &envelope)
            }
            _ => Err(invalid("the master could not handle it; its log says why")),
        }
    }

    /// Anyone can encrypt to the minion's key, so only the signature inside proves anything.
    fn open_pillar(&self, grant: &Grant, envelope: &Value) -> Result<Value, Fault> {
        let unreadable = || invalid("the reply cannot be decrypted");
        let wrapped_key = bytes_field(envelope, "key").ok_or_else(unreadable)?;
        let key = self.identity.private.unwrap_secret(self.settings.encryption, wrapped_key);
        let key = key.and_then(|key| SymmetricKey::from_base64(&key)).ok_or_else(unreadable)?;
        let plain = bytes_field(envelope, "pillar").and_then(|sealed| key.open(sealed));
        let signed = decode_envelope(&plain.ok_or_else(unreadable)?)?;

        let data = bytes_field(&signed, "data").unwrap_or_default();
        let signature = bytes_field(&signed, "sig").unwrap_or_default();
        if !grant.master_key.verifies(self.settings.signing, data, signature) {
            return Err(invalid("the reply is not signed by the master's key"));
        }
        let mut content = decode_content(data)?;
        if bytes_field(&content, "key") != Some(wrapped_key) {
            return Err(invalid("the reply was signed for another key"));
        }
        if bytes_field(&content, "nonce") != Some(self.nonce.as_bytes()) {
            return Err(replayed());
        }
        Ok(content.as_map_mut().and_then(|content| content.remove("pillar")).unwrap_or_default())
    }
}

fn replayed() -> Fault {
    invalid("the reply has the wrong nonce, and may be a replay")
}

/// The master checks a signature against its own encoding, in which all valid UTF-8 is text.
fn as_master_reads(value: Value) -> Value {
    match value {
        Value::Bytes(bytes) => Value::text_or_bytes(bytes),
        Value::List(items) => items.into_iter().map(as_master_reads).collect(),
        Value::Map(map) => {
            let entry = |(key, value)| (as_master_reads(key), as_master_reads(value));
            Value::Map(map.into_iter().map(entry).collect())
        }
        other => other,
    }
}

#[cfg(test)]
mod tests;
