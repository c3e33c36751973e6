//! `pkg.held`, `pkg.unheld`, and the `hold` of `pkg.installed`.

use pinch_packages::Packages;
use pinch_sdk::prelude::*;

use crate::provider;

/// What the provider says of one package.
pub struct Answer {
    pub name: String,
    pub result: Option<bool>,
    pub comment: String,
    pub changes: Map,
}

impl From<Answer> for Value {
    fn from(Answer { name, result, comment, changes }: Answer) -> Self {
        map! { "name" => name, "changes" => changes, "result" => result, "comment" => comment }
            .into()
    }
}

/// Holds or releases packages.
pub fn change(sys: &Modify, packages: &Packages, hold: bool) -> Result<Vec<Answer>> {
    if packages.is_empty() {
        return Ok(Vec::new());
    }
    let function = if hold { "pkg.hold" } else { "pkg.unhold" };
    let answers: Map = sys.call(function, map! { "pkgs" => packages.clone() })?.parse()?;
    let read = |(name, answer): (Value, Value)| {
        let field = |key| answer.get(key).cloned().unwrap_or_default();
        Ok(Answer {
            name: name.parse()?,
            result: field("result").parse()?,
            comment: field("comment").parse()?,
            changes: field("changes").parse()?,
        })
    };
    answers.into_iter().map(read).collect()
}

/// What [`change`] would do.
pub fn forecast(sys: &Inspect, packages: &Packages, hold: bool) -> Result<Vec<Answer>> {
    let held = held_among(sys, packages)?;
    let answer = |name: &str| {
        let is_right = held.contains(name) == hold;
        let (already, not) =
            (if is_right { "already " } else { "" }, if hold { "" } else { "not " });
        let comment = format!("Package {name} is {already}set {not}to be held.");
        Answer { name: name.into(), result: is_right.then_some(true), comment, changes: Map::new() }
    };
    Ok(packages.names().map(answer).collect())
}

/// Every held package, as the provider names it and as a state would.
fn all_held(sys: &Inspect) -> Result<Vec<(String, String)>> {
    let selections = sys.query("pkg.get_selections", map! { "state" => "hold" })?;
    let names = selections.get("hold").cloned().unwrap_or_default().parse::<OneOrMany<String>>()?;
    names.iter().map(|name| Ok((name.clone(), provider::normalize(sys, name)?))).collect()
}

pub fn held_among(sys: &Inspect, packages: &Packages) -> Result<Packages> {
    let (held, mut found) = (all_held(sys)?, Packages::default());
    for name in packages.names() {
        let plain = provider::normalize(sys, name)?;
        if held.iter().any(|(_, held)| *held == plain) {
            found.push(name, None);
        }
    }
    Ok(found)
}

/// The held packages that are among `packages`, and the others.
fn partition_held(sys: &Inspect, packages: &Packages) -> Result<[Packages; 2]> {
    let names: Vec<_> =
        packages.names().map(|name| provider::normalize(sys, name)).collect::<Result<_>>()?;
    let mut parts = <[Packages; 2]>::default();
    for (name, plain) in all_held(sys)? {
        parts[usize::from(!names.contains(&plain))].push(&name, None);
    }
    Ok(parts)
}

/// Keeps packages from being upgraded.
#[state(example = "raspberrypi-kernel: pkg.held")]
pub fn held(
    sys: &Inspect,
    name: String,
    /// Without effect: apt holds whichever version is installed.
    version: Option<String>,
    pkgs: Option<Packages>,
    /// Releases every other package.
    #[arg(default = false)]
    replace: bool,
) -> Result<Plan> {
    let mut to_hold = provider::named(&name, version, pkgs);
    if to_hold.is_empty() && !replace {
        return Ok(Plan::keep("No packages to be held provided"));
    }
    let [_, others] = partition_held(sys, &to_hold)?;
    let already = held_among(sys, &to_hold)?;
    to_hold.0.retain(|(name, _)| !already.contains(name));
    Ok(plan(to_hold, if replace { others } else { Packages::default() }))
}

/// Lets held packages be upgraded again.
#[state(example = "raspberrypi-kernel: pkg.unheld")]
pub fn unheld(
    sys: &Inspect,
    name: String,
    /// Without effect: apt's holds have no version.
    version: Option<String>,
    pkgs: Option<Packages>,
    /// Releases every package.
    #[arg(default = false)]
    all: bool,
) -> Result<Plan> {
    let packages = provider::named(&name, version, pkgs);
    if packages.is_empty() && !all {
        return Ok(Plan::keep("No packages to be unheld provided"));
    }
    let none = Packages::default();
    let [named, others] = partition_held(sys, if all { &none } else { &packages })?;
    Ok(plan(none, if all { others } else { named }))
}

fn plan(to_hold: Packages, to_release: Packages) -> Plan {
    let holds = to_hold.iter().map(|(name, version)| {
        let version = version.map(|version| format!(" (version = {version})")).unwrap_or_default();
        format!("The following package would be held: {name}{version}")
    });
    let releases =
        to_release.names().map(|name| format!("The following package would be unheld: {name}"));
    let intentions: Vec<_> = holds.chain(releases).collect();
    if intentions.is_empty() {
        return Plan::keep("No changes made");
    }
    // Salt's dry run of these states gives True.
    Plan::with_forecast(Done::new(intentions.join("\n")), move |sys| {
        let (mut done, mut lines) = (Done::new(""), Vec::new());
        for (packages, hold) in [(to_hold, true), (to_release, false)] {
            for answer in change(sys, &packages, hold)? {
                let has_worked = answer.result == Some(true);
                done.result = done.result.map(|so_far| so_far && has_worked);
                lines.push(match hold && has_worked {
                    true => format!("Package {} is now being held", answer.name),
                    false => answer.comment.clone(),
                });
                done.changes.insert(answer.name.clone(), answer);
            }
        }
        Ok(Done { comment: lines.join("\n"), ..done })
    })
}
