//! The outputter for state runs: a block or a line for each state, then a summary.

mod state;
mod summary;
mod wrap;

use pinch_sdk::{Map, Value};

use super::color::{Brush, CYAN, GREEN, LIGHT_RED, LIGHT_YELLOW, RED};
use super::{lines, nested, without_end};
use state::State;
use summary::Summary;

/// The values of `state_output`. With `_id`, a state's ID stands in for its name.
pub const MODES: &[&str] = &[
    "full",
    "terse",
    "mixed",
    "changes",
    "filter",
    "full_id",
    "terse_id",
    "mixed_id",
    "changes_id",
    "filter_id",
];

/// The column at which a state's values start.
const MARGIN: usize = 14;

/// The `state_*` options.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Settings {
    /// One of [`MODES`]. Anything else is `full`.
    pub mode: String,
    /// Leaves out the states that succeeded without a change.
    pub only_changes: bool,
    pub times: bool,
    pub percentages: bool,
    pub tabular: bool,
    /// For the mode `filter`: which of `True`, `False` and `None` get one line.
    pub terse: Vec<String>,
    /// Likewise, which are left out.
    pub excluded: Vec<String>,
}

enum Detail {
    Block,
    Line,
    Nothing,
}

impl Settings {
    fn detail(&self, state: &State) -> Detail {
        let is_clean = state.result == Some(true) && !state.changed();
        let is_in = |list: &[String]| list.contains(&Value::from(state.result).to_string());
        match self.mode.trim_end_matches("_id") {
            _ if self.only_changes && is_clean => Detail::Nothing,
            "terse" => Detail::Line,
            "mixed" if state.result != Some(false) => Detail::Line,
            "changes" if is_clean => Detail::Line,
            "filter" if is_in(&self.terse) => Detail::Line,
            "filter" if is_in(&self.excluded) => Detail::Nothing,
            _ => Detail::Block,
        }
    }
}

/// `None` for a mapping that is not the result of a state run.
pub fn render(host: &str, value: &Value, settings: &Settings, color: bool) -> Option<String> {
    Report { settings, brush: Brush(color), depth: 1 }.host(host, value)
}

#[derive(Clone, Copy)]
struct Report<'a> {
    settings: &'a Settings,
    brush: Brush,
    /// More than 1 for a run that a state started.
    depth: usize,
}

impl Report<'_> {
    fn host(self, host: &str, value: &Value) -> Option<String> {
        let said = |line: &str| self.brush.paint(GREEN, &format!("    {}", without_end(line)));
        let (color, mut rows) = match value {
            Value::Map(results) => self.run(host, results)?,
            Value::List(errors) => (LIGHT_RED, self.errors(errors)),
            Value::Null => (GREEN, Vec::new()),
            other => (CYAN, lines(&other.to_string()).map(said).collect()),
        };
        rows.insert(0, self.brush.paint(color, &format!("{host}:")));
        Some(rows.join("\n"))
    }

    fn errors(self, errors: &[Value]) -> Vec<String> {
        let paint = |text: &str| self.brush.paint(LIGHT_RED, text);
        let errors = errors.iter().map(|error| paint(&format!("----------\n    {error}")));
        [format!("    {}", paint("Data failed to compile:"))].into_iter().chain(errors).collect()
    }

    /// The colour of the host's name, and the rows under it.
    fn run(self, host: &str, results: &Map) -> Option<(&'static str, Vec<String>)> {
        let mut states: Vec<_> = results.iter().map(State::read).collect::<Option<_>>()?;
        states.sort_by_key(|state| state.run_number);
        let (mut host_color, mut rows, mut summary) = (GREEN, Vec::new(), Summary::default());
        for state in &states {
            summary.count(state);
            match state.result {
                Some(true) => {}
                Some(false) => host_color = RED,
                None => host_color = LIGHT_YELLOW,
            }
            match self.settings.detail(state) {
                Detail::Block => {
                    summary.warned += usize::from(state.warnings.is_some());
                    rows.extend(state.block(self.settings, self.brush, &self.changes(state)));
                }
                Detail::Line => rows.push(state.line(self.settings, self.brush)),
                Detail::Nothing => {}
            }
        }
        rows.extend(summary.rows(host, self.settings, self.brush));
        Some((host_color, rows))
    }

    /// What follows `Changes:`.
    fn changes(self, state: &State) -> String {
        match state.is_inner_run().then(|| self.inner_run(state.changes)).flatten() {
            Some(text) => text,
            None if state.changes.is_empty() => String::new(),
            None => format!("\n{}", nested::render_changes(state.changes, MARGIN, self.brush)),
        }
    }

    fn inner_run(self, changes: &Map) -> Option<String> {
        let inner = Self { depth: self.depth + 1, ..self };
        let hosts = changes.iter().map(|(host, value)| inner.host(&host.to_string(), value));
        let text = format!("\n{}", hosts.collect::<Option<Vec<_>>>()?.join("\n"));
        let margin = " ".repeat(MARGIN * self.depth);
        Some(format!("{margin}{}", text.replace('\n', &format!("\n{margin}"))))
    }
}
