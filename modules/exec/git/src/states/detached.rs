//! The `git.detached` state.

use std::path::Path;

use pinch_sdk::prelude::*;
use pinch_tooling::{Word, discreet};

use super::{Access, Checkout, Log, is_hash};
use crate::run::restate;

#[derive(ArgumentGroup)]
pub struct Wanted {
    #[arg(default = "origin")]
    remote: Word,
    /// Empties a target that holds something other than a repository.
    #[arg(default = false)]
    force_clone: bool,
    /// Discards uncommitted changes that are in the way.
    #[arg(default = false)]
    force_checkout: bool,
    #[arg(default = true)]
    fetch_remote: bool,
    /// Discards all uncommitted changes, at every run.
    #[arg(default = false)]
    hard_reset: bool,
    #[arg(default = false)]
    submodules: bool,
}

/// Checks out one commit, on no branch. A hash that is already there needs no network.
#[state(example = "https://git.example.com/app.git: {git.detached: [rev: v1.2, target: /srv/app]}")]
pub fn detached(
    sys: &Inspect,
    /// The repository's URL.
    name: Word,
    /// A branch, a tag or a commit's hash.
    rev: Word,
    target: String,
    #[arg(group)] wanted: Wanted,
    #[arg(group)] access: Access,
) -> Result<Plan> {
    let plan = || {
        if rev.is_empty() {
            bail!("'' is not a valid value for the 'rev' argument");
        }
        if !target.starts_with('/') {
            bail!("Target '{target}' is not an absolute path");
        }
        let rev = if is_hash(&rev) { rev.to_ascii_lowercase() } else { rev.to_string() };
        Job::new(sys, Checkout::new(sys, &name, target, access)?, rev, wanted)?.plan(sys)
    };
    discreet(&name, plan())
}

const ALREADY: &str = "Already checked out at correct revision";
const SUBMODULES: &str = "Submodules were updated";

struct Job {
    checkout: Checkout,
    rev: String,
    wanted: Wanted,
    /// What a dry run says of the clone that is needed, and whether the target is emptied.
    clone: Option<(String, bool)>,
    /// The remote's present URL, if it needs another.
    wrong_url: Option<Option<String>>,
    head: Option<String>,
    needs_fetch: bool,
}

impl Job {
    fn new(sys: &Inspect, checkout: Checkout, rev: String, wanted: Wanted) -> Result<Self> {
        let (mut clone, mut wrong_url, mut head, mut has_commit) = (None, None, None, false);
        let git = &checkout.git;
        if checkout.has(".git") {
            // A clone that was cut short before its checkout has a HEAD, and no index.
            let index = git.line(&["rev-parse", "--git-path", "index"]).read(sys)?;
            if Path::new(&checkout.target).join(index).exists() {
                head = git.resolve(sys, "HEAD")?;
            }
            has_commit = is_hash(&rev) && git.resolve(sys, &rev)?.is_some();
            let is_wrong =
                |url: &Option<String>| !url.as_ref().is_some_and(|url| url.contains(&checkout.url));
            wrong_url = Some(git.fetch_url(sys, &wanted.remote)?)
                .filter(|url| !has_commit && is_wrong(url));
        } else {
            clone = Some(checkout.foresee_clone(wanted.force_clone)?);
        }
        let needs_fetch = wanted.fetch_remote && !has_commit;
        Ok(Self { checkout, rev, wanted, clone, wrong_url, head, needs_fetch })
    }

    fn plan(self, sys: &Inspect) -> Result<Plan> {
        let (Checkout { name, target, .. }, remote) = (&self.checkout, &*self.wanted.remote);
        let would = |comment: String| Done { result: None, ..Done::new(comment) };
        let forecast = if let Some((comment, _)) = &self.clone {
            would(comment.clone())
        } else if self.wrong_url.is_some() {
            would(format!("Remote {remote} would be set to {name}"))
        } else if self.needs_fetch {
            would(format!("Repository remote {remote} would be fetched"))
        } else if self.wanted.hard_reset {
            self.find_move(sys)?;
            would(format!("Hard reset to HEAD would be performed on {target}"))
        } else if let Some(id) = self.find_move(sys)? {
            would(format!("Commit ID {id} would be checked out at {target}")).changed(
                "HEAD",
                self.head.as_ref(),
                id,
            )
        } else if self.wanted.submodules {
            Done::new(format!("{SUBMODULES}. {ALREADY}."))
        } else {
            Done::new(ALREADY)
        };
        Ok(Plan::with_forecast(forecast, move |sys| Log::of(&mut |log| self.apply(sys, log))))
    }

    /// The id to check out, unless HEAD is at its commit.
    fn find_move(&self, sys: &Inspect) -> Result<Option<String>> {
        let Self { rev, checkout: Checkout { git, .. }, .. } = self;
        let mut id = is_hash(rev).then(|| rev.clone());
        for name in
            [format!("refs/remotes/{}/{rev}", &*self.wanted.remote), format!("refs/tags/{rev}")]
        {
            if id.is_none() {
                id = git.line(&["show-ref", "--verify", "--hash", &name]).find(sys)?;
            }
        }
        let Some(commit) = id.as_ref().map(|id| git.resolve(sys, id)).transpose()?.flatten() else {
            bail!("Revision '{rev}' does not exist");
        };
        Ok(id.filter(|_| Some(commit) != self.head))
    }

    fn apply(&self, sys: &Modify, log: &mut Log) -> Result<String> {
        let Self { checkout, wanted, .. } = self;
        let (Checkout { name, url, target, git, online }, remote) = (checkout, &*wanted.remote);
        if let Some((_, empties)) = self.clone {
            if empties {
                checkout.empty_target(sys, log)?;
            }
            checkout.clone_whole(sys, &["--no-checkout".into(), format!("--origin={remote}")])?;
            log.say(format!("{name} cloned to {target}"));
        }
        if let Some(old) = &self.wrong_url {
            git.set_remote(sys, remote, url)?;
            log.say(format!(
                "Remote {remote} updated from '{}' to '{name}'",
                old.as_deref().unwrap_or("None")
            ));
        }
        if self.needs_fetch {
            let refspecs = [
                format!("refs/heads/*:refs/remotes/{remote}/*"),
                "+refs/tags/*:refs/tags/*".into(),
            ];
            let fetched = online.fetch_from(sys, Some(remote), true, &refspecs);
            let failure =
                |error: Error| Error::new(error.kind, format!("Fetch failed:\n\n{error}"));
            if !fetched.map_err(failure)?.is_empty() {
                log.say(format!("Remote {remote} was fetched, resulting in updated refs"));
            }
        }
        // As in Salt, this failure does not tell of the steps before it.
        let id = self.find_move(sys).inspect_err(|_| log.steps.clear())?;
        if wanted.hard_reset {
            git.line(&["reset", "--hard", "HEAD"]).run(sys)?;
            log.say("Repository was reset to HEAD before checking out revision".into());
        }
        if let Some(id) = &id {
            let line = git.line(&["checkout"]).flag(wanted.force_checkout, "--force").words(&[id]);
            line.merged().run(sys).map_err(|error| restate("Checkout failed: ", error))?;
            log.say(format!("Commit ID {id} was checked out at {target}"));
            log.moved("HEAD", self.head.as_deref(), git.resolve(sys, "HEAD")?.as_deref());
        }
        if wanted.submodules {
            checkout.update_submodules(sys)?;
            log.say(SUBMODULES.into());
        }
        if id.is_none() {
            log.say(ALREADY.into());
        }
        Ok(log.summary())
    }
}
