//! Takes packages away.

use pinch_packages::{Packages, differences, failure};
use pinch_sdk::prelude::*;

use crate::database::Database;
use crate::listing::{Kind, Listing};
use crate::{apt, ignore};

#[derive(ArgumentGroup)]
pub struct Removal {
    /// A name, a pattern with `*`, or several with commas between.
    name: Option<String>,
    /// A list, in place of `name`.
    pkgs: Option<Packages>,
    /// More environment variables for apt.
    #[arg(keyword)]
    env: Option<OneOrMany<Map>>,
    #[arg(keywords)]
    others: Map,
}

impl Removal {
    /// Runs apt on those of the packages that are in one of the lists, and returns how each list
    /// changed.
    fn run(self, sys: &Modify, verb: &str, kinds: &[Kind]) -> Result<Map> {
        ignore(sys, &self.others);
        let load =
            || kinds.iter().map(|kind| Listing::load(sys, *kind)).collect::<Result<Vec<_>>>();
        let (database, before) = (Database::load(sys)?, load()?);
        let names: Vec<_> = match (&self.pkgs, &self.name) {
            (Some(pkgs), _) if !pkgs.is_empty() => pkgs.names().collect(),
            (_, name) => name.iter().flat_map(|name| name.split(',')).collect(),
        };
        let mut targets = Vec::new();
        for name in names.into_iter().map(|name| database.normalize(name)) {
            for listing in &before {
                if name.contains('*') {
                    targets.extend(listing.matching(name).map(|(name, _)| name.to_owned()));
                } else if listing.version(name).is_some() {
                    targets.push(name.to_owned());
                }
            }
        }
        if targets.is_empty() {
            return Ok(Map::new());
        }
        let arguments = [vec![verb.into(), "--".into()], targets].concat();
        let output = apt::transact(sys, &arguments, &apt::variables(self.env))?;
        let changes = |(old, new): (&Listing, Listing)| differences(&old.versions, &new.versions);
        let changes = label(before.iter().zip(load()?).map(changes).collect());
        match apt::complaint(output) {
            Some(complaint) => Err(failed(sys, changes, complaint)),
            None => Ok(changes),
        }
    }
}

/// A purge reports on two lists.
fn label(mut changes: Vec<Map>) -> Map {
    match changes.len() {
        1 => changes.remove(0),
        _ => ["installed", "removed"].into_iter().zip(changes).collect(),
    }
}

fn failed(sys: &Inspect, changes: Map, complaint: String) -> Error {
    let details = map! { "errors" => list![complaint] };
    failure::report(sys, "Problem encountered removing package(s)", changes, details)
}

/// Removes packages, but not their configuration files. Returns the changes.
#[function(example = "pkg.remove nano")]
pub fn remove(sys: &Modify, #[arg(group)] removal: Removal) -> Result<Map> {
    removal.run(sys, "remove", &[Kind::Installed])
}

/// Removes packages with their configuration files. Returns the changes.
#[function(example = "pkg.purge nano")]
pub fn purge(sys: &Modify, #[arg(group)] removal: Removal) -> Result<Map> {
    removal.run(sys, "purge", &[Kind::Installed, Kind::Removed])
}

/// Removes the packages that came as dependencies and are no longer needed.
#[function(example = "pkg.autoremove list_only=True")]
pub fn autoremove(
    sys: &Modify,
    /// Only returns their names.
    #[arg(default = false)]
    list_only: bool,
    #[arg(default = false)] purge: bool,
) -> Result<Value> {
    let arguments: Vec<_> =
        purge.then_some("--purge").into_iter().chain(["autoremove"]).map(String::from).collect();
    if list_only {
        let plan = sys.probe(Command::new("apt-get").arg("--just-print").args(arguments))?;
        let plan = plan.checked()?.stdout.text();
        let section = plan.lines().skip_while(|line| !line.ends_with("will be REMOVED:")).skip(1);
        let mut names: Vec<_> = section
            .take_while(|line| line.starts_with(' '))
            .flat_map(str::split_whitespace)
            .collect();
        names.sort_unstable();
        return Ok(names.into());
    }
    let old = Listing::load(sys, Kind::Installed)?;
    let output = apt::transact(sys, &arguments, &Map::new())?;
    let changes = differences(&old.versions, &Listing::load(sys, Kind::Installed)?.versions);
    match apt::complaint(output) {
        Some(complaint) => Err(failed(sys, changes, complaint)),
        None => Ok(changes.into()),
    }
}
