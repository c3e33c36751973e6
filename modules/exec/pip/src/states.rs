//! The `pip` states.

use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;
use pinch_sdk::users::User;
use pinch_tooling::{Commas, discreet, warn_of_terminal};

use crate::functions::upgrade_each;
use crate::install::{Installing, Removing};
use crate::pip::{Pip, Place};
use crate::requirement::{Requirement, leading_name, normal_name};
use crate::version::{Condition, Version};

/// Installs Python packages, unless they are there in fitting versions.
///
/// With `requirements` or `editable`, pip runs every time, and `name` and `pkgs` are not used. Most
/// arguments are pip's options of the same names.
#[state(example = "gpiozero >= 2: {pip.installed: [bin_env: /opt/app/venv]}")]
pub fn installed(
    sys: &Inspect,
    /// A package with any conditions on its version, a path or a URL.
    name: String,
    /// A list of those, in place of `name`.
    pkgs: Option<Value>,
    /// An older name of `bin_env`.
    pip_bin: Option<String>,
    #[arg(group)] mut how: Installing,
) -> Result<Plan> {
    let packages = match pkgs {
        // Even an empty one: the state's ID may be the name of a stranger's package.
        Some(Value::List(items)) => items.iter().map(package_text).collect(),
        Some(other) if other.is_truthy() => bail!("pkgs argument must be formatted as a list"),
        _ => vec![name.clone()],
    };
    how.bin_env = how.bin_env.or(pip_bin);
    how.saltenv = Some(how.saltenv.map_or_else(|| sys.saltenv(), Ok)?);
    how.disable_version_check = true;
    let shown = if packages.is_empty() { name.clone() } else { packages.join(";") };
    discreet(&shown, plan_install(sys, &name, &packages, how))
}

/// An item may map a name to its conditions.
fn package_text(item: &Value) -> String {
    match item.as_map().and_then(|pair| pair.iter().next()) {
        Some((name, conditions)) => format!("{name} {conditions}"),
        None => item.to_string(),
    }
}

fn plan_install(sys: &Inspect, name: &str, packages: &[String], how: Installing) -> Result<Plan> {
    if let Some(user) = how.user.as_ref().filter(|user| !user.is_empty())
        && User::by_name(user)?.is_none()
    {
        bail!("User {user} does not exist");
    }
    let trouble =
        |error: Error| Error::new(error.kind, format!("Error installing '{name}': {error}"));
    let pip = how.pip().map_err(trouble)?;
    if !how.requirements.0.is_empty() || !how.editable.0.is_empty() {
        return Ok(plan_without_names(how));
    }
    let wanted =
        packages.iter().map(|text| Requirement::parse(text)).collect::<Result<Vec<_>>>()?;
    let before = pip.installed(sys).map_err(trouble)?;
    let (mut comment, mut lacking) = (String::new(), Vec::new());
    for requirement in wanted {
        match reason_to_keep(sys, &pip, &how, &before, &requirement)? {
            Some(reason) => comment += &(reason + "\n"),
            None => lacking.push(requirement),
        }
    }
    if lacking.is_empty() {
        let and = if how.upgrade { " and up-to-date" } else { "" };
        return Ok(Plan::keep(format!(
            "{comment}All specified packages are already installed{and}"
        )));
    }
    let forecast = match packages {
        [only] => format!("Python package {only} is set to be installed"),
        _ => format!("Python package(s) set to be installed:\n{}", packages.join("\n")),
    };
    Ok(Plan::change(forecast, move |sys| {
        let texts: Vec<_> = lacking.iter().map(|requirement| requirement.text.clone()).collect();
        let output = how.run(sys, &texts)?;
        if !output.success() {
            let texts: Vec<_> = texts.iter().map(|text| text.replace(',', ";")).collect();
            bail!(
                "{comment}Failed to install packages: {}. {}",
                texts.join(", "),
                complaint(&output)
            );
        }
        let done = account_for(&lacking, &before, &pip.installed(sys)?, &output.stdout.text());
        Ok(Done { comment: comment + &done.comment, ..done })
    }))
}

fn reason_to_keep(
    sys: &Inspect,
    pip: &Pip,
    how: &Installing,
    installed: &Map,
    requirement: &Requirement,
) -> Result<Option<String>> {
    let Some(name) = requirement.name.as_deref() else { return Ok(None) };
    let is_forced = how.ignore_installed || how.force_reinstall;
    let Some(version) =
        installed.get_str(name).filter(|version| !is_forced && requirement.allows(version))
    else {
        return Ok(None);
    };
    let already = format!("Python package {} was already installed", requirement.text);
    if !how.upgrade {
        return Ok(Some(already));
    }
    // The index knows nothing of what a path or URL holds.
    if requirement.text.contains('/') {
        return Ok((!requirement.conditions.is_empty()).then_some(already));
    }
    let with_prereleases =
        how.pre_releases || requirement.conditions.iter().any(Condition::names_prerelease);
    let options = how.index_options(sys)?;
    let available =
        pip.available(sys, name, with_prereleases, &|command| options.add_to(command))?;
    let best = available.into_iter().rfind(|(candidate, text)| {
        requirement.allows(text) && (with_prereleases || !candidate.is_prerelease())
    });
    Ok(match best {
        Some((best, _)) => (Some(best) <= Version::parse(version)).then_some(already),
        None => Some(format!(
            "Python package {name} was already installed and\nthe available upgrade doesn't fulfills the version requirements"
        )),
    })
}

