//! The functions that look at a repository.

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_tooling::{Commas, Word, lines};

use super::append;
use crate::arguments::{Encoding, Extra, Plain, Who, WithOpts};
use crate::run::Git;

impl Git {
    /// The short names of the refs below `prefix`.
    pub fn refs(&self, sys: &Inspect, prefix: &str) -> Result<Vec<String>> {
        self.line(&["for-each-ref", "--format", "%(refname:short)", prefix]).read_lines(sys)
    }

    pub fn resolve(&self, sys: &Inspect, rev: &str) -> Result<Option<String>> {
        self.line(&["rev-parse", "--verify", "--quiet", &format!("{rev}^{{commit}}")]).find(sys)
    }

    /// `HEAD` if that is detached, and `None` before the first commit.
    pub fn checked_out_branch(&self, sys: &Inspect) -> Result<Option<String>> {
        self.line(&["rev-parse", "--abbrev-ref", "HEAD"]).find(sys)
    }

    pub fn is_ancestor(&self, sys: &Inspect, older: &str, newer: &str) -> Result<bool> {
        Ok(self.line(&["merge-base", "--is-ancestor", older, newer]).find(sys)?.is_some())
    }
}

/// Returns the version of git.
#[function(example = "git.version")]
pub fn version(
    sys: &Inspect,
    /// Returns a list of its numbers.
    #[arg(default = false)]
    versioninfo: bool,
) -> Result<Value> {
    let printed = Git::default().line(&["--version"]).read(sys)?;
    let version = printed.split(' ').nth(2).unwrap_or("unknown");
    let part = |part: &str| part.parse().map_or_else(|_| part.into(), Value::Int);
    Ok(if versioninfo { version.split('.').map(part).collect() } else { version.into() })
}

/// Lists the `modified`, `new`, `deleted` and `untracked` files. Others are under git's letters.
#[function(example = "git.status /srv/app")]
pub fn status(sys: &Inspect, cwd: PathBuf, #[arg(group)] how: Plain) -> Result<Map> {
    let printed = how.git(Some(&cwd))?.line(&["status", "-z", "--porcelain"]).read(sys)?;
    let (mut files, mut records) = (Map::new(), printed.split('\0'));
    while let Some((letters, file)) = records.next().and_then(|record| record.split_at_checked(3)) {
        let state = match letters.trim() {
            "M" => "modified",
            "A" => "new",
            "D" => "deleted",
            "??" => "untracked",
            other => other,
        };
        append(&mut files, state, file);
        // The old name follows that of a renamed or copied file.
        if letters.contains(['R', 'C']) {
            records.next();
        }
    }
    Ok(files)
}

/// Returns the branch that is checked out, or `HEAD` if none is.
#[function(example = "git.current_branch /srv/app")]
pub fn current_branch(sys: &Inspect, cwd: PathBuf, #[arg(group)] how: Plain) -> Result<String> {
    how.git(Some(&cwd))?.line(&["rev-parse", "--abbrev-ref", "HEAD"]).read(sys)
}

/// Returns the hash of a revision.
#[function(example = "git.revision /srv/app short=True")]
pub fn revision(
    sys: &Inspect,
    cwd: PathBuf,
    #[arg(default = "HEAD")] rev: Word,
    #[arg(default = false)] short: bool,
    #[arg(group)] how: Plain,
) -> Result<String> {
    how.git(Some(&cwd))?.line(&["rev-parse"]).flag(short, "--short").words(&[&rev]).read(sys)
}

/// Runs `git rev-parse`.
#[function(example = "git.rev_parse /srv/app opts=--show-toplevel")]
pub fn rev_parse(
    sys: &Inspect,
    cwd: PathBuf,
    rev: Option<String>,
    #[arg(group)] how: WithOpts,
) -> Result<String> {
    how.git(&cwd)?.line(&["rev-parse"]).opts().maybe(rev.as_deref()).read(sys)
}

/// Names a revision after the nearest annotated tag, or else by its hash.
#[function(example = "git.describe /srv/app")]
pub fn describe(
    sys: &Inspect,
    cwd: PathBuf,
    #[arg(default = "HEAD")] rev: Word,
    #[arg(group)] how: Plain,
) -> Result<String> {
    how.git(Some(&cwd))?.line(&["describe", "--always", &rev]).read(sys)
}

