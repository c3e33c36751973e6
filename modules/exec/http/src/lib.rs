//! Requests to web servers, and states that check their answers.
#![forbid(unsafe_code)]

mod answer;
mod patience;
mod request;
mod states;

use answer::Wanted;
use patience::Patience;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;
use request::Request;

pinch_sdk::module! {
    functions "http": [query, wait_for_successful_query],
    states "http": [states::query, states::wait_for_successful_query],
}

/// Arguments of Salt's without which a request would be another one, or its answer lost.
const REFUSED: &str = "auth cert cookies cookie_jar data_file data_render decode_out formdata \
    handle header_file header_render headers_out persist_session stream text_out";

/// Sends a request, and returns the answer's `body`, or an `error`.
#[function(example = "http.query https://example.com/pumps.json decode=True")]
fn query(sys: &Modify, #[arg(group)] query: Query) -> Result<Map> {
    query.review(sys)?;
    query.run(sys)
}

/// Repeats `http.query` until it gives no `error`, and returns its last result.
#[function(example = "http.wait_for_successful_query http://localhost:8080/ready wait_for=60")]
fn wait_for_successful_query(
    sys: &Modify,
    url: String,
    #[arg(group)] patience: Patience,
    /// The arguments of `http.query`.
    #[arg(keywords)]
    kwargs: Map,
) -> Result<Map> {
    Query::new(sys, url, kwargs)?.run_until_answered(sys, patience)
}

#[derive(ArgumentGroup)]
struct Query {
    #[arg(group)]
    request: Request,
    #[arg(group)]
    wanted: Wanted,
    /// A PEM file of the authorities to trust.
    #[arg(keyword)]
    ca_bundle: Option<String>,
    /// Options for this request alone, such as `http_request_timeout`.
    #[arg(keyword)]
    opts: Option<Map>,
    /// Sends nothing, except to `test_url`.
    #[arg(keyword, default = false)]
    test: bool,
    /// Where the request goes with `test`, and in the dry run of a state.
    #[arg(keyword)]
    test_url: Option<String>,
    #[arg(keywords)]
    kwargs: Map,
}

impl Query {
    fn new(sys: &Inspect, url: String, keywords: Map) -> Result<Self> {
        let mut binder = pinch_sdk::Binder::new("query", Args::new(list![url], keywords));
        let query = Self::bind(&mut binder)?;
        query.review(sys).map(|()| query)
    }

    fn review(&self, sys: &Inspect) -> Result<()> {
        for (name, _) in self.kwargs.iter().filter(|(_, value)| value.is_truthy()) {
            if REFUSED.split(' ').any(|refused| name.as_str() == Some(refused)) {
                return Err(Error::invalid(format!(
                    "Pinch's http.query does not support '{name}'"
                )));
            }
            sys.warn(format!("http.query ignores '{name}'"));
        }
        Ok(())
    }

    fn run(&self, sys: &Modify) -> Result<Map> {
        if self.test { self.rehearse(sys) } else { self.send(sys, &self.request.url) }
    }

    fn run_until_answered(&self, sys: &Modify, patience: Patience) -> Result<Map> {
        let mut answer = Map::new();
        patience.repeat(sys, &mut || {
            answer = self.run(sys)?;
            Ok(!answer.contains_key("error"))
        })?;
        Ok(answer)
    }

    fn rehearse(&self, sys: &Inspect) -> Result<Map> {
        let Some(url) = &self.test_url else { return Ok(Map::new()) };
        let mut answer = self.send(sys, url)?;
        answer.insert("test", true);
        Ok(answer)
    }

    fn send(&self, sys: &Inspect, url: &str) -> Result<Map> {
        let mut options = self.opts.clone().unwrap_or_default();
        options.extend(self.ca_bundle.as_ref().map(|path| ("ca_bundle", path)));
        let answer = sys.scoped(|| {
            sys.overlay(Tree::Options, options)?;
            self.request.send(sys, url)
        })?;
        self.wanted.of(answer)
    }
}
