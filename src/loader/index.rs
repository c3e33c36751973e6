//! From a name such as `pkg.install` to the shared object and entry that serve it, or the reason
//! why not. [`Names`](super::Names) adds the Python files.

use std::collections::BTreeSet;
use std::sync::Arc;

use pinch_sdk::manifest::{Description, Entry};
use pinch_sdk::message::Role;
use pinch_sdk::{Caller, Error, ErrorKind, Result};

use super::file::{Kind, ModuleFile};
use super::policy::Policy;
use crate::config::Config;

pub struct Index {
    /// In order of preference.
    pub files: Box<[Arc<ModuleFile>]>,
    pub policy: Policy,
    /// Counts the times that the folders have been looked at.
    pub generation: usize,
}

/// One callable entry.
#[derive(Clone)]
pub struct Address {
    pub module: Arc<ModuleFile>,
    /// Its place in the manifest, counted across tables.
    pub entry: usize,
}

/// A file, and the table of it that an alias stands for.
type Server<'a> = (&'a Arc<ModuleFile>, usize);

/// Salt's wording first, since callers match on it.
pub fn unavailable(name: &str, reason: &str) -> Error {
    let message = format!("'{name}' is not available. {reason}");
    Error::new(ErrorKind::Unavailable, message.trim_end())
}

impl Index {
    pub fn new(config: &Config, files: Vec<Arc<ModuleFile>>, generation: usize) -> Self {
        Self { policy: Policy::new(config, &files), files: files.into(), generation }
    }

    pub fn resolve(&self, role: Role, name: &str, caller: Caller) -> Result<Address> {
        let (alias, function) = name.split_once('.').unwrap_or((name, ""));
        let (module, table) =
            self.server(role, alias, caller).map_err(|reason| unavailable(name, &reason))?;
        let place = module.tables[table].place_of(function);
        let earlier: usize = module.tables[..table].iter().map(|table| table.count).sum();
        Ok(Address {
            module: module.clone(),
            entry: earlier + place.ok_or_else(|| unavailable(name, ""))?,
        })
    }

