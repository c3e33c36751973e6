//! Installs and upgrades packages.

use std::cmp::Ordering;
use std::time::Duration;

use pinch_packages::{Packages, Requirement, differences, failure};
use pinch_sdk::prelude::*;

use crate::database::Database;
use crate::details::{self, Archive};
use crate::listing::{Kind, Listing};
use crate::{apt, available, ignore, selections, version};

/// What installing and upgrading have in common.
#[derive(ArgumentGroup)]
pub struct Manner {
    /// Skips a refresh if the lists are younger than this many seconds.
    #[arg(keyword)]
    cache_valid_time: Option<Duration>,
    /// Replaces changed configuration files with the package's.
    #[arg(keyword, default = false)]
    force_conf_new: bool,
    #[arg(keyword, default = false)]
    force_yes: bool,
    #[arg(keyword)]
    install_recommends: Option<bool>,
    /// More environment variables for apt.
    #[arg(keyword)]
    env: Option<OneOrMany<Map>>,
}

impl Manner {
    fn options(&self, flags: &[(bool, &str)]) -> Vec<String> {
        let ours = [
            (self.force_conf_new, "-oDPkg::Options::=--force-confnew"),
            (!self.force_conf_new, "-oDPkg::Options::=--force-confold"),
            (!self.force_conf_new, "-oDPkg::Options::=--force-confdef"),
            (self.force_yes, "--force-yes"),
            (self.install_recommends == Some(true), "--install-recommends"),
            (self.install_recommends == Some(false), "--no-install-recommends"),
        ];
        ours.iter().chain(flags).filter(|(set, _)| *set).map(|(_, flag)| (*flag).into()).collect()
    }
}

#[derive(ArgumentGroup)]
pub struct Order {
    /// A name, or several with commas between.
    name: Option<String>,
    #[arg(default = false)]
    refresh: bool,
    /// The release to prefer, such as `bookworm-backports`.
    fromrepo: Option<String>,
    /// Accepts unsigned packages.
    #[arg(default = false)]
    skip_verify: bool,
    /// A file of answers for debconf-set-selections.
    debconf: Option<String>,
    /// A list of names, or of `name: version`.
    pkgs: Option<Packages>,
    /// A list of `name: URL or path of a .deb file`.
    sources: Option<Packages>,
    #[arg(default = false)]
    reinstall: bool,
    #[arg(default = false)]
    downloadonly: bool,
    #[arg(default = false)]
    ignore_epoch: bool,
    /// Such as `1.2-3`, `1.2*` or `>=1.2,<2`.
    #[arg(keyword)]
    version: Option<String>,
    #[arg(keyword, default = false)]
    only_upgrade: bool,
    /// An older name for `fromrepo`.
    #[arg(keyword)]
    repo: Option<String>,
    #[arg(keyword, default = "base")]
    saltenv: String,
    #[arg(keyword, default = true)]
    verify_ssl: bool,
}

/// One package to hand to apt.
struct Target {
    name: String,
    /// What stands for it on the command line.
    word: String,
    may_downgrade: bool,
}

impl Order {
    /// The packages that are wanted from repositories.
    fn packages(&self, database: &Database) -> Packages {
        let mut packages = Packages::default();
        let version = self.version.as_deref().filter(|version| !version.is_empty());
        match (&self.pkgs, &self.name) {
            (Some(pkgs), _) => pkgs
                .iter()
                .for_each(|(name, version)| packages.push(database.normalize(name), version)),
            (_, Some(names)) if self.sources.is_none() => {
                names.split(',').for_each(|name| packages.push(database.normalize(name), version))
            }
            _ => {}
        }
        packages
    }

    fn fetch(&self, sys: &Inspect, url: &str) -> Result<Option<String>> {
        details::fetch(sys, url, &self.saltenv, self.verify_ssl)
    }

    fn file_target(&self, sys: &Inspect, name: &str, url: &str) -> Result<Target> {
        if !url.starts_with('/') && !url.contains("://") {
            return Err(Error::invalid(format!(
                "Path {url} for package {name} is either not absolute or an invalid protocol"
            )));
        }
        match self.fetch(sys, url)? {
            Some(word) => {
                Ok(Target { name: Archive::read(sys, &word)?.name, word, may_downgrade: false })
            }
            None if url.starts_with('/') => bail!("{url} does not exist on minion"),
            None => bail!("Unable to cache source {url} for package {name}"),
        }
    }

