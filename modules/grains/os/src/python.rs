//! State trees choose package names and paths by Python's version, so the system's interpreter
//! stands in for the one that Salt would run on.

use pinch_sdk::prelude::*;

const PYTHON: &str = "/usr/bin/python3";

/// The system's Python, where there is one. Its link gives the major and minor version.
#[collector(provides = "pythonexecutable pythonversion")]
pub fn python() -> Map {
    let Ok(target) = std::fs::canonicalize(PYTHON) else { return Map::new() };
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    let minor = name.strip_prefix("python3.").and_then(|minor| minor.parse::<u32>().ok());
    let version: Value = [3].into_iter().chain(minor).collect();
    map! { "pythonexecutable" => PYTHON, "pythonversion" => version }
}
