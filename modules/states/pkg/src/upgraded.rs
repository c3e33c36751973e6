//! `pkg.latest` and `pkg.uptodate`.

use pinch_packages::{Packages, failure, refresh};
use pinch_sdk::prelude::*;

use crate::provider::{self, Options, Versions, join, join_sorted};

/// Past this many, comments count packages rather than name them.
const NAMES_SHOWN: usize = 10;

#[derive(ArgumentGroup)]
pub struct Request {
    name: String,
    /// Whether to refresh the lists first. By default, once in a run.
    refresh: Option<bool>,
    /// A list, in place of `name`.
    pkgs: Option<Packages>,
    only_upgrade: Option<bool>,
    /// Not supported: a file has only one version.
    sources: Option<Value>,
}

/// Makes sure that packages are installed, at the newest version.
#[state(example = "openssl: pkg.latest")]
pub fn latest(
    sys: &Inspect,
    #[arg(group)] request: Request,
    #[arg(group)] options: Options,
) -> Result<Plan> {
    let refresh = refresh::is_due(sys, request.refresh)?;
    if request.sources.is_some_and(|sources| sources.is_truthy()) {
        return Ok(Plan::fail("The \"sources\" parameter is not supported."));
    }
    let named = provider::named(&request.name, None, request.pkgs);
    let names: Vec<_> =
        named.names().map(|name| provider::normalize(sys, name)).collect::<Result<_>>()?;
    let names = || names.iter().map(String::as_str);
    let newer = match Versions::newer(sys, names(), options.for_query(refresh)) {
        Ok(newer) => newer,
        Err(error) => {
            let activity = "checking the newest available version of package(s)";
            return failure::outcome(sys, error, activity).map(Plan::from);
        }
    };
    let installed = Versions::installed(sys, names())?;
    let (mut targets, mut current, mut unknown) =
        (Packages::default(), Packages::default(), Vec::new());
    for name in names() {
        match (newer.get(name), installed.get(name)) {
            (Some(version), _) => targets.push(name, Some(version)),
            (None, Some(version)) => current.push(name, Some(version)),
            (None, None) => unknown.push(format!("No information found for '{name}'.")),
        }
    }
    if !unknown.is_empty() {
        return Ok(Plan::fail(unknown.join(" ")));
    }
    if targets.is_empty() {
        return Ok(Plan::keep(all_current(&current)));
    }
    let change = |name, new| map! { "new" => new, "old" => installed.get(name).unwrap_or("") };
    let changes = targets.iter().map(|(name, new)| (name, change(name, new))).collect();
    let comment = intentions(&targets, &current);
    let apply = move |sys: &Modify| {
        let more = map! { "pkgs" => Value::from_iter(targets.names()), "only_upgrade" => request.only_upgrade };
        match sys.call("pkg.install", options.for_change(false, more)) {
            Ok(changes) => Ok(report(&targets, &current, changes.parse()?)),
            Err(error) => failure::outcome(sys, error, "installing package(s)"),
        }
    };
    Ok(Plan::change(comment, apply).predicting(changes))
}

fn all_current(current: &Packages) -> String {
    let names = join_sorted(current.names());
    match current.0.len() {
        0 => "No packages to install provided".into(),
        1 => format!("Package {names} is already up-to-date"),
        2..=NAMES_SHOWN => format!("All packages are up-to-date ({names})."),
        count => format!("All {count} packages are up-to-date."),
    }
}

fn intentions(targets: &Packages, current: &Packages) -> String {
    let first = format!(
        "The following packages would be installed/upgraded: {}",
        join_sorted(targets.names())
    );
    let labels: Vec<_> = current
        .iter()
        .map(|(name, version)| format!("{name} ({})", version.unwrap_or("")))
        .collect();
    match labels.len() {
        0 => first,
        1..=NAMES_SHOWN => {
            let labels = join_sorted(labels.iter().map(String::as_str));
            format!("{first}\nThe following packages are already up-to-date: {labels}")
        }
        count => format!("{first}\n{count} packages are already up-to-date"),
    }
}

