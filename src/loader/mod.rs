//! Finds modules, resolves their aliases, and maps them only while they are wanted.

mod elf;
mod embedded;
mod file;
mod grain_scripts;
mod index;
mod library;
mod mapping;
mod names;
mod outline;
mod policy;
mod residents;
mod runtime;
mod script;
mod search;

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::Arc;

pub use elf::{Extent, section as elf_section};
pub use embedded::unpacked_folder;
use file::Kind;
pub use file::ModuleFile;
pub use index::{Address, Index};
pub use names::Names;
use pinch_sdk::message::Role;
use pinch_sdk::{Map, Result, Value, map};
pub use residents::{Lease, Residents};
pub use script::Interpreter;
use search::Search;

use crate::config::Config;
use crate::sync::Lock;

/// Rust's name for what this agent was built for, and so for the modules that it can load.
pub const TARGET: &str = env!("PINCH_TARGET");

pub struct Loader {
    /// Found once: after an upgrade the folder holds another version's modules.
    standard: Box<[Arc<ModuleFile>]>,
    index: Lock<Arc<Index>>,
    /// Held while looking, so that an older look cannot replace a newer one.
    scanning: Lock<()>,
    pub residents: Residents,
}

impl Loader {
    /// Also returns what the operator should be warned of.
    pub fn new(config: &Config) -> (Self, Vec<String>) {
        let standard = by_preference(Search::standard().found).map(Arc::new).collect();
        let cache = config.get::<PathBuf>("cachedir").join("pinch");
        let loader = Self {
            standard,
            scanning: Lock::default(),
            index: Lock::new(Arc::new(Index::new(config, Vec::new(), 0))),
            residents: Residents::new(config.get("module_idle_timeout"), cache),
        };
        let warnings = loader.rescan(config);
        (loader, warnings)
    }

    /// Looks at the folders of modules from outside again, and returns what the operator should be warned of.
    pub fn rescan(&self, config: &Config) -> Vec<String> {
        let _turn = self.scanning.lock();
        let Search { found, mut warnings, .. } = Search::configured(config);
        let previous = self.index();
        let keep_mapping = |file| {
            previous
                .files
                .iter()
                .find(|old| old.is_same(&file))
                .cloned()
                .unwrap_or_else(|| Arc::new(file))
        };
        let mut files: Vec<_> = by_preference(found).map(keep_mapping).collect();
        for file in &self.standard {
            if !files.iter().any(|custom| replaces(custom, file)) {
                files.push(file.clone());
            }
        }
        if self.standard.is_empty() {
            warnings.push(
                "The standard modules were not found; in a checkout, run `cargo build --workspace`"
                    .into(),
            );
        }
        let index = Index::new(config, files, previous.generation + 1);
        warnings.extend(index.damage().chain(index.policy.mistakes.iter().cloned()));
        *self.index.lock() = Arc::new(index);
        warnings
    }

    pub fn index(&self) -> Arc<Index> {
        self.index.lock().clone()
    }

    /// Maps the module of the entry called `name`, unless it is mapped.
    pub fn lease(&self, name: &str, address: &Address) -> Result<Lease> {
        self.residents.lease(&address.module).map_err(|error| {
            let reason = index::cannot_load(&address.module, &error);
            log::error!("{reason}");
            index::unavailable(name, &reason)
        })
    }

    /// What `pinch modules` shows: each file under `kind/name`.
    pub fn report(&self) -> Map {
        let (index, loaded) = (self.index(), self.residents.loaded());
        let mut files = index.files.clone();
        files.sort_unstable_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        let describe = |file: &Arc<ModuleFile>| {
            let unfit = || {
                let damage = file.source.as_ref().err().map(ToString::to_string);
                let objection = || file.last_verdict()?.objection().map(String::from);
                damage.or_else(|| file.unmet_need()).or_else(objection)
            };
            let (state, reason) = match index.policy.file_ban(file) {
                Some(ban) => ("disabled", Some(ban)),
                None if loaded.iter().any(|module| Arc::ptr_eq(module, file)) => ("loaded", None),
                None => unfit().map_or(("available", None), |reason| ("unfit", Some(reason))),
            };
            let aliases: Value = file.aliases(file.kind.main_role()).collect();
            let row = map! { "aliases" => aliases, "state" => state, "reason" => reason, "path" => file.path.clone() };
            let is_namesake =
                |other: &&Arc<ModuleFile>| (other.kind, &other.name) == (file.kind, &file.name);
            let is_overlaid = !file.is_script() && files.iter().filter(is_namesake).count() > 1;
            (format!("{file}{}", if is_overlaid { ".so" } else { "" }), row)
        };
        files.iter().map(describe).collect()
    }
}

/// A Python file was written for Salt, where states have files of their own and the core grains
/// have just one.
fn replaces(custom: &ModuleFile, standard: &ModuleFile) -> bool {
    let has_more = match standard.kind {
        Kind::Exec => standard.aliases(Role::State).next().is_some(),
        _ => standard.aliases(Role::Collector).any(|alias| alias == "core"),
    };
    (custom.kind, &custom.name) == (standard.kind, &standard.name)
        && !(custom.is_script() && has_more)
}

/// Of several files with one alias, the one with the most needs is the most specific.
fn by_preference(mut files: Vec<ModuleFile>) -> impl Iterator<Item = ModuleFile> {
    files.sort_by_key(|file| Reverse(file.needs.len()));
    files.into_iter()
}
