//! Where content comes from: the file server, the web, this device, and templates.

use std::fmt;
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;

use crate::access::Mode;
use crate::content::{self, Content};
use crate::digest::{self, Digest};

enum Place {
    Server { path: String, saltenv: String },
    Local(PathBuf),
    Web,
}

pub struct Source {
    url: String,
    place: Place,
    /// That of the state, which the URL may override.
    saltenv: String,
}

/// Without the password that a URL may hold.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.place, self.url.split_once("://"), self.url.rsplit_once('@')) {
            (Place::Web, Some((scheme, _)), Some((_, rest))) => {
                write!(f, "{scheme}://<redacted>@{rest}")
            }
            _ => f.write_str(&self.url),
        }
    }
}

/// How a web source is fetched.
#[derive(Clone, Copy)]
pub struct Download {
    pub verify_ssl: bool,
    pub use_etag: bool,
}

impl Default for Download {
    fn default() -> Self {
        Self { verify_ssl: true, use_etag: false }
    }
}

impl Source {
    pub fn new(url: &str, saltenv: &str) -> Self {
        let place = match url.split_once("://") {
            Some(("salt", rest)) => {
                let (path, saltenv) = rest.split_once("?saltenv=").unwrap_or((rest, saltenv));
                Place::Server { path: path.trim_start_matches('/').into(), saltenv: saltenv.into() }
            }
            Some(("file", path)) => Place::Local(path.into()),
            Some(_) if !url.starts_with('/') => Place::Web,
            _ => Place::Local(url.into()),
        };
        Self { url: url.into(), place, saltenv: saltenv.into() }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn is_web(&self) -> bool {
        matches!(self.place, Place::Web)
    }

    pub fn local(&self) -> Option<&Path> {
        if let Place::Local(path) = &self.place { Some(path) } else { None }
    }

    /// Whether there is such a file or folder. On the web, only a download can tell.
    pub fn is_there(&self, sys: &Inspect) -> Result<bool> {
        match &self.place {
            Place::Local(path) => Ok(path.is_absolute() && path.exists()),
            Place::Server { .. } if self.served(sys)?.is_some() => Ok(true),
            Place::Server { path, saltenv } => {
                let folders = sys.support("fileclient.dirs", map! { "saltenv" => saltenv })?;
                Ok(folders.as_list().is_some_and(|folders| folders.contains(&path.into())))
            }
            Place::Web => {
                let fetched = self.fetch(sys, None, Download::default());
                sys.check_cancelled().map(|()| matches!(fetched, Ok(Some(_))))
            }
        }
    }

    /// The path and environment of a `salt://` source.
    pub fn on_server(&self) -> Option<(&str, &str)> {
        match &self.place {
            Place::Server { path, saltenv } => Some((path, saltenv)),
            _ => None,
        }
    }

    /// What the file server knows of a `salt://` source, which is cheaper than fetching it.
    pub fn served(&self, sys: &Inspect) -> Result<Option<(Digest, Option<Mode>)>> {
        let Some((path, saltenv)) = self.on_server() else { return Ok(None) };
        let known = sys.support("fileclient.hash", list![path, saltenv])?;
        let text = |key| known.get(key)?.as_str().map(str::to_owned);
        let mode = known.get("mode").and_then(Value::as_int).map(|mode| Mode(mode as u32 & 0o7777));
        Ok(text("hash_type").zip(text("hsum")).map(|(kind, hex)| (Digest { kind, hex }, mode)))
    }

    /// The source's own mode. One from the web has none.
    pub fn mode(&self, sys: &Inspect) -> Result<Option<Mode>> {
        match &self.place {
            Place::Local(path) => Ok(path.metadata().ok().as_ref().map(Mode::of)),
            _ => Ok(self.served(sys)?.and_then(|(_, mode)| mode)),
        }
    }

    /// A local file with the source's content and the `expected` checksum, never to be written to.
    pub fn fetch(
        &self,
        sys: &Inspect,
        expected: Option<&Digest>,
        how: Download,
    ) -> Result<Option<PathBuf>> {
        match &self.place {
            Place::Local(path) if path.is_dir() => bail!("Source {self} is a directory"),
            Place::Local(path) if !path.exists() => Ok(None),
            Place::Local(path) => {
                expected.map_or(Ok(()), |expected| self.verify(sys, path, expected))?;
                Ok(Some(path.clone()))
            }
            Place::Server { path, saltenv } => {
                sys.support("fileclient.fetch", list![path, saltenv])?.parse()
            }
            Place::Web => {
                let options = map! {
                    "source_hash" => expected.map(Digest::to_map),
                    "verify_ssl" => how.verify_ssl,
                    "use_etag" => how.use_etag,
                };
                sys.support("fileclient.url", Args::new(list![&self.url, &self.saltenv], options))?
                    .parse()
            }
        }
    }

    /// The copy that an earlier download left.
    pub fn downloaded(&self, sys: &Inspect) -> Result<Option<PathBuf>> {
        let place = sys.support("fileclient.cache_path", list![&self.url, &self.saltenv])?;
        Ok(Some(place.parse::<PathBuf>()?).filter(|place| place.is_file()))
    }

    pub fn not_found(&self) -> Error {
        Error::failed(match &self.place {
            Place::Server { .. } => {
                format!("Source file {self} not found in saltenv '{}'", self.saltenv)
            }
            Place::Local(path) => format!("Local file source {} does not exist", path.display()),
            Place::Web => format!("Source file '{self}' not found"),
        })
    }

    /// Reads `source_hash`: a checksum, or the place of a list of them.
    pub fn expected_digest(
        &self,
        sys: &Inspect,
        source_hash: &str,
        entry: Option<&str>,
        file: &str,
        how: Download,
    ) -> Result<Digest> {
        let list = Self::new(source_hash, &self.saltenv);
        let digest = if source_hash.starts_with('/') || source_hash.contains("://") {
            let Some(path) = list.fetch(sys, None, how)? else {
                bail!("Source hash file {list} not found")
            };
            Digest::from_list(
                &String::from_utf8_lossy(&content::read_whole(&path)?),
                entry,
                file,
                &self.url,
            )
        } else {
            Digest::parse(source_hash)?
        };
        digest.ok_or_else(|| {
            Error::failed(format!(
                "Source hash {list} format is invalid. Give a hash, <hash_type>=<hash>, or the path \
                 or URL of a file of hashes. The hash types and their lengths are: {}.",
                digest::supported()
            ))
        })
    }

    fn verify(&self, sys: &Inspect, fetched: &Path, expected: &Digest) -> Result<()> {
        let (Digest { kind, hex }, actual) =
            (expected, digest::of_file(sys, fetched, &expected.kind)?);
        if actual != *hex {
            bail!(
                "Specified {kind} checksum for {self} ({hex}) does not match actual checksum ({actual})"
            );
        }
        Ok(())
    }
}

/// The arguments that make content a template.
pub struct Template {
    engine: Value,
    variables: Map,
}

impl Template {
    /// `None` if no `engine` is named. `context` overrides `defaults`.
    pub fn new(
        engine: Option<&Value>,
        defaults: Option<&Value>,
        context: Option<&Value>,
    ) -> Result<Option<Self>> {
        let mut variables = Map::new();
        for (label, given) in [("Defaults", defaults), ("Context", context)] {
            match given.filter(|given| given.is_truthy()) {
                Some(Value::Map(given)) => variables.extend(given),
                Some(_) => bail!("{label} must be formed as a dict"),
                None => {}
            }
        }
        match engine.filter(|engine| engine.is_truthy()) {
            None => Ok(None),
            Some(engine) if matches!(engine.as_str(), Some("jinja" | "py")) => {
                Ok(Some(Self { engine: engine.clone(), variables }))
            }
            Some(other) => bail!("Specified template format {other} is not supported"),
        }
    }

