//! The `git.latest` state: its arguments, and the first clone.

mod goal;
mod survey;
mod update;

use goal::{Goal, Kind, Remote};
use pinch_sdk::prelude::*;
use pinch_tooling::{Word, discreet};

use super::{Access, Checkout, Log};
use crate::run::restate;

#[derive(Clone, Copy, PartialEq)]
pub enum ForceReset {
    Never,
    Always,
    RemoteChanges,
}

impl FromValue for ForceReset {
    fn from_value(value: Value) -> Result<Self> {
        if value.as_str() == Some("remote-changes") {
            return Ok(Self::RemoteChanges);
        }
        let misuse = |_| Error::invalid("it must be one of True, False, or 'remote-changes'");
        Ok(if value.parse().map_err(misuse)? { Self::Always } else { Self::Never })
    }
}

#[derive(ArgumentGroup)]
pub struct Wanted {
    /// A branch, a tag or a commit's hash.
    #[arg(default = "HEAD")]
    rev: Word,
    /// The local branch to put there, in place of the one that is checked out.
    branch: Option<Word>,
    /// `False` only fetches.
    #[arg(default = true)]
    update_head: bool,
    /// Discards uncommitted changes to switch to `branch`.
    #[arg(default = false)]
    force_checkout: bool,
    /// Empties a target that holds something other than a repository.
    #[arg(default = false)]
    force_clone: bool,
    /// Also fetches a branch whose history was rewritten.
    #[arg(default = false)]
    force_fetch: bool,
    /// Discards local commits and uncommitted changes. `remote-changes` keeps the latter until
    /// there is something to update to.
    #[arg(default = false)]
    force_reset: ForceReset,
    #[arg(default = false)]
    submodules: bool,
    #[arg(default = false)]
    bare: bool,
    #[arg(default = false)]
    mirror: bool,
    #[arg(default = "origin")]
    remote: Word,
    /// Fetches all tags, not only those on the branches.
    #[arg(default = true)]
    fetch_tags: bool,
    /// Removes the tags that the remote does not have.
    #[arg(default = true)]
    sync_tags: bool,
    /// How many commits of a branch or tag to clone.
    depth: Option<u32>,
    /// A glob for the branches to fetch.
    #[arg(default = "*")]
    refspec_branch: String,
    /// A glob for the tags to fetch.
    #[arg(default = "*")]
    refspec_tag: String,
}

/// Clones a repository, and keeps it at a revision of the remote.
///
/// Local commits and uncommitted changes are kept, unless an argument says to discard them.
#[state(example = "https://git.example.com/app.git: {git.latest: [target: /srv/app, rev: main]}")]
pub fn latest(
    sys: &Inspect,
    /// The repository's URL.
    name: Word,
    target: String,
    #[arg(group)] wanted: Wanted,
    #[arg(group)] access: Access,
) -> Result<Plan> {
    discreet(&name, plan(sys, &name, target, wanted, access))
}

struct Job {
    checkout: Checkout,
    wanted: Wanted,
    remote: Remote,
}

fn plan(
    sys: &Inspect,
    name: &Word,
    target: String,
    mut wanted: Wanted,
    access: Access,
) -> Result<Plan> {
    wanted.bare |= wanted.mirror;
    match () {
        _ if wanted.remote.is_empty() => bail!("'remote' argument is required"),
        _ if target.is_empty() => bail!("'target' argument is required"),
        _ if wanted.rev.is_empty() => bail!("'' is not a valid value for the 'rev' argument"),
        _ if !target.starts_with('/') => bail!("target '{target}' is not an absolute path"),
        _ if wanted.bare && &*wanted.rev != "HEAD" => {
            bail!("'rev' is not compatible with the 'mirror' and 'bare' arguments")
        }
        _ => {}
    }
    let checkout = Checkout::new(sys, name, target, access)?;
    let job = Job { remote: Remote::ask(sys, &checkout, &wanted)?, checkout, wanted };
    if job.checkout.has(if job.wanted.bare { "refs" } else { ".git" }) {
        return job.plan_update(sys).map_err(|error| restate("", error));
    }
    let (comment, empties) = job.checkout.foresee_clone(job.wanted.force_clone)?;
    let mut predicted = map! { "new" => job.checkout.arrow() };
    if empties {
        predicted.insert("forced clone", true);
    }
    let plan =
        Plan::change(comment, move |sys| Log::of(&mut |log| job.clone_anew(sys, empties, log)));
    Ok(plan.predicting(predicted))
}

