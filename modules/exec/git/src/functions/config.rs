//! The settings of a repository, or of a user.

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_tooling::{Word, redact};

use super::append;
use crate::arguments::Plain;
use crate::run::{Git, Line};

pub struct Config {
    pub git: Git,
    pub is_global: bool,
}

impl Config {
    fn line(&self, words: &[&str]) -> Line<'_> {
        self.git.line(&["config", if self.is_global { "--global" } else { "--local" }]).words(words)
    }

    /// Git ends each record with a NUL, so that a value may have several lines.
    fn records(&self, sys: &Inspect, line: Line) -> Result<Option<Vec<String>>> {
        let printed = line.attempt(sys)?;
        match printed.retcode {
            0 => Ok(Some(printed.stdout.split_terminator('\0').map(String::from).collect())),
            1 => Ok(None),
            _ => Err(line.failure(&printed)),
        }
    }

    pub fn values(&self, sys: &Inspect, key: &str) -> Result<Option<Vec<String>>> {
        self.records(sys, self.line(&["-z", "--get-all", key]))
    }

    pub fn matches(&self, sys: &Inspect, key: &str, value_regex: Option<&str>) -> Result<Map> {
        let records =
            self.records(sys, self.line(&["-z", "--get-regexp", key]).maybe(value_regex))?;
        let mut matches = Map::new();
        for (key, value) in records.iter().flatten().filter_map(|record| record.split_once('\n')) {
            append(&mut matches, key, value);
        }
        Ok(matches)
    }

    pub fn set(&self, sys: &Modify, key: &str, values: &[String], adds: bool) -> Result<()> {
        for (place, value) in values.iter().enumerate() {
            let action = if adds || place > 0 { "--add" } else { "--replace-all" };
            self.line(&[action, key, value]).run(sys)?;
        }
        Ok(())
    }

    pub fn unset(
        &self,
        sys: &Modify,
        key: &str,
        value_regex: Option<&str>,
        all: bool,
    ) -> Result<()> {
        let line =
            self.line(&[if all { "--unset-all" } else { "--unset" }, key]).maybe(value_regex);
        let printed = line.attempt(sys)?;
        let key_shown = redact(key);
        match printed.retcode {
            0 => Ok(()),
            1 => bail!("Section or key is invalid"),
            5 if self.values(sys, key)?.is_none() => bail!("Key '{key_shown}' does not exist"),
            5 => {
                let more = value_regex.map_or("", |_| " and value_regex matches multiple values");
                bail!("Multiple values exist for key '{key_shown}'{more}")
            }
            6 => bail!("The value_regex is invalid"),
            _ => Err(line.failure(&printed)),
        }
    }
}

#[derive(ArgumentGroup)]
pub struct Values {
    value: Option<String>,
    /// Several values: a list, or text with commas between them.
    pub multivar: Option<Value>,
}

impl Values {
    pub fn list(self) -> Result<Vec<String>> {
        match (self.value, self.multivar) {
            (Some(value), None) => Ok(vec![value]),
            (None, Some(list @ Value::List(_))) if list.is_truthy() => list.parse(),
            (None, Some(text)) => {
                Ok(text.parse::<String>()?.split(',').map(String::from).collect())
            }
            (None, None) => Err(Error::invalid("One of 'value' and 'multivar' is required")),
            _ => Err(Error::invalid("Only one of 'value' and 'multivar' is permitted")),
        }
    }
}

#[derive(ArgumentGroup)]
pub struct Scope {
    /// The repository.
    cwd: Option<PathBuf>,
    #[arg(group)]
    how: Plain,
    /// The user's own settings, in place of a repository's.
    #[arg(keyword, default = false)]
    global: bool,
}

impl Scope {
    fn config(self) -> Result<Config> {
        if self.cwd.is_none() && !self.global {
            return Err(Error::invalid("'cwd' argument required unless global=True"));
        }
        Ok(Config { git: self.how.git(self.cwd.as_deref())?, is_global: self.global })
    }
}

/// Returns the last value of a setting, or `None`.
#[function(example = "git.config_get user.name global=True")]
pub fn config_get(
    sys: &Inspect,
    key: Word,
    #[arg(group)] scope: Scope,
    /// Returns a list of all its values.
    #[arg(keyword, default = false)]
    all: bool,
) -> Result<Value> {
    let values = scope.config()?.values(sys, &key)?;
    Ok(if all { values.into() } else { values.and_then(|mut values| values.pop()).into() })
}

/// Returns the values of each setting whose name fits a regular expression.
#[function(example = "git.config_get_regexp '^remote' cwd=/srv/app")]
pub fn config_get_regexp(
    sys: &Inspect,
    key: Word,
    /// What the values must fit.
    value_regex: Option<String>,
    #[arg(group)] scope: Scope,
) -> Result<Map> {
    scope.config()?.matches(sys, &key, value_regex.as_deref())
}

/// Another name of `git.config_get_regexp`.
#[function(example = "git.config_get_regex '^remote' cwd=/srv/app")]
pub fn config_get_regex(
    sys: &Inspect,
    key: Word,
    value_regex: Option<String>,
    #[arg(group)] scope: Scope,
) -> Result<Map> {
    config_get_regexp(sys, key, value_regex, scope)
}

/// Replaces the values of a setting, and returns all that it then has.
#[function(example = "git.config_set pull.ff only cwd=/srv/app")]
pub fn config_set(
    sys: &Modify,
    key: Word,
    #[arg(group)] values: Values,
    #[arg(group)] scope: Scope,
    /// Keeps the values that it has.
    #[arg(keyword, default = false)]
    add: bool,
) -> Result<Option<Vec<String>>> {
    let config = scope.config()?;
    config.set(sys, &key, &values.list()?, add)?;
    let values = config.values(sys, &key)?;
    Ok(values.map(|values| values.iter().map(|value| redact(value)).collect()))
}

/// Removes a setting.
#[function(example = "git.config_unset pull.ff cwd=/srv/app")]
pub fn config_unset(
    sys: &Modify,
    key: Word,
    /// Removes only a value that fits.
    value_regex: Option<String>,
    #[arg(group)] scope: Scope,
    /// Allows more than one value to go.
    #[arg(keyword, default = false)]
    all: bool,
) -> Result<bool> {
    scope.config()?.unset(sys, &key, value_regex.as_deref(), all).map(|()| true)
}
