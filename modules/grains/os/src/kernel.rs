//! The running kernel.

use pinch_collect::{exists, installed, text};
use pinch_sdk::prelude::*;

/// What `uname` says, and the kernel's command line.
#[collector(provides = "kernel kernelrelease kernelversion kernelparams cpuarch")]
pub fn kernel() -> Map {
    let name = rustix::system::uname();
    let mut grains = map! {
        "kernel" => &*name.sysname().to_string_lossy(),
        "kernelrelease" => &*name.release().to_string_lossy(),
        "kernelversion" => &*name.version().to_string_lossy(),
        "cpuarch" => &*name.machine().to_string_lossy(),
    };
    if let Some(line) = text("/proc/cmdline") {
        grains.insert("kernelparams", parameters(&line));
    }
    grains
}

/// As in Salt, a parameter with a second `=`, such as `root=PARTUUID=1`, has no value.
fn parameters(line: &str) -> Value {
    let mut quoted = false;
    let words = line.split(|character: char| {
        quoted ^= character == '"';
        character.is_whitespace() && !quoted
    });
    let pair = |word: &str| {
        let word = word.replace('"', "");
        match word.split_once('=') {
            Some((name, value)) => list![name, (!value.contains('=')).then_some(value)],
            None => list![word, ()],
        }
    };
    words.filter(|word| !word.is_empty()).map(pair).collect()
}

/// The state of SELinux, where its tools are installed.
#[collector(provides = "selinux")]
pub fn selinux() -> Map {
    if !installed("selinuxenabled") {
        return Map::new();
    }
    let enforce = text("/sys/fs/selinux/enforce").filter(|_| exists("/etc/selinux/config"));
    let mode = match enforce.as_deref() {
        None => "Disabled",
        Some("1") => "Enforcing",
        Some(_) => "Permissive",
    };
    map! { "selinux" => map! { "enabled" => enforce.is_some(), "enforced" => mode } }
}
