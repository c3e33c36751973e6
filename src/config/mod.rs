//! The minion's configuration: Salt's files, read with Salt's precedence.
//!
//! Only what the files set is held in memory. Defaults are looked up when they are asked for.

mod file;
mod identity;
mod kind;
mod layers;
mod paths;
mod resolver;
mod stock;
mod table;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use pinch_sdk::{Context, FromValue, Map, Result, Value};

pub use file::read_yaml_file;
use kind::Kind;
pub use layers::Origin;
use layers::{Setting, Settings};

pub const DEFAULT_DIR: &str = "/etc/salt";

/// The folder to use when the command line names none.
pub fn default_dir() -> PathBuf {
    let from_environment = std::env::var_os("SALT_CONFIG_DIR").filter(|dir| !dir.is_empty());
    from_environment.map_or_else(|| DEFAULT_DIR.into(), PathBuf::from)
}

// No `Debug`: options hold passwords.
#[derive(Clone)]
pub struct Config {
    pub id: String,
    /// The configuration folder, as an absolute path.
    pub dir: PathBuf,
    /// What the operator should be told, once logging is set up.
    pub warnings: Vec<String>,
    settings: Settings,
    id_to_remember: Option<String>,
}

impl Config {
    /// Reads the files in `dir`, and writes nothing. `overrides` are options from the command line:
    /// they win, and are taken as they are, without `root_dir` or `append_domain`.
    pub fn load(dir: &Path, overrides: Map) -> Result<Self> {
        let dir = absolute(dir)?;
        let (main, mut warnings) = (main_file(&dir), Vec::new());
        let mut settings = layers::read(&main, &dir, &mut warnings)?;
        for (name, value) in overrides {
            settings.replace(Setting { name, value, origins: Vec::new() }.checked()?);
        }
        let mut config = Self { id: String::new(), dir, warnings, settings, id_to_remember: None };
        config.warnings.extend(stock::review(&config)?);
        config.settle_id()?;
        config.settle_saltenv();
        config.settle_paths(&main)?;
        Ok(config)
    }

    /// An option from the table, as a Rust type.
    ///
    /// # Panics
    /// If `T` cannot hold the option's default, which is a mistake in the caller.
    pub fn get<T: FromValue>(&self, name: &str) -> T {
        // A row may allow more than `T` does, and a file must not be able to cause a panic.
        match self.settings.value(name).cloned().map(T::from_value) {
            Some(Ok(value)) => return value,
            Some(Err(error)) => log::error!("{}: {error}; using the default", self.label(name)),
            None => {}
        }
        let default = match (table::find(name), T::absent()) {
            (Some(Kind::Unset(_)), Some(absent)) => return absent,
            (Some(kind), _) => kind.default_value(),
            (None, _) => stock::default_of(name).unwrap_or_default(),
        };
        T::from_value(default).unwrap_or_else(|error| panic!("the default of {name}: {error}"))
    }

    /// One entry of Salt's `__opts__`: an option, its default, or a key of the user's own.
    pub fn option(&self, name: &str) -> Option<Value> {
        self.settings.value(name).cloned().or_else(|| default_of(name))
    }

    /// All of Salt's `__opts__`.
    pub fn options(&self) -> Map {
        let names = stock::names().chain(table::OPTIONS.iter().map(|(name, _)| *name));
        let mut options: Map = names.filter_map(|name| Some((name, default_of(name)?))).collect();
        options.extend(self.settings.0.iter().map(|setting| (&setting.name, &setting.value)));
        options
    }

    /// Where an option was last set. `None` for a default, or an option from the command line.
    pub fn origin(&self, name: &str) -> Option<&Origin> {
        self.settings.find(name)?.origin()
    }

    /// Where one item of a list was set, since several files can add to one list.
    pub fn item_origin(&self, name: &str, index: usize) -> Option<&Origin> {
        let origins = &self.settings.find(name)?.origins;
        origins.iter().rfind(|(first, _)| *first <= index).map(|(_, origin)| origin)
    }

