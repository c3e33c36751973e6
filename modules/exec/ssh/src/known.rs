//! A `known_hosts` file. `ssh-keygen` matches and hashes its names, but never sees its path.

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_sdk::users::User;
use pinch_textfile::{Workroom, decode, first_word, require_word};

use crate::key::{self, HashType};
use crate::place::Place;

pub const DEFAULT_PORT: u16 = 22;

pub struct HostKey {
    pub hostname: String,
    pub enc: String,
    pub key: String,
    /// Its place in the text that it was found in.
    pub line: usize,
}

impl HostKey {
    /// Lines marked `@revoked` or `@cert-authority` are no keys of the host, and so are left alone.
    pub fn parse(text: &str, line: usize) -> Option<Self> {
        let (hostname, rest) = first_word(text);
        let (enc, rest) = first_word(rest);
        let key = first_word(rest).0;
        let is_key = !hostname.starts_with(['#', '@']) && key::is_valid(key);
        is_key.then(|| Self { hostname: hostname.into(), enc: enc.into(), key: key.into(), line })
    }

    /// `wanted` is as for `ssh-keyscan -t`: long or short names, with commas between them.
    pub fn is_of_type(&self, wanted: Option<&str>) -> bool {
        let fits = |name: &str| match name {
            "ecdsa" => self.enc.starts_with("ecdsa-"),
            _ => key::full_type(name).unwrap_or(name) == self.enc,
        };
        wanted.is_none_or(|names| names.split(',').any(fits))
    }

    pub fn describe(&self) -> Map {
        map! { "hostname" => &self.hostname, "key" => &self.key, "enc" => &self.enc }
    }
}

/// With their fingerprints, or `None` if there are none.
pub fn describe(sys: &Inspect, keys: &[HostKey], hash: &HashType) -> Result<Value> {
    let mut described = Vec::new();
    for key in keys {
        let mut entry = key.describe();
        entry.insert("fingerprint", hash.fingerprint(sys, &key.key)?);
        described.push(Value::from(entry));
    }
    Ok(if described.is_empty() { Value::Null } else { described.into() })
}

/// A host as the file names it.
pub fn host_label(hostname: &str, port: Option<u16>) -> Result<String> {
    // To `ssh-keyscan`, a slash makes it a whole network.
    require_word("A host name", hostname, "/#@")?;
    Ok(match port {
        None | Some(0 | DEFAULT_PORT) => hostname.into(),
        Some(port) => format!("[{hostname}]:{port}"),
    })
}

/// The keys that the content of a file has for a host.
pub fn search(sys: &Inspect, content: &[u8], label: &str) -> Result<Vec<HostKey>> {
    if content.is_empty() {
        return Ok(Vec::new());
    }
    let command = Command::new("ssh-keygen").args(["-F", label, "-f", "/dev/stdin"]);
    let output = sys.probe(command.stdin(content))?;
    // 1 is for a host that is not there.
    let output = if output.retcode == 1 { output } else { output.checked()? };
    let (mut keys, mut number) = (Vec::new(), None::<usize>);
    for line in decode(&output.stdout.bytes).lines() {
        match line.strip_prefix("# Host ").and_then(|rest| rest.rsplit_once(": line ")) {
            Some((_, rest)) => number = first_word(rest).0.parse().ok(),
            None => {
                keys.extend(number.take().and_then(|n| HostKey::parse(line, n.checked_sub(1)?)))
            }
        }
    }
    Ok(keys)
}

pub struct KnownHosts {
    pub user: Option<User>,
    pub path: PathBuf,
}

impl KnownHosts {
    pub fn config_or_default(user: Option<&str>, config: Option<&str>) -> String {
        let default = if user.is_some() { ".ssh/known_hosts" } else { "/etc/ssh/ssh_known_hosts" };
        config.unwrap_or(default).into()
    }

    pub fn of(user: Option<&str>, config: Option<&str>) -> Result<Self> {
        let path = PathBuf::from(Self::config_or_default(user, config));
        let Some(name) = user else {
            if path.is_relative() {
                bail!("Cannot determine absolute path to file.");
            }
            return Ok(Self { user: None, path });
        };
        let Some(user) = User::by_name(name)? else { bail!("User {name} does not exist") };
        Ok(Self { path: user.home.join(path), user: Some(user) })
    }

    pub fn search(&self, sys: &Inspect, label: &str) -> Result<Vec<HostKey>> {
        search(sys, &Place::find(&self.path)?.read()?, label)
    }

    /// Opens the file for a change, while other changes wait.
    pub fn open(&self, sys: &Modify) -> Result<Editor<'_>> {
        let room = Workroom::enter(sys, "known_hosts")?;
        Ok(Editor { file: self, room, place: Place::find(&self.path)? })
    }

    /// Runs `ssh-keygen` with options that change a file, and returns what it says.
    pub fn rewrite(&self, sys: &Modify, options: &[&str]) -> Result<String> {
        let mut editor = self.open(sys)?;
        if !editor.place.exists() {
            bail!("Known hosts file {} does not exist", self.path.display());
        }
        let content = editor.place.read()?;
        let (new, said) = editor.filter(sys, &content, options)?;
        if new != content {
            editor.save(sys, &new, Some(&content))?;
        }
        Ok(said)
    }
}

pub struct Editor<'a> {
    file: &'a KnownHosts,
    room: Workroom,
    pub place: Place,
}

impl Editor<'_> {
    /// What `ssh-keygen` makes of a private copy, and what it says.
    pub fn filter(
        &self,
        sys: &Modify,
        content: &[u8],
        options: &[&str],
    ) -> Result<(Vec<u8>, String)> {
        let copy = self.room.put("known_hosts", content)?;
        let command = Command::new("ssh-keygen").args(options).arg("-f").arg(&copy);
        let output = sys.run(command.merge_stderr())?;
        let (own_name, real_name) = (copy.to_string_lossy(), self.file.path.to_string_lossy());
        let said = output.stdout.text().replace(&*own_name, &real_name);
        if !output.success() {
            bail!("ssh-keygen failed: {said}");
        }
        Ok((std::fs::read(&copy).context("cannot read what ssh-keygen wrote")?, said))
    }

    /// `old` is kept beside the file, where `ssh-keygen` says that it is.
    pub fn save(&mut self, sys: &Modify, content: &[u8], old: Option<&[u8]>) -> Result<()> {
        let user = self.file.user.as_ref();
        old.map_or(Ok(()), |old| self.place.write_beside(sys, ".old", old, user))?;
        self.place.write(sys, content, user)
    }
}
