//! The keys that repositories are signed with: in apt-key's keyring, or in files of their own.

use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64ct::{Base64, Encoding};
use pinch_sdk::fs::{TEMPORARY_PREFIX, if_found, which};
use pinch_sdk::prelude::*;

use crate::ppa::Ppa;
use crate::{details, ignore};

const KEYRINGS: &str = "/etc/apt/keyrings";
/// The most bytes that a key may have.
const KEY_LIMIT: u64 = 8 << 20;
const KEYSERVER_TIMEOUT: Duration = Duration::from_secs(120);

/// The end of a fingerprint, in upper case.
pub struct KeyId(String);

impl FromValue for KeyId {
    fn from_value(value: Value) -> Result<Self> {
        let text = match value {
            // YAML has read `0x...` as a number.
            Value::Int(number @ ..=0xffff_ffff) => format!("{number:08X}"),
            Value::Int(number) => format!("{number:016X}"),
            other => other.parse::<String>()?.replace(' ', "").to_ascii_uppercase(),
        };
        let digits = text.trim_start_matches("0X");
        if digits.len() < 8 || !digits.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err(Error::invalid("expected a key's id: 8 or more hexadecimal digits"));
        }
        Ok(Self(digits.into()))
    }
}

/// Where a repository's key comes from.
#[derive(ArgumentGroup)]
pub struct Key {
    #[arg(default = "base")]
    saltenv: String,
    /// Adds the key with apt-key, if that is installed. Otherwise it goes to the `signed-by` file.
    #[arg(default = true)]
    aptkey: bool,
    #[arg(keyword)]
    key_url: Option<String>,
    #[arg(keyword)]
    key_text: Option<String>,
    /// One id or a list, to get from `keyserver`.
    #[arg(keyword)]
    keyid: Option<OneOrMany<KeyId>>,
    #[arg(keyword)]
    keyserver: Option<String>,
}

impl Key {
    pub fn uses_apt_key(&self) -> bool {
        self.aptkey && which("apt-key").is_some()
    }

    pub fn default_to_keyserver(&mut self, server: &str) {
        self.keyserver.get_or_insert_with(|| server.into());
    }

    /// `find` is called only if no key was given.
    pub fn default_to_id(&mut self, find: impl FnOnce() -> Result<Value>) -> Result<()> {
        if self.keyid.is_none() && self.key_url.is_none() && self.key_text.is_none() {
            self.keyid = Some(find()?.parse()?);
        }
        Ok(())
    }

    /// Installs the key, if there is one. `keyring` is where it goes without apt-key.
    pub fn install(&self, sys: &Modify, keyring: Option<&Path>) -> Result<()> {
        let url_name =
            self.key_url.as_deref().and_then(|url| url.split('?').next()?.rsplit('/').next());
        let keyring =
            keyring.map(PathBuf::from).or_else(|| Some(Path::new(KEYRINGS).join(url_name?)));
        let keyring = || match &keyring {
            Some(path) if path.is_absolute() => Ok(path.as_path()),
            _ => Err(Error::invalid("Without apt-key, a key needs the path of a file to go in")),
        };
        let content = if let Some(ids) = &self.keyid {
            let Some(server) = &self.keyserver else {
                bail!("both keyserver and keyid options required.")
            };
            let present = if self.uses_apt_key() {
                apt_keys(sys)?
            } else {
                read(keyring()?)?.unwrap_or_default()
            };
            let gpg = Gpg::new(sys)?;
            let known = gpg.fingerprints(&present)?.concat();
            let missing: Vec<_> = ids.iter().filter(|id| !id.is_among(&known)).collect();
            if missing.is_empty() {
                return Ok(());
            }
            let kept = if self.uses_apt_key() { Vec::new() } else { dearmor(&present)? };
            [kept, gpg.receive(sys, server, &missing)?].concat()
        } else if let Some(url) = &self.key_url {
            let file = details::fetch(sys, url, &self.saltenv, true)?;
            let content = file.map(|file| read(Path::new(&file))).transpose()?.flatten();
            content.ok_or_else(|| Error::failed(format!("Error: file not found: {url}")))?
        } else if let Some(text) = &self.key_text {
            text.clone().into_bytes()
        } else {
            return Ok(());
        };
        if self.uses_apt_key() {
            return sys
                .run(Command::new("apt-key").args(["add", "-"]).stdin(content))?
                .checked()
                .map(drop);
        }
        write_keyring(sys, keyring()?, &content)
    }
}

impl KeyId {
    fn is_among(&self, fingerprints: &[String]) -> bool {
        fingerprints.iter().any(|fingerprint| fingerprint.ends_with(&self.0))
    }
}

fn apt_keys(sys: &Inspect) -> Result<Vec<u8>> {
    Ok(sys.probe(Command::new("apt-key").arg("exportall"))?.checked()?.stdout.bytes)
}

pub fn keyrings(folder: &Path) -> Result<impl Iterator<Item = PathBuf>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    Ok(entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file()))
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    if path.metadata().is_ok_and(|file| file.len() > KEY_LIMIT) {
        bail!("{} has over {KEY_LIMIT} bytes, too many for a key", path.display());
    }
    if_found(fs::read(path)).with_context(|| format!("cannot read {}", path.display()))
}

