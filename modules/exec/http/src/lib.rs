//! Requests to web servers.
#![forbid(unsafe_code)]

mod answer;
mod request;

use answer::Wanted;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;
use request::Request;

pinch_sdk::module! { functions "http": [query] }

/// Arguments of Salt's without which a request would be another one, or its answer lost.
const REFUSED: &str = "auth cert cookies cookie_jar data_file data_render decode_out formdata \
    handle header_file header_render headers_out persist_session stream test_url text_out";

/// Sends a request, and returns the answer's `body`, or an `error`.
#[function(example = "http.query https://example.com/pumps.json decode=True")]
fn query(
    sys: &Modify,
    #[arg(group)] request: Request,
    #[arg(group)] wanted: Wanted,
    /// A PEM file of the authorities to trust.
    #[arg(keyword)]
    ca_bundle: Option<String>,
    /// Options for this request alone, such as `http_request_timeout`.
    #[arg(keyword)]
    opts: Option<Map>,
    /// Sends nothing.
    #[arg(keyword, default = false)]
    test: bool,
    #[arg(keywords)] kwargs: Map,
) -> Result<Map> {
    for (name, _) in kwargs.iter().filter(|(_, value)| value.is_truthy()) {
        if REFUSED.split(' ').any(|refused| name.as_str() == Some(refused)) {
            return Err(Error::invalid(format!("Pinch's http.query does not support '{name}'")));
        }
        sys.warn(format!("http.query ignores '{name}'"));
    }
    if test {
        return Ok(Map::new());
    }
    let mut options = opts.unwrap_or_default();
    options.extend(ca_bundle.map(|path| ("ca_bundle", path)));
    let answer = sys.scoped(|| {
        sys.overlay(Tree::Options, options)?;
        request.send(sys)
    })?;
    wanted.of(answer)
}
