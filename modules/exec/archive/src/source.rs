//! Where an archive comes from.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;

#[derive(Clone)]
pub struct Source {
    /// As given, or the real path of a file on this device.
    pub url: String,
    pub is_local: bool,
    /// Without credentials or query.
    pub path: String,
    pub saltenv: String,
}

impl Source {
    pub fn new(url: &str, saltenv: &str) -> Result<Self> {
        let saltenv = saltenv.to_owned();
        let path = match url.split_once("://").filter(|_| !url.starts_with('/')) {
            Some(("file", path)) => path,
            Some((scheme, rest)) => {
                let rest = rest.split(['?', '#']).next().unwrap_or_default();
                let is_web = scheme != "salt";
                let path = rest.rsplit_once('@').filter(|_| is_web).map_or(rest, |(_, path)| path);
                return Ok(Self { url: url.into(), is_local: false, path: path.into(), saltenv });
            }
            None => url,
        };
        let place = match path.strip_prefix("~/") {
            Some(below_home) => pinch_tooling::home(None)?.join(below_home),
            None => Path::new("/").join(path),
        };
        let url = place.canonicalize().unwrap_or(place).to_string_lossy().into_owned();
        Ok(Self { url, is_local: true, path: path.into(), saltenv })
    }

    pub fn is_web(&self) -> bool {
        !self.is_local && !self.url.starts_with("salt://")
    }

    /// A file with the archive's content, if there is one. A download must have `checksum`.
    pub fn fetch(
        &self,
        sys: &Inspect,
        checksum: Option<&Map>,
        use_etag: bool,
    ) -> Result<Option<PathBuf>> {
        if self.is_local {
            return Ok(Some(PathBuf::from(&self.url)).filter(|path| path.is_file()));
        }
        let wishes = map! { "source_hash" => checksum.cloned(), "use_etag" => use_etag };
        sys.support("fileclient.url", Args::new(list![&self.url, &self.saltenv], wishes))?.parse()
    }

    /// The `hash_type` and `hsum` that `source_hash` stands for.
    pub fn checksum(&self, sys: &Inspect, source_hash: &str, entry: Option<&str>) -> Result<Map> {
        let args = list!["", &self.url, source_hash, entry, &self.saltenv];
        sys.query("file.get_source_sum", args)?.parse()
    }

    /// Removes a copy in the cache, and never the original.
    pub fn discard(&self, sys: &Inspect, fetched: &Path) -> Result<()> {
        if !self.is_local && fetched.starts_with(sys.option::<PathBuf>("cachedir")?) {
            pinch_tooling::remove(fetched)?;
        }
        Ok(())
    }
}

/// A short name for `text` that no release may change: its 64-bit FNV-1a hash.
pub fn fingerprint(text: &str) -> String {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, mix))
}
