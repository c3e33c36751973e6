//! The remotes that a repository knows.

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_tooling::{Word, redact};

use super::set_within;
use crate::arguments::{Encoding, Https, Who};
use crate::run::Git;

impl Git {
    fn remote_urls(&self, sys: &Inspect, redacted: bool) -> Result<Map> {
        let mut remotes = Map::new();
        for line in self.line(&["remote", "--verbose"]).read(sys)?.lines() {
            if let Some((name, rest)) = line.split_once('\t')
                && let Some((url, action)) = rest.rsplit_once(" (")
                && let Some((action, _)) = action.split_once(')')
            {
                let url = if redacted { redact(url) } else { url.into() };
                set_within(&mut remotes, name, action, url.into());
            }
        }
        Ok(remotes)
    }

    fn urls_of(&self, sys: &Inspect, remote: &str, redacted: bool) -> Result<Value> {
        self.remote_urls(sys, redacted)?.remove(remote).ok_or_else(|| {
            Error::failed(format!(
                "Remote '{remote}' not present in git checkout located at {}",
                self.place()
            ))
        })
    }

    pub fn fetch_url(&self, sys: &Inspect, remote: &str) -> Result<Option<String>> {
        let remotes = self.remote_urls(sys, false)?;
        Ok(remotes.get(remote).and_then(|urls| urls.get("fetch")).map(Value::to_string))
    }

    /// Starts the remote afresh, since the branches of its old URL may be unrelated.
    pub fn set_remote(&self, sys: &Modify, remote: &str, url: &str) -> Result<()> {
        if self.fetch_url(sys, remote)?.is_some() {
            self.line(&["remote", "rm", remote]).run(sys)?;
        }
        self.line(&["remote", "add", remote, url]).run(sys).map(drop)
    }
}

#[derive(ArgumentGroup)]
pub struct Showing {
    #[arg(group)]
    who: Who,
    /// Hides the user and password in a URL.
    #[arg(default = true)]
    redact_auth: bool,
    #[arg(default = false)]
    ignore_retcode: bool,
    output_encoding: Encoding,
}

impl Showing {
    fn git(self, cwd: PathBuf) -> Result<(Git, bool)> {
        let git = self.who.git(Some(&cwd), self.output_encoding)?;
        Ok((git.ignoring_retcode(self.ignore_retcode), self.redact_auth))
    }
}

/// Returns the `fetch` and `push` URL of each remote.
#[function(example = "git.remotes /srv/app")]
pub fn remotes(sys: &Inspect, cwd: PathBuf, #[arg(group)] how: Showing) -> Result<Map> {
    let (git, redacted) = how.git(cwd)?;
    git.remote_urls(sys, redacted)
}

/// Returns the `fetch` and `push` URL of one remote.
#[function(example = "git.remote_get /srv/app")]
pub fn remote_get(
    sys: &Inspect,
    cwd: PathBuf,
    #[arg(default = "origin")] remote: String,
    #[arg(group)] how: Showing,
) -> Result<Value> {
    let (git, redacted) = how.git(cwd)?;
    git.urls_of(sys, &remote, redacted)
}

/// Adds a remote in the place of any of that name, and returns its URLs.
#[function(example = "git.remote_set /srv/app https://git.example.com/app.git")]
pub fn remote_set(
    sys: &Modify,
    cwd: PathBuf,
    url: Word,
    #[arg(default = "origin")] remote: Word,
    #[arg(group)] who: Who,
    #[arg(group)] https: Https,
    /// Another URL to push to.
    push_url: Option<Word>,
    push_https_user: Option<String>,
    push_https_pass: Option<String>,
    #[arg(default = false)] ignore_retcode: bool,
    output_encoding: Encoding,
) -> Result<Value> {
    let git = who.git(Some(&cwd), output_encoding)?.ignoring_retcode(ignore_retcode);
    let for_pushing = Https { https_user: push_https_user, https_pass: push_https_pass };
    let push_url = push_url.map(|url| for_pushing.add_to(&url)).transpose()?;
    git.set_remote(sys, &remote, &https.add_to(&url)?)?;
    if let Some(push_url) = push_url {
        git.line(&["remote", "set-url", "--push", &remote, &push_url]).run(sys)?;
    }
    git.urls_of(sys, &remote, true)
}