impl Job {
    fn clone_anew(&self, sys: &Modify, empties: bool, log: &mut Log) -> Result<String> {
        let Self { checkout, wanted, .. } = self;
        if empties {
            checkout.empty_target(sys, log)?;
        }
        let (mut options, kind) = match wanted {
            Wanted { mirror: true, .. } => (vec!["--mirror".to_owned()], " as mirror"),
            Wanted { bare: true, .. } => (vec!["--bare".to_owned()], " as bare repository"),
            _ => (Vec::new(), ""),
        };
        if &*wanted.remote != "origin" {
            options.push(format!("--origin={}", &*wanted.remote));
        }
        if let Some(depth) = wanted.depth {
            options.extend([format!("--depth={depth}"), format!("--branch={}", &*wanted.rev)]);
        }
        let cloned = checkout.clone_whole(sys, &options);
        cloned.map_err(|error| restate("Clone failed: ", error))?;
        log.changes.insert("new", checkout.arrow());
        log.say(format!("{} cloned to {}{kind}", checkout.name, checkout.target));
        if let Some(goal) = &self.remote.goal {
            self.settle_clone(sys, goal, log)?;
        }
        if let Some(head) = checkout.git.resolve(sys, "HEAD")? {
            log.moved("revision", None, Some(&head));
        }
        Ok(log.summary())
    }

    fn settle_clone(&self, sys: &Modify, goal: &Goal, log: &mut Log) -> Result<()> {
        let git = &self.checkout.git;
        if let Some(branch) = self.wanted.branch.as_deref()
            && !git.refs(sys, "refs/heads/")?.iter().any(|known| known == branch)
        {
            git.line(&["checkout", "-b", branch, &goal.start]).merged().run(sys)?;
            log.say(format!(
                "Branch '{branch}' checked out, with {} as a starting point",
                goal.label
            ));
        }
        let Some(branch) = git.checked_out_branch(sys)? else {
            bail!(
                "Remote HEAD refers to a ref that does not exist. This can happen when the default \
                 branch on the remote repository is renamed or deleted. {WORKAROUND}"
            );
        };
        if !goal.is(git.resolve(sys, "HEAD")?.as_deref()) {
            self.reset(sys, &goal.hash)?;
            log.say(format!("Repository was reset to {}", goal.label));
        }
        self.track(sys, goal, self.upstream_of(sys, &branch)?.as_deref(), log)?;
        if self.wanted.submodules {
            self.checkout.update_submodules(sys)?;
        }
        Ok(())
    }

    /// With the keys, since Git LFS may fetch meanwhile.
    fn reset(&self, sys: &Modify, hash: &str) -> Result<()> {
        self.checkout.online.line(&["reset", "--hard", hash]).run(sys).map(drop)
    }

    fn upstream_of(&self, sys: &Inspect, branch: &str) -> Result<Option<String>> {
        self.checkout
            .git
            .line(&["rev-parse", "--abbrev-ref", &format!("{branch}@{{upstream}}")])
            .find(sys)
    }

    /// Makes the branch that is checked out track the goal, if that is a branch.
    fn track(
        &self,
        sys: &Modify,
        goal: &Goal,
        upstream: Option<&str>,
        log: &mut Log,
    ) -> Result<()> {
        let Some(change) = goal.tracking_change(upstream) else { return Ok(()) };
        let line = match goal.kind {
            Kind::Branch => self.checkout.git.line(&["branch", "--set-upstream-to", &goal.start]),
            _ => self.checkout.git.line(&["branch", "--unset-upstream"]),
        };
        line.run(sys)?;
        log.say(format!("Tracking branch was {change}"));
        Ok(())
    }
}

const WORKAROUND: &str = "If you are unable to fix the remote repository, you can work around this \
    by setting the 'branch' argument (which will ensure that the named branch is created if it does \
    not already exist).";
