//! The `git.present` state.

use std::path::Path;

use pinch_sdk::prelude::*;
use pinch_tooling::{children, remove};

use super::{Log, refuse_root};
use crate::arguments::{Encoding, Who};
use crate::functions::work::Layout;

/// Makes an empty repository, unless there is one.
#[state(example = "/srv/app.git: {git.present: [user: git]}")]
pub fn present(
    name: String,
    /// Removes a folder that is in the way.
    #[arg(default = false)]
    force: bool,
    #[arg(default = true)] bare: bool,
    #[arg(group)] layout: Layout,
    #[arg(group)] who: Who,
    output_encoding: Encoding,
) -> Result<Plan> {
    let git = who.git(Some(name.as_ref()), output_encoding)?;
    let (place, kind) = (git.place(), if bare { "bare " } else { "" });
    let folder = Path::new(&place);
    if folder.join(if bare { "HEAD" } else { ".git" }).exists() {
        return Ok(Plan::keep(""));
    }
    let replaces = force && folder.is_dir();
    let mut changes = map! { "new" => &name };
    let forecast = if replaces {
        refuse_root(&place)?;
        changes.insert("forced init", true);
        format!(
            "Target directory {name} exists. Since force=True, the contents of {name} would be \
             deleted, and a {kind}repository would be initialized in its place."
        )
    } else if children(folder)?.is_empty() {
        format!("New {kind}repository would be created")
    } else {
        bail!(
            "Target '{name}' exists, is non-empty, and is not a git repository. Set the 'force' \
             option to True to remove this directory's contents and proceed with initializing a \
             repository"
        );
    };
    let predicted = changes.clone();
    let plan = Plan::change(forecast, move |sys| {
        if replaces {
            remove(place.as_ref())?;
        }
        layout.create(sys, &git, bare)?;
        let mut log = Log::default();
        log.say(format!("Initialized {kind}repository in {name}"));
        log.steps
            .extend(layout.template.map(|folder| format!("Template directory set to {folder}")));
        log.steps.extend(layout.separate_git_dir.map(|folder| format!("Gitdir set to {folder}")));
        Ok(Done::new(log.summary()).with_changes(changes))
    });
    Ok(plan.predicting(predicted))
}
