//! Finds what a state tree needs that Pinch lacks. It reads the files, and runs nothing in them.
#![forbid(unsafe_code)]

mod catalogue;
mod custom;
mod report;
mod sketch;
mod states;
mod tree;

use catalogue::Catalogue;
use pinch_sdk::prelude::*;
use report::Report;

pinch_sdk::module! { support "treecheck": [check] }

/// Returns the `text` of a report on every environment, and whether they `passed`.
#[function]
fn check(
    sys: &Inspect,
    /// By name: `{parameters, refused, takes_any, disabled}`.
    functions: Map,
    /// Likewise.
    states: Map,
) -> Result<Map> {
    let mut catalogue = Catalogue::new(functions, states);
    let mut report = Report::default();
    let mut trees = Vec::new();
    for saltenv in sys.support("fileclient.envs", list![])?.parse::<Vec<String>>()? {
        trees.push(tree::Tree::list(sys, saltenv)?);
    }
    // A module that one environment brings serves them all.
    for tree in &trees {
        custom::announce(tree, &mut catalogue, &mut report)?;
    }
    for tree in &trees {
        tree.check(&catalogue, &mut report)?;
    }
    if report.is_empty() {
        bail!("the tree has no SLS files");
    }
    Ok(map! { "passed" => report.passed(), "text" => report.into_text() })
}
