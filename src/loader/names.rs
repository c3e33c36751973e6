//! All that a job can call: the Python files, and under them the shared objects of the [`Index`].
//!
//! As in Salt, a Python file that shares an alias with another module adds its functions to it.

use std::sync::Arc;

use pinch_sdk::manifest::{Description, Entry};
use pinch_sdk::message::Role;
use pinch_sdk::{Caller, Error, Result};

use super::file::ModuleFile;
use super::index::{Address, Index, unavailable};
use super::script::{Interpreter, Verdict};

pub struct Names<'a> {
    pub index: Arc<Index>,
    pub python: &'a dyn Interpreter,
}

impl Names<'_> {
    fn verdict(&self, file: &ModuleFile, settles: &dyn Fn(&Verdict) -> bool) -> Arc<Verdict> {
        file.recall(self.python, settles).unwrap_or_else(|| file.ask(self.python).0)
    }

    pub fn resolve(&self, role: Role, name: &str, caller: Caller) -> Result<Address> {
        let (alias, function) = name.split_once('.').unwrap_or((name, ""));
        let (native, mut reasons) = (self.index.resolve(role, name, caller), Vec::new());
        for file in self.index.scripts(role, alias) {
            let may_have_it = || file.tables.iter().any(|it| it.place_of(function).is_some());
            if native.is_ok() && !may_have_it() {
                continue;
            }
            if let Some(reason) = self.index.refusal(file, alias, caller) {
                reasons.push(reason);
                continue;
            }
            // A job that has another module to go to must not start Python each time.
            let settles =
                |old: &Verdict| old.serves(alias, function) || native.is_ok() && !old.is_broken();
            match &*self.verdict(file, &settles) {
                Verdict::Broken(reason) => return Err(unavailable(name, reason)),
                verdict if verdict.serves(alias, function) => {
                    return Ok(Address { module: file.clone(), entry: 0 });
                }
                verdict => reasons.extend(verdict.objection().map(String::from)),
            }
        }
        native.map_err(|error| with_reasons(error, &reasons))
    }

    pub fn describe(&self, role: Role, alias: &str) -> Result<Description> {
        let (mut merged, mut reasons) = (self.index.describe(role, alias), Vec::new());
        let scripts: Vec<_> = self.index.scripts(role, alias).collect();
        for file in scripts.into_iter().rev() {
            let settles = |old: &Verdict| merged.is_ok() && !old.is_broken();
            let objection = self
                .index
                .refusal(file, alias, Caller::Module)
                .or_else(|| file.recall(self.python, &settles)?.objection().map(String::from));
            if let Some(reason) = objection {
                reasons.push(reason);
                continue;
            }
            let (verdict, manifest) = file.ask(self.python);
            reasons.extend(verdict.objection().map(String::from));
            let Some(mut manifest) = manifest.filter(|_| !verdict.is_broken()) else { continue };
            let table = manifest.tables.pop().filter(|it| it.aliases.iter().any(|it| it == alias));
            let Some(mut entries) = table.map(|table| table.entries) else { continue };
            let below = merged.into_iter().flat_map(|below| below.entries);
            entries.extend(below.filter(|entry| !verdict.serves(alias, &entry.name)));
            merged = Ok(Description { file: file.name.clone(), doc: manifest.doc, entries });
        }
        merged.map_err(|error| with_reasons(error, &reasons))
    }

    /// Every name with this prefix that `caller` can call, sorted.
    pub fn list(&self, role: Role, caller: Caller, prefix: &str) -> Vec<String> {
        let mut names = self.index.list(role, caller);
        let may_fit = |alias: &&str| match prefix.split_once('.') {
            Some((whole, _)) => *alias == whole,
            None => alias.starts_with(prefix),
        };
        let scripts = self.index.files.iter().filter(|file| file.is_script());
        for alias in scripts.flat_map(|file| file.aliases(role)).filter(may_fit) {
            let allowed =
                |file: &&Arc<ModuleFile>| self.index.refusal(file, alias, caller).is_none();
            for file in self.index.scripts(role, alias).filter(allowed) {
                let verdict = self.verdict(file, &|old| !old.is_broken());
                if let Verdict::Serves { table, .. } = &*verdict {
                    let served = table.names().filter(|name| verdict.serves(alias, name));
                    names.extend(served.map(|name| format!("{alias}.{name}")));
                }
            }
        }
        names.retain(|name| name.starts_with(prefix));
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The documentation of an execution function.
    pub fn documentation(&self, name: &str) -> Option<String> {
        let (alias, function) = name.split_once('.')?;
        let entries = self.describe(Role::Function, alias).ok()?.entries;
        entries.iter().find(|entry| entry.name == function).map(Entry::documentation)
    }
}

fn with_reasons(mut error: Error, reasons: &[String]) -> Error {
    for reason in reasons {
        if !error.message.contains(reason) {
            error.message = format!("{} {reason}", error.message);
        }
    }
    error
}
