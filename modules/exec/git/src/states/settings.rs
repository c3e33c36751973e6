//! The `git.config_set` and `git.config_unset` states.

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_tooling::{Word, discreet};

use crate::arguments::{Encoding, Who};
use crate::functions::config::{Config, Values};
use crate::run::restate;

#[derive(ArgumentGroup)]
pub struct Scope {
    /// The repository.
    repo: Option<PathBuf>,
    #[arg(group)]
    who: Who,
    output_encoding: Encoding,
    /// The user's own settings, in place of a repository's.
    #[arg(keyword, default = false)]
    global: bool,
}

impl Scope {
    fn config(self) -> Result<Config> {
        if self.repo.is_none() && !self.global {
            bail!("Non-global config options require the 'repo' argument to be set");
        }
        Ok(Config {
            git: self.who.git(self.repo.as_deref(), self.output_encoding)?,
            is_global: self.global,
        })
    }
}

/// Gives a setting exactly these values.
#[state(example = "user.name: {git.config_set: [value: Pump house, global: True]}")]
pub fn config_set(
    sys: &Inspect,
    name: Word,
    #[arg(group)] values: Values,
    #[arg(group)] scope: Scope,
) -> Result<Plan> {
    discreet(&name, plan_setting(sys, name.to_string(), values, scope))
}

fn plan_setting(sys: &Inspect, name: String, values: Values, scope: Scope) -> Result<Plan> {
    let is_list = values.multivar.is_some();
    let (new, config) = (values.list()?, scope.config()?);
    let shown =
        if is_list { Value::from(new.clone()).to_string() } else { format!("'{}'", new[0]) };
    let (upper, lower) = if config.is_global { ("Global key ", "global key ") } else { ("", "") };
    let old = config.values(sys, &name)?;
    if old.as_ref() == Some(&new) {
        return Ok(Plan::keep(format!("{upper}'{name}' is already set to {shown}")));
    }
    let verb = if old.is_none() { "added as" } else { "set to" };
    let predicted = map! { "old" => old.clone(), "new" => new.clone() };
    let plan = Plan::change(format!("{upper}'{name}' would be {verb} {shown}"), move |sys| {
        let failure =
            |error| restate(&format!("Failed to set {lower}'{name}' to {shown}: "), error);
        config.set(sys, &name, &new, false).map_err(failure)?;
        Ok(Done::new(format!("{upper}'{name}' was {verb} {shown}")).changed(name, old, new))
    });
    Ok(plan.predicting(predicted))
}

/// Removes the settings whose whole names fit a regular expression.
#[state(example = "http.proxy: {git.config_unset: [repo: /srv/app]}")]
pub fn config_unset(
    sys: &Inspect,
    name: String,
    /// Removes only the values that fit.
    value_regex: Option<String>,
    #[arg(group)] scope: Scope,
    /// Allows more than one value of a setting to go.
    #[arg(keyword, default = false)]
    all: bool,
) -> Result<Plan> {
    discreet(
        &name,
        scope.config().and_then(|config| plan_removal(sys, &name, value_regex, config, all)),
    )
}

fn plan_removal(
    sys: &Inspect,
    name: &str,
    value_regex: Option<String>,
    config: Config,
    all: bool,
) -> Result<Plan> {
    let pattern = format!("^{}$", name.trim_start_matches('^').trim_end_matches('$'));
    let matches = config.matches(sys, &pattern, value_regex.as_deref())?;
    if matches.is_empty() {
        return Ok(Plan::keep("No matching keys are set"));
    }
    let mut several = Vec::new();
    for (key, values) in &matches {
        let values: Vec<String> = values.clone().parse()?;
        if values.len() > 1 && !all {
            several.push(format!("{key} ({})", values.join(", ")));
        }
    }
    if !several.is_empty() {
        let fact = match value_regex {
            Some(_) => "Multiple values are matched by value_regex for the following keys",
            None => "Multivar(s) matched by the key expression",
        };
        bail!("{fact} (set 'all' to True to force removal): {}", several.join("; "));
    }
    let predicted = matches.clone();
    let plan =
        Plan::change(format!("{} key(s) would have value(s) unset", matches.len()), move |sys| {
            for key in matches.keys() {
                let failure = |error| restate(&format!("Failed to unset '{key}': "), error);
                config
                    .unset(sys, &key.to_string(), value_regex.as_deref(), all)
                    .map_err(failure)?;
            }
            Ok(Done::new("Value(s) successfully unset").with_changes(matches))
        });
    Ok(plan.predicting(predicted))
}
