//! `pkg.removed` and `pkg.purged`.

use pinch_packages::{Packages, Requirement, failure};
use pinch_sdk::prelude::*;

use crate::provider::{self, Versions, join_sorted};

#[derive(ArgumentGroup)]
pub struct Request {
    name: String,
    /// Removes it only at such a version, as in `<2.0`.
    version: Option<String>,
    /// A list of names or of `name: version`, in place of `name`.
    pkgs: Option<Packages>,
    ignore_epoch: Option<bool>,
    /// More environment variables for the package manager.
    env: Option<Value>,
}

/// Makes sure that packages are not installed. Their configuration files stay.
#[state(example = "nano: pkg.removed")]
pub fn removed(sys: &Inspect, #[arg(group)] request: Request) -> Result<Plan> {
    plan(sys, request, false)
}

/// Makes sure that packages are gone, with their configuration files.
#[state(example = "nano: pkg.purged")]
pub fn purged(sys: &Inspect, #[arg(group)] request: Request) -> Result<Plan> {
    plan(sys, request, true)
}

fn plan(sys: &Inspect, request: Request, purge: bool) -> Result<Plan> {
    let pkgs = request.pkgs.filter(|pkgs| !pkgs.is_empty());
    let mut named = provider::named(&request.name, request.version, pkgs);
    for (name, _) in &mut named.0 {
        *name = provider::normalize(sys, name)?;
    }
    let installed = Versions::installed(sys, named.names())?;
    let remains = Versions::listed(sys, "removed", named.names().filter(|_| purge))?;
    let (mut targets, mut compared_versions) = (Packages::default(), false);
    for (name, wanted) in named.iter() {
        let is_target = match (installed.get(name), wanted) {
            (Some(version), Some(wanted)) => {
                compared_versions = true;
                provider::meets(sys, version, Requirement::parse(wanted), request.ignore_epoch)?
            }
            (version, _) => version.or(remains.get(name)).is_some(),
        };
        // The provider would expand a pattern, and `name=1.0` is no name to it.
        if is_target && !name.contains(['*', '=']) {
            targets.push(name, None);
        }
    }
    if targets.is_empty() {
        let done = Done::new(match (purge, compared_versions) {
            (true, _) => "None of the targeted packages are installed or partially installed",
            (_, true) => "All specified packages (matching specified versions) are already absent",
            _ => "All specified packages are already absent",
        });
        return Ok(warn_of_patterns(done, &named).into());
    }
    let verb = if purge { "purge" } else { "remove" };
    let changes = targets
        .names()
        .map(|name| (name, map! { "new" => format!("{verb}d"), "old" => "" }))
        .collect();
    let comment =
        format!("The following packages will be {verb}d: {}.", join_sorted(targets.names()));
    let apply = move |sys: &Modify| {
        let keywords = provider::given(map! { "pkgs" => targets.clone(), "env" => request.env });
        let done = match sys.call(&format!("pkg.{verb}"), keywords) {
            Ok(changes) => report(sys, &named, &targets, verb)?.with_changes(changes.parse()?),
            Err(error) if purge => failure::outcome(sys, error, "purging package(s)")?,
            Err(error) => failure::outcome(sys, error, "removing package(s)")?,
        };
        Ok(warn_of_patterns(done, &named))
    };
    Ok(Plan::change(comment, apply).predicting(changes))
}

fn warn_of_patterns(done: Done, named: &Packages) -> Done {
    let patterns = named.names().filter(|name| name.contains('*'));
    patterns.fold(done, |done, name| done.warn(format!("'{name}' was not read as a pattern")))
}

fn report(sys: &Inspect, named: &Packages, targets: &Packages, verb: &str) -> Result<Done> {
    let installed = Versions::installed(sys, targets.names())?;
    let remains = Versions::listed(sys, "removed", targets.names().filter(|_| verb == "purge"))?;
    let failed = join_sorted(
        targets.names().filter(|name| installed.get(name).or(remains.get(name)).is_some()),
    );
    let absent = join_sorted(named.names().filter(|name| !targets.contains(name)));
    Ok(if !failed.is_empty() {
        Done::failed(format!("The following packages failed to {verb}: {failed}."))
    } else if absent.is_empty() {
        Done::new(format!("All targeted packages were {verb}d."))
    } else {
        Done::new(format!(
            "The following packages were not installed: {absent} The following packages were {verb}d: {}.",
            join_sorted(targets.names())
        ))
    })
}
