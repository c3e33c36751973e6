//! Puts results on the terminal or in a file.

use std::fs::OpenOptions;
use std::io::{ErrorKind, IsTerminal, Write};

use pinch_sdk::{Context, Error, Result, Value};

use super::options::Output;
use crate::config::Config;
use crate::output::{self, Format, Style, highstate};

impl Output {
    /// Flags win over the configuration, and that over the function's own choice of `outputter`.
    pub fn style(&self, config: &Config, outputter: Option<&str>) -> Result<Style> {
        let configured = config
            .get::<Option<String>>("output")
            .map(|name| name.parse())
            .transpose()
            .map_err(Error::failed)
            .with_context(|| config.label("output"))?;
        // As in Salt, asking for `highstate` leaves the choice to the function.
        let chosen = self.out.or(configured).filter(|format| *format != Format::Highstate);
        let on_terminal = self.out_file.is_none()
            && std::io::stdout().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && config.get::<Option<bool>>("color").unwrap_or(true);
        Ok(Style {
            format: chosen.or_else(|| outputter?.parse().ok()).unwrap_or_default(),
            color: self.force_color || on_terminal && !self.no_color,
            indent: self.out_indent.or_else(|| config.option("output_indent")?.as_int()),
            failed: false,
            states: state_settings(config),
        })
    }

    pub fn show(&self, value: &Value, style: &Style) -> Result<()> {
        self.write(&output::render(value, style))
    }

    pub fn write(&self, text: &str) -> Result<()> {
        let Some(path) = &self.out_file else { return print(text) };
        let append = self.out_file_append;
        let file =
            OpenOptions::new().create(true).write(true).append(append).truncate(!append).open(path);
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

fn state_settings(config: &Config) -> highstate::Settings {
    let results = |name| match config.get::<Value>(name) {
        Value::List(results) => results.iter().map(Value::to_string).collect(),
        Value::Null => Vec::new(),
        text => text.to_string().split(',').map(|result| result.trim().into()).collect(),
    };
    highstate::Settings {
        mode: config.get::<String>("state_output").to_lowercase(),
        only_changes: config.get("state_output_diff") || !config.get::<bool>("state_verbose"),
        times: config.get("state_output_profile"),
        percentages: config.get("state_output_pct"),
        tabular: config.get::<Value>("state_tabular") == true.into(),
        terse: results("state_output_terse"),
        excluded: results("state_output_exclude"),
    }
}

pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        // As when piped into `head`.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write the output"),
    }
}

/// A line on standard error, which unlike `eprintln!` cannot panic.
pub fn complain(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}