fn account_for(installed: &[Requirement], before: &Map, after: &Map, printed: &str) -> Done {
    let was_satisfied = |name: &str| {
        let mut satisfied =
            printed.lines().filter_map(|line| line.strip_prefix("Requirement already satisfied: "));
        satisfied.any(|rest| normal_name(leading_name(rest)) == name)
    };
    let (mut changes, mut unseen) = (Map::new(), Vec::new());
    for Requirement { text, name, .. } in installed {
        match name.as_deref().map(|name| (name, after.get_str(name))) {
            None => drop(changes.insert(format!("{text}==???"), "Installed")),
            Some((name, version)) if version == before.get_str(name) && was_satisfied(name) => {}
            Some((name, Some(version))) => drop(changes.insert(format!("{name}=={version}"), "Installed")),
            Some((_, None)) => unseen.push(format!(
                "There was no error installing package '{text}' although it does not show when calling 'pip.freeze'."
            )),
        }
    }
    let comment = if unseen.is_empty() {
        "All packages were successfully installed".into()
    } else {
        unseen.join("\n")
    };
    Done::new(comment).with_changes(changes)
}

/// For `requirements` and `editable`, of which only pip can tell whether they are met.
fn plan_without_names(how: Installing) -> Plan {
    let shown = |given: &Commas| match &given.0[..] {
        [] => None,
        [only] => Some(only.clone()),
        several => Some(Value::from(several.to_vec()).to_string()),
    };
    let (files, editable) = (shown(&how.requirements), shown(&how.editable));
    let join = |sentences: &[Option<String>]| {
        sentences.iter().flatten().cloned().collect::<Vec<_>>().join(" ")
    };
    let forecast = join(&[
        files.as_ref().map(|files| format!("Requirements file '{files}' will be processed.")),
        editable.as_ref().map(|place| {
            format!("Package will be installed in editable mode (i.e. setuptools \"develop mode\") from {place}.")
        }),
    ]);
    Plan::change(forecast, move |sys| {
        let outcome = how.run(sys, &[]);
        let printed = match outcome {
            Ok(output) if output.success() => output.stdout.text(),
            failure => {
                sys.check_cancelled()?;
                return Ok(Done::failed(join(&[
                    files.map(|files| format!("Unable to process requirements file \"{files}\"")),
                    editable.map(|place| format!("Unable to install from VCS checkout {place}.")),
                    Some(failure.map_or_else(
                        |error| format!("Error: {error}"),
                        |output| complaint(&output),
                    )),
                ])));
            }
        };
        // A pip that is told to be quiet does not say.
        let has_installed = printed.is_empty() || printed.contains("Successfully installed");
        let mut changes = map! { "requirements" => files.is_some() && has_installed, "editable" => editable.is_some() };
        changes.retain(|_, is_changed| is_changed.is_truthy());
        let comment = join(&[
            files.map(|files| match has_installed {
                true => format!("Successfully processed requirements file {files}."),
                false => "Requirements were already installed.".into(),
            }),
            editable
                .map(|place| format!("Package successfully installed from VCS checkout {place}.")),
        ]);
        Ok(Done::new(comment).with_changes(changes))
    })
}

fn complaint(output: &Output) -> String {
    format!("Error: {} {}", output.stdout.text(), output.stderr.text())
}

/// Removes a Python package.
#[state(example = "gpiozero: {pip.removed: [bin_env: /opt/app/venv]}")]
pub fn removed(sys: &Inspect, name: String, #[arg(group)] mut how: Removing) -> Result<Plan> {
    how.saltenv = Some(how.saltenv.map_or_else(|| sys.saltenv(), Ok)?);
    let trouble =
        |error: Error| Error::new(error.kind, format!("Error uninstalling '{name}': {error}"));
    let (pip, normal) = (how.pip().map_err(trouble)?, normal_name(&name));
    if !pip.installed(sys).map_err(trouble)?.contains_key(&normal) {
        return Ok(Plan::keep("Package is not installed."));
    }
    let shown = name.clone();
    let plan = Plan::change(format!("Package {name} is set to be removed"), move |sys| {
        let output = how.run(sys, &[normal])?;
        let printed = output.stdout.text();
        // Pip succeeds without removing what belongs to another environment.
        if !output.success()
            || printed.contains("Not uninstalling")
            || printed.contains("Can't uninstall")
        {
            bail!("Could not remove package. {}", complaint(&output));
        }
        Ok(Done::new("Package was successfully removed.").with_changes(map! { name => "Removed" }))
    });
    discreet(&shown, Ok(plan))
}

/// Upgrades all the packages of an environment.
#[state(example = "app: {pip.uptodate: [bin_env: /opt/app/venv]}")]
pub fn uptodate(
    sys: &Inspect,
    _name: Value,
    #[arg(group)] place: Place,
    #[arg(default = false)] use_vt: bool,
) -> Result<Plan> {
    warn_of_terminal(sys, use_vt);
    let pip = place.pip()?;
    let outdated = pip.upgrades(sys)?;
    if outdated.is_empty() {
        return Ok(Plan::keep("System is already up-to-date."));
    }
    Ok(Plan::change("System update will be performed", move |sys| {
        let mut outcome = upgrade_each(sys, &pip, &outdated)?;
        if outcome.get("result").is_some_and(Value::is_truthy) {
            return Ok(Done::new("Upgrade successful.").with_changes(outcome));
        }
        let changes = outcome.remove("changes").unwrap_or_default().parse()?;
        Ok(Done::failed(outcome.get_str("comment").unwrap_or_default()).with_changes(changes))
    }))
}
