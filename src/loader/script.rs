//! Python files. Only Python can tell what one serves, so it is asked, by way of the job.

use std::fs::OpenOptions;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use pinch_sdk::manifest::{self, Manifest, Need};
use pinch_sdk::{Context, ErrorKind, Result, Value, trust};

use super::file::{Kind, ModuleFile, Source, Table};
use super::index::cannot_load;
use super::outline;
use crate::sync::Lock;

const MAX_SCANNED_BYTES: u64 = 1 << 20;

/// The way to a job's Python.
pub trait Interpreter {
    /// Tells one job from another.
    fn asker(&self) -> usize;

    /// The file's manifest, a list of the reason why it declines, or `None` while it is loading.
    fn describe(&self, file: &ModuleFile) -> Result<Value>;
}

pub enum Verdict {
    Serves {
        table: Table,
        /// The functions that name an outputter.
        outputters: Vec<(String, String)>,
    },
    /// By its `__virtual__`.
    Declines(String),
    Broken(String),
}

/// The last verdict, and who asked for it. It lasts until the modules are refreshed.
pub type Memory = Lock<Option<(usize, Arc<Verdict>)>>;

impl ModuleFile {
    pub fn read_script(kind: Kind, name: String, path: PathBuf, interpreter: &str) -> Self {
        let mut bytes = Vec::new();
        // Not blocking, in case it is a pipe.
        let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(&path);
        let read = file.and_then(|file| file.take(MAX_SCANNED_BYTES).read_to_end(&mut bytes));
        let source = read.context("cannot read it").and_then(|_| trust::check(&path));
        let source = source.map(|()| Source::Script(Memory::default()));
        let text = String::from_utf8_lossy(&bytes);
        let (aliases, functions) = outline::of(&name, &text);
        let aliases = aliases.into_iter().map(String::from).collect();
        let tables = vec![Table::new(kind.main_role(), aliases, &functions)];
        let needs = vec![Need::Program(interpreter.into())];
        Self { kind, name, path: Some(path), source, tables, needs }
    }

    pub fn is_script(&self) -> bool {
        let suffix = self.path.as_ref().and_then(|path| path.extension());
        suffix.is_some_and(|suffix| suffix == "py") && !self.is_grain_script()
    }

    fn memory(&self) -> Option<&Memory> {
        if let Ok(Source::Script(memory)) = &self.source { Some(memory) } else { None }
    }

    pub fn last_verdict(&self) -> Option<Arc<Verdict>> {
        self.memory()?.lock().as_ref().map(|(_, verdict)| verdict.clone())
    }

    pub fn forget_verdict(&self) {
        if let Some(memory) = self.memory() {
            *memory.lock() = None;
        }
    }

    /// What this job has been told, or an earlier one if that `settles` the question.
    pub fn recall(
        &self,
        python: &dyn Interpreter,
        settles: &dyn Fn(&Verdict) -> bool,
    ) -> Option<Arc<Verdict>> {
        let (asker, verdict) = self.memory()?.lock().clone()?;
        (asker == python.asker() || settles(&verdict)).then_some(verdict)
    }

    /// Has Python load the file.
    pub fn ask(&self, python: &dyn Interpreter) -> (Arc<Verdict>, Option<Manifest>) {
        let declines = |reason| Verdict::Declines(format!("{self} does not apply here: {reason}"));
        let answer = self.source.as_ref().map_err(Clone::clone).and_then(|_| python.describe(self));
        let (verdict, manifest) = match answer {
            Ok(Value::Null) => return (Arc::new(declines("it is being loaded.".into())), None),
            Ok(Value::List(reason)) => {
                (declines(reason.iter().map(Value::to_string).collect::<String>()), None)
            }
            Err(error) if error.kind == ErrorKind::Cancelled => {
                return (Arc::new(Verdict::Broken(error.message)), None);
            }
            other => match other.and_then(|text| manifest::parse(text.to_string().as_bytes())) {
                Ok(manifest) => (self.verdict_on(&manifest), Some(manifest)),
                Err(error) => (Verdict::Broken(cannot_load(self, &error)), None),
            },
        };
        if let Verdict::Broken(reason) = &verdict {
            log::error!("{reason}");
        }
        let verdict = Arc::new(verdict);
        if let Some(memory) = self.memory() {
            *memory.lock() = Some((python.asker(), verdict.clone()));
        }
        (verdict, manifest)
    }

    fn verdict_on(&self, manifest: &Manifest) -> Verdict {
        let Some(table) = Table::all_of(manifest).pop() else {
            return Verdict::Broken(format!("{} was not described.", self.location()));
        };
        // The disable lists and the search for an alias go by the outline.
        let is_known = |alias: &&String| self.aliases(table.role).any(|known| known == *alias);
        if let Some(alias) = table.aliases.iter().find(|alias| !is_known(alias)) {
            return Verdict::Broken(format!(
                "{} computes its name; write __virtualname__ = \"{alias}\" at its top level.",
                self.location()
            ));
        }
        let entries = manifest.tables.iter().flat_map(|table| &table.entries);
        let outputters =
            entries.filter_map(|entry| Some((entry.name.clone(), entry.outputter.clone()?)));
        Verdict::Serves { table, outputters: outputters.collect() }
    }
}

impl Verdict {
    pub fn serves(&self, alias: &str, function: &str) -> bool {
        let Self::Serves { table, .. } = self else { return false };
        table.aliases.iter().any(|known| known == alias) && table.place_of(function).is_some()
    }

    pub fn objection(&self) -> Option<&str> {
        match self {
            Self::Serves { .. } => None,
            Self::Declines(reason) | Self::Broken(reason) => Some(reason),
        }
    }

    pub fn is_broken(&self) -> bool {
        matches!(self, Self::Broken(_))
    }

    pub fn outputter(&self, function: &str) -> Option<String> {
        let Self::Serves { outputters, .. } = self else { return None };
        outputters.iter().find(|(name, _)| name == function).map(|(_, name)| name.clone())
    }
}
