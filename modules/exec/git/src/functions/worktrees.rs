//! Further working trees of one repository.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_tooling::{Word, remove};

use crate::arguments::{Encoding, Who, WithOpts};

fn is_top_of_worktree(folder: &Path) -> bool {
    std::fs::read(folder.join(".git")).is_ok_and(|link| link.starts_with(b"gitdir: /"))
}

/// Returns whether a folder is in a working tree that `git worktree add` has made.
#[function(example = "git.is_worktree /srv/app-trial")]
pub fn is_worktree(
    sys: &Inspect,
    cwd: PathBuf,
    #[arg(group)] who: Who,
    output_encoding: Encoding,
) -> Result<bool> {
    let git = who.git(Some(&cwd), output_encoding)?.ignoring_retcode(true);
    if !Path::new(&git.place()).is_dir() {
        return Ok(false);
    }
    let top = git.line(&["rev-parse", "--show-toplevel"]).find(sys)?;
    Ok(top.is_some_and(|top| is_top_of_worktree(top.as_ref())))
}

/// Returns the `HEAD` and `branch` of each working tree, and whether it is `detached` or `stale`.
#[function(example = "git.list_worktrees /srv/app")]
pub fn list_worktrees(
    sys: &Inspect,
    cwd: PathBuf,
    /// Lists those whose folders are gone, in place of the others.
    #[arg(default = false)]
    stale: bool,
    #[arg(group)] who: Who,
    output_encoding: Encoding,
    /// Lists both kinds.
    #[arg(keyword, default = false)]
    all: bool,
) -> Result<Map> {
    if all && stale {
        bail!("'all' and 'stale' cannot both be set to True");
    }
    let (git, mut worktrees) = (who.git(Some(&cwd), output_encoding)?, Map::new());
    for record in git.line(&["worktree", "list", "--porcelain"]).read(sys)?.split("\n\n") {
        let field = |name| record.lines().find_map(|line| line.strip_prefix(name));
        let Some((path, head)) = field("worktree ").zip(field("HEAD ")) else { continue };
        let (branch, is_stale) = (field("branch refs/heads/"), !Path::new(path).is_dir());
        if !all && is_stale != stale {
            continue;
        }
        let mut facts = map! { "stale" => is_stale, "HEAD" => head, "detached" => branch.is_none(), "branch" => branch };
        if branch.is_none() {
            let tags = git.line(&["tag", "--points-at", head]).read_lines(sys)?;
            if !tags.is_empty() {
                facts.insert("tags", tags);
            }
        }
        worktrees.insert(path, facts);
    }
    Ok(worktrees)
}

/// Adds a working tree, on a new branch that starts at `ref`.
#[function(example = "git.worktree_add /srv/app /srv/app-trial ref=origin/main")]
pub fn worktree_add(
    sys: &Modify,
    cwd: PathBuf,
    worktree_path: Word,
    r#ref: Option<Word>,
    /// Moves the branch if it exists.
    reset_branch: Option<bool>,
    /// Allows a branch that is checked out elsewhere.
    force: Option<bool>,
    /// Makes no branch.
    #[arg(default = false)]
    detach: bool,
    #[arg(group)] how: WithOpts,
    /// The branch's name, in place of the folder's.
    #[arg(keyword)]
    branch: Option<Word>,
) -> Result<String> {
    if branch.is_some() && detach {
        return Err(Error::invalid("Only one of 'branch' and 'detach' is allowed"));
    }
    let branch = branch.as_deref().or(worktree_path.trim_end_matches('/').rsplit('/').next());
    let git = how.git(&cwd)?;
    let line = git
        .line(&["worktree", "add"])
        .flag(detach, "--detach")
        .flag(force == Some(true), "--force");
    let line = line
        .option(if reset_branch == Some(true) { "-B" } else { "-b" }, branch.filter(|_| !detach));
    line.opts().words(&[&worktree_path]).maybe(r#ref.as_deref()).merged().run(sys)
}

/// Forgets the working trees whose folders are gone.
#[function(example = "git.worktree_prune /srv/app")]
pub fn worktree_prune(
    sys: &Modify,
    cwd: PathBuf,
    #[arg(default = false)] dry_run: bool,
    #[arg(default = true)] verbose: bool,
    /// Only those older than this, such as `1.day.ago`.
    expire: Option<String>,
    #[arg(group)] how: WithOpts,
) -> Result<String> {
    let git = how.git(&cwd)?;
    let line =
        git.line(&["worktree", "prune"]).flag(dry_run, "--dry-run").flag(verbose, "--verbose");
    line.option("--expire", expire.as_deref()).opts().merged().run(sys)
}

/// Removes the folder of a working tree, with any changes in it.
#[function(example = "git.worktree_rm /srv/app-trial")]
pub fn worktree_rm(
    _sys: &Modify,
    cwd: PathBuf,
    user: Option<String>,
    _output_encoding: Encoding,
) -> Result<bool> {
    let folder = pinch_tooling::home(user.as_deref())?.join(cwd);
    if !folder.exists() {
        bail!("{} does not exist", folder.display());
    }
    if !is_top_of_worktree(&folder) {
        bail!("{} is not a git worktree", folder.display());
    }
    remove(&folder)
}
