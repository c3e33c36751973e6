//! The functions that reach another repository.

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_tooling::{Commas, Word};

use super::{append, set_within};
use crate::arguments::{Encoding, Https, Identity, Online, Who, WithKey};
use crate::run::{Git, Line};

impl Git {
    pub fn clone_url(&self, sys: &Modify, url: &str, options: &[String]) -> Result<()> {
        let outside = self.outside_repository();
        outside.line(&["clone"]).list(options).words(&["--", url, &self.place()]).run(sys).map(drop)
    }

    /// Returns the refs that it has added or moved.
    pub fn fetch_from(
        &self,
        sys: &Modify,
        remote: Option<&str>,
        force: bool,
        refspecs: &[String],
    ) -> Result<Map> {
        let line = self.line(&["fetch"]).flag(force, "--force").opts().maybe(remote).list(refspecs);
        let mut changes = Map::new();
        for report in line.merged().run(sys)?.lines() {
            // As ` * [new tag]  v1 -> v1` or `   1a2b..3c4d  main -> origin/main`.
            let Some((head, _)) = report.split_once(" -> ") else { continue };
            let Some((summary, name)) =
                head.get(3..).and_then(|head| head.trim_end().rsplit_once(' '))
            else {
                continue;
            };
            match (summary.trim(), summary.trim().split_once("..")) {
                ("[new tag]", _) => append(&mut changes, "new tags", name),
                ("[new branch]", _) => append(&mut changes, "new branches", name),
                ("[tag update]", _) => append(&mut changes, "updated tags", name),
                (_, Some((old, new))) => {
                    let range = map! { "old" => old, "new" => new.trim_start_matches('.') };
                    set_within(&mut changes, "updated branches", name, range.into());
                }
                _ => {}
            }
        }
        Ok(changes)
    }
}

/// Reads `git ls-remote`: the hash of each ref.
pub fn read_refs(sys: &Inspect, line: Line) -> Result<Map> {
    let printed = line.read(sys)?;
    Ok(printed
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .map(|(hash, name)| (name, hash))
        .collect())
}

/// Clones a repository to `cwd`, or to the folder `name` in it.
#[function(example = "git.clone /srv/app https://git.example.com/app.git")]
pub fn clone(
    sys: &Modify,
    cwd: PathBuf,
    url: Option<String>,
    name: Option<String>,
    #[arg(group)] with_key: WithKey,
    #[arg(group)] https: Https,
    #[arg(default = false)] ignore_retcode: bool,
    #[arg(default = "base")] saltenv: String,
    output_encoding: Encoding,
) -> Result<bool> {
    let url = url
        .filter(|url| !url.is_empty())
        .ok_or_else(|| Error::invalid("Missing 'url' argument"))?;
    let target = name.map_or_else(|| cwd.clone(), |name| cwd.join(name));
    let git =
        with_key.git(Some(&target), output_encoding, &saltenv)?.ignoring_retcode(ignore_retcode);
    git.clone_url(sys, &https.add_to(&url)?, &git.opts).map(|()| true)
}

/// Fetches, and returns the `new branches`, `new tags`, `updated branches` and `updated tags`.
#[function(example = "git.fetch /srv/app origin")]
pub fn fetch(
    sys: &Modify,
    cwd: PathBuf,
    remote: Option<Word>,
    /// Also takes a branch whose history was rewritten.
    #[arg(default = false)]
    force: bool,
    refspecs: Commas,
    #[arg(group)] how: Online,
) -> Result<Map> {
    refspecs.0.iter().try_for_each(|refspec| Word::new(refspec).map(drop))?;
    how.git(&cwd)?.fetch_from(sys, remote.as_deref(), force, &refspecs.0)
}

/// Fetches the upstream branch and merges it.
#[function(example = "git.pull /srv/app opts=--ff-only")]
pub fn pull(sys: &Modify, cwd: PathBuf, #[arg(group)] how: Online) -> Result<String> {
    how.git(&cwd)?.line(&["pull"]).opts().run(sys)
}

/// Pushes a ref to a remote.
#[function(example = "git.push /srv/app origin main")]
pub fn push(
    sys: &Modify,
    cwd: PathBuf,
    remote: Option<Word>,
    r#ref: Option<Word>,
    #[arg(group)] how: Online,
) -> Result<String> {
    how.git(&cwd)?.line(&["push"]).opts().maybe(remote.as_deref()).maybe(r#ref.as_deref()).run(sys)
}

/// Runs a subcommand of `git submodule`.
#[function(example = "git.submodule /srv/app update opts='--init --recursive'")]
pub fn submodule(
    sys: &Modify,
    cwd: PathBuf,
    command: Word,
    #[arg(group)] how: Online,
) -> Result<String> {
    how.git(&cwd)?.line(&["submodule", &command]).opts().run(sys)
}

#[derive(ArgumentGroup)]
pub struct Listing {
    #[arg(group)]
    https: Https,
    #[arg(default = false)]
    ignore_retcode: bool,
    output_encoding: Encoding,
    #[arg(default = "base")]
    saltenv: String,
}

/// Returns the hash of each ref that a remote has.
#[function(example = "git.ls_remote /srv/app origin main")]
pub fn ls_remote(
    sys: &Inspect,
    cwd: Option<PathBuf>,
    /// The name of a remote, or a URL.
    #[arg(default = "origin")]
    remote: Word,
    /// A pattern for the refs.
    r#ref: Option<Word>,
    #[arg(group)] with_key: WithKey,
    #[arg(group)] how: Listing,
) -> Result<Map> {
    let git = with_key.git(cwd.as_deref(), how.output_encoding, &how.saltenv)?;
    let (git, remote) = (git.ignoring_retcode(how.ignore_retcode), how.https.add_to(&remote)?);
    read_refs(sys, git.line(&["ls-remote"]).opts().words(&[&remote]).maybe(r#ref.as_deref()))
}

/// Returns the hash of each ref that the repository at a URL has.
#[function(example = "git.remote_refs https://git.example.com/app.git tags=True")]
pub fn remote_refs(
    sys: &Inspect,
    url: Word,
    /// Only the branches.
    #[arg(default = false)]
    heads: bool,
    /// Only the tags.
    #[arg(default = false)]
    tags: bool,
    #[arg(group)] who: Who,
    identity: Identity,
    #[arg(group)] how: Listing,
    /// A pattern for the refs.
    #[arg(keyword)]
    filter: Option<Word>,
) -> Result<Map> {
    let git = who.git(None, how.output_encoding)?.with_keys(identity, &how.saltenv);
    let (git, url) = (git.ignoring_retcode(how.ignore_retcode), how.https.add_to(&url)?);
    let line = git.line(&["ls-remote"]).flag(heads, "--heads").flag(tags, "--tags");
    read_refs(sys, line.words(&[&url]).maybe(filter.as_deref()))
}
