//! One state's result, as a block or as a line.

use pinch_sdk::{Map, Value};

use super::{MARGIN, Settings, wrap};
use crate::output::color::{Brush, CYAN, GREEN, LIGHT_RED, LIGHT_YELLOW, RED};
use crate::output::is_space;

const WARNING_WIDTH: usize = 80;

pub struct State<'a> {
    id: &'a str,
    name: &'a str,
    module: &'a str,
    function: &'a str,
    pub run_number: i64,
    pub result: Option<bool>,
    pub changes: &'a Map,
    pub warnings: Option<String>,
    fields: &'a Map,
}

impl<'a> State<'a> {
    pub fn read((tag, fields): (&'a Value, &'a Value)) -> Option<Self> {
        const SEPARATOR: &str = "_|-";
        let (module, rest) = tag.as_str()?.split_once(SEPARATOR)?;
        let (rest, function) = rest.rsplit_once(SEPARATOR)?;
        let (id, name) = rest.split_once(SEPARATOR)?;
        let fields = fields.as_map()?;
        let warnings = fields.get("warnings").map(|warnings| {
            let warnings = warnings.as_list().unwrap_or(std::slice::from_ref(warnings));
            warnings.iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
        });
        Some(Self {
            id,
            name,
            module,
            function,
            run_number: fields.get("__run_num__")?.as_int()?,
            result: fields.get("result")?.as_bool(),
            changes: fields.get("changes")?.as_map()?,
            warnings,
            fields,
        })
    }

    /// Whether `module.run` started a state run, whose results are this state's changes.
    pub fn is_inner_run(&self) -> bool {
        self.fields.get_str("name") == Some("state.sls")
    }

    pub fn changed(&self) -> bool {
        !self.changes.is_empty() || self.is_inner_run()
    }

    pub fn is_parallel(&self) -> bool {
        self.fields.contains_key("__parallel__")
    }

    pub fn milliseconds(&self) -> f64 {
        self.fields.get("duration").and_then(Value::as_float).unwrap_or_default()
    }

    fn color(&self) -> &'static str {
        match self.result {
            Some(true) if self.changed() => CYAN,
            Some(true) => GREEN,
            Some(false) => RED,
            None => LIGHT_YELLOW,
        }
    }

    fn shown_name(&self, settings: &Settings) -> &str {
        if settings.mode.ends_with("_id") { self.id } else { self.name }
    }

    /// When it started and how long it took, if that is wanted and known.
    fn times(&self, settings: &Settings) -> Option<(String, String)> {
        let field = |key| self.fields.get(key).filter(|_| settings.times).map(Value::to_string);
        field("start_time").zip(field("duration"))
    }

    fn comment(&self) -> String {
        let comment = self.fields.get("comment").map(Value::to_string).unwrap_or_default();
        comment.trim_matches(is_space).replace('\n', &format!("\n{:MARGIN$}", ""))
    }

    pub fn block(&self, settings: &Settings, brush: Brush, changes: &str) -> Vec<String> {
        let row = |label: &str, text: &str| {
            format!("    {}", brush.paint(self.color(), &format!("{label:>8}: {text}")))
        };
        let mut rows = vec![
            brush.paint(self.color(), "----------"),
            row("ID", self.id),
            row("Function", &format!("{}.{}", self.module, self.function)),
        ];
        let name = self.shown_name(settings);
        rows.extend((name != self.id).then(|| row("Name", name)));
        rows.push(row("Result", &Value::from(self.result).to_string()));
        rows.push(row("Comment", &self.comment()));
        if let Some((started, duration)) = self.times(settings) {
            rows.extend([row("Started", &started), row("Duration", &format!("{duration} ms"))]);
        }
        rows.push(brush.enclose(self.color(), &format!("     Changes:   {changes}")));
        if let Some(warnings) = &self.warnings {
            let lines = wrap::wrap(warnings, WARNING_WIDTH - MARGIN);
            let text = lines.join(&format!("\n{:MARGIN$}", ""));
            let text = format!(" Warnings: {}", text.trim_start_matches(is_space));
            rows.push(format!("   {}", brush.paint(LIGHT_RED, &text)));
        }
        rows
    }

    pub fn line(&self, settings: &Settings, brush: Brush) -> String {
        let (Self { module, function, .. }, name) = (self, self.shown_name(settings));
        let verdict = match self.result {
            Some(true) if self.changes.is_empty() => "Clean",
            Some(true) => "Changed",
            Some(false) => "Failed",
            None => "Differs",
        };
        let (gap, line) = if settings.tabular {
            let times = self.times(settings).map(|(at, took)| format!("{at} [{took:>7} ms] "));
            let times = times.unwrap_or_default();
            ("", format!("{times}{module:>10}.{function:<10} {verdict:7}   Name: {name}"))
        } else {
            let times = self.times(settings);
            let times = times.map(|(at, took)| format!(" - Started: {at} - Duration: {took} ms"));
            let times = times.unwrap_or_default();
            (
                " ",
                format!(" Name: {name} - Function: {module}.{function} - Result: {verdict}{times}"),
            )
        };
        let warnings = self.warnings.as_ref().map(|warnings| {
            let end = if settings.tabular { "\n" } else { "" };
            brush.paint(LIGHT_RED, &format!("Warnings:\n{warnings}")) + end
        });
        format!("{}{gap}{}", warnings.unwrap_or_default(), brush.paint(self.color(), &line))
    }
}
