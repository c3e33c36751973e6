//! dpkg's selections, of which `hold` keeps a package at its version.

use std::collections::BTreeMap;

use pinch_packages::Packages;
use pinch_sdk::fs::if_found;
use pinch_sdk::prelude::*;

use crate::database::Database;
use crate::{apt, details, ignore};

const APT_CACHE: &str = "/var/cache/apt/pkgcache.bin";

/// Returns the names of packages by their selection: install, hold, deinstall or purge.
#[function(example = "pkg.get_selections 'python*' state=hold")]
pub fn get_selections(
    sys: &Inspect,
    pattern: Option<String>,
    state: Option<String>,
) -> Result<Map> {
    let database = Database::load(sys)?;
    let pattern = pattern.as_deref().filter(|pattern| !pattern.is_empty()).unwrap_or("*");
    let mut names = BTreeMap::<_, Vec<_>>::new();
    for package in database.packages() {
        if package.selection != "unknown" && package.matches(pattern) {
            names.entry(package.selection).or_default().push(package.dpkg_name(&database.native));
        }
    }
    Ok(match &state {
        Some(state) => map! { state => names.remove(state.as_str()).unwrap_or_default() },
        None => names.into_iter().collect(),
    })
}

/// Changes selections, and returns those that changed.
#[function(example = "pkg.set_selections selection='{hold: [bash]}'")]
pub fn set_selections(
    sys: &Modify,
    /// The URL or path of what `dpkg --get-selections` prints, in place of `selection`.
    path: Option<String>,
    /// Lists of names by their selection.
    selection: Option<Map>,
    /// First selects every package that is not essential for removal.
    #[arg(default = false)]
    clear: bool,
    #[arg(default = "base")] saltenv: String,
) -> Result<Map> {
    let wanted = match (path, selection) {
        (Some(_), Some(_)) => {
            return Err(Error::invalid("Give 'path' or 'selection', and not both"));
        }
        (Some(url), None) => from_file(sys, &url, &saltenv)?,
        (None, selection) => from_lists(selection.unwrap_or_default())?,
    };
    for (name, state) in &wanted {
        apt::check_name(name)?;
        if !["install", "hold", "deinstall", "purge"].contains(&state.as_str()) {
            return Err(Error::invalid(format!("Invalid state(s): {state}")));
        } else if clear && state != "hold" && current(sys, name)?.is_none() {
            // Found later, it would leave the rest selected for removal.
            bail!("dpkg does not know the package {name}");
        }
    }
    if clear && !wanted.is_empty() {
        change(sys, Command::new("dpkg").arg("--clear-selections"))?;
    }
    let mut changes = Map::new();
    for (name, state) in wanted {
        let old = current(sys, &name)?;
        if old.as_ref() != Some(&state) {
            select(sys, &name, &state)?;
            changes.insert(name, map! { "old" => old, "new" => state });
        }
    }
    Ok(changes)
}

/// Each name with its selection.
type Wanted = Vec<(String, String)>;

fn from_lists(selection: Map) -> Result<Wanted> {
    let mut wanted = Wanted::new();
    for (state, names) in selection {
        wanted.extend(
            names.parse::<Vec<String>>()?.into_iter().map(|name| (name, state.to_string())),
        );
    }
    Ok(wanted)
}

fn from_file(sys: &Inspect, url: &str, saltenv: &str) -> Result<Wanted> {
    let Some(file) = details::fetch(sys, url, saltenv, true)? else {
        bail!("Unable to cache {url}")
    };
    let mut wanted = Wanted::new();
    for (index, line) in sys.read_text(file)?.lines().enumerate() {
        match Vec::from_iter(line.split_whitespace())[..] {
            [] => {}
            [first, ..] if first.starts_with('#') => {}
            [name, state] => wanted.push((name.into(), state.into())),
            _ => bail!("{url}:{}: expected a package and its selection", index + 1),
        }
    }
    Ok(wanted)
}

