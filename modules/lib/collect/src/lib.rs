//! Forgiving ways to read a device. To a collector, a file that is missing or unreadable is an
//! answer, not an error.
#![forbid(unsafe_code)]

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pinch_sdk::Inspect;
use pinch_sdk::fs::which;
use pinch_sdk::process::{Command, Ending};

/// No more than this is read of any file. `/proc/cpuinfo` stays below it up to 2,000 processors.
const MAX_FILE_BYTES: u64 = 4 << 20;
/// Start-up waits for collectors, so a program that hangs must not keep the device off the master.
const PROGRAM_TIMEOUT: Duration = Duration::from_secs(10);

pub fn exists(path: impl AsRef<Path>) -> bool {
    path.as_ref().exists()
}

pub fn bytes(path: impl AsRef<Path>) -> Option<Vec<u8>> {
    // Files in /proc and /sys do not tell their size, and most fit in one read of a page.
    let mut content = Vec::with_capacity(4096);
    File::open(path).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut content).ok()?;
    Some(content)
}

/// A file's text without the space around it. Bytes that are not UTF-8 become U+FFFD.
pub fn text(path: impl AsRef<Path>) -> Option<String> {
    Some(String::from_utf8_lossy(&bytes(path)?).trim().to_owned())
}

/// What a folder holds, sorted.
pub fn children(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort_unstable();
    paths
}

/// The trimmed halves of each line that has the separator.
pub fn fields(text: &str, separator: char) -> impl Iterator<Item = (&str, &str)> {
    let halves = text.lines().filter_map(move |line| line.split_once(separator));
    halves.map(|(name, value)| (name.trim(), value.trim()))
}

/// A variable of the agent's environment.
pub fn variable(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().into_owned())
}

pub fn installed(program: &str) -> bool {
    which(program).is_some()
}

/// What a program prints, if it is installed and succeeds in time.
pub fn output(sys: &Inspect, program: &str, arguments: &[&str]) -> Option<String> {
    let command = Command::new(which(program)?).args(arguments).timeout(PROGRAM_TIMEOUT);
    let done = sys.probe(command).inspect_err(|error| sys.warn(error.to_string())).ok()?;
    if let Ending::TimedOut(_) = done.ending {
        sys.warn(format!("grains may be incomplete: {program} did not answer in time"));
    }
    done.success().then(|| done.stdout.text())
}