    /// The newest version in a range, or else a complaint.
    fn choose(&self, sys: &Inspect, name: &str, range: &str) -> Result<Result<String, String>> {
        let known: Vec<_> =
            available::versions(sys, &[name.into()])?.into_values().flatten().collect();
        let compare = |left: &str, right: &str, ignore| Ok(version::compare(left, right, ignore));
        for candidate in &known {
            if Requirement::parse(range).is_met_by(candidate, Some(self.ignore_epoch), compare)? {
                return Ok(Ok(candidate.clone()));
            }
        }
        let known = if known.is_empty() { "None".into() } else { known.join(", ") };
        Ok(Err(format!("No version matching '{name}{range}' could be found (available: {known})")))
    }

    /// The targets, and a complaint for each range that nothing falls in.
    fn targets(
        &self,
        sys: &Inspect,
        packages: &Packages,
        old: &Listing,
    ) -> Result<(Vec<Target>, Vec<String>)> {
        let (mut targets, mut errors) = (Vec::new(), Vec::new());
        for (name, url) in self.sources.iter().flat_map(Packages::iter) {
            targets.push(self.file_target(sys, name, url.unwrap_or_default())?);
        }
        for (name, wanted) in packages.iter() {
            let Some(wanted) = wanted else {
                let bare = name.split(['=', '/']).next().unwrap_or(name).into();
                targets.push(Target { name: bare, word: name.into(), may_downgrade: false });
                continue;
            };
            let chosen = match Requirement::parse(wanted).exact() {
                Some(exact) => Ok(exact.to_owned()),
                None => self.choose(sys, name, wanted)?,
            };
            match chosen {
                Ok(chosen) => {
                    let ordering =
                        old.version(name).and_then(|old| version::compare(&chosen, old, false));
                    let may_downgrade = chosen.contains('*') || ordering == Some(Ordering::Less);
                    let word = apt::check_name(&format!("{name}={chosen}"))?.to_owned();
                    targets.push(Target { name: name.into(), word, may_downgrade });
                }
                Err(complaint) => errors.push(complaint),
            }
        }
        Ok((targets, errors))
    }

    fn arguments(&self, manner: &Manner, targets: &[Target]) -> Vec<String> {
        let mut arguments = manner.options(&[
            (self.skip_verify, "--allow-unauthenticated"),
            (self.only_upgrade, "--only-upgrade"),
            (self.downloadonly, "--download-only"),
            (self.reinstall, "--reinstall"),
            (targets.iter().any(|target| target.may_downgrade), "--allow-downgrades"),
        ]);
        arguments.extend(apt::release_options(self.fromrepo.as_deref().or(self.repo.as_deref())));
        arguments.extend(["install".into(), "--".into()]);
        arguments.extend(targets.iter().map(|target| target.word.clone()));
        arguments
    }

    fn answer_debconf(&self, sys: &Modify) -> Result<()> {
        let Some(url) = &self.debconf else { return Ok(()) };
        let Some(answers) = self.fetch(sys, url)? else { bail!("Unable to cache {url}") };
        sys.run(Command::new("debconf-set-selections").arg(answers))?.checked().map(drop)
    }
}

/// Whether each package is pinned to the very version that apt would already choose.
fn lists_suffice(sys: &Inspect, packages: &Packages) -> Result<bool> {
    if packages.is_empty() || packages.iter().any(|(_, version)| version.is_none()) {
        return Ok(false);
    }
    let names: Vec<_> = packages.names().map(String::from).collect();
    let candidates = available::candidates(sys, &names, None)?;
    Ok(packages.iter().all(|(name, version)| candidates.get(name).map(String::as_str) == version))
}

/// Lifts the holds on the targets while `work` runs, and puts them back whatever comes of it.
fn without_holds<T>(
    sys: &Modify,
    targets: &[Target],
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let mut lifted = Vec::new();
    let lift = targets.iter().try_for_each(|Target { name, .. }| {
        if selections::current(sys, name)?.as_deref() == Some("hold") {
            selections::select(sys, name, "install")?;
            lifted.push(name);
        }
        Ok(())
    });
    let outcome = lift.and_then(|()| work());
    let restored = lifted.iter().map(|name| selections::select(sys, name, "hold"));
    restored.collect::<Vec<_>>().into_iter().collect::<Result<()>>().and(outcome)
}

