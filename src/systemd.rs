//! Talking to systemd: as a service of it, and through `systemctl`.

use std::ffi::OsStr;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pinch_sdk::{Context, Result, bail};
use smol::Timer;

use crate::{process, runtime};

const SOCKET_VARIABLE: &str = "NOTIFY_SOCKET";

/// Once set, the service may soon belong to another agent, whose watchdog this one must not feed.
static STOPPING: AtomicBool = AtomicBool::new(false);

/// Whether this process is a service that systemd listens to.
pub fn supervises_us() -> bool {
    std::env::var_os(SOCKET_VARIABLE).is_some_and(|name| !name.is_empty())
}

/// Ends the service's start, and feeds its watchdog from then on. Call it on the executor.
pub fn report_ready() {
    notify("READY=1");
    if let Some(limit) = watchdog_limit() {
        runtime::spawn(feed_watchdog(limit)).detach();
    }
}

pub fn report_stopping() {
    STOPPING.store(true, Ordering::Relaxed);
    notify("STOPPING=1");
}

/// Has systemd wait this much longer for the process to end.
pub fn ask_for_time(time: Duration) {
    notify(&format!("EXTEND_TIMEOUT_USEC={}", time.as_micros()));
}

fn notify(message: &str) {
    let Some(name) = std::env::var_os(SOCKET_VARIABLE).filter(|name| !name.is_empty()) else {
        return;
    };
    let send = || {
        let address = match name.as_bytes().strip_prefix(b"@") {
            Some(name) => SocketAddr::from_abstract_name(name),
            None => SocketAddr::from_pathname(&name),
        };
        let socket = UnixDatagram::unbound()?;
        socket.set_write_timeout(Some(Duration::from_secs(5)))?;
        socket.send_to_addr(message.as_bytes(), &address?)
    };
    if let Err(error) = send() {
        log::warn!("Cannot send {message} to systemd at {}: {error}", name.display());
    }
}

fn watchdog_limit() -> Option<Duration> {
    let number = |name| std::env::var(name).ok()?.parse::<u64>().ok();
    let ours = number("WATCHDOG_PID").is_none_or(|pid| pid == u64::from(std::process::id()));
    number("WATCHDOG_USEC").filter(|limit| ours && *limit > 0).map(Duration::from_micros)
}

async fn feed_watchdog(limit: Duration) {
    loop {
        // systemd neither watches nor kills an agent that it has asked to stop. One that hung then
        // would keep its lock, and no other could start.
        process::die_after(limit.saturating_mul(2));
        if !STOPPING.load(Ordering::Relaxed) {
            notify("WATCHDOG=1");
        }
        Timer::after(limit / 3).await;
    }
}

fn run(program: &str, arguments: &[impl AsRef<OsStr>]) -> Result<Output> {
    let mut command = Command::new(program);
    command.args(arguments).env_remove(SOCKET_VARIABLE).stdin(Stdio::null());
    command.output().with_context(|| format!("cannot run {program}"))
}

/// Runs `systemctl`, `systemd-run` or `shutdown`, which must succeed. Blocks.
pub fn order(program: &str, arguments: &[&str]) -> Result<()> {
    let output = run(program, arguments)?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        bail!("{program} {} failed: {}", arguments.join(" "), complaint.trim());
    }
    Ok(())
}

/// What `systemctl` prints, whatever its exit status, which for a question means no. Blocks.
pub fn ask(arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&run("systemctl", arguments)?.stdout).trim().to_owned())
}
