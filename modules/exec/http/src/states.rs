//! `http.query` and `http.wait_for_successful_query`, which never report changes.

use std::time::Duration;

use pinch_sdk::prelude::*;

use crate::Query;
use crate::patience::Patience;

#[derive(ArgumentGroup)]
pub struct Expected {
    /// Text that the body must contain.
    #[arg(name = "match")]
    text: Option<String>,
    /// `string`, or `pcre` for a regular expression.
    #[arg(default = "string")]
    match_type: String,
    /// The status that the answer must have.
    status: Option<Value>,
    /// `string`, `pcre`, or `list` for any of several.
    #[arg(default = "string")]
    status_type: String,
}

/// Sends a request, and succeeds if the answer has the expected text and status.
///
/// A dry run sends nothing, except to a `test_url`.
#[state(example = "http://localhost:8080/health: {http.query: [status: 200, match: ready]}")]
pub fn query(
    sys: &Inspect,
    /// The URL.
    name: String,
    #[arg(group)] expected: Expected,
    /// Seconds to go on asking while there is no answer, or one with a status of failure.
    wait_for: Option<Duration>,
    /// Seconds between those requests.
    #[arg(keyword, default = 1)]
    request_interval: Duration,
    /// The arguments of the function `http.query`.
    #[arg(keywords)]
    kwargs: Map,
) -> Result<Plan> {
    let (query, forecast) = prepare(sys, name, &expected, kwargs)?;
    let patience = Patience { wait_for: wait_for.unwrap_or_default(), request_interval };
    Ok(Plan::with_forecast(forecast, move |sys| {
        expected.judge(sys, query.run_until_answered(sys, patience)?)
    }))
}

/// Repeats the state `http.query` until it succeeds or the time is up.
#[state(
    example = "http://localhost:8080/health: {http.wait_for_successful_query: [status: 200, wait_for: 60]}"
)]
pub fn wait_for_successful_query(
    sys: &Inspect,
    /// The URL.
    name: String,
    #[arg(group)] patience: Patience,
    #[arg(group)] expected: Expected,
    #[arg(keywords)] kwargs: Map,
) -> Result<Plan> {
    let (query, forecast) = prepare(sys, name, &expected, kwargs)?;
    Ok(Plan::with_forecast(forecast, move |sys| {
        let mut last = Done::failed("");
        patience.repeat(sys, &mut || {
            last = expected.judge(sys, query.run(sys)?)?;
            Ok(last.result == Some(true))
        })?;
        Ok(last)
    }))
}

/// Gives the query with what a dry run reports.
fn prepare(
    sys: &Inspect,
    url: String,
    expected: &Expected,
    mut keywords: Map,
) -> Result<(Query, Done)> {
    if expected.text.is_none() && expected.status.is_none() {
        bail!(" Either match text (match) or a status code (status) is required.");
    }
    keywords.extend([("text", true), ("status", true)]);
    let query = Query::new(sys, url, keywords)?;
    // A real run works out the forecast too, and must leave the `test_url` alone.
    let answer = if sys.option("test")? { query.rehearse(sys)? } else { Map::new() };
    let judged = expected.judge(sys, answer)?;
    let place = query.test_url.as_ref().map(|url| format!(", TEST URL WAS: {url}"));
    let comment = format!("{} (TEST MODE{})", judged.comment, place.unwrap_or_default());
    Ok((query, Done { result: None, comment, ..judged }))
}

impl Expected {
    fn judge(&self, sys: &Inspect, answer: Map) -> Result<Done> {
        let field = |name| answer.get(name).map(Value::to_string).unwrap_or_default();
        let findings = [
            self.text.as_ref().map(|text| self.find_text(sys, text, &field("text"))),
            self.status.as_ref().map(|status| self.find_status(sys, status, &field("status"))),
        ];
        let (mut sentences, mut all_found) = (Vec::new(), true);
        for finding in findings.into_iter().flatten() {
            let (subject, found) = finding?;
            sentences.push(format!("{subject}{} found.", if found { "" } else { " not" }));
            all_found &= found;
        }
        let done = Done { result: Some(all_found), ..Done::new(sentences.join(" ")) };
        let mut done = match answer.get("error") {
            Some(error) if !all_found => done.warn(error.to_string()),
            _ => done,
        };
        done.extra.insert("data", answer);
        Ok(done)
    }

    fn find_text(&self, sys: &Inspect, wanted: &str, body: &str) -> Result<(String, bool)> {
        Ok(match self.match_type.as_str() {
            "string" => (format!("Match text \"{wanted}\" was"), body.contains(wanted)),
            "pcre" => (format!("Match pattern \"{wanted}\" was"), search(sys, wanted, body)?),
            _ => return Err(Error::invalid("match_type must be string or pcre")),
        })
    }

    fn find_status(&self, sys: &Inspect, wanted: &Value, status: &str) -> Result<(String, bool)> {
        let is_it = |candidate: &Value| candidate.to_string().as_str() == status;
        Ok(match (self.status_type.as_str(), wanted.as_list()) {
            ("string", _) => (format!("Status {wanted} was"), is_it(wanted)),
            ("pcre", _) => {
                let found = search(sys, &wanted.to_string(), status)?;
                (format!("Status pattern \"{wanted}\" was"), found)
            }
            ("list", Some(any)) if any.iter().any(is_it) => (format!("Status {status} was"), true),
            ("list", Some(_)) => (format!("Statuses {wanted} were"), false),
            ("list", None) => return Err(Error::invalid("status must be a list")),
            _ => return Err(Error::invalid("status_type must be string, pcre or list")),
        })
    }
}

fn search(sys: &Inspect, pattern: &str, text: &str) -> Result<bool> {
    Ok(sys.support("regex.search", list![pattern, text])?.is_truthy())
}
