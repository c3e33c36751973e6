//! Runs an executable of `grains.d` for the agent, and reads the grains that it prints.
#![forbid(unsafe_code)]

use std::path::PathBuf;
use std::time::Duration;

use pinch_sdk::message::Level;
use pinch_sdk::prelude::*;
use pinch_sdk::trust;

pinch_sdk::module! { support "grainscript": [run] }

const MAX_OUTPUT: usize = 1 << 20;
/// How much of its standard error is kept for the log.
const MAX_COMPLAINT: usize = 4 << 10;
/// Set for a script. One that ran `pinch call` would otherwise start itself again without end.
const MARK: &str = "PINCH_GRAIN_SCRIPT";

/// The mapping that a script prints as JSON or YAML.
#[function]
fn run(sys: &Inspect, path: PathBuf) -> Result<Map> {
    if std::env::var_os(MARK).is_some() {
        return Ok(Map::new());
    }
    // It is run by name, and may have changed hands since it was found.
    trust::check(&path)?;
    let timeout: Duration = sys.option("grains_script_timeout")?;
    let command = Command::new(&path).env(MARK, "1").timeout(timeout).output_limit(MAX_COMPLAINT);
    let mut printed = Vec::new();
    let output = sys.probe_streaming(command, |chunk| {
        if printed.len() + chunk.len() > MAX_OUTPUT {
            bail!("it printed more than {MAX_OUTPUT} bytes");
        }
        printed.extend_from_slice(chunk);
        Ok(())
    })?;
    let complaint = output.checked()?.stderr.text();
    if !complaint.is_empty() {
        sys.log(Level::Warning, format!("{} said: {complaint}", path.display()));
    }
    parse(str::from_utf8(&printed).context("its output is not UTF-8")?)
}

/// JSON first, since YAML 1.1 takes `1e3` for text and refuses tabs.
fn parse(text: &str) -> Result<Map> {
    let value = pinch_json::load(text).or_else(|_| pinch_yaml::load(text));
    match value.context("its output is neither JSON nor YAML")? {
        Value::Null => Ok(Map::new()),
        value => value.parse().context("its output is not a mapping of grains"),
    }
}
