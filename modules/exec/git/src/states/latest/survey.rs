//! How an existing clone stands to its goal, and what a dry run says of that.

use pinch_sdk::prelude::*;

use super::goal::{Goal, Kind, short};
use super::{ForceReset, Job};
use crate::states::Log;

pub struct Survey {
    pub head: Option<String>,
    pub branch: Option<String>,
    /// The `branch` argument, if another is checked out, and whether it exists.
    pub switch: Option<(String, bool)>,
    /// The commit that the update starts from, once the right branch is checked out.
    pub base: Option<String>,
    pub upstream: Option<String>,
    pub tags: Vec<String>,
    pub url: Option<String>,
    pub is_dirty: bool,
    /// Whether the goal is here already, under its name.
    pub has_goal: bool,
    /// `None` if only a fetch can tell.
    pub is_fast_forward: Option<bool>,
}

impl Job {
    pub fn plan_update(self, sys: &Inspect) -> Result<Plan> {
        let (git, target) = (&self.checkout.git, &self.checkout.target);
        // First, since it fails with the cause if git cannot use the repository.
        let url = git.fetch_url(sys, &self.wanted.remote)?;
        let head = git.resolve(sys, "HEAD")?;
        let Some(goal) = &self.remote.goal else { return self.plan_without_goal(head, url) };
        let mut survey = self.survey(sys, goal, head, url)?;
        let is_at_goal = goal.is(survey.head.as_deref());
        if survey.is_dirty && is_at_goal && self.wanted.force_reset != ForceReset::Always {
            return Ok(Plan::keep(format!(
                "Repository {target} is up-to-date, but with uncommitted changes. Set 'force_reset' \
                 to True to purge uncommitted changes."
            )));
        }

        survey.has_goal = self.has_goal(sys, goal, &survey)?;
        if survey.has_goal
            && let Some(comment) = self.reason_to_stay(goal, &survey)
        {
            return Ok(Plan::keep(comment));
        }
        if survey.is_dirty && self.wanted.force_reset != ForceReset::RemoteChanges {
            survey.is_fast_forward = Some(false);
        } else if survey.has_goal {
            survey.is_fast_forward = Some(self.is_fast_forward(sys, goal, &survey)?);
        }
        if survey.is_fast_forward == Some(false) && self.wanted.force_reset == ForceReset::Never {
            return Err(self.refusal(goal, &survey));
        }
        let forecast = self.forecast(goal, &survey);
        Ok(Plan::with_forecast(forecast, move |sys| {
            Log::of(&mut |log| self.update(sys, &survey, log))
        }))
    }

    fn plan_without_goal(self, head: Option<String>, url: Option<String>) -> Result<Plan> {
        let mut log = Log::default();
        if self.wanted.bare {
            log.say(format!("Bare repository at {} would be fetched", self.checkout.target));
            let forecast = Done::new(self.up_to_date("that would be ", &log));
            return Ok(Plan::with_forecast(forecast, move |sys| {
                Log::of(&mut |log| self.update_bare(sys, head.as_deref(), url.as_deref(), log))
            }));
        }
        if head.is_some() {
            bail!(
                "Remote repository is empty, cannot update from a non-empty to an empty repository"
            );
        }
        Ok(Plan::keep(self.up_to_date("", &log)))
    }

    fn survey(
        &self,
        sys: &Inspect,
        goal: &Goal,
        head: Option<String>,
        url: Option<String>,
    ) -> Result<Survey> {
        let git = &self.checkout.git;
        let branch = git.checked_out_branch(sys)?;
        let (mut base, mut base_branch, mut switch) = (head.clone(), branch.as_deref(), None);
        if let Some(wanted) =
            self.wanted.branch.as_deref().filter(|wanted| Some(*wanted) != base_branch)
        {
            let tip = git.resolve(sys, &format!("refs/heads/{wanted}"))?;
            switch = Some((wanted.to_owned(), tip.is_some()));
            base_branch = tip.as_ref().map(|_| wanted).or(base_branch);
            base = tip.or_else(|| Some(goal.hash.clone()));
        }
        let upstream =
            base_branch.map(|branch| self.upstream_of(sys, branch)).transpose()?.flatten();
        let is_dirty = head.is_some()
            && !git.line(&["diff", "--shortstat", "HEAD", "--"]).read(sys)?.is_empty();
        let tags = self.local_tags(sys)?;
        Ok(Survey {
            head,
            branch,
            switch,
            base,
            upstream,
            tags,
            url,
            is_dirty,
            has_goal: false,
            is_fast_forward: None,
        })
    }

