//! Text from templates, for the states that add it to a file.

use pinch_sdk::prelude::*;

use crate::content::{self, Content};
use crate::path::Name;
use crate::source::{Download, Source, Template};

#[derive(ArgumentGroup)]
pub struct Texts {
    #[arg(keyword)]
    source: Option<String>,
    #[arg(keyword)]
    source_hash: Option<String>,
    #[arg(keyword, default = "jinja")]
    template: Value,
    #[arg(keyword)]
    sources: Option<OneOrMany<String>>,
    #[arg(keyword)]
    source_hashes: Option<OneOrMany<String>>,
    #[arg(keyword)]
    defaults: Option<Value>,
    #[arg(keyword)]
    context: Option<Value>,
}

fn one_or_other<'a>(
    one: &'a Option<String>,
    many: &'a Option<OneOrMany<String>>,
    labels: &str,
) -> Result<&'a [String]> {
    match (one, many.as_deref().unwrap_or_default()) {
        (Some(_), [_, ..]) => bail!("{labels} are mutually exclusive"),
        (Some(_), []) => Ok(one.as_slice()),
        (None, many) => Ok(many),
    }
}

impl Texts {
    /// One text for each source.
    pub fn load(&self, sys: &Inspect, name: &Name) -> Result<Vec<String>> {
        let urls = one_or_other(&self.source, &self.sources, "source and sources")?;
        let hashes =
            one_or_other(&self.source_hash, &self.source_hashes, "source_hash and source_hashes")?;
        let template =
            Template::new(Some(&self.template), self.defaults.as_ref(), self.context.as_ref())?;
        let load = |(index, url): (usize, &String)| {
            let (source, how) = (Source::new(url, &sys.saltenv()?), Download::default());
            let hash =
                hashes.get(index).filter(|hash| !hash.is_empty() && source.on_server().is_none());
            let expected = hash
                .map(|hash| source.expected_digest(sys, hash, None, name.as_str(), how))
                .transpose()?;
            let Some(fetched) = source.fetch(sys, expected.as_ref(), how)? else {
                bail!("Failed to load template file {source}")
            };
            let content = match &template {
                Some(template) => template.render_file(sys, &source, fetched)?,
                None => Content::File(fetched),
            };
            Ok(pinch_textfile::decode(&match content {
                Content::Bytes(bytes) => bytes,
                Content::File(path) => content::read_whole(&path)?,
            }))
        };
        urls.iter().enumerate().map(load).collect()
    }
}