/// apt tells an armored keyring from a binary one by the ending of its name.
fn write_keyring(sys: &Modify, path: &Path, key: &[u8]) -> Result<()> {
    let binary = dearmor(key)?;
    // A web server's error page must not replace a key that works.
    if !matches!(binary.first(), Some(0x98..=0x9a | 0xc6)) {
        bail!("What was given for {} is not an OpenPGP public key", path.display());
    }
    if let Some(folder) = path.parent() {
        let made = DirBuilder::new().recursive(true).mode(0o755).create(folder);
        made.with_context(|| format!("cannot make {}", folder.display()))?;
    }
    match path.extension().is_some_and(|ending| ending == "asc") {
        true if binary == key => sys.replace_file(path, armor(key)),
        true => sys.replace_file(path, key),
        false => sys.replace_file(path, binary),
    }
}

/// The packets of every armored block. A binary key is returned as it is.
fn dearmor(key: &[u8]) -> Result<Vec<u8>> {
    let Ok(text) = str::from_utf8(key) else { return Ok(key.into()) };
    let mut packets = Vec::new();
    for block in text.split("-----BEGIN PGP PUBLIC KEY BLOCK-----").skip(1) {
        let Some((body, _)) = block.split_once("-----END") else { bail!("The key is cut short") };
        // Headers have a colon, and the checksum starts with `=`.
        let is_data =
            |line: &&str| !(line.contains(':') || line.starts_with('=') && line.len() == 5);
        let data: String = body.lines().map(str::trim).filter(is_data).collect();
        packets.extend(Base64::decode_vec(&data).context("The key is damaged")?);
    }
    Ok(packets)
}

fn armor(packets: &[u8]) -> String {
    // The checksum is optional, but older gpg misses the end of the data without one.
    let checksum = packets.iter().fold(0xb7_04ce_u32, |sum, byte| {
        (0..8)
            .fold(sum ^ (u32::from(*byte) << 16), |sum, _| (sum << 1) ^ ((sum >> 23) * 0x186_4cfb))
    });
    let lines: String = packets.chunks(48).map(|line| Base64::encode_string(line) + "\n").collect();
    let checksum = Base64::encode_string(&checksum.to_be_bytes()[1..]);
    format!(
        "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n{lines}={checksum}\n-----END PGP PUBLIC KEY BLOCK-----\n"
    )
}

/// gpg with a throwaway home, so that root's own keys and settings play no part.
pub struct Gpg<'a> {
    sys: &'a Inspect<'a>,
    home: PathBuf,
}

impl<'a> Gpg<'a> {
    pub fn new(sys: &'a Inspect<'a>) -> Result<Self> {
        let random = RandomState::new().hash_one(std::process::id());
        let home = std::env::temp_dir().join(format!("{TEMPORARY_PREFIX}{random:016x}"));
        sys.will_stage(&home);
        let made = DirBuilder::new().mode(0o700).create(&home);
        made.with_context(|| format!("cannot make {}", home.display()))?;
        Ok(Self { sys, home })
    }

    fn command(&self) -> Command {
        Command::new("gpg").arg("--homedir").arg(&self.home).arg("--batch")
    }

    pub fn listing(&self, keyring: &[u8]) -> Result<String> {
        let command = self.command().args(["--with-colons", "--show-keys"]).stdin(keyring);
        Ok(self.sys.probe(command)?.stdout.text())
    }

    /// For each key, its fingerprint and those of its subkeys. What is no keyring has none.
    fn fingerprints(&self, keyring: &[u8]) -> Result<Vec<Vec<String>>> {
        let listing = format!("\n{}", self.listing(keyring)?);
        let fingerprint =
            |line: &str| Some(line.strip_prefix("fpr:")?.trim_matches(':').to_owned());
        let keys = listing.split("\npub:").skip(1);
        Ok(keys.map(|key| key.lines().filter_map(fingerprint).collect()).collect())
    }

    fn receive(&self, sys: &Modify, server: &str, ids: &[&KeyId]) -> Result<Vec<u8>> {
        // In a file, since any user can read a program's arguments.
        let settings = proxy(sys, server)?.map(|url| format!("http-proxy {url}\n"));
        sys.replace_file(self.home.join("dirmngr.conf"), settings.unwrap_or_default())?;
        let command = self.command().args(["--keyserver", server, "--recv-keys"]);
        let command = command.args(ids.iter().map(|id| &id.0)).timeout(KEYSERVER_TIMEOUT);
        sys.run(command)?.checked().map(drop).context("Error: key retrieval failed")?;
        let keys = sys.run(self.command().arg("--export"))?.checked()?.stdout.bytes;
        // gpg succeeds even if it passed over a key, such as one without a user id.
        let received = self.fingerprints(&keys)?.concat();
        match ids.iter().find(|id| !id.is_among(&received)) {
            Some(KeyId(id)) => {
                bail!("Error: key retrieval failed: {server} gave no usable key {id}")
            }
            None => Ok(keys),
        }
    }
}

