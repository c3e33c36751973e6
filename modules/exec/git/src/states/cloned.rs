//! The `git.cloned` state.

use pinch_sdk::prelude::*;
use pinch_tooling::{Word, discreet};

use super::{Access, Checkout};
use crate::run::restate;

/// Clones a repository once, and never updates it.
#[state(example = "https://git.example.com/app.git: {git.cloned: [target: /srv/app]}")]
pub fn cloned(
    sys: &Inspect,
    /// The repository's URL.
    name: Word,
    target: String,
    /// The branch to keep checked out.
    branch: Option<Word>,
    #[arg(group)] access: Access,
) -> Result<Plan> {
    discreet(&name, plan(sys, &name, target, branch.as_deref().map(String::from), access))
}

fn plan(
    sys: &Inspect,
    name: &Word,
    target: String,
    branch: Option<String>,
    access: Access,
) -> Result<Plan> {
    if !target.starts_with('/') {
        bail!("'target' path must be absolute");
    }
    if branch.as_deref() == Some("") {
        bail!("Invalid 'branch' argument");
    }
    let checkout = Checkout::new(sys, name, target, access)?;
    let Checkout { name, target, git, .. } = &checkout;
    if checkout.is_vacant()? {
        let with_branch = branch.as_ref().map(|branch| format!(" with branch '{branch}'"));
        let clone = format!("cloned to {target}{}", with_branch.unwrap_or_default());
        let done =
            Done::new(format!("{name} {clone}")).with_changes(map! { "new" => checkout.arrow() });
        let forecast =
            Done { result: None, comment: format!("{name} would be {clone}"), ..done.clone() };
        return Ok(Plan::with_forecast(forecast, move |sys| {
            let options = Vec::from_iter(branch.map(|branch| format!("--branch={branch}")));
            let cloned = checkout.clone_whole(sys, &options);
            cloned.map(|()| done).map_err(|error| restate("Clone failed: ", error))
        }));
    }

    git.line(&["status", "-z", "--porcelain"]).read(sys)?;
    let exists = format!("Repository already exists at {target}");
    let Some(branch) = branch else { return Ok(Plan::keep(exists)) };
    let current = git.checked_out_branch(sys)?;
    if current.as_ref() == Some(&branch) {
        return Ok(Plan::keep(format!("{exists} and is checked out to branch '{branch}'")));
    }
    let done =
        Done::new(format!("Branch changed to '{branch}'")).changed("branch", current, &branch);
    let forecast = Done {
        result: None,
        comment: format!("Branch would be changed to '{branch}'"),
        ..done.clone()
    };
    Ok(Plan::with_forecast(forecast, move |sys| {
        let line = match checkout.git.resolve(sys, &branch)? {
            Some(_) => checkout.git.line(&["checkout", &branch]),
            None => checkout.git.line(&["checkout", "-b", &branch, &format!("origin/{branch}")]),
        };
        line.merged().run(sys).with_context(|| format!("Failed to change branch to '{branch}'"))?;
        Ok(done)
    }))
}
