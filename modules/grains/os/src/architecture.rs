//! The architecture of the installed packages, which need not be the kernel's or the agent's.

use std::fs::File;
use std::io::Read;

use pinch_collect::output;
use pinch_sdk::prelude::*;

use crate::distribution::Distribution;
use crate::names;

/// The start of an ELF file, up to the end of a 32-bit one's flags.
type Header = [u8; 40];

/// The package manager's name for the architecture.
#[collector(provides = "osarch")]
pub fn osarch(sys: &Inspect) -> Map {
    let architecture = match names::family(&Distribution::read().os()) {
        "Debian" => (dpkg_header().and_then(debian_name).map(str::to_owned))
            .or_else(|| output(sys, "dpkg", &["--print-architecture"])),
        "RedHat" | "Suse" => output(sys, "rpm", &["--eval", "%{_host_cpu}"]),
        _ => None,
    };
    let machine = || rustix::system::uname().machine().to_string_lossy().into_owned();
    map! { "osarch" => architecture.unwrap_or_else(machine) }
}

/// dpkg prints the architecture that it was built for, so its header saves running it.
fn dpkg_header() -> Option<Header> {
    let mut header = [0; size_of::<Header>()];
    File::open("/usr/bin/dpkg").ok()?.read_exact(&mut header).ok()?;
    Some(header)
}

fn debian_name(header: Header) -> Option<&'static str> {
    const LITTLE_ENDIAN: u8 = 1;
    const HARD_FLOAT: u16 = 0x400;
    const SOFT_FLOAT: u16 = 0x200;
    let [0x7f, b'E', b'L', b'F', class, LITTLE_ENDIAN, ..] = header else { return None };
    let number = |at: usize| u16::from_le_bytes([header[at], header[at + 1]]);
    let (machine, flags) = (number(18), number(36));
    match (machine, class) {
        (libc::EM_ARM, libc::ELFCLASS32) if flags & HARD_FLOAT != 0 => Some("armhf"),
        (libc::EM_ARM, libc::ELFCLASS32) if flags & SOFT_FLOAT != 0 => Some("armel"),
        (libc::EM_AARCH64, libc::ELFCLASS64) => Some("arm64"),
        (libc::EM_386, libc::ELFCLASS32) => Some("i386"),
        (libc::EM_X86_64, libc::ELFCLASS64) => Some("amd64"),
        _ => None,
    }
}
