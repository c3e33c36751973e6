//! Brings an existing clone to its goal.

use pinch_sdk::prelude::*;

use super::goal::{Goal, Kind};
use super::survey::Survey;
use super::{ForceReset, Job, WORKAROUND};
use crate::run::restate;
use crate::states::Log;

fn lacking(these: &[String], those: &[String]) -> Vec<String> {
    these.iter().filter(|tag| !those.contains(tag)).cloned().collect()
}

impl Job {
    pub fn update(&self, sys: &Modify, survey: &Survey, log: &mut Log) -> Result<String> {
        let Self { checkout, wanted, .. } = self;
        let Some(goal) = &self.remote.goal else { return Ok(self.up_to_date("", log)) };
        let has_new_url = self.correct_url(sys, survey.url.as_deref(), log)?;
        // A new branch, or a new remote, comes without the upstream that the survey saw.
        let is_new_branch = matches!(survey.switch, Some((_, false)));
        let upstream = survey.upstream.as_deref().filter(|_| !has_new_url);
        if survey.branch.is_none() && !is_new_branch && goal.tracking_change(upstream).is_some() {
            bail!(
                "Cannot set/unset upstream tracking branch, local HEAD refers to nonexistent branch. \
                 This may have been caused by cloning a remote repository for which the default \
                 branch was renamed or deleted. {WORKAROUND}"
            );
        }

        let mut is_fast_forward = survey.is_fast_forward == Some(true);
        if self.compare_tags(sys, &survey.tags, log)? || has_new_url || !survey.has_goal {
            if self.fetch(sys)? {
                log.say(format!("{} was fetched, resulting in updated refs", checkout.name));
            }
            // Not all that the remote has: `fetch_tags` and `refspec_tag` may keep some out.
            let new_tags = lacking(&self.local_tags(sys)?, &survey.tags);
            if !new_tags.is_empty() {
                log.changes.insert("new_tags", new_tags);
            }
            if checkout.git.resolve(sys, &goal.hash)?.is_none() {
                bail!(
                    "Fetch did not successfully retrieve rev '{}' from {}",
                    &*wanted.rev,
                    checkout.name
                );
            }
            if let Some(comment) = self.reason_to_stay(goal, survey) {
                return Ok(comment);
            }
            is_fast_forward = self.is_fast_forward(sys, goal, survey)?;
            if !is_fast_forward && wanted.force_reset == ForceReset::Never {
                return Err(self.refusal(goal, survey));
            }
        }

        self.switch_branch(sys, goal, survey, log)?;
        if !is_fast_forward {
            self.reset(sys, &goal.hash)?;
            log.changes.insert("forced update", true);
        } else if survey.is_dirty {
            self.reset(sys, "HEAD")?;
        }
        if survey.is_dirty {
            log.say("Uncommitted changes were discarded".into());
        }
        if !is_fast_forward {
            log.say(format!("Repository was hard-reset to {}", goal.label));
        }
        if !is_new_branch {
            self.track(sys, goal, upstream, log)?;
        }
        if is_fast_forward && !goal.is(survey.base.as_deref()) {
            self.fast_forward(sys, goal, survey, log)?;
        }
        // Before the submodules, so that their failure does not hide that HEAD has moved.
        let head = checkout.git.resolve(sys, "HEAD")?;
        let comment = self.conclude(survey.head.as_deref(), head.as_deref(), log);
        if wanted.submodules {
            checkout.update_submodules(sys)?;
        }
        if goal.is(head.as_deref()) { Ok(comment) } else { bail!("Failed to update repository") }
    }

    pub fn update_bare(
        &self,
        sys: &Modify,
        head: Option<&str>,
        url: Option<&str>,
        log: &mut Log,
    ) -> Result<String> {
        self.correct_url(sys, url, log)?;
        let result = if self.fetch(sys)? { ", resulting in updated refs" } else { "" };
        log.say(format!("Bare repository at {} was fetched{result}", self.checkout.target));
        Ok(self.conclude(head, self.checkout.git.resolve(sys, "HEAD")?.as_deref(), log))
    }

    fn conclude(&self, old: Option<&str>, new: Option<&str>, log: &mut Log) -> String {
        if old == new {
            return self.up_to_date("", log);
        }
        log.moved("revision", old, new);
        log.summary()
    }

