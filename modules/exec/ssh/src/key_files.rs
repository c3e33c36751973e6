//! The key pairs of this device and of its users.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_sdk::users::User;

use crate::place::Place;

const USER_KEYS: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
/// How OpenSSH's own format starts, in base64, and how it goes on if its cipher is `none`.
const OPENSSH_FORMAT: &str = "b3BlbnNzaC1rZXktdjEA";
const NO_CIPHER: &str = "AAAABG5vbmU";

fn read(path: &Path) -> Result<Option<String>> {
    let place = Place::find(path)?;
    let bytes = place.read()?;
    Ok(place.exists().then(|| String::from_utf8_lossy(&bytes).trim().into()))
}

fn read_or_warn(sys: &Inspect, path: &Path) -> Option<String> {
    read(path).inspect_err(|error| sys.warn(&error.message)).ok()?
}

/// Returns this device's host keys, under names such as `ed25519` and `ed25519.pub`.
#[function(example = "ssh.host_keys private=False")]
pub fn host_keys(
    sys: &Inspect,
    #[arg(default = "/etc/ssh")] keydir: PathBuf,
    /// Whether the private keys are returned too.
    #[arg(default = true)]
    private: bool,
    /// Whether certificates are.
    #[arg(default = true)]
    certs: bool,
) -> Result<Map> {
    let attempt = || format!("cannot list {}", keydir.display());
    let mut keys = Map::new();
    for entry in keydir.read_dir().with_context(attempt)? {
        let entry = entry.with_context(attempt)?;
        let name = entry.file_name();
        let parts =
            name.to_str().and_then(|name| name.strip_prefix("ssh_host_")?.rsplit_once("_key"));
        let Some((kind, ending)) = parts else { continue };
        if ending == ".pub" || (ending.is_empty() && private) || (ending == "-cert.pub" && certs) {
            let text = read_or_warn(sys, &entry.path()).unwrap_or_default();
            keys.insert(format!("{kind}{ending}"), text);
        }
    }
    Ok(keys)
}

/// Returns users' key files, private ones included, by user and file name.
#[function(example = "ssh.user_keys pi prvfile=False")]
pub fn user_keys(
    sys: &Inspect,
    /// One, a list, or by default all.
    user: Option<Value>,
    /// A name in `~/.ssh` or a path, in place of the usual public keys. `False` is for none.
    pubfile: Option<Value>,
    /// Likewise for private keys.
    prvfile: Option<Value>,
) -> Result<Map> {
    let mut names = Vec::new();
    for (given, ending) in [(pubfile, ".pub"), (prvfile, "")] {
        match given {
            Some(Value::Bool(false)) => {}
            Some(Value::Str(name)) if !name.is_empty() => names.push(name),
            _ => names.extend(USER_KEYS.map(|name| format!("{name}{ending}"))),
        }
    }
    let mut by_user = Map::new();
    for name in crate::users(sys, user)? {
        let Some(user) = User::by_name(&name)?.filter(|user| user.home.is_dir()) else { continue };
        let mut keys = Map::new();
        for file in &names {
            let shown = file.rsplit('/').next().filter(|_| file.starts_with('/')).unwrap_or(file);
            let text = read_or_warn(sys, &user.home.join(".ssh").join(file));
            keys.extend(text.map(|text| (shown, text)));
        }
        if !keys.is_empty() {
            by_user.insert(name, keys);
        }
    }
    Ok(by_user)
}

/// Tells whether a private key needs a passphrase.
#[function(example = "ssh.key_is_encrypted /root/.ssh/id_ed25519")]
pub fn key_is_encrypted(key: PathBuf) -> Result<bool> {
    let Some(text) = read(&key)? else { bail!("{} does not exist", key.display()) };
    if !text.lines().any(|line| line.contains("BEGIN ") && line.contains("PRIVATE KEY")) {
        bail!("{} is not a private key", key.display());
    }
    Ok(match text.split_once(OPENSSH_FORMAT) {
        Some((_, rest)) => !rest.starts_with(NO_CIPHER),
        None => text.contains("ENCRYPTED"),
    })
}
