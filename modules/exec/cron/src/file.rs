//! `cron.file`, which has `file.managed` work on a copy of the crontab.

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_sdk::users::User;
use pinch_textfile::Workroom;

use crate::crontab;

#[derive(ArgumentGroup)]
pub struct Source {
    /// A URL or a path, as the `source` of `file.managed`.
    name: String,
    #[arg(default = "")]
    source_hash: Value,
    source_hash_name: Option<Value>,
    #[arg(default = "root")]
    user: String,
    /// `jinja`.
    template: Option<Value>,
    context: Option<Value>,
    /// If not, a user who has a crontab keeps it.
    #[arg(default = true)]
    replace: bool,
    defaults: Option<Value>,
    /// `minion` keeps the old crontab in the cache.
    #[arg(default = "")]
    backup: Value,
    /// Further variables for the template.
    #[arg(keywords)]
    kwargs: Map,
}

/// Makes a file a user's whole crontab.
#[state(example = "salt://crontabs/pi: {cron.file: [user: pi]}")]
pub fn file(sys: &Inspect, #[arg(group)] source: Source) -> Result<Plan> {
    let user = &source.user;
    if User::by_name(user)?.is_none() {
        bail!("Could not identify group for user {user}");
    }
    let mut current = crontab::read(sys, user)?;
    if !source.replace && !current.is_empty() {
        return Ok(Plan::keep(format!("User {user} already has a crontab. No changes made")));
    }
    if !current.ends_with(b"\n") {
        current.push(b'\n');
    }
    let (_room, copy) = source.copy(sys, &current)?;
    let mut done = outcome(&sys.forecast_state("file.managed", source.arguments(copy))?)?;
    let Some(diff) = done.changes.remove("diff") else {
        done.comment = format!("Crontab for user {user} is in the correct state");
        return Ok(done.into());
    };
    let comment = format!("The following values are set to be changed:\ndiff: {diff}\n");
    let forecast = Done { result: None, comment, ..done };
    Ok(Plan::with_forecast(forecast, move |sys| source.install(sys, &current)))
}

/// The diff and the warnings of `file.managed`, or its failure.
fn outcome(result: &Value) -> Result<Done> {
    let part = |key| result.get(key).cloned().unwrap_or_default();
    if part("result") == false.into() {
        bail!("{}", part("comment"));
    }
    let mut done = Done::new("");
    done.changes.extend(part("changes").get("diff").map(|diff| ("diff", diff)));
    done.extra.extend(result.get("warnings").map(|warnings| ("warnings", warnings)));
    Ok(done)
}

impl Source {
    /// Named after the user, as its backup then is.
    fn copy(&self, sys: &Inspect, current: &[u8]) -> Result<(Workroom, PathBuf)> {
        let room = Workroom::enter(sys, "crontabs")?;
        room.put(&self.user.replace('/', "_"), current).map(|copy| (room, copy))
    }

    fn arguments(&self, copy: PathBuf) -> Map {
        let mut arguments = self.kwargs.clone();
        arguments.extend(map! {
            "name" => copy,
            "source" => &self.name,
            "source_hash" => &self.source_hash,
            "source_hash_name" => self.source_hash_name.as_ref(),
            "user" => &self.user,
            "mode" => "0600",
            "template" => self.template.as_ref(),
            "context" => self.context.as_ref(),
            "defaults" => self.defaults.as_ref(),
            "backup" => &self.backup,
        });
        arguments
    }

    fn install(&self, sys: &Modify, current: &[u8]) -> Result<Done> {
        let (user, (_room, copy)) = (&self.user, self.copy(sys, current)?);
        let done = outcome(&sys.apply_state("file.managed", self.arguments(copy.clone()))?)?;
        let content = std::fs::read(copy).context("cannot read the new crontab")?;
        let output = crontab::install(sys, user, content)?;
        if !output.success() {
            let complaint = output.stderr.text();
            bail!("Unable to update user {user} crontab {}. Error: {complaint}", self.name);
        }
        Ok(Done { comment: format!("Crontab for user {user} was updated"), ..done })
    }
}
