//! Signing in, without IO: the request, and whether to believe the reply.

use base64ct::{Base64, Encoding};
use pinch_sdk::{Error, Map, Value, map, msgpack};
use sha2::{Digest, Sha256};

use super::crypto::{self, PublicKey, Signing, SymmetricKey};
use super::keys::{Identity, MASTER_KEY};
use super::message::{VERSION, bytes_field, decode_envelope};
use super::settings::Settings;

/// Why the link is down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    Unreachable,
    Pending,
    Rejected,
    /// The master answers, and is too old, full, or not to be trusted.
    Unusable,
}

impl Trouble {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unreachable => "unreachable",
            Self::Pending => "pending",
            Self::Rejected => "rejected",
            Self::Unusable => "unusable",
        }
    }

    pub fn because(self, reason: impl ToString) -> Failure {
        Failure { trouble: self, reason: reason.to_string() }
    }
}

#[derive(Debug, Clone)]
pub struct Failure {
    pub trouble: Trouble,
    pub reason: String,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::failed(failure.reason)
    }
}

/// The keys that a master is measured against.
#[derive(Default)]
pub struct Trust {
    /// The key that the master had when it first accepted this minion.
    pub pinned: Option<PublicKey>,
    /// With `verify_master_pubkey_sign`, the key that vouches for masters' keys.
    pub signer: Option<PublicKey>,
}

/// What an accepted minion is given.
pub struct Grant {
    pub master_key: PublicKey,
    pub publish_key: SymmetricKey,
    pub session_key: SymmetricKey,
    pub publish_port: u16,
}

/// One sign-in request, and what its reply must echo.
pub struct SignIn<'a> {
    settings: &'a Settings,
    identity: &'a Identity,
    trust: &'a Trust,
    nonce: String,
    token: String,
}

impl<'a> SignIn<'a> {
    pub fn new(settings: &'a Settings, identity: &'a Identity, trust: &'a Trust) -> Self {
        Self { settings, identity, trust, nonce: crypto::nonce(), token: crypto::nonce() }
    }

    pub fn request(&self, autosign_grains: Map) -> Result<Vec<u8>, Failure> {
        let mut load = map! {
            "cmd" => "_auth",
            "id" => &self.settings.id,
            "pub" => &self.identity.public_pem,
            "nonce" => &self.nonce,
            "enc_algo" => self.settings.encryption.name(),
            "sig_algo" => self.settings.signing.name(),
        };
        if let Some(pinned) = &self.trust.pinned {
            let token = pinned.wrap(self.settings.encryption, self.token.as_bytes());
            load.insert("token", Value::Bytes(token.map_err(unusable)?));
        }
        if !autosign_grains.is_empty() {
            load.insert("autosign_grains", autosign_grains);
        }
        Ok(msgpack::encode(&map! { "enc" => "clear", "version" => VERSION, "load" => load }))
    }

    pub fn judge(&self, reply: &[u8]) -> Result<Grant, Failure> {
        let envelope = decode_envelope(reply).map_err(|_| malformed())?;
        let (Some(signed), Some(signature)) =
            (bytes_field(&envelope, "load"), bytes_field(&envelope, "sig"))
        else {
            return Err(explain_unsigned(&envelope));
        };
        let load = decode_envelope(signed).map_err(|_| malformed())?;
        let offered = match load.get("pub_key") {
            Some(pem) => Some(pem.as_str().and_then(PublicKey::from_pem).ok_or_else(malformed)?),
            None => None,
        };
        if let Some(offered) = &offered {
            self.check_master_key(offered, &load)?;
        }
        // Before the first acceptance there is no key, and a refusal is only a hint.
        if let Some(key) = offered.as_ref().or(self.trust.pinned.as_ref())
            && !key.verifies(self.settings.signing, signed, signature)
        {
            return Err(unusable(format!(
                "its sign-in reply is not signed by the master's key. {}",
                self.advice_on_new_key()
            )));
        }
        if bytes_field(&load, "nonce") != Some(self.nonce.as_bytes()) {
            return Err(unusable("its sign-in reply has the wrong nonce, and may be a replay"));
        }
        match offered {
            Some(master_key) => self.open_grant(master_key, &load),
            None => Err(self.explain_refusal(&load)),
        }
    }