    /// Returns whether the remote's URL was wrong.
    fn correct_url(&self, sys: &Modify, old: Option<&str>, log: &mut Log) -> Result<bool> {
        let (git, url, remote) = (&self.checkout.git, &self.checkout.url, &*self.wanted.remote);
        match old {
            Some(old) if old == url => return Ok(false),
            // Removing a mirror's remote would lose the settings that make it one.
            Some(_) if self.wanted.bare => {
                drop(git.line(&["remote", "set-url", remote, url]).run(sys)?)
            }
            _ => git.set_remote(sys, remote, url)?,
        }
        if let Some(old) = old {
            log.say(format!("Remote '{remote}' changed from {old} to {url}"));
        } else {
            log.say(format!("Remote '{remote}' set to {url}"));
            log.changes.insert("new", format!("{} => {remote}", self.checkout.name));
        }
        Ok(true)
    }

    /// Returns whether the tags differ from the remote's, and removes those that it lacks.
    fn compare_tags(&self, sys: &Modify, local: &[String], log: &mut Log) -> Result<bool> {
        let (new, gone) = (lacking(&self.remote.tags, local), lacking(local, &self.remote.tags));
        let differ = !new.is_empty() || !gone.is_empty();
        if self.wanted.sync_tags && !gone.is_empty() {
            self.checkout.git.line(&["tag", "-d", "--"]).list(&gone).run(sys)?;
            log.say(format!(
                "The following tags were removed from the local checkout: {}",
                gone.join(", ")
            ));
            log.changes.insert("deleted_tags", gone);
        }
        Ok(differ)
    }

    /// Returns whether any ref has changed.
    fn fetch(&self, sys: &Modify) -> Result<bool> {
        const FAILURE: &str = "Fetch failed. Set 'force_fetch' to True to force the fetch if the \
            failure was due to not being able to fast-forward. Output of the fetch command follows:\n\n";
        let wanted = &self.wanted;
        let (remote, branches, tags) =
            (&*wanted.remote, &wanted.refspec_branch, &wanted.refspec_tag);
        let refspecs = [
            format!("refs/heads/{branches}:refs/remotes/{remote}/{branches}"),
            format!("+refs/tags/{tags}:refs/tags/{tags}"),
        ];
        let refspecs = if wanted.fetch_tags { &refspecs[..] } else { &[] };
        let fetched =
            self.checkout.online.fetch_from(sys, Some(remote), wanted.force_fetch, refspecs);
        Ok(!fetched.map_err(|error| restate(FAILURE, error))?.is_empty())
    }

    fn switch_branch(
        &self,
        sys: &Modify,
        goal: &Goal,
        survey: &Survey,
        log: &mut Log,
    ) -> Result<()> {
        let Some((branch, exists)) = &survey.switch else { return Ok(()) };
        if survey.is_dirty && !self.wanted.force_checkout {
            bail!(
                "Local branch '{}' has uncommitted changes. Set 'force_checkout' to True to discard \
                 them and proceed.",
                survey.branch.as_deref().unwrap_or("None")
            );
        }
        let line = self
            .checkout
            .git
            .line(&["checkout"])
            .flag(self.wanted.force_checkout, "--force")
            .merged();
        if *exists {
            line.words(&[branch]).run(sys)?;
            log.say(format!("'{branch}' was checked out"));
        } else {
            line.words(&["-b", branch, &goal.start]).run(sys)?;
            log.say(format!(
                "New branch '{branch}' was checked out, with {} as a starting point",
                goal.label
            ));
        }
        Ok(())
    }

    fn fast_forward(
        &self,
        sys: &Modify,
        goal: &Goal,
        survey: &Survey,
        log: &mut Log,
    ) -> Result<()> {
        if matches!(goal.kind, Kind::Tag | Kind::Commit) {
            self.reset(sys, &goal.hash)?;
            log.say(format!("Repository was reset to {} (fast-forward)", goal.start));
        } else if survey.switch.is_none() && survey.branch.as_deref() == Some("HEAD") {
            bail!("Unable to fast-forward, HEAD is detached");
        } else {
            self.checkout.online.line(&["merge", "--ff-only", &goal.hash]).run(sys)?;
            log.say(format!("Repository was fast-forwarded to {}", goal.label));
        }
        Ok(())
    }
}
