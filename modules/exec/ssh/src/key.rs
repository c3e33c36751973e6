//! Public keys: their types, their fingerprints, and their lines in `authorized_keys`.

use base64ct::{Base64, Encoding};
use pinch_sdk::prelude::*;
use pinch_textfile::{first_word, require_one_line};

/// Each also has a type for certificates.
const TYPES: &str = "ssh-rsa ssh-dss ssh-ed25519 ecdsa-sha2-nistp256 ecdsa-sha2-nistp384 \
    ecdsa-sha2-nistp521 rsa-sha2-256 rsa-sha2-512 sk-ssh-ed25519@openssh.com \
    sk-ecdsa-sha2-nistp256@openssh.com";

fn is_type(word: &str) -> bool {
    TYPES.split(' ').any(|known| match word.strip_suffix("-cert-v01@openssh.com") {
        Some(certified) => known.trim_end_matches("@openssh.com") == certified,
        None => known == word,
    })
}

/// The name that files have for a type, given that or a short one.
pub fn full_type(enc: &str) -> Result<&str> {
    Ok(match enc {
        "r" | "rsa" => "ssh-rsa",
        "d" | "dsa" | "dss" => "ssh-dss",
        "e" | "ecdsa" => "ecdsa-sha2-nistp256",
        "ed25519" => "ssh-ed25519",
        _ if is_type(enc) => enc,
        _ => bail!("Incorrect encryption key type '{enc}'."),
    })
}

fn decode(key: &str) -> Option<Vec<u8>> {
    Base64::decode_vec(key).ok().filter(|blob| !blob.is_empty())
}

pub fn is_valid(key: &str) -> bool {
    decode(key).is_some()
}

/// A key names its own type, and OpenSSH passes over a line that names another.
pub fn require_type(key: &str, enc: &str) -> Result<()> {
    let blob = decode(key).unwrap_or_default();
    let own = blob.get(3).and_then(|length| blob.get(4..4 + usize::from(*length)));
    let is_rsa = |own: &str| own.starts_with("ssh-rsa") && enc.starts_with("rsa-sha2-");
    match own.and_then(|own| str::from_utf8(own).ok()) {
        Some(own) if is_type(own) && own != enc && !is_rsa(own) => {
            bail!("The key is of type {own}, not {enc}: set 'enc' to that")
        }
        _ => Ok(()),
    }
}

/// The hash that fingerprints are made with.
pub struct HashType(String);

impl FromValue for HashType {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Self> {
        let name = if value.is_truthy() { value.parse()? } else { "sha256".to_owned() };
        match name.to_ascii_lowercase().as_str() {
            name @ ("md5" | "sha1" | "sha224" | "sha256" | "sha384" | "sha512") => {
                Ok(Self(name.into()))
            }
            _ => bail!("The fingerprint_hash_type {name} is not supported."),
        }
    }
}

impl HashType {
    /// Pairs of hexadecimal digits, with colons between them.
    pub fn fingerprint(&self, sys: &Inspect, key: &str) -> Result<String> {
        let blob = Value::Bytes(decode(key).unwrap_or_default());
        let digits: String = sys.query("hashutil.digest", list![blob, &self.0])?.parse()?;
        let pairs = (0..digits.len()).step_by(2).filter_map(|start| digits.get(start..start + 2));
        Ok(pairs.collect::<Vec<_>>().join(":"))
    }
}

/// One line of `authorized_keys`.
#[derive(Clone)]
pub struct Key {
    /// With commas between them.
    pub options: String,
    pub enc: String,
    pub key: String,
    pub comment: String,
}

impl Key {
    /// The key itself may be invalid.
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        let mut rest = line;
        while !rest.is_empty() && !line.starts_with('#') {
            let (word, after) = rest.split_at(end_of_options(rest)?);
            if ["ssh-", "ecdsa-", "sk-", "rsa-sha2-"].iter().any(|start| word.starts_with(start)) {
                let (key, comment) = first_word(after);
                let options = line[..line.len() - rest.len()].trim_end().into();
                let (enc, key, comment) = (word.into(), key.into(), comment.into());
                return Some(Self { options, enc, key, comment });
            }
            rest = after.trim_start();
        }
        None
    }

    /// The valid keys of a file.
    pub fn all(lines: &[String]) -> Vec<Self> {
        lines.iter().filter_map(|line| Self::parse(line)).filter(|it| is_valid(&it.key)).collect()
    }

    /// Writes out its type, and refuses what would give a line that `sshd` does not accept.
    pub fn checked(self) -> Result<Self> {
        let enc = full_type(&self.enc)?.to_owned();
        require_type(&self.key, &enc)?;
        require_one_line("The comment of a key", self.comment.trim())?;
        require_one_line("The options of a key", &self.options)?;
        let options = &self.options;
        if end_of_options(options) != Some(options.len()) || options.starts_with('#') {
            bail!("The options of a key must close their quotes, and have no spaces outside them");
        }
        Ok(Self { enc, comment: self.comment.trim().into(), ..self })
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (&self.options, &self.enc, &self.key) == (&other.options, &other.enc, &other.key)
            && self.tidy_comment() == other.tidy_comment()
    }

    pub fn tidy_comment(&self) -> String {
        self.comment.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn render(&self) -> String {
        let Self { options, enc, key, comment } = self;
        format!("{options} {enc} {key} {comment}").trim_start().into()
    }
}

/// The first white space outside quotes, or the end. `None` if a quote is left open.
fn end_of_options(text: &str) -> Option<usize> {
    let mut is_quoted = false;
    for (place, character) in text.char_indices() {
        match character {
            '"' if !text[..place].ends_with('\\') => is_quoted = !is_quoted,
            ' ' | '\t' if !is_quoted => return Some(place),
            _ => {}
        }
    }
    (!is_quoted).then_some(text.len())
}
