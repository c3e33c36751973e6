//! The `pkg` states. They reach the package manager by name alone, so any provider can serve them.
#![forbid(unsafe_code)]

mod downloaded;
mod holds;
mod installed;
mod provider;
mod removed;
mod survey;
mod upgraded;

use pinch_sdk::Binder;
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    states "pkg": [
        holds::held, holds::unheld, installed::installed, removed::purged, removed::removed,
        upgraded::latest, upgraded::uptodate, downloaded::downloaded, mod_watch,
    ],
}

/// Checks the packages again when a watched state has changed.
#[state]
fn mod_watch(
    sys: &Inspect,
    #[arg(keyword)] sfun: String,
    #[arg(keywords)] args: Map,
) -> Result<Plan> {
    fn bind<T: ArgumentGroup>(binder: &mut Binder) -> Result<T> {
        T::bind(binder)
    }
    let binder = &mut Binder::new("mod_watch", args.into());
    match sfun.as_str() {
        "installed" => installed::installed(sys, bind(binder)?, bind(binder)?),
        "latest" => upgraded::latest(sys, bind(binder)?, bind(binder)?),
        "downloaded" => downloaded::downloaded(sys, bind(binder)?, bind(binder)?),
        "removed" => removed::removed(sys, bind(binder)?),
        "purged" => removed::purged(sys, bind(binder)?),
        _ => Ok(Plan::fail(format!("pkg.{sfun} does not work with the watch requisite"))),
    }
}
