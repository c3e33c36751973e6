//! Brings a host's keys into `known_hosts`, from an argument or from the host itself.

use pinch_sdk::prelude::*;
use pinch_textfile::{join_lines, split_lines};

use crate::key::{self, HashType};
use crate::known::{self, DEFAULT_PORT, HostKey, KnownHosts, host_label};

const SCAN_ATTEMPTS: usize = 5;

/// Text that may be left out, or left empty.
pub struct Text(pub Option<String>);

impl FromValue for Text {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Self> {
        let text = value.is_truthy().then(|| value.parse::<String>()).transpose()?;
        Ok(Self(text.map(|text| text.trim().into())))
    }
}

impl Text {
    pub fn get(&self) -> Option<&str> {
        self.0.as_deref()
    }
}

#[derive(ArgumentGroup)]
pub struct Scan {
    /// Stores a hash in place of the host's name. It cannot be used with a `port` other than 22.
    #[arg(default = true)]
    hash_known_hosts: bool,
    /// The seconds to wait for the host, in each of up to five attempts.
    #[arg(default = 5)]
    timeout: u32,
    /// `sha256`, `md5` or another hash that `hashutil.digest` has.
    pub fingerprint_hash_type: HashType,
}

impl Scan {
    pub fn run(
        &self,
        sys: &Inspect,
        hostname: &str,
        port: Option<u16>,
        enc: Option<&str>,
    ) -> Result<Vec<HostKey>> {
        host_label(hostname, port)?;
        let mut command = Command::new("ssh-keyscan");
        if let Some(port) = port.filter(|port| *port != 0) {
            command = command.args(["-p", &port.to_string()]);
        }
        if let Some(enc) = enc {
            command = command.args(["-t", enc]);
        }
        if self.hash_known_hosts {
            command = command.arg("-H");
        }
        command = command.args(["-T", &self.timeout.to_string()]).args(["--", hostname]);
        for _ in 0..SCAN_ATTEMPTS {
            let output = sys.probe(command.clone())?;
            let (found, said) = (output.stdout.text(), output.stderr.text());
            let keys: Vec<_> = found.lines().filter_map(|line| HostKey::parse(line, 0)).collect();
            if !keys.is_empty() {
                return Ok(keys);
            }
            if !said.is_empty() {
                sys.warn(format!("ssh-keyscan found no key of {hostname}: {said}"));
                break;
            }
        }
        Ok(Vec::new())
    }
}

#[derive(ArgumentGroup)]
pub struct Wanted {
    /// Of the key to accept from the host, as pairs of hexadecimal digits with colons between them.
    pub fingerprint: Text,
    /// The key itself, so that the host is not asked. It needs `enc`.
    pub key: Text,
    pub port: Option<u16>,
    /// The type of key, such as `ed25519`. Without it, all of the host's keys are replaced.
    pub enc: Text,
    /// By default `.ssh/known_hosts` in the user's home, or without a user the system's file.
    pub config: Text,
    #[arg(group)]
    pub scan: Scan,
}

pub enum Outcome {
    /// With the keys that are stored.
    Exists(Value),
    Updated {
        old: Value,
        new: Value,
    },
}

