//! When scheduled jobs are due. Nothing here reads a clock: the caller says what time it is.
#![forbid(unsafe_code)]

mod calendar;
mod cron;
mod format;
mod phrase;
mod rules;
mod saved;
mod task;
mod timer;
mod window;

pub use calendar::Local;
pub use format::{ISO_FORMAT, format_time, parse_time};
pub use phrase::Phrase;
pub use rules::Rules;
pub use saved::{SAVED_FILE, saved_folder, saved_text};
pub use task::{Task, unused_keys};
pub use timer::{Now, Skip, Timer, Verdict, Wake};

/// Keys of a schedule that are settings for all of its jobs.
pub const SETTINGS: [&str; 4] = ["enabled", "skip_function", "skip_during_range", "splay"];