/// Returns the differences between two revisions, or between one and the working tree.
#[function(example = "git.diff /srv/app HEAD")]
pub fn diff(
    sys: &Inspect,
    cwd: PathBuf,
    item1: Option<Word>,
    item2: Option<Word>,
    #[arg(group)] extra: Extra,
    #[arg(group)] who: Who,
    /// Compares the two `paths`, which need not be in a repository.
    #[arg(default = false)]
    no_index: bool,
    /// Compares the index with `item1`.
    #[arg(default = false)]
    cached: bool,
    paths: Commas,
    output_encoding: Encoding,
) -> Result<String> {
    if no_index && cached {
        bail!("The 'no_index' and 'cached' options cannot be used together");
    }
    let git = extra.add_to(who.git(Some(&cwd), output_encoding)?).ignoring_retcode(no_index);
    let mut line = git.line(&["diff"]).opts().flag(no_index, "--no-index").flag(cached, "--cached");
    for (item, has_place) in [(item1, !no_index), (item2, !no_index && !cached)] {
        match item.as_deref() {
            Some(item) if !has_place => sys.warn(format!("git.diff ignores the revision '{item}'")),
            item => line = line.maybe(item),
        }
    }
    let line = line.flag(!paths.0.is_empty(), "--").list(&paths.0).merged();
    if no_index { Ok(line.attempt(sys)?.stdout) } else { line.read(sys) }
}

/// Lists the local branches, or those of the remotes.
#[function(example = "git.list_branches /srv/app remote=True")]
pub fn list_branches(
    sys: &Inspect,
    cwd: PathBuf,
    #[arg(default = false)] remote: bool,
    #[arg(group)] how: Plain,
) -> Result<Vec<String>> {
    how.git(Some(&cwd))?.refs(sys, if remote { "refs/remotes/" } else { "refs/heads/" })
}

/// Lists the tags.
#[function(example = "git.list_tags /srv/app")]
pub fn list_tags(sys: &Inspect, cwd: PathBuf, #[arg(group)] how: Plain) -> Result<Vec<String>> {
    how.git(Some(&cwd))?.refs(sys, "refs/tags/")
}

/// Returns the best common ancestor of revisions.
#[function(example = "git.merge_base /srv/app HEAD,origin/main")]
pub fn merge_base(
    sys: &Inspect,
    cwd: PathBuf,
    refs: Commas,
    #[arg(default = false)] octopus: bool,
    /// Returns whether the first of two `refs` is an ancestor of the second.
    #[arg(default = false)]
    is_ancestor: bool,
    #[arg(default = false)] independent: bool,
    /// Finds where the one of `refs` left this branch.
    fork_point: Option<Word>,
    #[arg(group)] how: WithOpts,
    /// Returns a list of all the best.
    #[arg(keyword, default = false)]
    all: bool,
) -> Result<Value> {
    let (refs, forks) = (refs.0, fork_point.is_some());
    let modes = [octopus, independent, is_ancestor, forks].iter().filter(|is_on| **is_on).count();
    let misuse = match () {
        _ if all && (independent || is_ancestor || forks) => {
            "The 'all' argument is not compatible with 'independent', 'is_ancestor', or 'fork_point'"
        }
        _ if modes > 1 => {
            "Only one of 'octopus', 'independent', 'is_ancestor', and 'fork_point' is permitted"
        }
        _ if is_ancestor && refs.len() != 2 => {
            "Two refs/commits are required if 'is_ancestor' is True"
        }
        _ if forks && refs.len() > 1 => {
            "At most one ref/commit can be passed if 'fork_point' is specified"
        }
        _ => "",
    };
    if !misuse.is_empty() {
        return Err(Error::invalid(misuse));
    }
    let git = how.git(&cwd)?;
    let line = git.line(&["merge-base"]).opts().flag(all, "--all").flag(octopus, "--octopus");
    let line = line.flag(is_ancestor, "--is-ancestor").flag(independent, "--independent");
    let line = line.option("--fork-point", fork_point.as_deref()).words(&["--"]).list(&refs);
    if is_ancestor {
        return Ok(line.find(sys)?.is_some().into());
    }
    let bases = lines(&line.read(sys)?);
    Ok(if all { bases.into() } else { bases.first().into() })
}

/// Shows what merging two revisions would give, and changes nothing.
#[function(example = "git.merge_tree /srv/app HEAD origin/main")]
pub fn merge_tree(
    sys: &Inspect,
    cwd: PathBuf,
    ref1: Word,
    ref2: Word,
    base: Option<Word>,
    #[arg(group)] how: Plain,
) -> Result<String> {
    let git = how.git(Some(&cwd))?;
    let base = match base {
        Some(base) => Some(base.to_string()),
        None => git.line(&["merge-base", &ref1, &ref2]).find(sys)?,
    };
    let Some(base) = base else {
        bail!("Unable to determine merge base for {} and {}", &*ref1, &*ref2)
    };
    git.line(&["merge-tree", &base, &ref1, &ref2]).read(sys)
}
