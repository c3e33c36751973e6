//! Sets what `pkg.installed` asks for against what is there.

use pinch_packages::{Packages, Requirement, refresh};
use pinch_sdk::prelude::*;

use crate::provider::{self, Options, Versions};

#[derive(ArgumentGroup)]
pub struct Request {
    pub name: String,
    /// Such as `1.2-3`, `1.2*`, `>=1.2,<2` or `latest`.
    pub version: Option<String>,
    /// Whether to refresh the lists before installing. By default, once in a run.
    pub refresh: Option<bool>,
    /// A list of names or of `name: version`, in place of `name`.
    pub pkgs: Option<Packages>,
    /// A list of `name: URL or path of a package file`.
    pub sources: Option<Packages>,
    /// Lets a newer version than the one named stay.
    #[arg(default = false)]
    pub allow_updates: bool,
    pub ignore_epoch: Option<bool>,
    #[arg(default = false)]
    pub reinstall: bool,
    /// Holds the packages, or releases them.
    pub hold: Option<bool>,
    /// apt changes a held package either way, and holds it again.
    pub update_holds: Option<bool>,
    /// Lets a package that provides the name count as installed.
    #[arg(default = false)]
    pub resolve_capabilities: bool,
    pub only_upgrade: Option<bool>,
    /// A file of answers to the packages' questions.
    pub debconf: Option<String>,
    #[arg(default = true)]
    pub verify_ssl: bool,
    /// An older name for `fromrepo`.
    pub repo: Option<String>,
    pub _pkg_verify: Unsupported,
    /// Without effect: apt makes no suggestions.
    pub _skip_suggestions: Option<Value>,
}

impl Request {
    pub fn installed_versions(&self, sys: &Inspect, packages: &Packages) -> Result<Versions> {
        let mut versions = Versions::installed(sys, packages.names())?;
        if self.resolve_capabilities {
            versions.add_virtual(sys, packages.names())?;
        }
        Ok(versions)
    }

    fn version_of_file(&self, sys: &Inspect, url: &str) -> Result<String> {
        let args = Args::new(list![url, sys.saltenv()?], map! { "verify_ssl" => self.verify_ssl });
        let info = sys
            .query("pkg.bin_pkg_info", args)
            .with_context(|| format!("Unable to cache {url}"))?;
        info.get("version").cloned().unwrap_or_default().parse()
    }
}

/// Each list has versions, or with `sources` the places of files.
#[derive(Default)]
pub struct Survey {
    pub desired: Packages,
    pub from_files: bool,
    /// Absent, or at another version.
    pub targets: Packages,
    pub to_reinstall: Packages,
    /// Installed, but selected for purging.
    pub to_unpurge: Packages,
    pub compared_versions: bool,
    pub refresh: bool,
}

impl Survey {
    pub fn take(sys: &Inspect, request: &Request, options: &Options) -> Result<Self> {
        let sources = request.sources.clone().filter(|sources| !sources.is_empty());
        let mut survey = Self {
            from_files: sources.is_some(),
            refresh: refresh::is_due(sys, request.refresh)?,
            desired: provider::named(
                &request.name,
                request.version.clone(),
                sources.or(request.pkgs.clone()),
            ),
            ..Self::default()
        };
        let installed = request.installed_versions(sys, &survey.desired)?;
        let doomed = Versions::listed(sys, "purge_desired", survey.desired.names())?;
        survey.resolve_latest(sys, options, &installed)?;
        for (name, detail) in survey.desired.iter() {
            if doomed.get(name).is_some() {
                survey.to_unpurge.push(name, None);
            }
            let wanted = detail.or(name.split_once('=').map(|(_, version)| version));
            let is_met = match (installed.get(name), wanted) {
                (None, _) => false,
                (Some(_), _) if request.reinstall => {
                    survey.to_reinstall.push(name, detail);
                    true
                }
                (Some(_), None) => true,
                (Some(version), Some(url)) if survey.from_files => {
                    let wanted = request.version_of_file(sys, url)?;
                    provider::meets(
                        sys,
                        version,
                        Requirement::parse(&wanted),
                        request.ignore_epoch,
                    )?
                }
                (Some(version), Some(wanted)) => {
                    survey.compared_versions = true;
                    let wanted = Requirement::parse(wanted);
                    let wanted =
                        if request.allow_updates { wanted.allowing_updates() } else { wanted };
                    provider::meets(sys, version, wanted, request.ignore_epoch)?
                }
            };
            if !is_met {
                survey.targets.push(name, detail);
            }
        }
        Ok(survey)
    }

    /// Puts a number in the place of each `latest`.
    fn resolve_latest(
        &mut self,
        sys: &Inspect,
        options: &Options,
        installed: &Versions,
    ) -> Result<()> {
        let is_latest = |version: Option<&str>| !self.from_files && version == Some("latest");
        let names = self.desired.iter().filter(|(_, version)| is_latest(*version));
        let newer =
            Versions::newer(sys, names.map(|(name, _)| name), options.for_query(self.refresh))?;
        for (name, version) in &mut self.desired.0 {
            if is_latest(version.as_deref()) {
                *version = newer.get(name).or(installed.get(name)).map(String::from);
                self.refresh = false;
            }
        }
        Ok(())
    }

    pub fn is_settled(&self) -> bool {
        self.targets.is_empty() && self.to_reinstall.is_empty() && self.to_unpurge.is_empty()
    }

    pub fn label(&self, (name, version): (&str, Option<&str>)) -> String {
        label((name, version.filter(|_| !self.from_files)))
    }

    pub fn labels(&self, packages: &Packages) -> String {
        packages.iter().map(|package| self.label(package)).collect::<Vec<_>>().join(", ")
    }
}

/// A package as comments name it: `vim`, `vim=9.0` or `vim>=9`.
pub fn label((name, version): (&str, Option<&str>)) -> String {
    match version {
        Some(version) if version.starts_with(['<', '>', '=']) => format!("{name}{version}"),
        Some(version) => format!("{name}={version}"),
        None => name.into(),
    }
}
