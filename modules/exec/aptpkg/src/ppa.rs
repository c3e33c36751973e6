//! Ubuntu's personal package archives, named `ppa:OWNER/NAME`.

use std::path::PathBuf;

use pinch_sdk::prelude::*;

use crate::details;
use crate::sources::{FOLDER, Source, Sources};

pub const KEYSERVER: &str = "keyserver.ubuntu.com";
/// Salt's address, then those that `add-apt-repository` writes.
const HOSTS: [&str; 3] = [
    "http://ppa.launchpad.net",
    "https://ppa.launchpadcontent.net",
    "http://ppa.launchpadcontent.net",
];

pub struct Ppa {
    owner: String,
    name: String,
    release: String,
}

impl Ppa {
    /// `None` for a repository of another kind.
    pub fn parse(sys: &Inspect, repo: &str) -> Result<Option<Self>> {
        let Some(path) = repo.strip_prefix("ppa:") else { return Ok(None) };
        if !pinch_packages::has_ppas(sys)? {
            bail!("cannot parse \"ppa:\" style repo definitions: {repo}");
        }
        let is_name = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
        };
        match path.split_once('/') {
            Some((owner, name)) if is_name(owner) && is_name(name) => {
                let release =
                    sys.grain("oscodename")?.unwrap_or_default().parse().context("oscodename")?;
                Ok(Some(Self { owner: owner.into(), name: name.into(), release }))
            }
            _ => Err(Error::invalid(format!("{repo} is not of the form ppa:OWNER/NAME"))),
        }
    }

    /// Its entry, under the address and the key that the sources have for it if they do.
    pub fn source(&self, sources: &Sources, login: Option<&str>) -> Source {
        let at = |host: &str| Source {
            types: vec!["deb".into()],
            uris: vec![format!("{host}/{}/{}/ubuntu", self.owner, self.name)],
            suites: vec![self.release.clone()],
            comps: vec!["main".into()],
            ..Source::default()
        };
        let mut source = match login {
            Some(login) => at(&format!("https://{login}@private-ppa.launchpad.net")),
            None => {
                let known = HOSTS.into_iter().find(|host| sources.find(&at(host)).is_some());
                at(known.unwrap_or(HOSTS[0]))
            }
        };
        // A stanza keeps its key by itself.
        if let Some((file, _, old)) = sources.find(&source)
            && !sources.0[file].is_deb822()
        {
            source.set_option("signed-by", old.option("signed-by").unwrap_or_default());
        }
        source
    }

    pub fn file(&self) -> PathBuf {
        format!("{FOLDER}/{}-{}-{}.list", self.owner, self.name, self.release).into()
    }

    /// Where its key goes without apt-key.
    pub fn keyring(&self) -> String {
        format!("/etc/apt/keyrings/{}-{}.gpg", self.owner, self.name)
    }

    /// Asks Launchpad which key signs it.
    pub fn fingerprint(&self, sys: &Inspect) -> Result<Value> {
        let Self { owner, name, .. } = self;
        let url = format!("https://launchpad.net/api/1.0/~{owner}/+archive/{name}");
        let unknown = format!("Launchpad does not know about {owner}/{name}");
        let Some(file) = details::fetch(sys, &url, "base", true).context(&unknown)? else {
            bail!("{unknown}");
        };
        let archive = pinch_json::load(&sys.read_text(file)?).unwrap_or_default();
        match archive.get("signing_key_fingerprint").filter(|key| key.is_truthy()) {
            Some(fingerprint) => Ok(fingerprint.clone()),
            None => bail!("Launchpad gave no fingerprint for {owner}/{name}. Set keyid"),
        }
    }
}