fn report(targets: &Packages, current: &Packages, changes: Map) -> Done {
    let arrived = |name: &str, version: Option<&str>| {
        // A package that only another architecture has is reported under that.
        let is_it = |key: &str| key == name || key.split(':').next() == Some(name);
        let mut own = changes.iter().filter(|(key, _)| key.as_str().is_some_and(is_it));
        own.any(|(_, change)| change.get("new").and_then(Value::as_str) == version)
    };
    let those = |wanted: bool| {
        join_sorted(
            targets
                .iter()
                .filter(|(name, version)| arrived(name, *version) == wanted)
                .map(|(name, _)| name),
        )
    };
    let (upgraded, failed) = (those(true), those(false));
    let mut parts = Vec::new();
    parts.extend(match targets.0.len() {
        _ if failed.is_empty() => None,
        _ if !changes.is_empty() => Some(format!("The following packages failed to update: {failed}")),
        1 => Some(format!("Package {failed} failed to update.")),
        2..=NAMES_SHOWN => Some(format!("The following targeted packages failed to update. See debug log for details: ({failed}).")),
        count => Some(format!("{count} targeted packages failed to update. See debug log for details.")),
    });
    if !upgraded.is_empty() {
        parts.push(format!(
            "The following packages were successfully installed/upgraded: {upgraded}"
        ));
    }
    parts.extend(match current.0.len() {
        0 => None,
        1..=NAMES_SHOWN => Some(format!(
            "The following packages were already up-to-date: {}",
            join_sorted(current.names())
        )),
        count => Some(format!("{count} packages were already up-to-date ")),
    });
    Done { result: Some(failed.is_empty()), ..Done::new(parts.join(" ")).with_changes(changes) }
}

/// Upgrades every package that can be.
#[state(example = "everything: {pkg.uptodate: [refresh: True]}")]
pub fn uptodate(
    sys: &Inspect,
    _name: String,
    #[arg(default = false)] refresh: bool,
    /// Upgrades these alone.
    pkgs: Option<Packages>,
    /// Also installs and removes packages where an upgrade needs it.
    dist_upgrade: Option<bool>,
    download_only: Option<bool>,
    allow_downgrades: Option<bool>,
    #[arg(group)] options: Options,
) -> Result<Plan> {
    let mut keywords = options.for_query(refresh);
    keywords.extend(dist_upgrade.map(|flag| ("dist_upgrade", flag)));
    let mut upgrades: Map = sys.query("pkg.list_upgrades", keywords)?.parse()?;
    upgrades.retain(|name, _| pkgs.as_ref().is_none_or(|pkgs| pkgs.contains(&name.to_string())));
    if upgrades.is_empty() {
        return Ok(Plan::keep("System is already up-to-date"));
    }
    let names: Vec<_> = upgrades.keys().map(Value::to_string).collect();
    let installed = Versions::installed(sys, names.iter().map(String::as_str))?;
    let change =
        |name: &str, new| map! { "new" => new, "old" => installed.get(name).unwrap_or("") };
    let changes =
        names.iter().zip(upgrades.values()).map(|(name, new)| (name, change(name, new))).collect();
    let chosen = pkgs.map(|_| names);
    let apply = move |sys: &Modify| {
        let more = map! {
            "pkgs" => chosen.clone(),
            "dist_upgrade" => dist_upgrade,
            "download_only" => download_only,
            "allow_downgrades" => allow_downgrades,
        };
        let changes: Map = match sys.call("pkg.upgrade", options.for_change(false, more)) {
            Ok(changes) => changes.parse()?,
            Err(error) => return failure::outcome(sys, error, "updating packages"),
        };
        let missing = join(
            chosen.iter().flatten().map(String::as_str).filter(|name| !changes.contains_key(*name)),
        );
        let done = match missing.is_empty() {
            true => Done::new("Upgrade ran successfully"),
            false => Done::failed(format!("The following package(s) failed to update: {missing}")),
        };
        Ok(done.with_changes(changes))
    };
    Ok(Plan::change("System update will be performed", apply).predicting(changes))
}