    pub fn local_tags(&self, sys: &Inspect) -> Result<Vec<String>> {
        self.checkout.git.line(&["tag", "--list", "--no-column"]).read_lines(sys)
    }

    fn has_goal(&self, sys: &Inspect, goal: &Goal, survey: &Survey) -> Result<bool> {
        let git = &self.checkout.git;
        if git.resolve(sys, &goal.hash)?.is_none() {
            return Ok(false);
        }
        let local = match goal.kind {
            Kind::Branch => git.resolve(sys, &format!("refs/remotes/{}", goal.start))?,
            Kind::Tag if survey.tags.contains(&goal.start) => {
                git.resolve(sys, &format!("refs/tags/{}", goal.start))?
            }
            Kind::Tag => return Ok(false),
            Kind::Head | Kind::Commit => return Ok(true),
        };
        let is_same = goal.is(local.as_deref());
        if goal.kind == Kind::Tag && !is_same && self.wanted.force_reset == ForceReset::Never {
            bail!(
                "'{}' is a tag, but the remote SHA1 for this tag ({}) doesn't match the local SHA1 \
                 ({}). Set 'force_reset' to True to force this update.",
                goal.start,
                short(&*goal.hash),
                short(local.as_deref())
            );
        }
        Ok(is_same)
    }

    pub fn is_fast_forward(&self, sys: &Inspect, goal: &Goal, survey: &Survey) -> Result<bool> {
        survey
            .base
            .as_ref()
            .map_or(Ok(true), |base| self.checkout.git.is_ancestor(sys, base, &goal.hash))
    }

    pub fn reason_to_stay(&self, goal: &Goal, survey: &Survey) -> Option<String> {
        let head = survey.head.as_deref();
        (!self.wanted.update_head && !goal.is(head) && survey.switch.is_none()).then(|| {
            format!(
                "{} is already present and local HEAD ({}) does not match, but update_head=False. \
                 HEAD has not been updated locally.",
                goal.label.replace("remote HEAD", "Remote head"),
                short(head)
            )
        })
    }

    pub fn refusal(&self, goal: &Goal, survey: &Survey) -> Error {
        let (old, new) = (short(survey.base.as_deref()), short(&*goal.hash));
        let from =
            if survey.is_dirty && old != new { format!("from {old} ") } else { String::new() };
        let switch = survey
            .switch
            .as_ref()
            .map(|(branch, _)| format!(" (after checking out local branch '{branch}')"));
        let (obstacle, or, and) = match survey.is_dirty {
            true => (
                "there are uncommitted changes",
                " (or 'remote-changes')",
                " and discard these changes",
            ),
            false => ("this is not a fast-forward merge", "", ""),
        };
        let (rev, local) = (&*self.wanted.rev, survey.branch.as_deref().unwrap_or("None"));
        let advice = match self.remote.default_branch.as_deref() {
            _ if self.wanted.branch.is_some() => String::new(),
            _ if rev != "HEAD" && rev != local => format!(
                " The desired rev ({rev}) differs from the name of the local branch ({local}), if \
                 the desired rev is a branch name then a forced update could possibly be avoided by \
                 setting the 'branch' argument to '{rev}' instead."
            ),
            Some(default) if rev == "HEAD" && default != local => format!(
                " The default remote branch ({default}) differs from the local branch ({local}). \
                 This could be caused by changing the default remote branch, or if the local branch \
                 was manually changed. Rather than forcing an update, it may be advisable to set the \
                 'branch' argument to '{default}' instead. To ensure that this state follows the \
                 '{default}' branch instead of the remote HEAD, set the 'rev' argument to '{default}'."
            ),
            _ => String::new(),
        };
        Error::failed(format!(
            "Repository would be updated {from}to {new}{}, but {obstacle}. Set 'force_reset' to \
             True{or} to force this update{and}.{advice}",
            switch.unwrap_or_default()
        ))
    }

