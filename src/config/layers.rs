//! Reads the main file and the files that it includes, and merges them with Salt's precedence.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinch_sdk::{Error, Map, OneOrMany, Result, Value, bail};

use super::{file, paths, table};

/// Bounds the reading, and with it the depth, however the files include each other.
const MAX_FILES_READ: usize = 1000;
const MAX_INCLUDE_DEPTH: usize = 32;

/// Where an option was set.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    pub file: Arc<Path>,
    pub line: usize,
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

#[derive(Debug, Clone)]
pub struct Setting {
    pub name: Value,
    pub value: Value,
    /// The places that the value came from, each with the first list item that it gave.
    pub origins: Vec<(usize, Origin)>,
}

#[derive(Debug, Clone, Default)]
pub struct Settings(pub Vec<Setting>);

impl Settings {
    pub fn find(&self, name: &str) -> Option<&Setting> {
        self.0.iter().find(|setting| setting.name.as_str() == Some(name))
    }

    pub fn value(&self, name: &str) -> Option<&Value> {
        self.find(name).map(|setting| &setting.value)
    }

    /// Changes a value and keeps its origin.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        let origins = self.find(name).map(|old| old.origins.clone()).unwrap_or_default();
        self.replace(Setting { name: name.into(), value: value.into(), origins });
    }

    pub fn replace(&mut self, new: Setting) {
        self.combine(new, |old, new| *old = new);
    }

    fn replace_all(&mut self, later: Settings) {
        later.0.into_iter().for_each(|setting| self.replace(setting));
    }

    fn combine(&mut self, new: Setting, with: fn(&mut Setting, Setting)) {
        match self.0.iter_mut().find(|old| old.name == new.name) {
            Some(old) => with(old, new),
            None => self.0.push(new),
        }
    }
}

impl Setting {
    pub fn origin(&self) -> Option<&Origin> {
        self.origins.last().map(|(_, origin)| origin)
    }

    /// `path:line: name`, to start a message with.
    pub fn label(&self) -> String {
        self.origin().map_or_else(|| self.name.to_string(), |at| format!("{at}: {}", self.name))
    }

    /// Checks the value against the option's row, if it has one.
    pub fn checked(mut self) -> Result<Self> {
        let Some(kind) = self.name.as_str().and_then(table::find) else { return Ok(self) };
        let checked = kind.check(std::mem::take(&mut self.value));
        self.value =
            checked.map_err(|error| Error::failed(format!("{}: {error}", self.label())))?;
        Ok(self)
    }

    fn merge(&mut self, later: Setting) {
        match (&mut self.value, later.value) {
            (Value::List(ours), Value::List(theirs)) => {
                let mut origins = later.origins.into_iter().peekable();
                for (index, item) in theirs.into_iter().enumerate() {
                    while let Some((_, origin)) = origins.next_if(|(first, _)| *first <= index) {
                        self.origins.push((ours.len(), origin));
                    }
                    push_new(ours, item);
                }
                return;
            }
            // A scheduled job is replaced whole.
            (Value::Map(ours), Value::Map(theirs)) if self.name.as_str() == Some("schedule") => {
                ours.extend(theirs);
            }
            (ours, theirs) => merge_values(ours, theirs),
        }
        self.origins = later.origins;
    }
}

fn merge_values(ours: &mut Value, theirs: Value) {
    match (ours, theirs) {
        (Value::Map(ours), Value::Map(theirs)) => {
            for (key, value) in theirs {
                merge_values(ours.get_or_insert(key, ()), value);
            }
        }
        (Value::List(ours), Value::List(mut theirs)) => {
            theirs.retain(|item| !ours.iter().any(|known| known.python_eq(item)));
            ours.extend(theirs);
        }
        (ours, theirs) => *ours = theirs,
    }
}

fn push_new(items: &mut Vec<Value>, item: Value) {
    if !items.iter().any(|known| known.python_eq(&item)) {
        items.push(item);
    }
}