    /// The error is a sentence that says why nothing serves the alias, or is empty.
    fn server(&self, role: Role, alias: &str, caller: Caller) -> Result<Server<'_>, String> {
        if let Some(ban) = self.policy.alias_ban(role, alias).filter(|_| self.is_alias(role, alias))
        {
            return Err(format!("It is disabled by {ban}."));
        }
        let server = match self.provider(role, alias) {
            Some(module) if module.is_script() => {
                let has_alias = module.aliases(role).any(|known| known == alias);
                let remedy =
                    format!("Its provider, {module}, must be named '{alias}' by __virtual__.");
                return Err(if has_alias { String::new() } else { remedy });
            }
            Some(module) => self.provided_by(module)?,
            None => self.first_fit(role, alias)?,
        };
        if caller == Caller::Operator && !self.policy.whitelists(alias, server.0) {
            return Err(not_whitelisted(alias));
        }
        Ok(server)
    }

    fn is_alias(&self, role: Role, alias: &str) -> bool {
        self.provider(role, alias).is_some() || self.claimants(role, alias).next().is_some()
    }

    fn provider(&self, role: Role, alias: &str) -> Option<&Arc<ModuleFile>> {
        let (_, name) = self
            .policy
            .providers
            .iter()
            .find(|(known, _)| role == Role::Function && known == alias)?;
        self.files.iter().find(|file| file.kind == Kind::Exec && file.name == *name)
    }

    /// The operator has chosen this file, so it need not apply to the host.
    fn provided_by<'a>(&self, module: &'a Arc<ModuleFile>) -> Result<Server<'a>, String> {
        self.obstacle(module).map_or(Ok(()), Err)?;
        let table = module.tables.iter().position(|table| table.role == Role::Function);
        Ok((module, table.ok_or_else(|| format!("Its provider, {module}, has no functions."))?))
    }

    fn claimants(&self, role: Role, alias: &str) -> impl Iterator<Item = Server<'_>> {
        self.files.iter().filter(move |file| file.kind.may_serve(role)).filter_map(move |file| {
            let has_alias = |aliases: &[String]| aliases.iter().any(|known| known == alias);
            Some((
                file,
                file.tables
                    .iter()
                    .position(|table| table.role == role && has_alias(&table.aliases))?,
            ))
        })
    }

    fn first_fit(&self, role: Role, alias: &str) -> Result<Server<'_>, String> {
        let mut reasons = Vec::new();
        for (module, table) in self.claimants(role, alias) {
            if module.is_script() || self.is_replaced(module, role, alias) {
                continue;
            }
            let unfit = || Some(format!("{module} does not apply here: {}.", module.unmet_need()?));
            match self.obstacle(module).or_else(unfit) {
                Some(reason) => reasons.push(reason),
                None => return Ok((module, table)),
            }
        }
        if reasons.is_empty() {
            // A damaged file's aliases are unknown, so any of them may be the one that was meant.
            let damaged = || {
                let objects = self.files.iter().filter(|file| !file.is_script());
                objects.filter(|file| file.kind.may_serve(role) && file.source.is_err())
            };
            let named = damaged().any(|file| file.name == alias);
            reasons.extend(
                damaged()
                    .filter(|file| !named || file.name == alias)
                    .filter_map(|file| self.obstacle(file)),
            );
        }
        Err(reasons.join(" "))
    }

    /// An object with functions and states is two files in Salt, each of which can be replaced.
    fn is_replaced(&self, module: &ModuleFile, role: Role, alias: &str) -> bool {
        let name = if role == module.kind.main_role() { &module.name } else { alias };
        let mut namesakes = self.files.iter().filter(|file| file.name == name);
        namesakes.any(|file| file.is_script() && file.kind.main_role() == role)
    }

    /// The Python files that may serve an alias, in order of preference.
    pub(super) fn scripts(
        &self,
        role: Role,
        alias: &str,
    ) -> impl Iterator<Item = &Arc<ModuleFile>> {
        let provider = self.provider(role, alias);
        let is_banned = self.policy.alias_ban(role, alias).is_some();
        self.claimants(role, alias).map(|(file, _)| file).filter(move |file| {
            file.is_script() && !is_banned && provider.is_none_or(|only| Arc::ptr_eq(only, file))
        })
    }

    /// Why the configuration keeps a Python file from `caller`.
    pub(super) fn refusal(&self, file: &ModuleFile, alias: &str, caller: Caller) -> Option<String> {
        let is_barred = caller == Caller::Operator && !self.policy.whitelists(alias, file);
        let ban = self.policy.file_ban(file).and_then(|_| self.obstacle(file));
        ban.or_else(|| is_barred.then(|| not_whitelisted(alias)))
    }

    /// The file that would run a beacon. Does not block.
    pub fn beacon_file(&self, alias: &str) -> Option<Arc<ModuleFile>> {
        self.claimants(Role::Beacon, alias).next().map(|(file, _)| file.clone())
    }

    /// Why a file must not or cannot be mapped, as a sentence.
    fn obstacle(&self, module: &ModuleFile) -> Option<String> {
        match (self.policy.file_ban(module), &module.source) {
            (Some(ban), _) => Some(format!("{module} is disabled by {ban}.")),
            (None, Err(error)) => Some(cannot_load(module, error)),
            (None, Ok(_)) => None,
        }
    }

    /// Every name that `caller` can call, sorted.
    pub fn list(&self, role: Role, caller: Caller) -> Vec<String> {
        let provided = self.policy.providers.iter().map(|(alias, _)| alias.as_str());
        let aliases: BTreeSet<_> =
            self.files.iter().flat_map(|file| file.aliases(role)).chain(provided).collect();
        let mut names = Vec::new();
        for alias in aliases {
            if let Ok((module, table)) = self.server(role, alias, caller) {
                names.extend(module.tables[table].names().map(|name| format!("{alias}.{name}")));
            }
        }
        names.sort_unstable();
        names
    }

    pub fn describe(&self, role: Role, alias: &str) -> Result<Description> {
        let server = self.server(role, alias, Caller::Module);
        let (module, table) = server.map_err(|reason| unavailable(alias, &reason))?;
        let mut manifest =
            module.manifest().map_err(|error| unavailable(alias, &cannot_load(module, &error)))?;
        let entries = manifest.tables.swap_remove(table).entries;
        Ok(Description { file: module.name.clone(), doc: manifest.doc, entries })
    }

    /// The entries of every collector that is enabled and applies, the most preferred file last,
    /// so that its grains win.
    pub fn collectors(&self) -> Vec<(Address, Entry)> {
        let enabled = |file: &&Arc<ModuleFile>| {
            file.kind == Kind::Grains
                && !file.is_script()
                && self.obstacle(file).is_none()
                && file.unmet_need().is_none()
        };
        let mut collectors = Vec::new();
        for module in self.files.iter().rev().filter(enabled) {
            let tables = module.outline().map(|manifest| manifest.tables).unwrap_or_else(|error| {
                log::error!("{}", cannot_load(module, &error));
                Vec::new()
            });
            let entries = tables.into_iter().flat_map(|table| table.entries).enumerate();
            let entries = entries.filter(|(_, entry)| !entry.provides.is_empty());
            collectors.extend(
                entries.map(|(place, entry)| {
                    (Address { module: module.clone(), entry: place }, entry)
                }),
            );
        }
        collectors
    }

    /// The Python files of grains, and then the executables, that are enabled.
    pub fn grain_scripts(&self) -> impl Iterator<Item = Address> {
        let scripts = self
            .files
            .iter()
            .filter(|file| file.is_grain_script() || file.kind == Kind::Grains && file.is_script());
        let enabled = scripts.filter(|file| self.obstacle(file).is_none());
        enabled.map(|file| Address { module: file.clone(), entry: 0 })
    }

    /// A sentence for each file that is enabled but cannot be used.
    pub fn damage(&self) -> impl Iterator<Item = String> {
        let enabled = self.files.iter().filter(|file| self.policy.file_ban(file).is_none());
        enabled.filter_map(|file| self.obstacle(file))
    }
}

fn not_whitelisted(alias: &str) -> String {
    format!("'{alias}' is not in whitelist_modules.")
}

pub fn cannot_load(module: &ModuleFile, error: &Error) -> String {
    format!("{} cannot be loaded: {}.", module.location(), error.message.trim_end_matches('.'))
}
