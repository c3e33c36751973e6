//! How full file systems are.

use std::path::Path;

use pinch_procfs::named;
use pinch_sdk::prelude::*;

/// Each mount point, with the five columns before it under `names`.
fn df(sys: &Inspect, flags: &str, more: Option<String>, caller: &str, names: &str) -> Result<Map> {
    let more = more.unwrap_or_default();
    if !more.chars().all(|flag| "aBhHiklPtTxv".contains(flag)) {
        bail!("Invalid flag passed to disk.{caller}");
    }
    let output = sys.probe(Command::new("df").arg(format!("-{flags}{more}")))?;
    // It also fails when only one of the file systems cannot be read.
    let text = output.stdout.text();
    if text.is_empty() {
        let _ = output.checked()?;
    }
    let mut all = Map::new();
    for line in text.lines().skip(1) {
        // Both the device and the mount point may have spaces.
        let starts = |at: &usize| line[..*at].ends_with(['%', '-']);
        let Some(at) = line.match_indices(" /").map(|(at, _)| at).find(starts) else { continue };
        let words: Vec<_> = line[..at].split_ascii_whitespace().collect();
        let (device, figures) = words.split_at(words.len().saturating_sub(4));
        if figures[0] != "-" {
            let mut columns = list![device.join(" ")];
            columns.extend(figures.iter().copied().map(Value::from));
            all.insert(&line[at + 1..], named(names, columns));
        }
    }
    Ok(all)
}

/// Returns the size and use of each mounted file system, as text.
#[function(example = "disk.usage")]
pub fn usage(
    sys: &Inspect,
    /// Letters of options for `df`, such as `l` for local file systems.
    args: Option<String>,
) -> Result<Map> {
    df(sys, "P", args, "usage", "filesystem 1K-blocks used available capacity")
}

/// Returns the number and use of inodes on each mounted file system, as text.
#[function(example = "disk.inodeusage")]
pub fn inodeusage(
    sys: &Inspect,
    /// Letters of options for `df`.
    args: Option<String>,
) -> Result<Map> {
    df(sys, "iP", args, "inodeusage", "filesystem inodes used free use")
}

/// Returns how full each file system is, such as `42%`.
#[function(example = "disk.percent /")]
pub fn percent(
    sys: &Inspect,
    /// A mount point, to return its figure alone.
    args: Option<String>,
) -> Result<Value> {
    let mut all = usage(sys, None)?;
    all.iter_mut().for_each(|(_, row)| *row = row.get("capacity").cloned().unwrap_or_default());
    let Some(mount) = args.filter(|mount| !mount.is_empty()) else { return Ok(all.into()) };
    Ok(all.remove(&mount).unwrap_or_else(|| {
        sys.warn(format!("Nothing is mounted at '{mount}'"));
        Map::new().into()
    }))
}

/// Fails unless the space that is used on a file system is within bounds.
#[state(example = "/: {disk.status: [maximum: 90%]}")]
pub fn status(
    sys: &Inspect,
    /// A mount point, or a folder.
    name: String,
    /// A percentage, unless `absolute`.
    maximum: Option<Value>,
    minimum: Option<Value>,
    /// The bounds are in kilobytes.
    #[arg(default = false)]
    absolute: bool,
    /// The bounds are for the space that is available.
    #[arg(default = false)]
    free: bool,
) -> Result<Plan> {
    let verdict =
        |outcome, data: Value| Ok(Done { extra: map! { "data" => data }, ..outcome }.into());
    let mut faults = String::new();
    let most = maximum.and_then(|given| bound("maximum", &given, absolute, &mut faults));
    let least = minimum.and_then(|given| bound("minimum", &given, absolute, &mut faults));
    if most.is_some() && least >= most {
        faults += "minimum must be less than maximum ";
    }
    let mounted = usage(sys, None)?.remove(&name);
    if faults.is_empty() && mounted.is_none() && !Path::new(&name).is_dir() {
        faults = format!(
            "Disk mount {name} not present. Directory {name} does not exist or is not a directory"
        );
    }
    if !faults.is_empty() {
        return verdict(Done::failed(faults), Map::new().into());
    }
    let (amount, data) = match mounted {
        Some(row) => (of_mount(&row, absolute, free).into(), row),
        None => {
            let data = sys.query("status.diskusage", list![&name])?;
            let Some(row) = data.get(&name) else { bail!("cannot measure {name}") };
            (of_folder(row, absolute, free), data)
        }
    };
    let (what, unit) = (if free { "available" } else { "used" }, if absolute { "KB" } else { "%" });
    let beyond = |side: &str, limit: i64| {
        Done::failed(format!("Disk {what} space is {side} of {limit} {unit} at {amount} {unit}"))
    };
    let outcome = match (least, most) {
        (Some(least), _) if amount.as_float() < Some(least as f64) => {
            beyond("below minimum", least)
        }
        (_, Some(most)) if amount.as_float() > Some(most as f64) => beyond("above maximum", most),
        _ => Done::new("Disk used space in acceptable range"),
    };
    verdict(outcome, data)
}

fn bound(name: &str, given: &Value, absolute: bool, faults: &mut String) -> Option<i64> {
    let unit: &[char] = if absolute { &[' ', 'K', 'B'] } else { &[' ', '%'] };
    let number = given.as_float().map(|number| number as i64);
    let number = number.or_else(|| given.as_str()?.trim_matches(unit).parse().ok());
    match number {
        None => *faults += &format!("{name} must be an integer "),
        Some(..0 | 101..) if !absolute => {
            *faults += &format!("{name} must be in the range [0, 100] ")
        }
        Some(_) => {}
    }
    number
}

fn figure(row: &Value, name: &str) -> u64 {
    row.get(name).and_then(|it| it.to_string().trim_end_matches('%').parse().ok()).unwrap_or(0)
}

fn of_mount(row: &Value, absolute: bool, free: bool) -> u64 {
    match (absolute, free) {
        (true, true) => figure(row, "available"),
        (true, false) => figure(row, "used"),
        (false, true) => 100_u64.saturating_sub(figure(row, "capacity")),
        (false, false) => figure(row, "capacity"),
    }
}

fn of_folder(row: &Value, absolute: bool, free: bool) -> Value {
    let (available, total) = (figure(row, "available"), figure(row, "total"));
    let bytes = if free { available } else { total.saturating_sub(available) };
    if absolute { (bytes / 1024).into() } else { pinch_procfs::percent(bytes, total).into() }
}