/// Reads `main`, then `default_include`, then `include`; both are relative to `dir`. Each of the
/// three replaces whole options of those before it, while the files within one are merged.
pub fn read(main: &Path, dir: &Path, warnings: &mut Vec<String>) -> Result<Settings> {
    let open = main.canonicalize().into_iter().collect();
    let mut reader = Reader { warnings, open, files_read: 0 };
    let mut settings = reader.read_file(main)?.unwrap_or_default();
    let default_include = settings.find("default_include").cloned().unwrap_or_else(|| Setting {
        name: "default_include".into(),
        value: super::default_of("default_include").unwrap_or_default(),
        origins: Vec::new(),
    });
    for patterns in [Some(default_include), settings.find("include").cloned()].iter().flatten() {
        settings.replace_all(reader.read_included(patterns, dir)?);
    }
    Ok(settings)
}

struct Reader<'a> {
    warnings: &'a mut Vec<String>,
    /// The chain of files that led to the one being read.
    open: Vec<PathBuf>,
    files_read: usize,
}

impl Reader<'_> {
    fn read_included(&mut self, patterns: &Setting, folder: &Path) -> Result<Settings> {
        let mut merged = Settings::default();
        for path in self.list_included(patterns, folder)? {
            let (label, shown) = (patterns.label(), path.display());
            let real = path.canonicalize().unwrap_or_else(|_| path.clone());
            if self.open.contains(&real) {
                self.warnings.push(format!("{label}: {shown} includes itself; it is read once"));
                continue;
            }
            self.files_read += 1;
            if self.files_read > MAX_FILES_READ || self.open.len() > MAX_INCLUDE_DEPTH {
                bail!("{label}: more than {MAX_FILES_READ} files, or {MAX_INCLUDE_DEPTH} deep");
            }
            let Some(mut settings) = self.read_file(&path)? else {
                self.warnings.push(format!("{shown} is a link to nothing"));
                continue;
            };
            if let Some(nested) = settings.find("include").cloned() {
                self.open.push(real);
                settings.replace_all(self.read_included(&nested, path.parent().unwrap_or(folder))?);
                self.open.pop();
            }
            settings.0.into_iter().for_each(|setting| merged.combine(setting, Setting::merge));
        }
        Ok(merged)
    }

    fn list_included(&mut self, patterns: &Setting, folder: &Path) -> Result<Vec<PathBuf>> {
        let label = patterns.label();
        let listed = Some(patterns.value.clone()).filter(Value::is_truthy).unwrap_or_default();
        let listed = listed.parse::<OneOrMany<String>>();
        let mut files = Vec::new();
        for pattern in listed.map_err(|error| Error::failed(format!("{label}: {error}")))?.iter() {
            let mut found = match pattern.strip_prefix("~/").zip(std::env::home_dir()) {
                Some((rest, home)) => paths::expand(&home, rest)?,
                None => paths::expand(folder, pattern)?,
            };
            found.retain(|path| !path.is_dir());
            if found.is_empty() && patterns.name.as_str() == Some("include") {
                self.warnings.push(format!("{label}: '{pattern}' matches no files"));
            }
            files.extend(found);
        }
        Ok(files)
    }

    fn read_file(&mut self, path: &Path) -> Result<Option<Settings>> {
        let (mut map, keys) = match file::read_mapping(path) {
            Ok(Some(read)) => read,
            Ok(None) => return Ok(None),
            // Salt writes this file in place, so a power cut can tear it. It starts anyway.
            Err(error) if path.ends_with("_schedule.conf") => {
                self.warnings.push(format!("{error}; the saved schedule is left out"));
                (Map::new(), Vec::new())
            }
            Err(error) => return Err(error),
        };
        let file = Arc::<Path>::from(path);
        let mut settings = Vec::with_capacity(keys.len());
        for pinch_yaml::TopKey { key: name, line, typed } in keys {
            let value = map.get_mut(&name).map(std::mem::take).unwrap_or_default();
            let origins = vec![(0, Origin { file: file.clone(), line })];
            let mut setting = Setting { name, value, origins };
            if let (Some("id"), Some(typed)) = (setting.name.as_str(), typed) {
                self.keep_as_typed(&mut setting, typed);
            }
            settings.push(setting.checked()?);
        }
        Ok(Some(Settings(settings)))
    }

    /// A serial number such as `0042` is a name, not a quantity.
    fn keep_as_typed(&mut self, id: &mut Setting, typed: String) {
        let in_salt = id.value.to_string();
        if !id.value.is_null() && in_salt != typed {
            let label = id.label();
            self.warnings.push(format!(
                "{label}: taken as typed, '{typed}', where Salt reads '{in_salt}'; \
                 quote the one that the master should know"
            ));
            id.value = typed.into();
        }
    }
}