/// Installs packages, held ones included, and returns the versions that changed.
#[function(example = "pkg.install vim refresh=True")]
pub fn install(
    sys: &Modify,
    #[arg(group)] mut order: Order,
    #[arg(group)] manner: Manner,
    #[arg(keywords)] others: Map,
) -> Result<Map> {
    ignore(sys, &others);
    order.pkgs.take_if(|pkgs| pkgs.is_empty());
    order.sources.take_if(|sources| sources.is_empty());
    if order.pkgs.is_some() && order.sources.is_some() {
        return Err(Error::invalid("Only one of \"pkgs\" and \"sources\" can be used."));
    }
    let packages = order.packages(&Database::load(sys)?);
    packages.names().try_for_each(|name| apt::check_name(name).map(drop))?;
    if order.refresh && !lists_suffice(sys, &packages)? {
        available::refresh(sys, manner.cache_valid_time)?;
    }
    order.answer_debconf(sys)?;
    let old = Listing::load(sys, Kind::Installed)?;
    let (targets, mut errors) = order.targets(sys, &packages, &old)?;
    if !targets.is_empty() {
        let (arguments, env) = (order.arguments(&manner, &targets), apt::variables(manner.env));
        let output = without_holds(sys, &targets, || apt::transact(sys, &arguments, &env))?;
        errors.extend(apt::complaint(output));
    }
    let mut changes = differences(&old.versions, &Listing::load(sys, Kind::Installed)?.versions);
    if !errors.is_empty() {
        let summary = "Problem encountered installing package(s)";
        return Err(failure::report(sys, summary, changes, map! { "errors" => errors }));
    }
    for Target { name, .. } in targets.iter().filter(|_| order.reinstall && !order.downloadonly) {
        if let Some(version) = old.version(name) {
            changes.get_or_insert(name, map! { "old" => version, "new" => version });
        }
    }
    Ok(changes)
}

#[derive(ArgumentGroup)]
pub struct Upgrade {
    #[arg(default = true)]
    refresh: bool,
    /// Also installs and removes packages where an upgrade needs it.
    #[arg(default = false)]
    dist_upgrade: bool,
    /// Upgrades these alone.
    #[arg(keyword)]
    pkgs: Option<Packages>,
    #[arg(keyword)]
    fromrepo: Option<String>,
    #[arg(keyword, default = false)]
    skip_verify: bool,
    #[arg(keyword, default = false)]
    download_only: bool,
    #[arg(keyword, default = false)]
    downloadonly: bool,
    #[arg(keyword, default = false)]
    allow_downgrades: bool,
}

/// Upgrades every package that is not held, and returns the versions that changed.
#[function(example = "pkg.upgrade dist_upgrade=True")]
pub fn upgrade(
    sys: &Modify,
    #[arg(group)] upgrade: Upgrade,
    #[arg(group)] manner: Manner,
    #[arg(keywords)] others: Map,
) -> Result<Map> {
    ignore(sys, &others);
    let mut arguments = manner.options(&[
        (upgrade.skip_verify, "--allow-unauthenticated"),
        (upgrade.download_only || upgrade.downloadonly, "--download-only"),
        (upgrade.allow_downgrades, "--allow-downgrades"),
    ]);
    arguments.extend(apt::release_options(upgrade.fromrepo.as_deref()));
    match upgrade.pkgs.filter(|pkgs| !pkgs.is_empty()) {
        Some(pkgs) => {
            arguments.extend((!upgrade.dist_upgrade).then(|| "--no-remove".into()));
            arguments.extend(["--only-upgrade", "install", "--"].map(String::from));
            for name in pkgs.names() {
                arguments.push(apt::check_name(name)?.into());
            }
        }
        None => {
            arguments.push(if upgrade.dist_upgrade { "dist-upgrade" } else { "upgrade" }.into())
        }
    }
    if upgrade.refresh {
        available::refresh(sys, manner.cache_valid_time)?;
    }
    let old = Listing::load(sys, Kind::Installed)?;
    let output = apt::transact(sys, &arguments, &apt::variables(manner.env))?;
    let changes = differences(&old.versions, &Listing::load(sys, Kind::Installed)?.versions);
    if output.success() {
        return Ok(changes);
    }
    let result = map! {
        "pid" => output.pid,
        "retcode" => output.retcode,
        "stdout" => output.stdout.text(),
        "stderr" => output.stderr.text(),
    };
    Err(failure::report(
        sys,
        "Problem encountered upgrading packages",
        changes,
        map! { "result" => result },
    ))
}
