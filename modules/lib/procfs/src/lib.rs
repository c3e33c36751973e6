//! The kernel's tables in `/proc`, and other facts of the running system.
#![forbid(unsafe_code)]

use std::net::IpAddr;
use std::path::Path;

use pinch_sdk::clock::local_time;
use pinch_sdk::prelude::*;

/// Bytes that are not UTF-8 become U+FFFD.
pub fn read(path: &str) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {path}"))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Whether systemd is running, which it is not while an image is being built.
pub fn systemd_is_running() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

/// The words of each line that has any.
pub fn rows(text: &str) -> Vec<Vec<&str>> {
    let rows = text.lines().map(|line| line.split_ascii_whitespace().collect::<Vec<_>>());
    rows.filter(|row| !row.is_empty()).collect()
}

/// The word in a column as a number, or 0.
pub fn column(row: &[&str], index: usize) -> u64 {
    row.get(index).and_then(|word| word.parse().ok()).unwrap_or(0)
}

/// The number after `label` in a file such as `meminfo`, or 0.
pub fn labelled(text: &str, label: &str) -> u64 {
    rows(text).iter().find(|row| row[0] == label).map_or(0, |row| column(row, 1))
}

/// A whole number if the text is one.
pub fn number_or_text(text: &str) -> Value {
    text.parse().map_or_else(|_| text.into(), Value::Int)
}

/// Pairs the words of `names` with values. A name of `_` leaves its value out.
pub fn named(names: &str, values: Vec<Value>) -> Map {
    names.split_ascii_whitespace().zip(values).filter(|(name, _)| *name != "_").collect()
}

/// `part` as a percentage of `whole`, rounded to one decimal as psutil does.
pub fn percent(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { (part as f64 / whole as f64 * 1000.0).round_ties_even() / 10.0 }
}

/// Each interface with its 16 counters.
pub fn network_counters() -> Result<Vec<(String, Vec<Value>)>> {
    let table = read("/proc/net/dev")?;
    let counters = |text: &str| text.split_ascii_whitespace().map(number_or_text).collect();
    let halves = table.lines().filter_map(|line| line.rsplit_once(':'));
    Ok(halves.map(|(name, rest)| (name.trim().to_owned(), counters(rest))).collect())
}

pub struct Mount {
    pub device: String,
    pub point: String,
    pub kind: String,
    pub options: String,
}

/// A path as it is, from how a table of mounts spells it.
pub fn unescape(field: &str) -> String {
    let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    escapes.iter().fold(field.to_owned(), |text, (escape, plain)| text.replace(escape, plain))
}

pub fn mounts() -> Result<Vec<Mount>> {
    let mount = |line: &str| {
        let mut fields = line.split(' ').map(unescape);
        let mut next = || fields.next();
        Some(Mount { device: next()?, point: next()?, kind: next()?, options: next()? })
    };
    Ok(read("/proc/self/mounts")?.lines().filter_map(mount).collect())
}

pub struct Socket {
    pub local: (IpAddr, u16),
    pub remote: (IpAddr, u16),
    /// As the kernel numbers them: 1 is established.
    pub state: usize,
    pub inode: u64,
}

/// `protocol` is `tcp`, `tcp6`, `udp` or `udp6`. One that the kernel lacks has no sockets.
pub fn sockets(protocol: &str) -> Vec<Socket> {
    let socket = |row: &Vec<&str>| {
        Some(Socket {
            local: endpoint(row.get(1)?)?,
            remote: endpoint(row.get(2)?)?,
            state: usize::from_str_radix(row.get(3)?, 16).ok()?,
            inode: column(row, 9),
        })
    };
    let table = read(&format!("/proc/net/{protocol}")).unwrap_or_default();
    rows(&table).iter().filter_map(socket).collect()
}

/// The address is printed as 32-bit words in the machine's byte order.
fn endpoint(text: &str) -> Option<(IpAddr, u16)> {
    let (address, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for at in (0..address.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(address.get(at..at + 8)?, 16).ok()?.to_ne_bytes());
    }
    let address = match <[u8; 4]>::try_from(bytes) {
        Ok(short) => short.into(),
        Err(long) => <[u8; 16]>::try_from(long).ok()?.into(),
    };
    Some((address, u16::from_str_radix(port, 16).ok()?))
}

/// Whether a regular expression matches anywhere in `text`.
pub fn search(sys: &Inspect, pattern: &str, text: &str) -> Result<bool> {
    Ok(sys.support("regex.search", list![pattern, text])?.is_truthy())
}

/// Formats a local time as Python does for one without a zone.
pub fn format_time(format: &str, seconds: u64, microseconds: u32) -> String {
    let piece = |piece: &str| {
        let piece = piece.replace("%f", &format!("{microseconds:06}"));
        let piece = piece.replace("%z", "").replace("%Z", "");
        // Word by word, since one call gives only 127 bytes.
        piece.split_inclusive(' ').map(|word| local_time(word, seconds)).collect::<String>()
    };
    format.split("%%").map(piece).collect::<Vec<_>>().join("%")
}
