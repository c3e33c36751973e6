//! `pkg.downloaded`.

use pinch_packages::{Packages, Requirement, failure};
use pinch_sdk::prelude::*;

use crate::provider::{self, Options};
use crate::survey::label;

#[derive(ArgumentGroup)]
pub struct Request {
    name: String,
    /// Such as `1.2-3`, `1.2*` or `>=1.2,<2`.
    version: Option<String>,
    /// A list of names or of `name: version`, in place of `name`.
    pkgs: Option<Packages>,
    ignore_epoch: Option<bool>,
    /// Refreshes the lists before downloading.
    #[arg(default = false)]
    refresh: bool,
}

/// Makes sure that the files of packages are in the package manager's cache, to install later.
#[state(example = "linux-image-rpi-v8: pkg.downloaded")]
pub fn downloaded(
    sys: &Inspect,
    #[arg(group)] request: Request,
    #[arg(group)] options: Options,
) -> Result<Plan> {
    let Request { name, version, pkgs, ignore_epoch, refresh } = request;
    let wanted = provider::named(&name, version, pkgs);
    if wanted.is_empty() {
        return Ok(Plan::keep("No packages to download provided"));
    }
    let targets = missing(sys, &wanted, ignore_epoch)?;
    if targets.is_empty() {
        let has_versions = wanted.iter().any(|(_, version)| version.is_some());
        let detail = if has_versions { " (matching specified versions)" } else { "" };
        return Ok(Plan::keep(format!("All specified packages{detail} are already downloaded")));
    }
    let names = provider::join(targets.names());
    Ok(Plan::change(format!("The following packages would be downloaded: {names}"), move |sys| {
        let more = map! { "pkgs" => targets.clone(), "downloadonly" => true, "ignore_epoch" => ignore_epoch };
        if let Err(error) = sys.call("pkg.install", options.for_change(refresh, more)) {
            return failure::outcome(sys, error, "downloading package(s)");
        }
        let failed = Vec::from_iter(missing(sys, &targets, ignore_epoch)?.iter().map(label));
        Ok(match failed.join(", ").as_str() {
            "" => Done::new(format!("Packages downloaded: {names}")),
            failed => Done::failed(format!("The following packages failed to download: {failed}")),
        })
    }))
}

fn missing(sys: &Inspect, wanted: &Packages, ignore_epoch: Option<bool>) -> Result<Packages> {
    let (cached, mut missing) = (sys.query("pkg.list_downloaded", list![])?, Packages::default());
    for (name, version) in wanted.iter() {
        let files = cached.get(&provider::normalize(sys, name)?).and_then(Value::as_map);
        let mut is_there = false;
        for found in files.into_iter().flat_map(Map::keys).filter_map(Value::as_str) {
            let meets = |it| provider::meets(sys, found, Requirement::parse(it), ignore_epoch);
            is_there |= version.map_or(Ok(true), meets)?;
        }
        if !is_there {
            missing.push(name, version);
        }
    }
    Ok(missing)
}
