//! Salt refreshes the package lists once in a run: when a state first needs them, unless something
//! else has done so since the first `pkg.installed` or `pkg.latest`.

use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

const KEY: &str = "pkg.refresh_is_due";

/// Whether a state with this `refresh` argument should refresh before it uses the lists.
pub fn is_due(sys: &Inspect, refresh: Option<bool>) -> Result<bool> {
    let due = sys.lookup(Tree::Scratch, [KEY])?.is_none_or(|due| due.is_truthy());
    sys.overlay(Tree::Scratch, map! { KEY => due })?;
    Ok(refresh.unwrap_or(due))
}

/// For a provider to call when it refreshes.
pub fn note(sys: &Inspect) -> Result<()> {
    match sys.lookup(Tree::Scratch, [KEY])? {
        Some(_) => sys.overlay(Tree::Scratch, map! { KEY => false }),
        None => Ok(()),
    }
}
