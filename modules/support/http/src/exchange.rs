//! A request of any kind, whose answer is small enough to hold.

use std::io::Read;

use pinch_sdk::prelude::*;
use ureq::http::{HeaderMap, Request, Response};
use ureq::{Agent, Body};

use crate::target::{Target, basic};
use crate::{client, explain, until_cancelled};

const MAX_BODY: u64 = 16 << 20;
/// What Salt reports for a request that ran out of time.
const TIMED_OUT: u16 = 599;

/// Gives `{status, reason, headers, body}`, or `{status, error}` if no answer came. Errors quote
/// neither the URL nor a header.
#[function]
#[allow(clippy::too_many_arguments, reason = "they are the parts of a request")]
pub fn request(
    sys: &Inspect,
    url: String,
    method: String,
    headers: Map,
    body: Value,
    username: Option<String>,
    password: Option<String>,
    verify_ssl: bool,
) -> Result<Map> {
    let (agent, target) = (client::agent(sys, verify_ssl)?, Target::new(&url));
    let login = username.map(|name| basic(&name, &password.unwrap_or_default()));
    let mut headers = headers;
    headers.extend(target.authorization.or(login).map(|value| ("authorization", value)));
    let mut request = Request::builder().method(method.as_str()).uri(target.url);
    for (name, value) in headers.iter() {
        request = request.header(name.to_string(), value.to_string());
    }
    let request = request.body(()).context("cannot make the request")?;
    let limit = MAX_BODY.min(sys.option::<f64>("http_max_body")? as u64);
    until_cancelled(sys, &agent, || match exchange(&agent, request, body.as_bytes(), limit) {
        Ok((_, body)) if body.len() as u64 > limit => {
            bail!("the answer is larger than {limit} bytes; cp.get_url can download it")
        }
        Ok((response, body)) => Ok(map! {
            "status" => response.status().as_u16(),
            "reason" => response.status().canonical_reason().unwrap_or("Unknown"),
            "headers" => capitalised(response.headers()),
            "body" => Value::Bytes(body),
        }),
        Err(error @ (ureq::Error::BadUri(_) | ureq::Error::Http(_))) => Err(explain(error)),
        Err(error) => Ok(map! {
            "status" => if matches!(error, ureq::Error::Timeout(_)) { TIMED_OUT } else { 0 },
            "error" => explain(error).message,
        }),
    })
}

/// Reads one byte past the limit, if there is one.
fn exchange(
    agent: &Agent,
    request: Request<()>,
    body: Option<&[u8]>,
    limit: u64,
) -> Result<(Response<Body>, Vec<u8>), ureq::Error> {
    // Without a length these would be sent in chunks, which small servers do not read.
    let needs_length = matches!(request.method().as_str(), "POST" | "PUT" | "PATCH");
    let mut response = match body.or(needs_length.then_some(&[])) {
        Some(body) => agent.run(request.map(|()| body)),
        None => agent.run(request),
    }?;
    let mut received = Vec::new();
    response.body_mut().as_reader().take(limit + 1).read_to_end(&mut received)?;
    Ok((response, received))
}

/// Names as in `Content-Type`, and repeated values joined by commas.
fn capitalised(headers: &HeaderMap) -> Map {
    let word = |word: &str| {
        let (first, rest) = word.split_at(word.len().min(1));
        first.to_ascii_uppercase() + rest
    };
    let entry = |name: &ureq::http::HeaderName| {
        let values = headers.get_all(name).iter();
        let values: Vec<_> =
            values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
        (name.as_str().split('-').map(word).collect::<Vec<_>>().join("-"), values.join(","))
    };
    headers.keys().map(entry).collect()
}
