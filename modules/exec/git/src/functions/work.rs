//! The functions that change a repository without reaching another.

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;
use pinch_tooling::Word;

use crate::arguments::{Encoding, Extra, Opts, Plain, Who, WithKey, WithOpts};
use crate::run::Git;

#[derive(ArgumentGroup)]
pub struct Layout {
    /// The folder that git takes hooks and such from.
    pub template: Option<String>,
    /// Where to keep the repository, in place of `.git`.
    pub separate_git_dir: Option<String>,
    /// Who else may write: `group`, `all` or a mode such as 660.
    shared: Option<Value>,
}

impl Layout {
    pub fn create(&self, sys: &Modify, git: &Git, bare: bool) -> Result<String> {
        let shared = self.shared.as_ref().map(|shared| match shared {
            Value::Int(mode) => format!("--shared=0{mode}"),
            other => format!("--shared={}", other.to_string().to_ascii_lowercase()),
        });
        let outside = git.outside_repository();
        let line = outside.line(&["init"]).flag(bare, "--bare").maybe(shared.as_deref());
        let line = line.option("--template", self.template.as_deref());
        let line = line.option("--separate-git-dir", self.separate_git_dir.as_deref());
        line.opts().words(&[&git.place()]).run(sys)
    }
}

/// Makes a repository.
#[function(example = "git.init /srv/app.git bare=True")]
pub fn init(
    sys: &Modify,
    cwd: PathBuf,
    #[arg(default = false)] bare: bool,
    #[arg(group)] layout: Layout,
    #[arg(group)] how: WithOpts,
) -> Result<String> {
    layout.create(sys, &how.git(&cwd)?, bare)
}

/// Adds a file or folder to the index.
#[function(example = "git.add /srv/app notes.txt")]
pub fn add(
    sys: &Modify,
    cwd: PathBuf,
    filename: String,
    #[arg(group)] how: WithOpts,
) -> Result<String> {
    how.git(&cwd)?.line(&["add", "--verbose"]).opts().words(&["--", &filename]).run(sys)
}

/// Removes a file from the index and the working tree.
#[function(example = "git.rm /srv/app notes.txt")]
pub fn rm(
    sys: &Modify,
    cwd: PathBuf,
    filename: String,
    #[arg(group)] how: WithOpts,
) -> Result<String> {
    how.git(&cwd)?.line(&["rm"]).opts().words(&["--", &filename]).run(sys)
}

/// Commits what is in the index, or one file.
#[function(example = "git.commit /srv/app 'Add the notes'")]
pub fn commit(
    sys: &Modify,
    cwd: PathBuf,
    message: String,
    #[arg(group)] extra: Extra,
    #[arg(group)] who: Who,
    filename: Option<String>,
    #[arg(default = false)] ignore_retcode: bool,
    output_encoding: Encoding,
) -> Result<String> {
    let git = extra.add_to(who.git(Some(&cwd), output_encoding)?).ignoring_retcode(ignore_retcode);
    git.line(&["commit", "-m", &message]).opts().option("--", filename.as_deref()).run(sys)
}

/// Makes a branch or, by `opts`, renames or deletes one.
#[function(example = "git.branch /srv/app trial")]
pub fn branch(
    sys: &Modify,
    cwd: PathBuf,
    name: Option<Word>,
    #[arg(group)] how: WithOpts,
) -> Result<bool> {
    how.git(&cwd)?.line(&["branch"]).opts().maybe(name.as_deref()).run(sys).map(|_| true)
}

/// Checks out a branch, tag or commit.
#[function(example = "git.checkout /srv/app v1.2")]
pub fn checkout(
    sys: &Modify,
    cwd: PathBuf,
    rev: Option<Word>,
    /// Discards uncommitted changes.
    #[arg(default = false)]
    force: bool,
    #[arg(group)] how: WithOpts,
) -> Result<String> {
    let git = how.git(&cwd)?;
    if rev.is_none() && !git.has_opt(&["-b", "-B"]) {
        return Err(Error::invalid("'rev' argument is required unless -b or -B in opts"));
    }
    git.line(&["checkout"]).flag(force, "--force").opts().maybe(rev.as_deref()).merged().run(sys)
}

