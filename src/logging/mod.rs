//! Logging to standard error and to `log_file`, with Salt's levels and line formats.

mod destination;
mod line;
mod rotation;

use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::config::Config;
use destination::Destination;
use line::LineFormat;
pub use rotation::Rotation;

/// The names that `log_level` and `--log-level` take.
pub const LEVELS: &[&str] = &[
    "all", "garbage", "trace", "debug", "profile", "info", "warning", "warn", "error", "critical",
    "quiet",
];

/// Starts logging, once for the process. `console_level` takes the place of `log_level` for
/// standard error alone.
pub fn init(config: &Config, console_level: Option<&str>) {
    static LOGGER: OnceLock<Logger> = OnceLock::new();
    let mut problems = Vec::new();
    let logger = LOGGER.get_or_init(|| Logger::new(config, console_level, &mut problems));
    if log::set_logger(logger).is_ok() {
        log::set_max_level(logger.console_level.max(logger.file_level));
    }
    problems.iter().for_each(|problem| log::warn!("{problem}"));
}

fn level_named(name: &str) -> Option<LevelFilter> {
    Some(match name.to_ascii_lowercase().as_str() {
        "all" | "garbage" | "trace" => LevelFilter::Trace,
        "debug" => LevelFilter::Debug,
        "profile" | "info" => LevelFilter::Info,
        "warning" | "warn" => LevelFilter::Warn,
        "error" => LevelFilter::Error,
        // Pinch logs nothing as critical: what ends it goes to standard error at any level.
        "critical" | "quiet" => LevelFilter::Off,
        _ => return None,
    })
}

struct Logger {
    console_level: LevelFilter,
    console_format: LineFormat,
    file_level: LevelFilter,
    file_format: LineFormat,
    file: Option<Destination>,
    rotation: Option<Rotation>,
    /// Set once the file's failure has been reported, or if that is not worth reporting.
    file_failure_known: AtomicBool,
}

impl Logger {
    fn new(config: &Config, console_level: Option<&str>, problems: &mut Vec<String>) -> Self {
        let configured = |name| level_named(&config.get::<Option<String>>(name)?);
        let level = configured("log_level").unwrap_or(LevelFilter::Warn);
        if let Some(unknown) = console_level.filter(|name| level_named(name).is_none()) {
            problems.push(format!("'{unknown}' is not a log level; try {}", LEVELS.join(", ")));
        }
        let file =
            Destination::parse(&config.get::<String>("log_file")).unwrap_or_else(|problem| {
                problems.push(format!("{}: {problem}", config.label("log_file")));
                None
            });
        let is_roots_file = config.get::<String>("log_file") == "/var/log/salt/minion";
        Self {
            console_level: console_level.and_then(level_named).unwrap_or(level),
            console_format: LineFormat::new(config, "log_fmt_console", "log_datefmt", problems),
            file_level: configured("log_level_logfile").unwrap_or(level),
            file_format: LineFormat::new(
                config,
                "log_fmt_logfile",
                "log_datefmt_logfile",
                problems,
            ),
            file,
            rotation: Rotation::of(config),
            file_failure_known: (is_roots_file && !rustix::process::geteuid().is_root()).into(),
        }
    }

    fn to_console(&self, record: &Record<'_>) {
        if record.level() <= self.console_level {
            // There is nowhere to report that standard error is gone.
            crate::output::progress::clear();
            let _ = std::io::stderr().write_all(self.console_format.render(record).as_bytes());
        }
    }

    fn to_file(&self, record: &Record<'_>) {
        let Some(file) = self.file.as_ref().filter(|_| record.level() <= self.file_level) else {
            return;
        };
        let line = self.file_format.render(record);
        if let Some(rotation) = &self.rotation {
            // The collector reports why, if this keeps failing.
            let _ = rotation.make_room(line.len() as u64);
        }
        if let Err(error) = file.write(record.level(), &line)
            && !self.file_failure_known.swap(true, Ordering::Relaxed)
        {
            let message =
                format_args!("cannot write the log to {}: {error}", file.path().display());
            self.to_console(
                &Record::builder().level(Level::Warn).target(module_path!()).args(message).build(),
            );
        }
    }
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= self.console_level.max(self.file_level)
    }

    fn log(&self, record: &Record<'_>) {
        self.to_console(record);
        self.to_file(record);
    }

    fn flush(&self) {}
}
