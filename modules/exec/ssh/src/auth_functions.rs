//! The functions for `authorized_keys`.

use pinch_sdk::prelude::*;

use crate::authorized::{Authorized, Status, checked, fetch, holds, no_keys_in};
use crate::key::{self, HashType, Key};

fn describe(sys: &Inspect, keys: &[Key], hash: &HashType) -> Result<Map> {
    let mut described = Map::new();
    for key in keys {
        let options = key.options.split(',').filter(|_| !key.options.is_empty());
        let details = map! {
            "enc" => &key.enc,
            "comment" => key.tidy_comment(),
            "options" => options.collect::<Value>(),
            "fingerprint" => hash.fingerprint(sys, &key.key)?,
        };
        described.insert(&key.key, details);
    }
    Ok(described)
}

/// Returns a user's authorised keys, each with its `enc`, `comment`, `options` and `fingerprint`.
#[function(example = "ssh.auth_keys pi")]
pub fn auth_keys(
    sys: &Inspect,
    /// For a list, or by default for all users, the keys are under each user's name.
    user: Option<Value>,
    /// In the user's home, unless it is absolute. `%u` is the user and `%h` the home.
    #[arg(default = ".ssh/authorized_keys")]
    config: String,
    /// `sha256`, `md5` or another hash that `hashutil.digest` has.
    fingerprint_hash_type: HashType,
) -> Result<Map> {
    if let Some(one) = user.as_ref().filter(|user| user.is_truthy() && user.as_list().is_none()) {
        let keys = Authorized::of(&one.to_string(), &config)?.keys()?;
        return describe(sys, &keys, &fingerprint_hash_type);
    }
    let mut by_user = Map::new();
    for user in crate::users(sys, user)? {
        match Authorized::of(&user, &config)?.keys_if_exists() {
            Ok(Some(keys)) => {
                drop(by_user.insert(user, describe(sys, &keys, &fingerprint_hash_type)?))
            }
            Ok(None) => {}
            // One user must not be able to hide the others' keys.
            Err(error) => sys.warn(format!("Passing over the keys of {user}: {error}")),
        }
    }
    Ok(by_user)
}

/// Tells what `ssh.set_auth_key` would find: `add`, `update` or `exists`.
#[function(example = "ssh.check_key pi AAAAC3NzaC1l... ed25519 ada@laptop '[]'")]
pub fn check_key(
    user: String,
    key: String,
    enc: String,
    comment: Option<String>,
    options: OneOrMany<String>,
    #[arg(group)] file: KeyFile,
) -> Result<&'static str> {
    let (enc, comment) = (key::full_type(&enc)?.into(), comment.unwrap_or_default());
    let wanted = Key { options: options.join(","), enc, key, comment };
    Ok(Status::of(&wanted, &Authorized::of(&user, &file.config)?.keys()?).word())
}

#[derive(ArgumentGroup)]
pub struct KeyFile {
    /// In the user's home, unless it is absolute. `%u` is the user and `%h` the home.
    #[arg(default = ".ssh/authorized_keys")]
    config: String,
    /// Has no effect, as in Salt.
    _cache_keys: Option<Value>,
    /// Has no effect on the outcome.
    _fingerprint_hash_type: HashType,
}

/// Authorises a key, or changes its comment and options.
///
/// Returns `new`, `replace` or `no change`. A key that is not one word of base64 gives `invalid` or
/// `Invalid public key`, and a missing user or home gives `fail`.
#[function(example = "ssh.set_auth_key pi AAAAC3NzaC1l... enc=ed25519 comment=ada@laptop")]
pub fn set_auth_key(
    sys: &Modify,
    user: String,
    key: String,
    #[arg(default = "ssh-rsa")] enc: String,
    #[arg(default = "")] comment: String,
    /// A list such as `[no-pty, 'from="192.0.2.0/24"']`.
    #[arg(default = ())]
    options: OneOrMany<String>,
    #[arg(group)] file: KeyFile,
) -> Result<&'static str> {
    let key = key.trim().to_owned();
    if !key::is_valid(&key) {
        return Ok(if key.contains(char::is_whitespace) {
            "invalid"
        } else {
            "Invalid public key"
        });
    }
    let wanted = Key { options: options.join(","), enc, key, comment }.checked()?;
    set(sys, &Authorized::of(&user, &file.config)?, &[wanted])
}