/// The selection of the package that a name stands for, and dpkg's own name for it.
fn find(sys: &Inspect, name: &str) -> Result<Option<(String, String)>> {
    let database = Database::load(sys)?;
    let name = database.normalize(name);
    let named = database.packages().filter(|package| {
        package.selection != "unknown"
            && (package.name == name || package.qualified_if(true) == name)
    });
    let found = named.min_by_key(|package| package.is_foreign(&database.native));
    Ok(found.map(|package| (package.selection.into(), package.dpkg_name(&database.native))))
}

pub fn current(sys: &Inspect, name: &str) -> Result<Option<String>> {
    Ok(find(sys, name)?.map(|(selection, _)| selection))
}

pub fn select(sys: &Modify, name: &str, state: &str) -> Result<()> {
    let command = match find(sys, apt::check_name(name)?)? {
        Some((_, name)) => {
            Command::new("dpkg").arg("--set-selections").stdin(format!("{name} {state}\n"))
        }
        // dpkg passes over a package that it has never met, and apt-mark introduces it.
        None if state == "hold" => Command::new("apt-mark").args(["hold", "--", name]),
        None => bail!("dpkg does not know the package {name}"),
    };
    change(sys, command)
}

fn change(sys: &Modify, command: Command) -> Result<()> {
    Database::forget(sys)?;
    apt::outwait_locks(sys, || sys.run(command.clone()))?.checked().map(drop)?;
    // apt trusts its cache while the status file has the same size and second, which a hold and a
    // release in quick succession leave as they were.
    let removed = if_found(std::fs::remove_file(APT_CACHE));
    removed.map(drop).with_context(|| format!("cannot remove {APT_CACHE}"))
}

#[derive(ArgumentGroup)]
pub struct Targets {
    name: Option<String>,
    /// Several packages, in place of `name`.
    pkgs: Option<Packages>,
    sources: Option<Packages>,
    #[arg(keywords)]
    others: Map,
}

impl Targets {
    /// Answers for each package as a state would.
    fn each(self, sys: &Inspect, act: impl Fn(&str) -> Result<Done>) -> Result<Map> {
        ignore(sys, &self.others);
        let given = |list: Option<Packages>| list.filter(|list| !list.is_empty());
        let packages = match (given(self.pkgs), given(self.sources), self.name) {
            (Some(_), Some(_), _) => Err("Only one of pkgs or sources can be specified."),
            (Some(list), ..) | (_, Some(list), _) => Ok(list),
            (.., Some(name)) => Ok(Packages::one(&name, None)),
            _ => Err("One of name, pkgs, or sources must be specified."),
        };
        let answer = |name| {
            let Done { result, comment, changes, .. } = act(name)?;
            Ok((
                name,
                map! { "name" => name, "changes" => changes, "result" => result, "comment" => comment },
            ))
        };
        packages.map_err(Error::invalid)?.names().map(answer).collect()
    }
}

/// Keeps packages from being upgraded.
#[function(example = "pkg.hold raspberrypi-kernel")]
pub fn hold(sys: &Modify, #[arg(group)] targets: Targets) -> Result<Map> {
    targets.each(sys, |name| {
        let old = current(sys, name)?;
        if old.as_deref() == Some("hold") {
            return Ok(Done::new(format!("Package {name} is already set to be held.")));
        }
        select(sys, name, "hold")?;
        let changes = map! { "old" => old, "new" => "hold" };
        Ok(Done::new(format!("Package {name} is now being held.")).with_changes(changes))
    })
}

/// Lets held packages be upgraded again.
#[function(example = "pkg.unhold raspberrypi-kernel")]
pub fn unhold(sys: &Modify, #[arg(group)] targets: Targets) -> Result<Map> {
    targets.each(sys, |name| {
        Ok(match current(sys, name)?.as_deref() {
            None => Done::failed(format!("Package {name} does not have a state.")),
            Some("hold") => {
                select(sys, name, "install")?;
                let changes = map! { "old" => "hold", "new" => "install" };
                Done::new(format!("Package {name} is no longer being held.")).with_changes(changes)
            }
            Some(_) => Done::new(format!("Package {name} is already set not to be held.")),
        })
    })
}
