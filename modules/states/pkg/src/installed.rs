//! `pkg.installed`.

use std::rc::Rc;

use pinch_packages::{Packages, Requirement, failure};
use pinch_sdk::prelude::*;

use crate::holds::{self, Answer};
use crate::provider::{self, Options, Versions, join};
use crate::survey::{Request, Survey};

/// Makes sure that packages are installed, from repositories or from files.
#[state(example = "tools: {pkg.installed: [pkgs: [vim, curl: '>=7.88']]}")]
pub fn installed(
    sys: &Inspect,
    #[arg(group)] request: Request,
    #[arg(group)] options: Options,
) -> Result<Plan> {
    match (&request.pkgs, &request.sources) {
        (Some(pkgs), _) if pkgs.is_empty() => {
            return Ok(Plan::keep("No packages to install provided"));
        }
        (Some(_), Some(sources)) if !sources.is_empty() => {
            return Ok(Plan::fail("Only one of \"pkgs\" and \"sources\" is permitted."));
        }
        _ => {}
    }
    let survey = Survey::take(sys, &request, &options)?;
    if survey.is_settled() {
        return settled(sys, survey, request.hold);
    }
    let work = Rc::new(Work { request, options, survey });
    let forecast = Rc::clone(&work);
    Ok(Plan::change(work.intentions(), move |sys| work.apply(sys))
        .predicting_with(move |sys| forecast.predict(sys)))
}

/// The packages are there, and only their holds may need changing.
fn settled(sys: &Inspect, survey: Survey, hold: Option<bool>) -> Result<Plan> {
    let versions = if survey.compared_versions { " and are at the desired version" } else { "" };
    let comment = format!("All specified packages are already installed{versions}");
    let Some(hold) = hold else { return Ok(Plan::keep(comment)) };
    let conclude = move |mut answers: Vec<Answer>| {
        answers.sort_by_key(|answer| (answer.changes.is_empty(), answer.result != Some(true)));
        answers.into_iter().fold(Done::new(&comment), |mut done, answer| {
            done.comment += &format!(".\n{}", answer.comment);
            done.result = if done.result == Some(true) { answer.result } else { done.result };
            if !answer.changes.is_empty() {
                done.changes.insert(answer.name, answer.changes);
            }
            done
        })
    };
    let forecast = conclude(holds::forecast(sys, &survey.desired, hold)?);
    if forecast.result.is_some() {
        return Ok(forecast.into());
    }
    Ok(Plan::with_forecast(forecast, move |sys| {
        Ok(conclude(holds::change(sys, &survey.desired, hold)?))
    }))
}

struct Work {
    request: Request,
    options: Options,
    survey: Survey,
}

impl Work {
    fn intentions(&self) -> String {
        let Survey { targets, to_unpurge, to_reinstall, .. } = &self.survey;
        let lines = [
            ("be installed/updated", join(targets.names())),
            (
                "have their selection status changed from 'purge' to 'install'",
                join(to_unpurge.names()),
            ),
            ("be reinstalled", self.survey.labels(to_reinstall)),
        ];
        let lines = lines.into_iter().filter(|(_, names)| !names.is_empty());
        let lines =
            lines.map(|(fate, names)| format!("The following packages would {fate}: {names}"));
        lines.collect::<Vec<_>>().join("\n")
    }

    fn predict(&self, sys: &Inspect) -> Result<Map> {
        let survey = &self.survey;
        let from_repositories = || survey.targets.iter().filter(|_| !survey.from_files);
        let unpinned =
            from_repositories().filter(|(_, version)| version.is_none()).map(|(name, _)| name);
        let newest = Versions::newer(sys, unpinned, self.options.for_query(survey.refresh))?;
        let pinned: Vec<Value> = from_repositories()
            .filter_map(|(name, version)| {
                Some(format!("{name}={}", Requirement::parse(version?).exact()?).into())
            })
            .collect();
        let known =
            if pinned.is_empty() { Value::Null } else { sys.query("pkg.list_repo_pkgs", pinned)? };
        let change = |name: &str| {
            let pinned = known.get(name).and_then(|versions| versions.as_list()?.first()?.as_str());
            map! { "new" => newest.get(name).or(pinned).unwrap_or("installed"), "old" => "" }
        };
        let names = (survey.targets.names().chain(survey.to_unpurge.names()).map(String::from))
            .chain(survey.to_reinstall.iter().map(|package| survey.label(package)));
        Ok(names.map(|name| (name.clone(), change(&name))).collect())
    }

    fn apply(&self, sys: &Modify) -> Result<Done> {
        let Self { request, survey, .. } = self;
        let held = match request.update_holds {
            Some(false) => holds::held_among(sys, &survey.targets)?,
            _ => Packages::default(),
        };
        let mut changes = match self.install(sys) {
            Ok(changes) => changes,
            Err(error) => return failure::outcome(sys, error, "installing package(s)"),
        };
        let answers = match request.hold.map(|hold| holds::change(sys, &survey.desired, hold)) {
            Some(Err(error)) => return Ok(Done::failed(error.message).with_changes(changes)),
            Some(Ok(answers)) => answers,
            None => Vec::new(),
        };
        if !survey.to_unpurge.is_empty() {
            changes.insert("purge_desired", self.unpurge(sys)?);
        }
        let done = self.report(sys, changes, &answers)?;
        Ok(held.names().fold(done, |done, name| {
            done.warn(format!("{name} was held, and 'update_holds: False' has no effect with apt"))
        }))
    }

