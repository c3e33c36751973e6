//! Content that `source` names.

use std::path::PathBuf;

use pinch_sdk::prelude::*;

use super::install::Wanted;
use crate::content::Content;
use crate::digest::Digest;
use crate::path::Name;
use crate::source::{Download, Source, Template};

#[derive(ArgumentGroup)]
pub struct Origin {
    /// A `salt://`, `https://`, `http://` or `file://` URL or a path. Of a list, the first that exists.
    source: Option<Value>,
    /// A checksum, or the URL of a list of them. A source on the web needs one.
    source_hash: Option<String>,
    /// The entry to take from that list.
    source_hash_name: Option<String>,
    /// Whether a download stays in the cache.
    #[arg(default = true)]
    keep_source: bool,
    #[arg(keyword, default = false)]
    skip_verify: bool,
    #[arg(keyword, default = true)]
    verify_ssl: bool,
    #[arg(keyword, default = false)]
    use_etag: bool,
}

/// One source, with the checksum that it must have.
pub struct Chosen {
    pub source: Source,
    source_hash: Option<String>,
}

impl Origin {
    pub fn is_given(&self) -> bool {
        self.source.as_ref().is_some_and(Value::is_truthy)
    }

    fn download(&self) -> Download {
        Download { verify_ssl: self.verify_ssl, use_etag: self.use_etag }
    }

    /// An item of a list is a URL, or a mapping from one to its checksum.
    pub fn choose(&self, sys: &Inspect, name: &Name) -> Result<Chosen> {
        let saltenv = sys.saltenv()?;
        let read = |item: &Value| {
            let (url, own_hash) = match item.as_map().and_then(|pair| pair.iter().next()) {
                Some((url, hash)) => (url, hash.is_truthy().then(|| hash.to_string())),
                None => (item, None),
            };
            let source_hash = own_hash.or(self.source_hash.clone()).filter(|hash| !hash.is_empty());
            Chosen { source: Source::new(&url.to_string(), &saltenv), source_hash }
        };
        let items = match self.source.as_ref().unwrap_or(&Value::Null) {
            Value::List(items) => items,
            single => return Ok(read(single)),
        };
        for chosen in items.iter().map(read) {
            match self.exists(sys, &chosen, name) {
                Ok(true) => return Ok(chosen),
                Ok(false) => {}
                // A mirror that is down is what the rest of the list is for.
                Err(error) if chosen.source.is_web() => {
                    sys.check_cancelled()?;
                    sys.warn(format!("Passing over the source {}: {error}", chosen.source));
                }
                Err(error) => return Err(error),
            }
        }
        bail!("none of the specified sources were found")
    }

    fn exists(&self, sys: &Inspect, chosen: &Chosen, name: &Name) -> Result<bool> {
        if chosen.source.on_server().is_some() {
            return Ok(chosen.source.served(sys)?.is_some());
        }
        // Only a download can tell, so a file that has the checksum already is spared one.
        let expected =
            if chosen.source.is_web() { self.expected(sys, chosen, name)? } else { None };
        Ok(has_digest(sys, name, expected.as_ref())?
            || self.fetch(sys, &chosen.source, expected.as_ref())?.is_some())
    }

    /// As in Salt, what is not to be verified is downloaded once, not at every run.
    fn fetch(
        &self,
        sys: &Inspect,
        source: &Source,
        expected: Option<&Digest>,
    ) -> Result<Option<PathBuf>> {
        if source.is_web()
            && self.skip_verify
            && !self.use_etag
            && let Some(copy) = source.downloaded(sys)?
        {
            return Ok(Some(copy));
        }
        source.fetch(sys, expected, self.download())
    }

    fn expected(&self, sys: &Inspect, chosen: &Chosen, name: &Name) -> Result<Option<Digest>> {
        let Chosen { source, source_hash } = chosen;
        let Some(source_hash) = source_hash.as_ref().filter(|_| !self.skip_verify) else {
            return Ok(None);
        };
        if source.on_server().is_some() {
            sys.warn(format!(
                "source_hash is ignored for {source}: the file server gives the checksum"
            ));
            return Ok(None);
        }
        let entry = self.source_hash_name.as_deref();
        source.expected_digest(sys, source_hash, entry, name.as_str(), self.download()).map(Some)
    }

    /// As [`Origin::expected`], where a source on the web needs a checksum or leave to go without.
    fn required(&self, sys: &Inspect, chosen: &Chosen, name: &Name) -> Result<Option<Digest>> {
        let (source, expected) = (&chosen.source, self.expected(sys, chosen, name)?);
        if source.is_web() && expected.is_none() && !self.skip_verify && !self.use_etag {
            bail!(
                "Unable to verify upstream hash of source file {source}, please set source_hash or set skip_verify to True"
            );
        }
        Ok(expected)
    }

    /// The content, unless the file server can send it as it is, and its checksum if that is known.
    pub fn obtain(
        &self,
        sys: &Inspect,
        chosen: &Chosen,
        name: &Name,
        template: Option<&Template>,
    ) -> Result<(Option<Content>, Option<Digest>)> {
        let (source, expected) = (&chosen.source, self.required(sys, chosen, name)?);
        if template.is_none()
            && let Some((digest, _)) = source.served(sys)?
        {
            return Ok((None, Some(digest)));
        }
        let fetched =
            self.fetch(sys, source, expected.as_ref())?.ok_or_else(|| source.not_found())?;
        Ok(match template {
            Some(template) => (Some(template.render_file(sys, source, fetched)?), None),
            None => (Some(Content::File(fetched)), expected),
        })
    }

    /// Fetches nothing if a checksum shows that the file is right, unless it is a link to replace.
    pub fn wanted(
        &self,
        sys: &Inspect,
        chosen: Chosen,
        name: &Name,
        template: Option<&Template>,
        follow_symlinks: bool,
    ) -> Result<Wanted> {
        let expected = self.required(sys, &chosen, name)?;
        let source = chosen.source;
        if template.is_none() && name.is_file() && (follow_symlinks || !name.is_symlink()) {
            if source.is_web() && has_digest(sys, name, expected.as_ref())? {
                return Ok(Wanted::Anything);
            }
            if has_digest(sys, name, source.served(sys)?.map(|(digest, _)| digest).as_ref())? {
                return Ok(Wanted::WhatItHas);
            }
        }
        let fetched =
            self.fetch(sys, &source, expected.as_ref())?.ok_or_else(|| source.not_found())?;
        // Without a master, what is fetched is the original in `file_roots`.
        let is_cached = source.is_web() || source.on_server().is_some();
        let discard = !self.keep_source
            && is_cached
            && fetched.starts_with(sys.option::<PathBuf>("cachedir")?);
        let discard = discard.then(|| fetched.clone());
        let content = match template {
            Some(template) => template.render_file(sys, &source, fetched)?,
            None => Content::File(fetched),
        };
        Ok(Wanted::Source { content, discard })
    }
}

fn has_digest(sys: &Inspect, name: &Name, digest: Option<&Digest>) -> Result<bool> {
    digest.filter(|_| name.is_file()).map_or(Ok(false), |digest| digest.matches(sys, name))
}
