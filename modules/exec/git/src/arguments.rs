//! The arguments that many functions share, in the orders that Salt has them in.

use std::path::Path;

use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;

use crate::run::Git;

/// More words for a command line: a list, or text that is split as a shell would.
#[derive(Clone, Default)]
pub struct Opts(pub Vec<String>);

impl FromValue for Opts {
    fn from_value(value: Value) -> Result<Self> {
        if let Value::List(_) = value {
            return value.parse().map(Self);
        }
        let mut words = split_words(&value.parse::<String>()?)?;
        words.pop_if(|last| last == "--");
        Ok(Self(words))
    }
}

/// The `output_encoding` argument.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Encoding {
    #[default]
    Utf8,
    Latin1,
}

impl FromValue for Encoding {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Self> {
        let name = value.parse::<Option<String>>()?.unwrap_or_default();
        match name.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" | "" => Ok(Self::Utf8),
            "latin1" | "iso88591" => Ok(Self::Latin1),
            _ => Err(Error::invalid("Pinch supports only utf-8 and latin-1")),
        }
    }
}

pub type Identity = Option<OneOrMany<String>>;

#[derive(ArgumentGroup)]
pub struct Who {
    /// The user to run git as.
    user: Option<String>,
    _password: Option<Value>,
}

impl Who {
    /// A relative `cwd` is below the user's home.
    pub fn git(self, cwd: Option<&Path>, encoding: Encoding) -> Result<Git> {
        let user = self.user.filter(|user| !user.is_empty());
        let mut git = Git { user, encoding, ..Git::default() };
        git.cwd = cwd.map(|cwd| git.expand(cwd)).transpose()?;
        Ok(git)
    }
}

#[derive(ArgumentGroup)]
pub struct Plain {
    #[arg(group)]
    who: Who,
    #[arg(default = false)]
    ignore_retcode: bool,
    output_encoding: Encoding,
}

impl Plain {
    pub fn git(self, cwd: Option<&Path>) -> Result<Git> {
        Ok(self.who.git(cwd, self.output_encoding)?.ignoring_retcode(self.ignore_retcode))
    }
}

#[derive(ArgumentGroup)]
pub struct Extra {
    /// Options of the subcommand.
    #[arg(default = "")]
    pub opts: Opts,
    /// Options of git itself.
    #[arg(default = "")]
    git_opts: Opts,
}

impl Extra {
    pub fn add_to(self, git: Git) -> Git {
        Git { opts: self.opts.0, git_opts: self.git_opts.0, ..git }
    }
}

#[derive(ArgumentGroup)]
pub struct WithOpts {
    #[arg(group)]
    extra: Extra,
    #[arg(group)]
    plain: Plain,
}

impl WithOpts {
    pub fn git(self, cwd: &Path) -> Result<Git> {
        Ok(self.extra.add_to(self.plain.git(Some(cwd))?))
    }
}

#[derive(ArgumentGroup)]
pub struct WithKey {
    #[arg(group)]
    extra: Extra,
    #[arg(group)]
    who: Who,
    /// Private SSH keys to try: paths or `salt://` URLs.
    identity: Identity,
}

impl WithKey {
    pub fn git(self, cwd: Option<&Path>, encoding: Encoding, saltenv: &str) -> Result<Git> {
        Ok(self.extra.add_to(self.who.git(cwd, encoding)?).with_keys(self.identity, saltenv))
    }
}

#[derive(ArgumentGroup)]
pub struct Online {
    #[arg(group)]
    with_key: WithKey,
    #[arg(default = false)]
    ignore_retcode: bool,
    #[arg(default = "base")]
    saltenv: String,
    output_encoding: Encoding,
}

impl Online {
    pub fn git(self, cwd: &Path) -> Result<Git> {
        let git = self.with_key.git(Some(cwd), self.output_encoding, &self.saltenv)?;
        Ok(git.ignoring_retcode(self.ignore_retcode))
    }
}

#[derive(ArgumentGroup)]
pub struct Https {
    /// With `https_pass`, becomes part of the URL, which a clone keeps in its configuration.
    pub https_user: Option<String>,
    pub https_pass: Option<String>,
}

impl Https {
    pub fn add_to(&self, url: &str) -> Result<String> {
        if self.https_user.is_none() && self.https_pass.is_none() {
            return Ok(url.into());
        }
        let Some(rest) = url.strip_prefix("https://") else {
            return Err(Error::invalid("Basic Auth only supported for HTTPS"));
        };
        let user = quote(self.https_user.as_deref().unwrap_or_default());
        Ok(match &self.https_pass {
            Some(password) => format!("https://{user}:{}@{rest}", quote(password)),
            None => format!("https://{user}@{rest}"),
        })
    }
}

fn quote(text: &str) -> String {
    let quoted = |byte: u8| match byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(quoted).collect()
}
