//! The file that Salt saves its schedule in.

use std::path::{Path, PathBuf};

use pinch_sdk::{Map, Value, map};
use pinch_yaml::DumpOptions;

pub const SAVED_FILE: &str = "_schedule.conf";

/// The folder of `default_include`, from the main configuration file.
pub fn saved_folder(main_file: &Path, default_include: &Value) -> PathBuf {
    let include = Path::new(default_include.as_str().unwrap_or("minion.d/*.conf"));
    main_file.with_file_name(include.parent().unwrap_or(Path::new("")))
}

pub fn saved_text(jobs: Map) -> String {
    pinch_yaml::dump(&map! { "schedule" => jobs }.into(), DumpOptions::default())
}