    /// `path:line: name` if a file set the option, else `name`: the start of a message about it.
    pub fn label(&self, name: &str) -> String {
        self.settings.find(name).map_or_else(|| name.to_owned(), Setting::label)
    }

    pub fn static_grains_file(&self) -> PathBuf {
        self.get::<PathBuf>("conf_file").with_file_name("grains")
    }

    /// False for a masterless minion.
    pub fn uses_master(&self) -> bool {
        let disabled = self.option("master_type").is_some_and(|kind| kind == "disable".into());
        !disabled
            && (self.get::<String>("file_client") == "remote" || self.get("use_master_when_local"))
    }

    /// Whether the command line gave an option. Good only until the option has been settled.
    fn is_overridden(&self, name: &str) -> bool {
        self.settings.find(name).is_some_and(|setting| setting.origin().is_none())
    }

    /// `environment` is the old name of `saltenv`.
    fn settle_saltenv(&mut self) {
        let old = self.get::<Option<String>>("environment").filter(|old| !old.is_empty());
        if let Some(old) = old {
            let saltenv = self.get::<Option<String>>("saltenv").unwrap_or(old);
            self.settings.set("environment", &saltenv);
            self.settings.set("saltenv", saltenv);
        }
    }

    fn settle_paths(&mut self, main: &Path) -> Result<()> {
        let root = absolute(&self.get::<PathBuf>("root_dir"))?;
        let per_id = self.get::<Vec<String>>("append_minionid_config_dirs");
        for name in ["pki_dir", "cachedir", "sock_dir", "extension_modules", "pidfile", "log_file"]
        {
            let Some(mut path) = self.path_before_root(name) else { continue };
            let takes_id = matches!(name, "pki_dir" | "cachedir" | "extension_modules");
            if takes_id && per_id.iter().any(|listed| listed == name) {
                path.push(&self.id);
            }
            self.settings.set(name, paths::under_root(&root, &path));
        }
        for name in ["file_roots", "pillar_roots"] {
            if let Some(Value::Map(mut roots)) = self.settings.value(name).cloned() {
                paths::expand_roots(&mut roots).with_context(|| self.label(name))?;
                self.settings.set(name, roots);
            }
        }
        self.settings.set("config_dir", self.dir.as_path());
        self.settings.set("conf_file", main);
        Ok(())
    }

    /// `None` for a path that `root_dir` does not apply to.
    fn path_before_root(&self, name: &str) -> Option<PathBuf> {
        let text = self.get::<String>(name);
        match name {
            _ if self.is_overridden(name) => None,
            "extension_modules" if text.is_empty() => {
                Some(self.get::<PathBuf>("cachedir").join("extmods"))
            }
            "log_file" if text.is_empty() || text.contains("://") => None,
            "log_file" => match self.get::<PathBuf>("log_dir") {
                dir if dir.as_os_str().is_empty() || self.origin(name).is_some() => {
                    Some(dir.join(text))
                }
                dir => Some(dir.join("minion")),
            },
            _ => Some(text.into()),
        }
    }
}

fn default_of(name: &str) -> Option<Value> {
    match table::find(name) {
        Some(Kind::Unset(_)) => None,
        Some(kind) => Some(kind.default_value()),
        None => stock::default_of(name),
    }
}

/// `SALT_MINION_CONFIG` stands in for the main file of the default folder alone, as in Salt.
fn main_file(dir: &Path) -> PathBuf {
    let named = std::env::var_os("SALT_MINION_CONFIG").map(PathBuf::from);
    let named = named.filter(|file| dir == Path::new(DEFAULT_DIR) && file.is_file());
    named.unwrap_or_else(|| dir.join("minion"))
}

fn absolute(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).map(|path| paths::normalize(&path));
    absolute.with_context(|| format!("cannot use the path '{}'", path.display()))
}
