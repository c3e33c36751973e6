//! The `encoding` in which a state writes its text.

use pinch_sdk::prelude::*;
use pinch_textfile::Charset;

#[derive(ArgumentGroup)]
pub struct Encoding {
    /// UTF-8, UTF-16, Latin-1 or ASCII.
    #[arg(keyword)]
    encoding: Option<String>,
    /// `strict`, `ignore` or `replace`.
    #[arg(keyword, default = "strict")]
    encoding_errors: String,
}

impl Encoding {
    pub fn is_given(&self) -> bool {
        self.encoding.is_some()
    }

    pub fn encode(&self, text: String) -> Result<Vec<u8>> {
        let Some(name) = &self.encoding else { return Ok(text.into()) };
        let lacking = |position| match self.encoding_errors.as_str() {
            "replace" => Ok(Some(b'?')),
            "ignore" => Ok(None),
            "strict" => bail!("'{name}' cannot encode the character in position {position}"),
            other => bail!("Pinch does not support encoding_errors '{other}'"),
        };
        Charset::named(name)?.encode(text.as_bytes(), &lacking)
    }
}