fn set(sys: &Modify, file: &Authorized, wanted: &[Key]) -> Result<&'static str> {
    Ok(match Status::overall(wanted, &file.keys()?) {
        Status::Exists => "no change",
        _ if !file.edit(sys, wanted, &[])? => "fail",
        Status::Add => "new",
        Status::Update => "replace",
    })
}

/// Takes away a key. Returns `Key removed` or `Key not present`.
#[function(example = "ssh.rm_auth_key pi AAAAC3NzaC1l...")]
pub fn rm_auth_key(
    sys: &Modify,
    user: String,
    key: String,
    #[arg(default = ".ssh/authorized_keys")] config: String,
    _fingerprint_hash_type: HashType,
) -> Result<&'static str> {
    remove(sys, &Authorized::of(&user, &config)?, &|old| old.key == key)
}

pub fn remove(
    sys: &Modify,
    file: &Authorized,
    is_it: &dyn Fn(&Key) -> bool,
) -> Result<&'static str> {
    let mut unwanted = file.keys()?;
    unwanted.retain(is_it);
    if unwanted.is_empty() {
        return Ok("Key not present");
    }
    file.edit(sys, &[], &unwanted).map(|_| "Key removed")
}

#[derive(ArgumentGroup)]
pub struct Source {
    user: String,
    /// A URL or a path of a file in the form of `authorized_keys`.
    source: String,
    #[arg(default = ".ssh/authorized_keys")]
    config: String,
    #[arg(default = "base")]
    saltenv: String,
    _fingerprint_hash_type: HashType,
}

impl Source {
    fn keys(&self, sys: &Inspect, options: &str) -> Result<Vec<Key>> {
        let Some(keys) = fetch(sys, &self.source, &self.saltenv, options)? else {
            bail!("Failed to pull key file from salt file server")
        };
        if keys.is_empty() {
            sys.warn(no_keys_in(&self.source));
        }
        Ok(keys)
    }

    fn file(&self) -> Result<Authorized> {
        Authorized::of(&self.user, &self.config)
    }
}

/// Returns `ssh.check_key` for each key of a file.
#[function(example = "ssh.check_key_file pi salt://keys/ada.pub")]
pub fn check_key_file(sys: &Inspect, #[arg(group)] source: Source) -> Result<Map> {
    let (keys, current) = (source.keys(sys, "")?, source.file()?.keys()?);
    Ok(keys.iter().map(|key| (&key.key, Status::of(key, &current).word())).collect())
}

/// As `ssh.set_auth_key`, for each key of a file. A file without keys gives `fail`.
#[function(example = "ssh.set_auth_key_from_file pi salt://keys/ada.pub")]
pub fn set_auth_key_from_file(
    sys: &Modify,
    #[arg(group)] source: Source,
    /// In place of the options that the file has.
    #[arg(keyword, default = ())]
    options: OneOrMany<String>,
) -> Result<&'static str> {
    let keys = checked(source.keys(sys, &options.join(","))?)?;
    if keys.is_empty() { Ok("fail") } else { set(sys, &source.file()?, &keys) }
}

/// As `ssh.rm_auth_key`, for each key of a file. A file without keys gives `fail`.
#[function(example = "ssh.rm_auth_key_from_file pi salt://keys/ada.pub")]
pub fn rm_auth_key_from_file(sys: &Modify, #[arg(group)] source: Source) -> Result<&'static str> {
    let keys = source.keys(sys, "")?;
    if keys.is_empty() {
        Ok("fail")
    } else {
        remove(sys, &source.file()?, &|old| holds(&keys, old))
    }
}