    /// Adds variables that the user's own override.
    pub fn over(self, mut variables: Map) -> Self {
        variables.extend(self.variables);
        Self { variables, ..self }
    }

    pub fn render(
        &self,
        sys: &Inspect,
        text: String,
        path: Option<&str>,
        saltenv: &str,
    ) -> Result<String> {
        let options = map! {
            "path" => path,
            "saltenv" => saltenv,
            "context" => self.variables.clone(),
            "engine" => &self.engine,
        };
        sys.support("jinja.render", Args::new(list![text], options))?.parse()
    }

    /// A binary file passes unchanged, so that a folder of templates may hold pictures.
    pub fn render_file(&self, sys: &Inspect, source: &Source, fetched: PathBuf) -> Result<Content> {
        let bytes = content::read_head(&fetched, content::READ_LIMIT + 1)?;
        let (is_binary, is_whole) =
            (content::is_binary(&bytes), bytes.len() <= content::READ_LIMIT);
        match String::from_utf8(bytes) {
            Ok(text) if is_whole => {
                let path = match &source.place {
                    Place::Server { path, .. } => Some(path.as_str()),
                    Place::Local(path) => path.to_str(),
                    Place::Web => None,
                };
                Ok(Content::Bytes(self.render(sys, text, path, &source.saltenv)?.into()))
            }
            _ if is_binary => Ok(Content::File(fetched)),
            _ => bail!(
                "The template {source} must be UTF-8, and at most {} MiB",
                content::READ_LIMIT >> 20
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_may_name_its_environment() {
        assert_eq!(
            Source::new("salt:///a/b?saltenv=dev", "base").on_server(),
            Some(("a/b", "dev"))
        );
    }

    #[test]
    fn passwords_stay_out_of_messages() {
        assert_eq!(
            Source::new("https://me:secret@host/a", "base").to_string(),
            "https://<redacted>@host/a"
        );
        assert_eq!(
            Source::new("salt://getty@.service", "base").to_string(),
            "salt://getty@.service"
        );
    }
}