    pub fn up_to_date(&self, tense: &str, log: &Log) -> String {
        let comment = format!("Repository {} is up-to-date", self.checkout.target);
        if log.steps.is_empty() {
            comment
        } else {
            format!("{comment}\n\nChanges {tense}made: {}", log.summary())
        }
    }

    fn forecast(&self, goal: &Goal, survey: &Survey) -> Done {
        let (mut log, target) = (Log::default(), &self.checkout.target);
        let is_at_goal = goal.is(survey.head.as_deref());
        if survey.is_dirty && is_at_goal {
            log.changes.insert("forced update", true);
            log.say(format!(
                "{target} is up-to-date, but with uncommitted changes. Since 'force_reset' is set \
                 to True, these local changes would be reset. To only reset when there are changes \
                 in the remote repository, set 'force_reset' to 'remote-changes'."
            ));
        } else if survey.url.as_ref() != Some(&self.checkout.url) {
            self.foresee_new_url(goal, survey, &mut log);
        } else {
            self.foresee_update(goal, survey, &mut log);
        }
        if !log.changes.is_empty() {
            Done { result: None, ..Done::new(log.summary()) }.with_changes(log.changes)
        } else if !is_at_goal && !self.wanted.update_head && !log.steps.is_empty() {
            Done::new(log.summary())
        } else {
            Done::new(self.up_to_date("that would be ", &log))
        }
    }

    fn foresee_new_url(&self, goal: &Goal, survey: &Survey, log: &mut Log) {
        let (remote, old) = (&*self.wanted.remote, survey.url.as_deref().unwrap_or("None"));
        log.say(format!("Remote '{remote}' would be changed from {old} to {}", self.checkout.url));
        if !survey.has_goal {
            log.say("Remote would be fetched".into());
        }
        if self.wanted.update_head && !goal.is(survey.head.as_deref()) {
            log.moved("revision", survey.head.as_deref(), Some(&goal.hash));
            if survey.is_fast_forward == Some(false) {
                log.changes.insert("forced update", true);
            }
            log.say(format!("Repository would be {} to {}", survey.verb(), short(&*goal.hash)));
        }
    }

    fn foresee_update(&self, goal: &Goal, survey: &Survey, log: &mut Log) {
        let (head, label) = (survey.head.as_deref(), &goal.label);
        let (old, new) = (short(head), short(&*goal.hash));
        if !survey.has_goal {
            log.say(format!("Remote '{}' would be fetched", &*self.wanted.remote));
        }
        if !goal.is(head) && (self.wanted.update_head || survey.switch.is_some()) {
            log.moved("revision", head, Some(&goal.hash));
        }
        match &survey.switch {
            Some((branch, false)) => {
                log.say(format!("New branch '{branch}' would be checked out, with {label} as a starting point"));
                if goal.kind == Kind::Branch {
                    log.say(format!("Tracking branch would be set to {}", goal.start));
                }
            }
            Some((branch, true)) => {
                log.say(format!("Branch '{branch}' would be checked out and {} to {new}", survey.verb()));
            }
            None if goal.is(head) => {}
            None if self.wanted.update_head => {
                let verb = if survey.has_goal { survey.verb() } else { "updated" };
                log.say(format!("Repository would be {verb} from {old} to {new}"));
            }
            None => log.say(format!(
                "Local HEAD ({old}) does not match {label} but update_head=False, HEAD would not be \
                 updated locally"
            )),
        }
        if let Some(change) = goal.tracking_change(survey.upstream.as_deref()) {
            log.say(format!("Tracking branch would be {change}"));
        }
    }
}

impl Survey {
    fn verb(&self) -> &'static str {
        match self.is_fast_forward {
            Some(true) => "fast-forwarded",
            Some(false) => "hard-reset",
            None => "updated",
        }
    }
}
