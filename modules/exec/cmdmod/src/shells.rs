//! The device's shells and terminals.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use pinch_sdk::fs::{read_if_exists, which};
use pinch_sdk::prelude::*;
use rustix::fs::OFlags;

/// Each interpreter, the arguments that make it print its version, and what comes before that.
const INTERPRETERS: [(&str, &[&str], &str); 7] = [
    ("bash", &["--version"], "version "),
    ("zsh", &["--version"], "zsh "),
    ("tcsh", &["--version"], "tcsh "),
    ("perl", &["-e", r#"printf "%vd\n", $^V"#], ""),
    ("python", &["-V"], "Python "),
    ("ruby", &["-v"], "ruby "),
    ("php", &["-v"], "PHP "),
];
const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

/// Lists the shells of `/etc/shells`.
#[function(example = "cmd.shells")]
pub fn shells() -> Result<Value> {
    let text = read_if_exists(Path::new("/etc/shells"))?.unwrap_or_default();
    Ok(text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect())
}

/// Returns whether an interpreter is `installed`, and its `path` and `version`.
#[function(example = "cmd.shell_info bash")]
pub fn shell_info(
    sys: &Inspect,
    /// `bash`, `zsh`, `tcsh`, `perl`, `python`, `ruby` or `php`.
    shell: String,
    /// For PowerShell alone.
    _list_modules: Option<Value>,
) -> Result<Map> {
    let Some((_, arguments, lead)) = INTERPRETERS.iter().find(|(name, ..)| *name == shell) else {
        let error = format!("Salt does not know how to get the version number for {shell}");
        return Ok(map! { "error" => error, "installed" => () });
    };
    let Some(path) = which(&shell) else {
        return Ok(map! { "error" => format!("{shell} is not installed"), "installed" => false });
    };
    let command = Command::new(&path).args(*arguments).merge_stderr().timeout(VERSION_TIMEOUT);
    let printed = sys.probe(command)?.stdout.text();
    let raw = printed.split_once(lead).and_then(|(_, rest)| rest.split_whitespace().next());
    let Some(raw) = raw.filter(|raw| raw.starts_with(|c: char| c.is_ascii_digit())) else {
        let error = format!("{shell} printed no version");
        return Ok(
            map! { "installed" => (), "path" => path, "error" => error, "stdout" => &printed },
        );
    };
    let numbers = raw.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    let mut parts = Vec::from_iter(numbers.split('.').take(3));
    parts.extend((parts.len() == 1).then_some("0"));
    Ok(
        map! { "installed" => true, "path" => path, "version_raw" => raw, "version" => parts.join(".") },
    )
}

/// Writes text to a terminal.
#[function(example = "cmd.tty tty1 'Back in five minutes'")]
pub fn tty(
    _sys: &Modify,
    /// Such as `tty1` or `pts3`.
    device: String,
    #[arg(default = "")] echo: String,
) -> Map {
    let is_plain = device.chars().all(|c| c.is_ascii_alphanumeric());
    let path = match device.strip_prefix("pts") {
        Some(number) if is_plain => format!("/dev/pts/{number}"),
        _ if is_plain && device.starts_with("tty") => format!("/dev/{device}"),
        _ => return map! { "Error" => "The specified device is not a valid TTY" },
    };
    // The terminal must not become the agent's own, nor hold the job when nothing reads it.
    let flags = (OFlags::NOCTTY | OFlags::NONBLOCK).bits().cast_signed();
    let terminal = OpenOptions::new().write(true).custom_flags(flags).open(&path);
    match terminal.and_then(|mut terminal| terminal.write_all(echo.as_bytes())) {
        Ok(()) => map! { "Success" => format!("Message was successfully echoed to {path}") },
        Err(error) => map! { "Error" => format!("Echoing to {path} returned error: {error}") },
    }
}
