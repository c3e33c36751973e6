//! The kinds of URL that a state can name as its source.

use std::fmt::{self, Display};
use std::path::PathBuf;

use pinch_sdk::prelude::*;

use crate::name::Name;

pub enum Source<'a> {
    /// `None` if no file can have that name.
    Served(Option<Name>),
    Local(PathBuf),
    Web(Address<'a>),
}

/// Displays without credentials and query, either of which may be a secret.
pub struct Address<'a> {
    pub whole: &'a str,
    scheme: &'a str,
    /// With the port, if one is named.
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
}

impl<'a> Source<'a> {
    pub fn parse(url: &'a str, saltenv: &str) -> Result<Self> {
        let split = url.split_once("://").filter(|_| !url.starts_with('/'));
        let (scheme, rest) = split.unwrap_or(("file", url));
        match scheme.to_ascii_lowercase().as_str() {
            "salt" => {
                // `?env=` is an old spelling, which Salt drops.
                let rest = rest.split_once("?env=").map_or(rest, |(path, _)| path);
                let (path, named) = rest.split_once("?saltenv=").unwrap_or((rest, ""));
                Ok(Self::Served(Name::new(path, if named.is_empty() { saltenv } else { named })))
            }
            "file" if rest.starts_with('/') => Ok(Self::Local(rest.into())),
            "file" => bail!("Path '{rest}' is not absolute"),
            "http" | "https" => Address::parse(url, scheme, rest).map(Self::Web),
            _ => bail!("{scheme}:// is not supported: use salt, file, http or https"),
        }
    }
}

impl<'a> Address<'a> {
    fn parse(whole: &'a str, scheme: &'a str, rest: &'a str) -> Result<Self> {
        let rest = rest.split_once('#').map_or(rest, |(before, _)| before);
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let host = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
        // What passes for a port may be the start of a password.
        let port = host.rsplit_once(':').map(|(_, port)| port).filter(|_| !host.ends_with(']'));
        if host.is_empty() || port.is_some_and(|port| port.parse::<u16>().is_err()) {
            bail!("the {scheme} URL has no valid host and port");
        }
        Ok(Self { whole, scheme, host, path, query })
    }
}

impl Display for Address<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.host, self.path)
    }
}