impl Drop for Gpg<'_> {
    fn drop(&mut self) {
        // Should this fail, gpg's helpers end by themselves once their home is gone.
        let _ = self.sys.probe(
            Command::new("gpgconf").arg("--homedir").arg(&self.home).args(["--kill", "all"]),
        );
        let _ = fs::remove_dir_all(&self.home);
    }
}

fn proxy(sys: &Inspect, server: &str) -> Result<Option<String>> {
    let setting = |name| sys.option::<Value>(name).map(|value| value.is_truthy().then_some(value));
    let (Some(host), Some(port)) = (setting("proxy_host")?, setting("proxy_port")?) else {
        return Ok(None);
    };
    if sys.option::<OneOrMany<String>>("no_proxy")?.iter().any(|name| name == server) {
        return Ok(None);
    }
    let login = setting("proxy_username")?.zip(setting("proxy_password")?);
    let login = login.map(|(user, password)| format!("{user}:{password}@")).unwrap_or_default();
    Ok(Some(format!("http://{login}{host}:{port}")))
}

/// Adds a key from a URL, from text or from a keyserver.
#[function(example = "pkg.add_repo_key salt://keys/ours.asc aptkey=False")]
pub fn add_repo_key(
    sys: &Modify,
    path: Option<String>,
    text: Option<String>,
    keyserver: Option<String>,
    keyid: Option<OneOrMany<KeyId>>,
    #[arg(default = "base")] saltenv: String,
    /// Uses apt-key, if that is installed, and otherwise `keyfile` in `keydir`.
    #[arg(default = true)]
    aptkey: bool,
    #[arg(default = "/etc/apt/keyrings")] keydir: PathBuf,
    keyfile: Option<PathBuf>,
) -> Result<bool> {
    let is_given = path.is_some() || text.is_some();
    if !is_given && (keyid.is_none() || keyserver.is_none()) {
        return Err(Error::invalid("Give path, text, or both keyserver and keyid"));
    }
    let keyfile =
        keyfile.or_else(|| Some(path.as_deref()?.split('?').next()?.rsplit('/').next()?.into()));
    let keyid = keyid.filter(|_| !is_given);
    let key = Key { saltenv, aptkey, key_url: path, key_text: text, keyid, keyserver };
    key.install(sys, keyfile.map(|name| keydir.join(name)).as_deref()).map(|()| true)
}

/// Removes a key, and returns its id, or False if `keydir` does not have it.
#[function(example = "pkg.del_repo_key keyid=0123456789ABCDEF")]
pub fn del_repo_key(
    sys: &Modify,
    /// The PPA that `keyid_ppa` means.
    name: Option<String>,
    #[arg(default = true)] aptkey: bool,
    #[arg(default = "/etc/apt/keyrings")] keydir: PathBuf,
    #[arg(keyword)] keyid: Option<Value>,
    /// Asks Launchpad for the id.
    #[arg(keyword, default = false)]
    keyid_ppa: bool,
    #[arg(keywords)] others: Map,
) -> Result<Value> {
    ignore(sys, &others);
    let given = match (keyid_ppa, keyid) {
        (true, _) => match Ppa::parse(sys, &name.unwrap_or_default())? {
            Some(ppa) => ppa.fingerprint(sys)?,
            None => return Err(Error::invalid("keyid_ppa requires that a PPA be passed")),
        },
        (false, Some(keyid)) => keyid,
        (false, None) => {
            return Err(Error::invalid("keyid or keyid_ppa and PPA name must be passed"));
        }
    };
    let id: KeyId = given.clone().parse()?;
    if aptkey && which("apt-key").is_some() {
        return sys.run(Command::new("apt-key").args(["del", &id.0]))?.checked().map(|_| given);
    }
    let gpg = Gpg::new(sys)?;
    for path in keyrings(&keydir)? {
        let keys = gpg.fingerprints(&read(&path)?.unwrap_or_default())?;
        if id.is_among(&keys.concat()) {
            if keys.len() > 1 {
                bail!("{} holds other keys too, and was left alone", path.display());
            }
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            return Ok(given);
        }
    }
    Ok(false.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn armor_comes_off_again() {
        let packets: Vec<u8> = (0x99..=0xff).collect();
        let text = armor(&packets).replace("\n\n", "\r\nComment: ours\r\n\r\n");
        assert_eq!(dearmor(text.repeat(2).as_bytes()).unwrap(), packets.repeat(2));
        assert_eq!(dearmor(&text.as_bytes()[..90]).unwrap_err().message, "The key is cut short");
        // The check value of OpenPGP's CRC-24 is 0x21cf02.
        assert!(armor(b"123456789").contains("\n=Ic8C\n"));
    }

    #[test]
    fn an_id_is_only_ever_digits() {
        let parse = |value: Value| value.parse::<KeyId>().map(|id| id.0).ok();
        assert_eq!(parse("0xabcd 1234".into()).as_deref(), Some("ABCD1234"));
        assert_eq!(parse(0x0bcd_1234.into()).as_deref(), Some("0BCD1234"));
        assert_eq!(parse("--homedir".into()), None);
    }
}