/// Makes a tag or, with `opts=-d`, deletes one.
#[function(example = "git.tag /srv/app v1.2 message='Spring release'")]
pub fn tag(
    sys: &Modify,
    cwd: PathBuf,
    name: Word,
    #[arg(default = "HEAD")] r#ref: Word,
    /// Makes it an annotated tag.
    message: Option<String>,
    #[arg(group)] how: WithOpts,
) -> Result<String> {
    let mut git = how.git(&cwd)?;
    if git.opts.iter().any(|opt| opt == "-m" || opt.contains("--message")) {
        return Err(Error::invalid("Tag messages must be passed in the \"message\" argument"));
    }
    // These would start an editor.
    git.opts.retain(|opt| opt != "-a" && opt != "--annotate");
    let line = git.line(&["tag"]).flag(message.is_some(), "-a").option("-m", message.as_deref());
    line.opts().words(&[&name]).flag(!git.has_opt(&["-d", "--delete"]), &r#ref).merged().run(sys)
}

#[derive(ArgumentGroup)]
pub struct Merging {
    #[arg(group)]
    with_key: WithKey,
    #[arg(default = false)]
    ignore_retcode: bool,
    output_encoding: Encoding,
}

impl Merging {
    fn git(self, cwd: PathBuf) -> Result<Git> {
        let git = self.with_key.git(Some(&cwd), self.output_encoding, "base")?;
        Ok(git.ignoring_retcode(self.ignore_retcode))
    }
}

/// Merges a revision, or else the upstream branch.
#[function(example = "git.merge /srv/app origin/main opts=--ff-only")]
pub fn merge(
    sys: &Modify,
    cwd: PathBuf,
    rev: Option<Word>,
    #[arg(group)] how: Merging,
) -> Result<String> {
    how.git(cwd)?.line(&["merge"]).opts().maybe(rev.as_deref()).run(sys)
}

/// Runs `git reset` with `opts`.
#[function(example = "git.reset /srv/app opts='--hard origin/main'")]
pub fn reset(sys: &Modify, cwd: PathBuf, #[arg(group)] how: Merging) -> Result<String> {
    how.git(cwd)?.line(&["reset"]).opts().run(sys)
}

/// Rebases the current branch onto a revision.
#[function(example = "git.rebase /srv/app origin/main")]
pub fn rebase(
    sys: &Modify,
    cwd: PathBuf,
    #[arg(default = "master")] rev: String,
    #[arg(group)] how: WithOpts,
) -> Result<String> {
    let git = how.git(&cwd)?;
    if git.has_opt(&["-i", "--interactive"]) {
        return Err(Error::invalid("Interactive rebases are not supported"));
    }
    let revs = split_words(&rev)?;
    revs.iter().try_for_each(|rev| Word::new(rev).map(drop))?;
    git.line(&["rebase"]).opts().list(&revs).run(sys)
}

/// Sets uncommitted changes aside or, by `action`, lists, applies or drops them.
#[function(example = "git.stash /srv/app pop")]
pub fn stash(
    sys: &Modify,
    cwd: PathBuf,
    #[arg(default = "save")] action: Word,
    #[arg(group)] how: WithOpts,
) -> Result<String> {
    how.git(&cwd)?.line(&["stash", &action]).opts().run(sys)
}

/// Discards the changes that are not in the index.
#[function(example = "git.discard_local_changes /srv/app path=config")]
pub fn discard_local_changes(
    sys: &Modify,
    cwd: PathBuf,
    #[arg(default = ".")] path: String,
    #[arg(group)] how: Plain,
) -> Result<String> {
    how.git(Some(&cwd))?.line(&["checkout", "--", &path]).merged().run(sys)
}

/// Returns what a symbolic ref leads to, or sets it to `value`.
#[function(example = "git.symbolic_ref /srv/app HEAD")]
pub fn symbolic_ref(
    sys: &Modify,
    cwd: PathBuf,
    r#ref: Word,
    value: Option<Word>,
    #[arg(group)] how: WithOpts,
) -> Result<String> {
    let git = how.git(&cwd)?;
    if value.is_some() && git.has_opt(&["-d", "--delete"]) {
        return Err(Error::invalid(
            "Value cannot be set for symbolic ref if -d/--delete is included in opts",
        ));
    }
    git.line(&["symbolic-ref"]).opts().words(&[&r#ref]).maybe(value.as_deref()).run(sys)
}

/// Writes a revision to a tar or zip archive.
#[function(example = "git.archive /srv/app /tmp/app.tar.gz rev=v1.2")]
pub fn archive(
    sys: &Modify,
    cwd: PathBuf,
    output: PathBuf,
    #[arg(default = "HEAD")] rev: Word,
    /// What each name starts with, in place of the name of `cwd` and a slash.
    prefix: Option<String>,
    #[arg(default = "")] git_opts: Opts,
    #[arg(group)] how: Plain,
    /// The format, if the name of `output` does not tell.
    #[arg(keyword)]
    format: Option<String>,
) -> Result<bool> {
    let git = Git { git_opts: git_opts.0, ..how.git(Some(&cwd))? };
    let prefix =
        prefix.unwrap_or_else(|| format!("{}/", cwd.file_name().unwrap_or_default().display()));
    let line = git.line(&["archive", "--prefix", &prefix]).option("--format", format.as_deref());
    line.words(&["--output", &git.expand(&output)?.to_string_lossy(), &rev]).run(sys).map(|_| true)
}
