//! Questions for whichever module is `pkg`.

use std::time::Duration;

use pinch_packages::{Packages, Requirement};
use pinch_sdk::prelude::*;

/// Arguments that the states hand on to the provider.
#[derive(ArgumentGroup)]
pub struct Options {
    /// The release to prefer, such as `bookworm-backports`.
    #[arg(keyword)]
    fromrepo: Option<String>,
    /// Skips a refresh if the lists are younger than this many seconds.
    #[arg(keyword)]
    cache_valid_time: Option<Duration>,
    /// Accepts unsigned packages.
    #[arg(keyword)]
    skip_verify: Option<bool>,
    #[arg(keyword)]
    install_recommends: Option<bool>,
    /// Replaces changed configuration files with the package's.
    #[arg(keyword)]
    force_conf_new: Option<bool>,
    #[arg(keyword)]
    force_yes: Option<bool>,
    /// More environment variables for the package manager.
    #[arg(keyword)]
    env: Option<Value>,
}

impl Options {
    /// The keywords of a question about the repositories.
    pub fn for_query(&self, refresh: bool) -> Map {
        given(map! {
            "refresh" => refresh,
            "fromrepo" => self.fromrepo.clone(),
            "cache_valid_time" => self.cache_valid_time.map(|time| time.as_secs_f64()),
        })
    }

    /// The keywords of a change, with `more`.
    pub fn for_change(&self, refresh: bool, more: Map) -> Map {
        let mut keywords = self.for_query(refresh);
        keywords.extend(more);
        keywords.extend(map! {
            "skip_verify" => self.skip_verify,
            "install_recommends" => self.install_recommends,
            "force_conf_new" => self.force_conf_new,
            "force_yes" => self.force_yes,
            "env" => self.env.clone(),
        });
        given(keywords)
    }
}

/// Leaves the provider's defaults in force.
pub fn given(mut keywords: Map) -> Map {
    keywords.retain(|_, value| !value.is_null());
    keywords
}

/// The name without an architecture that goes without saying.
pub fn normalize(sys: &Inspect, name: &str) -> Result<String> {
    if name.contains(':') {
        sys.query("pkg.normalize_name", list![name])?.parse()
    } else {
        Ok(name.into())
    }
}

/// `pkgs`, or else `name` at `version`.
pub fn named(name: &str, version: Option<String>, pkgs: Option<Packages>) -> Packages {
    pkgs.unwrap_or_else(|| Packages::one(name, version))
}

/// Versions under the names that were asked about. Those without one are left out.
pub struct Versions(Map);

impl Versions {
    fn ask<'a>(
        sys: &Inspect,
        function: &str,
        names: impl Iterator<Item = &'a str>,
        keywords: Map,
    ) -> Result<Self> {
        // `name=1.0` goes to the package manager whole, and stands for `name`.
        let plain =
            |name: &'a str| Ok((name, normalize(sys, name.split('=').next().unwrap_or(name))?));
        let names: Vec<_> = names.map(plain).collect::<Result<_>>()?;
        if names.is_empty() {
            return Ok(Self(Map::new()));
        }
        let answer = sys.query(
            function,
            Args::new(names.iter().map(|(_, name)| name.into()).collect(), keywords),
        )?;
        let found = names.iter().filter_map(|(name, plain)| {
            let version = if answer.as_map().is_some() { answer.get(plain)? } else { &answer };
            version.is_truthy().then_some((*name, version))
        });
        Ok(Self(found.collect()))
    }

    pub fn installed<'a>(sys: &Inspect, names: impl Iterator<Item = &'a str>) -> Result<Self> {
        Self::ask(sys, "pkg.version", names, Map::new())
    }

    /// From another of the provider's lists: `removed` or `purge_desired`.
    pub fn listed<'a>(
        sys: &Inspect,
        list: &str,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<Self> {
        Self::ask(sys, "pkg.version", names, map! { list => true })
    }

    /// Those that would be installed, where they are newer than what is.
    pub fn newer<'a>(
        sys: &Inspect,
        names: impl Iterator<Item = &'a str>,
        keywords: Map,
    ) -> Result<Self> {
        Self::ask(sys, "pkg.latest_version", names, keywords)
    }

    /// Lets an installed package stand in for each missing one that it provides.
    pub fn add_virtual<'a>(
        &mut self,
        sys: &Inspect,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let providers = sys.query("pkg.list_provides", list![])?;
        for name in names {
            if let (None, Some([Value::Str(provider), ..])) =
                (self.get(name), providers.get(name).and_then(Value::as_list))
            {
                self.0.insert(name, sys.query("pkg.version", list![provider])?);
            }
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get_str(name)
    }
}

pub fn meets(
    sys: &Inspect,
    version: &str,
    requirement: Requirement,
    ignore_epoch: Option<bool>,
) -> Result<bool> {
    requirement.is_met_by(version, ignore_epoch, |left, right, ignore_epoch| {
        let sign = sys.query("pkg.version_cmp", list![left, right, ignore_epoch])?;
        Ok(sign.as_int().map(|sign| sign.cmp(&0)))
    })
}

pub fn join<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(names).join(", ")
}

pub fn join_sorted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = Vec::from_iter(names);
    names.sort_unstable();
    names.join(", ")
}
