//! One line on the terminal that says what a long call is doing, and leaves no trace.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

const ERASE_LINE: &str = "\r\x1b[K";

static WANTED: AtomicBool = AtomicBool::new(false);
static SHOWING: AtomicBool = AtomicBool::new(false);

/// Shows progress from now on, if standard error is a terminal that can erase a line.
pub fn enable() {
    let capable = std::env::var_os("TERM").is_some_and(|name| name != "dumb");
    WANTED.store(capable && std::io::stderr().is_terminal(), Ordering::Relaxed);
}

pub fn show(done: usize, total: usize, label: &str) {
    if !WANTED.load(Ordering::Relaxed) {
        return;
    }
    // A line that wrapped could not be erased.
    let columns = rustix::termios::tcgetwinsize(std::io::stderr()).map_or(0, |size| size.ws_col);
    let room = if columns == 0 { 79 } else { usize::from(columns) - 1 };
    let line = format!("[{}/{total}] {label}", (done + 1).min(total));
    let line: String =
        line.chars().map(|c| if c.is_control() { ' ' } else { c }).take(room).collect();
    SHOWING.store(true, Ordering::Relaxed);
    let _ = std::io::stderr().write_all(format!("{ERASE_LINE}{line}").as_bytes());
}

/// Call before anything else is written to the terminal.
pub fn clear() {
    if SHOWING.swap(false, Ordering::Relaxed) {
        let _ = std::io::stderr().write_all(ERASE_LINE.as_bytes());
    }
}
