//! Taking the device down. The agent does it once the job's return is safe.

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;

/// Restarts the device, once the master or the outbox has the job's return.
///
/// In a state run, the remaining states run first. A job that is killed restarts nothing.
#[function(example = "system.reboot")]
pub fn reboot(
    sys: &Modify,
    /// Minutes from now, or a quoted `HH:MM`. `shutdown -c` cancels it.
    at_time: Option<Value>,
) -> Result<String> {
    shut_down(sys, "-r", at_time)
}

/// Shuts the device down, in the manner of `system.reboot`.
#[function(example = "system.shutdown 5")]
pub fn shutdown(
    sys: &Modify,
    /// Minutes from now, or a quoted `HH:MM`. `shutdown -c` cancels it.
    at_time: Option<Value>,
) -> Result<String> {
    shut_down(sys, "-h", at_time)
}

/// Runs `poweroff`, once the master or the outbox has the job's return.
#[function(example = "system.poweroff")]
pub fn poweroff(sys: &Modify) -> Result<String> {
    after_return(sys, "poweroff", &[])
}

/// Runs `halt`, once the master or the outbox has the job's return.
#[function(example = "system.halt")]
pub fn halt(sys: &Modify) -> Result<String> {
    after_return(sys, "halt", &[])
}

/// Changes the runlevel, once the master or the outbox has the job's return.
#[function(example = "system.init 3")]
pub fn init(sys: &Modify, runlevel: String) -> Result<String> {
    if runlevel.len() != 1 || !"0123456789sSqQuUaAbBcC".contains(&runlevel) {
        return Err(Error::invalid(format!("'{runlevel}' is not a runlevel")));
    }
    after_return(sys, "init", &[&runlevel])
}

fn shut_down(sys: &Modify, flag: &str, at_time: Option<Value>) -> Result<String> {
    let time = at_time.filter(Value::is_truthy).map_or_else(|| "now".into(), |at| at.to_string());
    let digits = time.strip_prefix('+').unwrap_or(&time);
    if time == "now" || digits.parse() == Ok(0u32) {
        return after_return(sys, "shutdown", &[flag, "now"]);
    }
    if !digits.splitn(2, ':').all(|part| part.bytes().all(|byte| byte.is_ascii_digit())) {
        return Err(Error::invalid(format!("at_time must be minutes, HH:MM or now, not '{time}'")));
    }
    let command = Command::new("shutdown").args([flag, &time]).merge_stderr();
    Ok(sys.run(command)?.checked()?.stdout.text())
}

/// The answer is what such a program prints when it works: nothing.
fn after_return(sys: &Modify, program: &str, arguments: &[&str]) -> Result<String> {
    let Some(path) = which(program) else { bail!("{program} is not installed") };
    let mut words = vec![path.to_string_lossy().into_owned()];
    words.extend(arguments.iter().map(|word| (*word).to_owned()));
    sys.run_after_return(words).map(|()| String::new())
}
