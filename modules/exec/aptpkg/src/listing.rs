//! What is installed, by name and version.

use std::collections::BTreeMap;

use pinch_sdk::glob;
use pinch_sdk::prelude::*;

use crate::database::{self, Database, Package};
use crate::ignore;

#[derive(Clone, Copy)]
pub enum Kind {
    Installed,
    /// Gone, but for their configuration files.
    Removed,
    /// Installed, and selected for purging.
    PurgeDesired,
}

impl Kind {
    fn includes(self, package: &Package) -> bool {
        match (self, package.selection, package.state) {
            (Self::Installed, _, state) => state == "installed",
            (Self::Removed, "deinstall", state) => !["installed", "not-installed"].contains(&state),
            (Self::PurgeDesired, "purge", "installed") => true,
            _ => false,
        }
    }
}

#[derive(ArgumentGroup)]
pub struct View {
    #[arg(default = false)]
    versions_as_list: bool,
    /// Those of which only configuration files are left.
    #[arg(default = false)]
    removed: bool,
    /// Those that are installed, and selected for purging.
    #[arg(default = false)]
    purge_desired: bool,
    #[arg(keywords)]
    others: Map,
}

impl View {
    fn listing(&self, sys: &Inspect) -> Result<Listing> {
        ignore(sys, &self.others);
        let kind = if self.purge_desired { Kind::PurgeDesired } else { Kind::Installed };
        Listing::load(sys, if self.removed { Kind::Removed } else { kind })
    }

    fn show(&self, version: Option<&str>) -> Value {
        if self.versions_as_list {
            version.into_iter().collect()
        } else {
            version.unwrap_or("").into()
        }
    }
}

/// Versions by name. The name of a foreign package ends in its architecture.
pub struct Listing {
    pub versions: Map,
    native: String,
}

impl Listing {
    pub fn load(sys: &Inspect, kind: Kind) -> Result<Self> {
        let database = Database::load(sys)?;
        let versions = (database.packages().filter(|package| kind.includes(package)))
            .map(|package| (package.salt_name(&database.native), package.version))
            .collect();
        Ok(Self { versions, native: database.native })
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.versions.iter().filter_map(|(name, version)| name.as_str().zip(version.as_str()))
    }

    /// Except on amd64, Salt knows a foreign package by its bare name, so that serves too.
    pub fn version(&self, name: &str) -> Option<&str> {
        let is_foreign_twin = |listed: &str| {
            self.native != "amd64" && listed.split_once(':').is_some_and(|(bare, _)| bare == name)
        };
        (self.versions.get_str(name))
            .or_else(|| Some(self.iter().find(|(listed, _)| is_foreign_twin(listed))?.1))
    }

    pub fn matching<'a>(&'a self, pattern: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.iter().filter(|(name, _)| glob::matches(pattern, name))
    }
}

/// Returns the version of every installed package.
#[function(example = "pkg.list_pkgs")]
pub fn list_pkgs(sys: &Inspect, #[arg(group)] view: View) -> Result<Map> {
    let listing = view.listing(sys)?;
    Ok(listing.iter().map(|(name, version)| (name, view.show(Some(version)))).collect())
}

/// Returns the installed version, or ''. For several names or a pattern, returns a mapping.
#[function(example = "pkg.version bash")]
pub fn version(
    sys: &Inspect,
    #[arg(rest)] names: Vec<String>,
    #[arg(group)] view: View,
) -> Result<Value> {
    let (listing, mut found) = (view.listing(sys)?, Map::new());
    for name in &names {
        if name.contains('*') {
            found.extend(
                listing.matching(name).map(|(name, version)| (name, view.show(Some(version)))),
            );
        } else {
            found.insert(name, view.show(listing.version(name)));
        }
    }
    let has_pattern = names.iter().any(|name| name.contains('*'));
    Ok(if has_pattern { found.into() } else { unwrap_single(found) })
}

/// Salt answers a question about one thing with the bare value.
pub fn unwrap_single(answers: Map) -> Value {
    match answers.values().next() {
        Some(only) if answers.len() == 1 => only.clone(),
        _ => answers.into(),
    }
}

/// Drops the architecture from a name, if it is the native one, `all` or `any`.
#[function(example = "pkg.normalize_name zsh:arm64")]
pub fn normalize_name(sys: &Inspect, name: String) -> Result<String> {
    Ok(Database::load(sys)?.normalize(&name).into())
}

/// Splits a name into `name` and `arch`.
#[function(example = "pkg.parse_arch zsh:arm64")]
pub fn parse_arch(name: String) -> Map {
    let (bare, arch) = name.rsplit_once(':').unzip();
    map! { "name" => bare.unwrap_or(&name), "arch" => arch }
}

/// Returns the installed packages that provide each virtual one.
#[function(example = "pkg.list_provides")]
pub fn list_provides(sys: &Inspect) -> Result<Map> {
    let installed = Listing::load(sys, Kind::Installed)?;
    let mut provided = BTreeMap::new();
    database::each_record(|package, record| {
        provided.insert(package.salt_name(&installed.native), record.field("Provides").to_owned());
    })?;
    let mut providers = BTreeMap::<_, Vec<_>>::new();
    for (name, list) in provided.iter().filter(|(name, _)| installed.versions.contains_key(*name)) {
        for capability in list.split(',').filter_map(|item| item.split_whitespace().next()) {
            providers.entry(capability).or_default().push(name);
        }
    }
    Ok(providers.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_arm_a_bare_name_also_finds_a_foreign_package() {
        let versions = map! { "both" => "1", "both:armhf" => "2", "old:armhf" => "3" };
        let listing = Listing { versions: versions.clone(), native: "arm64".into() };
        let found = ["both", "both:armhf", "old", "ol"].map(|name| listing.version(name));
        assert_eq!(found, [Some("1"), Some("2"), Some("3"), None]);
        assert_eq!(Listing { versions, native: "amd64".into() }.version("old"), None);
    }
}