    fn check_master_key(&self, offered: &PublicKey, load: &Value) -> Result<(), Failure> {
        let fingerprints = offered.fingerprints();
        if self.settings.master_finger.as_ref().is_some_and(|pin| !fingerprints.contains(pin)) {
            return Err(unusable(
                "its key does not match master_finger; compare with `salt-key -F` on the master",
            ));
        }
        let is_pinned = self.trust.pinned.as_ref() == Some(offered);
        match &self.trust.signer {
            Some(_) if is_pinned && !self.settings.always_verify_signature => Ok(()),
            Some(signer) => check_vouched(signer, offered, load),
            None if is_pinned || self.trust.pinned.is_none() => Ok(()),
            None => Err(unusable(format!("its key has changed. {}", self.advice_on_new_key()))),
        }
    }

    fn advice_on_new_key(&self) -> String {
        let path = self.settings.pki_dir.join(MASTER_KEY);
        format!("If the master was given a new key on purpose, remove {}", path.display())
    }

    fn open_grant(&self, master_key: PublicKey, load: &Value) -> Result<Grant, Failure> {
        if load.get("session").is_none() {
            return Err(too_old());
        }
        let unwrapped = |field| {
            self.identity.private.unwrap_secret(self.settings.encryption, bytes_field(load, field)?)
        };
        // A vouched-for new key cannot open the token, which was wrapped to the old one.
        if self.trust.pinned.as_ref() == Some(&master_key)
            && unwrapped("token").as_deref() != Some(self.token.as_bytes())
        {
            return Err(unusable("it did not echo the sign-in token"));
        }
        let publish_key = unwrapped("aes").ok_or_else(malformed)?;
        let digest = crypto::hex(&Sha256::digest(&publish_key));
        let signature = bytes_field(load, "sig").unwrap_or_default();
        if !master_key.verifies_x931(digest.as_bytes(), signature) {
            return Err(unusable("its signature on the publish key is wrong"));
        }
        let session_key = unwrapped("session").ok_or_else(malformed)?;
        let publish_port = load.get("publish_port").and_then(|port| port.clone().parse().ok());
        Ok(Grant {
            master_key,
            publish_key: SymmetricKey::from_base64(&publish_key).ok_or_else(malformed)?,
            session_key: SymmetricKey::from_base64(&session_key).ok_or_else(malformed)?,
            publish_port: publish_port.ok_or_else(malformed)?,
        })
    }

    fn explain_refusal(&self, load: &Value) -> Failure {
        let id = &self.settings.id;
        match load.get("ret") {
            Some(Value::Bool(true)) => Trouble::Pending.because(format!(
                "this minion's key is pending; accept it there with `salt-key -a {id}`"
            )),
            Some(Value::Bool(false)) => Trouble::Rejected.because(format!(
                "it rejected this minion's key, or holds another key for {id}; \
                 `salt-key -d {id}` there lets the minion apply again"
            )),
            Some(ret) if ret.as_str() == Some("full") => unusable("it is full (max_minions)"),
            _ => malformed(),
        }
    }
}

fn check_vouched(signer: &PublicKey, offered: &PublicKey, load: &Value) -> Result<(), Failure> {
    let Some(signature) = load.get("pub_sig").and_then(Value::as_str) else {
        return Err(unusable(
            "its key is not signed: verify_master_pubkey_sign needs master_sign_pubkey there",
        ));
    };
    let signature = Base64::decode_vec(signature.trim()).unwrap_or_default();
    // A signature made ahead of time (`master_use_pubkey_signature`) may use either scheme.
    let verifies = |scheme| signer.verifies(scheme, offered.pem().as_bytes(), &signature);
    if Signing::ALL.into_iter().any(verifies) {
        Ok(())
    } else {
        Err(unusable("the signature on its key is not by master_sign_key_name's key"))
    }
}

/// Anyone on the path can send these, so they choose the wording and nothing else.
fn explain_unsigned(envelope: &Value) -> Failure {
    let load = envelope.get("load");
    if load.and_then(|load| load.get("cluster_retry")).is_some() {
        return Trouble::Unreachable.because("its cluster is not ready");
    }
    match load.and_then(|load| load.get("ret")).map(Value::as_str) {
        Some(Some("bad enc algo")) => unusable("it does not allow this encryption_algorithm"),
        Some(Some("bad sig algo")) => unusable("it does not allow this signing_algorithm"),
        // Masters that predate signed replies.
        Some(_) => too_old(),
        None if envelope.get("pub_key").is_some() => too_old(),
        None => unusable("it could not handle the sign-in; its log says why"),
    }
}

fn unusable(reason: impl ToString) -> Failure {
    Trouble::Unusable.because(reason)
}

fn malformed() -> Failure {
    unusable("its sign-in reply is malformed")
}

fn too_old() -> Failure {
    unusable("it is too old for protocol version 3; upgrade it to Salt 3006.12, 3007.4 or later")
}

#[cfg(test)]
mod tests;