/// Whether `keys` has the given key or, without one, a key with the given fingerprint.
pub fn is_among(
    sys: &Inspect,
    keys: &[HostKey],
    key: &Text,
    fingerprint: &Text,
    hash: &HashType,
) -> Result<bool> {
    for stored in keys {
        let fits = match (key.get(), fingerprint.get()) {
            (Some(key), _) => stored.key == key,
            (None, Some(wanted)) => {
                hash.fingerprint(sys, &stored.key)?.eq_ignore_ascii_case(wanted)
            }
            (None, None) => true,
        };
        if fits {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Wanted {
    pub fn is_among(&self, sys: &Inspect, keys: &[HostKey]) -> Result<bool> {
        is_among(sys, keys, &self.key, &self.fingerprint, &self.scan.fingerprint_hash_type)
    }

    /// The entry that the `key` argument makes.
    pub fn given(&self, hostname: &str) -> Result<Option<HostKey>> {
        let Some(key) = self.key.get() else { return Ok(None) };
        let Some(enc) = self.enc.get() else {
            bail!("Required argument \"enc\" if using \"key\" argument.")
        };
        if !key::is_valid(key) {
            bail!("The key of {hostname} is not one word of base64");
        }
        let enc = key::full_type(enc)?;
        key::require_type(key, enc)?;
        Ok(Some(HostKey { hostname: hostname.into(), enc: enc.into(), key: key.into(), line: 0 }))
    }

    pub fn set(&self, sys: &Modify, user: Option<&str>, hostname: &str) -> Result<Outcome> {
        if self.scan.hash_known_hosts && self.port.is_some_and(|port| port != DEFAULT_PORT) {
            bail!("argument port can not be used in conjunction with argument hash_known_hosts");
        }
        let (label, given) = (host_label(hostname, self.port)?, self.given(hostname)?);
        let file = KnownHosts::of(user, self.config.get())?;
        let (stored, hash) = (file.search(sys, &label)?, &self.scan.fingerprint_hash_type);
        let of_type = stored.iter().filter(|stored| stored.is_of_type(self.enc.get()));
        let stored_keys: Vec<_> = of_type.map(|stored| &stored.key).collect();
        let is_pinned = given.is_some() || self.fingerprint.get().is_some();
        if is_pinned && self.is_among(sys, &stored)? {
            return Ok(Outcome::Exists(stored_keys.into()));
        }
        let (entries, new) = match given {
            Some(given) => {
                let mut new = given.describe();
                new.extend(self.port.filter(|port| *port != DEFAULT_PORT).map(|it| ("port", it)));
                (vec![HostKey { hostname: label.clone(), ..given }], list![new].into())
            }
            None => {
                let received = self.receive(sys, hostname)?;
                let is_received = |key: &&String| received.iter().any(|new| new.key == **key);
                if received.iter().all(|new| stored_keys.contains(&&new.key))
                    && stored_keys.iter().all(is_received)
                {
                    return Ok(Outcome::Exists(stored_keys.into()));
                }
                let new = known::describe(sys, &received, hash)?;
                (received, new)
            }
        };
        let old = known::describe(sys, &stored, hash)?;
        self.store(sys, &file, &label, &entries).map(|()| Outcome::Updated { old, new })
    }

    /// A scan proves nothing, so a fingerprint vouches for its own key and for no other.
    fn receive(&self, sys: &Inspect, hostname: &str) -> Result<Vec<HostKey>> {
        let offered = self.scan.run(sys, hostname, self.port, self.enc.get())?;
        if offered.is_empty() {
            bail!("Unable to receive remote host keys");
        }
        let mut accepted = Vec::new();
        for key in offered {
            if self.is_among(sys, std::slice::from_ref(&key))? {
                accepted.push(key);
            }
        }
        if accepted.is_empty() {
            bail!(
                "Remote host public keys found but none of their fingerprints match the one you \
                 have provided"
            );
        }
        Ok(accepted)
    }

    fn store(&self, sys: &Modify, file: &KnownHosts, label: &str, new: &[HostKey]) -> Result<()> {
        let mut editor = file.open(sys)?;
        let content = editor.place.read()?;
        let mut lines = split_lines(&content);
        for old in known::search(sys, &content, label)?.iter().rev() {
            if old.is_of_type(self.enc.get()) && old.line < lines.len() {
                lines.remove(old.line);
            }
        }
        for HostKey { hostname, enc, key, .. } in new {
            lines.push(format!("{hostname} {enc} {key}"));
        }
        let content = join_lines(&lines);
        if self.key.get().is_some() && self.scan.hash_known_hosts {
            // As in Salt, this hashes every name in the file.
            let (hashed, _) = editor.filter(sys, &content, &["-H"])?;
            return editor.save(sys, &hashed, Some(&content));
        }
        editor.save(sys, &content, None)
    }
}
