//! HTTP and HTTPS for the file client and `http.query`.
#![forbid(unsafe_code)]

mod client;
mod exchange;
mod proxy;
mod target;

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::path::PathBuf;

use exchange::request;
use pinch_sdk::prelude::*;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use target::Target;
use ureq::http::{Response, StatusCode};
use ureq::{Agent, Body};

pinch_sdk::module! { support "http": [download, request] }

/// Fills a file with the body of a successful answer, and gives `{status, reason, etag}`. If the
/// file has content, only the rest is asked for. Errors never quote the URL.
#[function]
fn download(
    sys: &Inspect,
    url: String,
    file: PathBuf,
    verify_ssl: bool,
    etag: Option<String>,
) -> Result<Map> {
    let mut file = OpenOptions::new().append(true).open(file).context("cannot open the cache")?;
    let held = file.metadata().context("cannot open the cache")?.len();
    let (agent, target) = (client::agent(sys, verify_ssl)?, Target::new(&url));
    let headers = [
        ("Authorization", target.authorization),
        ("If-None-Match", etag.map(|etag| etag.trim().to_owned())),
        ("Range", (held > 0).then(|| format!("bytes={held}-"))),
    ];
    let mut request = agent.get(target.url);
    for (name, value) in headers {
        if let Some(value) = value {
            request = request.header(name, value);
        }
    }
    let limit = sys.option::<f64>("http_max_body")? as u64;
    until_cancelled(sys, &agent, || {
        let mut response = request.call().map_err(explain)?;
        let status = response.status();
        if status.is_success() {
            save(&mut response, &mut file, held, limit)?;
        }
        Ok(map! {
            "status" => status.as_u16(),
            "reason" => status.canonical_reason().unwrap_or("Unknown"),
            "etag" => header(&response, "ETag"),
        })
    })
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn save(response: &mut Response<Body>, file: &mut File, mut held: u64, limit: u64) -> Result<()> {
    let empty = |file: &File| file.set_len(0).context("cannot write to the cache");
    if response.status() != StatusCode::PARTIAL_CONTENT {
        empty(file)?;
        held = 0;
    } else if !header(response, "Content-Range")
        .is_some_and(|range| range.starts_with(&format!("bytes {held}-")))
    {
        empty(file)?;
        bail!("the server sent a part of the file that was not asked for");
    }
    let room = limit.saturating_sub(held);
    let mut body = response.body_mut().as_reader().take(room.saturating_add(1));
    match io::copy(&mut body, file) {
        Ok(length) if length <= room => Ok(()),
        Ok(_) => {
            empty(file)?;
            bail!("the file is larger than http_max_body ({limit} bytes)")
        }
        Err(error) => {
            // A full disk is not to stay full.
            if error.kind() == io::ErrorKind::StorageFull {
                empty(file)?;
            }
            Err(explain(error.into()))
        }
    }
}

fn explain(error: ureq::Error) -> Error {
    use ureq::Error::{BadUri, Http, Io, Timeout};
    Error::failed(match error {
        // These would quote the query, which may be a secret.
        BadUri(_) | Http(_) => "the URL is malformed".into(),
        Io(error) => error.to_string(),
        Timeout(ureq::Timeout::Connect) => "no connection within http_connect_timeout".into(),
        Timeout(ureq::Timeout::Global) => "not finished within http_request_timeout".into(),
        other => other.to_string(),
    })
}

/// Runs `work` beside a thread that closes the agent's sockets if the job is killed.
fn until_cancelled<T>(sys: &Inspect, agent: &Agent, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let cancelled = sys.cancellation()?;
    let (finished, working) = io::pipe().context("cannot make a pipe")?;
    let outcome = std::thread::scope(|scope| {
        let watch = || {
            let mut ends =
                [PollFd::new(&cancelled, PollFlags::IN), PollFd::new(&finished, PollFlags::IN)];
            if retry_on_intr(|| poll(&mut ends, None)).is_ok() {
                agent.clone().shutdown();
            }
        };
        let watcher = std::thread::Builder::new().spawn_scoped(scope, watch);
        let watcher = watcher.context("cannot start a thread")?;
        let outcome = work();
        drop(working);
        // The scope alone does not wait for the thread to leave this module's code.
        drop(watcher.join());
        outcome
    });
    // A body that ends with its connection looks whole when that is closed from this side.
    sys.check_cancelled()?;
    outcome
}
