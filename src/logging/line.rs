//! Log lines in the formats of Python's `logging`, such as `[%(levelname)-8s] %(message)s`.

use std::time::{Duration, SystemTime};

use log::{Level, Record};

use crate::config::Config;
use pinch_sdk::clock;

const MAX_FIELD_WIDTH: usize = 200;

pub struct LineFormat {
    line: String,
    date: String,
    minion_id: String,
}

impl LineFormat {
    pub fn new(config: &Config, line: &str, date: &str, problems: &mut Vec<String>) -> Self {
        let format =
            Self { line: config.get(line), date: config.get(date), minion_id: config.id.clone() };
        let sample = Record::builder().build();
        for field in format.line.split("%(").skip(1) {
            let name = field.split(')').next().unwrap_or_default();
            if format.field(name, &sample, Duration::ZERO).is_none() {
                problems.push(format!("{}: Pinch has no field %({name})", config.label(line)));
            }
        }
        format
    }

    /// One line, whatever the message holds: text from outside cannot forge an entry.
    pub fn render(&self, record: &Record<'_>) -> String {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let (mut line, mut rest) = (String::new(), self.line.as_str());
        while let Some((literal, after_percent)) = rest.split_once('%') {
            line.push_str(literal);
            rest = match split_field(after_percent) {
                Some((name, layout, after)) => {
                    line.push_str(&pad(&self.field(name, record, now).unwrap_or_default(), layout));
                    after
                }
                None => {
                    line.push('%');
                    after_percent.strip_prefix('%').unwrap_or(after_percent)
                }
            };
        }
        line + rest + "\n"
    }

    fn field(&self, name: &str, record: &Record<'_>, now: Duration) -> Option<String> {
        let level = if record.level() == Level::Warn { "WARNING" } else { record.level().as_str() };
        let logger = || record.target().replace("::", ".");
        let path = record.file().unwrap_or_default();
        Some(match name {
            "message" | "colormsg" => escape(&record.args().to_string()),
            "asctime" => clock::local_time(&self.date, now.as_secs()),
            "created" => format!("{}.{:06}", now.as_secs(), now.subsec_micros()),
            "msecs" => now.subsec_millis().to_string(),
            "levelname" => level.into(),
            "bracketlevel" | "colorlevel" => format!("[{level:<8}]"),
            "name" | "module" => logger(),
            "bracketname" | "colorname" => format!("[{:<17}]", logger()),
            "pathname" => path.into(),
            "filename" => path.rsplit('/').next().unwrap_or(path).into(),
            "lineno" => record.line().unwrap_or(0).to_string(),
            "process" => std::process::id().to_string(),
            "bracketprocess" | "colorprocess" => format!("[{:>5}]", std::process::id()),
            "processName" => "pinch".into(),
            "threadName" => std::thread::current().name().unwrap_or_default().into(),
            "minion_id" => format!("[{}]", self.minion_id),
            _ => return None,
        })
    }
}

/// Splits `(name)-8s...` into the name, the layout `-8` and the rest.
fn split_field(text: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = text.strip_prefix('(')?.split_once(')')?;
    let (layout, after) = rest.split_once(|c: char| c.is_ascii_alphabetic())?;
    Some((name, layout, after))
}

fn pad(text: &str, layout: &str) -> String {
    let (width, most) = layout.split_once('.').unwrap_or((layout, ""));
    let text: String = text
        .chars()
        .take(most.parse().ok().filter(|most| *most > 0).unwrap_or(usize::MAX))
        .collect();
    let width = width.trim_start_matches('-').parse().unwrap_or(0).min(MAX_FIELD_WIDTH);
    match layout.as_bytes() {
        [b'-', ..] => format!("{text:<width$}"),
        [b'0', ..] => format!("{text:0>width$}"),
        _ => format!("{text:>width$}"),
    }
}

fn escape(message: &str) -> String {
    let mut escaped = String::with_capacity(message.len());
    for c in message.chars() {
        if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(line: &str, message: &str) -> String {
        let format = LineFormat { line: line.into(), date: "%%Y".into(), minion_id: "pump".into() };
        let mut record = Record::builder();
        record.level(Level::Warn).target("pinch::link").line(Some(7));
        format.render(&record.args(format_args!("{message}")).build())
    }

    #[test]
    fn fields_are_padded_and_cut_as_in_python() {
        let line = "%(asctime)s [%(name)-12s:%(lineno)03d][%(levelname)5.4s] 5%% %(message)s";
        assert_eq!(render(line, "%(name)s"), "%Y [pinch.link  :007][ WARN] 5% %(name)s\n");
    }

    #[test]
    fn a_message_cannot_start_a_line_or_steer_the_terminal() {
        assert_eq!(render("%(message)s", "é\n[ERROR]\x1b[2J"), "é\\n[ERROR]\\u{1b}[2J\n");
    }
}
