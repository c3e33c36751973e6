//! The file client, for one environment.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;

pub struct Client<'a> {
    pub sys: &'a Inspect<'a>,
    pub saltenv: String,
}

impl<'a> Client<'a> {
    pub fn new(sys: &'a Inspect, saltenv: Option<String>) -> Result<Self> {
        let saltenv = match saltenv.filter(|name| !name.is_empty()) {
            Some(named) => named,
            None => sys.option::<Option<String>>("saltenv")?.unwrap_or("base".into()),
        };
        Ok(Self { sys, saltenv })
    }

    /// Takes the environment from the URL if it names one, and gives the path on the file server.
    pub fn served<'u>(
        sys: &'a Inspect,
        url: &'u str,
        saltenv: Option<String>,
    ) -> Result<(Self, &'u str)> {
        let Some(rest) = url.strip_prefix("salt://") else {
            bail!("Unsupported path: it must start with salt://");
        };
        let (path, named) = rest.split_once("?saltenv=").unzip();
        let client = Self::new(sys, named.map(String::from).or(saltenv))?;
        Ok((client, path.unwrap_or(rest).trim_start_matches(['|', '/'])))
    }

    /// A local path for any source. `wishes` are keywords of `fileclient.url`.
    pub fn locate(&self, url: &str, mut wishes: Map) -> Result<Option<PathBuf>> {
        wishes.insert("must_exist", true);
        self.sys.support("fileclient.url", Args::new(list![url, &self.saltenv], wishes))?.parse()
    }

    pub fn cache_path(&self, url: &str) -> Result<PathBuf> {
        self.sys.support("fileclient.cache_path", list![url, &self.saltenv])?.parse()
    }

    /// `kind` is `files`, `dirs`, `empty_dirs` or `symlinks`.
    pub fn list<T: FromValue>(&self, kind: &str, prefix: &str) -> Result<T> {
        self.sys.support(&format!("fileclient.{kind}"), list![&self.saltenv, prefix])?.parse()
    }

    /// What is listed below a folder, at any depth.
    pub fn below(&self, kind: &str, folder: &str) -> Result<Vec<String>> {
        let mut paths: Vec<String> = self.list(kind, folder)?;
        paths
            .retain(|path| Path::new(path).parent().is_some_and(|above| above.starts_with(folder)));
        Ok(paths)
    }

    /// `{hsum, hash_type, mode}` of a `salt://` URL or a local path.
    pub fn describe(&self, source: &str) -> Result<Option<Map>> {
        if source.starts_with("salt://") {
            self.sys.support("fileclient.url_hash", list![source, &self.saltenv])?.parse()
        } else {
            self.sys.support("fileclient.local_hash", list![source])?.parse()
        }
    }

    /// Whether a local file has the checksum in `description`.
    pub fn fits(&self, path: &Path, description: &Map) -> Result<bool> {
        let arguments = list![path, description.get("hash_type")];
        let own = self.sys.support("fileclient.local_hash", arguments)?;
        Ok(own.get("hsum").is_some_and(|own| description.get("hsum") == Some(own)))
    }
}

/// A checksum as `sha256=HEX` or as bare digits, whose number tells the type.
pub struct SourceHash(pub Map);

impl FromValue for SourceHash {
    fn from_value(value: Value) -> Result<Self> {
        const TYPES: [(usize, &str); 6] = [
            (32, "md5"),
            (40, "sha1"),
            (56, "sha224"),
            (64, "sha256"),
            (96, "sha384"),
            (128, "sha512"),
        ];
        let hex = value.as_str().and_then(|text| text.rsplit('=').next()).unwrap_or_default();
        let known = TYPES.iter().find(|(length, _)| *length == hex.len());
        let (_, name) = known.ok_or_else(|| value.mismatch("a checksum such as sha256=HEX"))?;
        Ok(Self(map! { "hsum" => hex, "hash_type" => *name }))
    }
}

impl From<SourceHash> for Value {
    fn from(hash: SourceHash) -> Self {
        hash.0.into()
    }
}