    fn install(&self, sys: &Modify) -> Result<Map> {
        let Self { request, options, survey } = self;
        let packages = Packages([&survey.targets.0[..], &survey.to_reinstall.0[..]].concat());
        if packages.is_empty() {
            return Ok(Map::new());
        }
        let more = map! {
            if survey.from_files { "sources" } else { "pkgs" } => packages,
            "reinstall" => !survey.to_reinstall.is_empty(),
            "ignore_epoch" => request.ignore_epoch,
            "only_upgrade" => request.only_upgrade,
            "debconf" => request.debconf.clone(),
            "repo" => request.repo.clone(),
            "verify_ssl" => request.verify_ssl,
            "saltenv" => sys.saltenv()?,
        };
        sys.call("pkg.install", options.for_change(survey.refresh, more))?.parse()
    }

    fn unpurge(&self, sys: &Modify) -> Result<Map> {
        let names = || self.survey.to_unpurge.names();
        let doomed = Versions::listed(sys, "purge_desired", names())?;
        let names = || names().filter(|name| doomed.get(name).is_some());
        let selection = map! { "install" => Value::from_iter(names()) };
        sys.call("pkg.set_selections", map! { "selection" => selection })?;
        Ok(names().map(|name| (name, map! { "old" => doomed.get(name), "new" => "" })).collect())
    }

    /// Sorts the packages into those that were changed, were right already, and are still wrong.
    fn verify(&self, sys: &Inspect, changes: &Map) -> Result<[Packages; 3]> {
        let Self { request, survey, .. } = self;
        let installed = request.installed_versions(sys, &survey.desired)?;
        let [mut changed, mut untouched, mut failed] = <[Packages; 3]>::default();
        for (name, detail) in survey.desired.iter() {
            let is_right = match (installed.get(name), detail) {
                _ if survey.from_files => {
                    !survey.targets.contains(name)
                        || changes.contains_key(&provider::normalize(sys, name)?)
                }
                (Some(version), Some(wanted)) => {
                    provider::meets(sys, version, Requirement::parse(wanted), request.ignore_epoch)?
                }
                (version, _) => version.is_some(),
            };
            match (survey.targets.contains(name), is_right) {
                (true, true) => changed.push(name, detail),
                (true, false) => failed.push(name, detail),
                (false, true) if !survey.to_reinstall.contains(name) => {
                    untouched.push(name, detail)
                }
                _ => {}
            }
        }
        Ok([changed, untouched, failed])
    }

    fn report(&self, sys: &Inspect, mut changes: Map, answers: &[Answer]) -> Result<Done> {
        let survey = &self.survey;
        let [changed, untouched, failed] = self.verify(sys, &changes)?;
        let mut lines = Vec::new();
        if !failed.is_empty() {
            lines.push(format!(
                "The following packages failed to install/update: {}",
                survey.labels(&failed)
            ));
        }
        lines.extend(match (changed.0.len(), survey.labels(&changed)) {
            (0, _) => None,
            (_, names) if names.len() < 20 => {
                Some(format!("The following packages were installed/updated: {names}"))
            }
            (1, _) => Some("1 targeted package was installed/updated.".into()),
            (count, _) => Some(format!("{count} targeted packages were installed/updated.")),
        });
        for answer in answers.iter().filter(|answer| !answer.changes.is_empty()) {
            lines.push(answer.comment.clone());
            add_hold(&mut changes, answer);
        }
        lines.extend(match untouched.0.len() {
            0 => None,
            1..=20 => Some(format!(
                "The following packages were already installed: {}",
                survey.labels(&untouched)
            )),
            count => Some(format!("{count} targeted packages were already installed")),
        });
        let unchanged = answers.iter().filter(|answer| answer.changes.is_empty());
        lines.extend(unchanged.map(|answer| answer.comment.clone()));
        let mut is_done =
            failed.is_empty() && answers.iter().all(|answer| answer.result == Some(true));
        for package in survey.to_reinstall.iter() {
            let label = survey.label(package);
            if changes.contains_key(&provider::normalize(sys, package.0)?) {
                lines.push(format!("Package {label} was reinstalled."));
            } else {
                lines.push(format!("Reinstall was not successful for package {label}."));
                is_done = false;
            }
        }
        Ok(Done { result: Some(is_done), ..Done::new(lines.join("\n")).with_changes(changes) })
    }
}

/// Salt reports a package's selection on a line below its version.
fn add_hold(changes: &mut Map, answer: &Answer) {
    let side = |key| answer.changes.get(key).cloned().unwrap_or_default();
    let Some(Value::Map(change)) = changes.get_mut(&answer.name) else {
        changes.insert(&answer.name, map! { "new" => side("new") });
        return;
    };
    for key in ["old", "new"] {
        let lines = format!("{}\n{}", change.get_str(key).unwrap_or_default(), side(key));
        change.insert(key, lines.trim_start());
    }
}
