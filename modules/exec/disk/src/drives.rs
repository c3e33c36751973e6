//! What `hdparm`, `smartctl` and `iostat` say of drives.

use pinch_procfs::{number_or_text, rows};
use pinch_sdk::prelude::*;

use crate::Device;

const READING_FLAGS: &str = "aAbBcCdgHiIJkMmNnQrRuW";

impl Device {
    fn path(&self) -> String {
        if self.0.starts_with("/dev") { self.0.clone() } else { format!("/dev/{}", self.0) }
    }
}

/// Returns the parameters of drives, as `hdparm` reads them.
#[function(example = "disk.hdparms sda")]
pub fn hdparms(
    sys: &Inspect,
    /// One drive or a list.
    disks: OneOrMany<Device>,
    /// Letters of options for `hdparm`. Only those that read are allowed.
    #[arg(default = "aAbBcCdgHiJkMmNnQrRuW")]
    args: OneOrMany<String>,
) -> Result<Map> {
    let flags = args.concat();
    if flags.is_empty() || !flags.chars().all(|flag| READING_FLAGS.contains(flag)) {
        return Err(Error::invalid(format!("args takes only letters of {READING_FLAGS}")));
    }
    let mut all = Map::new();
    for disk in disks.iter().map(Device::path) {
        let output = sys.probe(Command::new("hdparm").arg(format!("-{flags}")).arg(&disk))?;
        all.insert(disk, output.stdout.text().lines().filter_map(parameter).collect::<Map>());
        // It fails if the drive lacks any one of them.
        if let Err(error) = output.checked() {
            sys.warn(error.message);
        }
    }
    Ok(all)
}

fn parameter(line: &str) -> Option<(String, Value)> {
    let (name, text) = line.split_once(':').or_else(|| line.split_once('='))?;
    let name = name.strip_suffix(" is").unwrap_or(name).trim().to_lowercase().replace(' ', "_");
    let text = text.trim();
    if let Some((number, remark)) = text.split_once(" (").filter(|_| text.contains(')'))
        && let Ok(number) = number.parse::<u64>()
    {
        return Some((name, list![number, remark.split([' ', ')']).next()].into()));
    }
    let (mut values, mut pairs) = (Vec::new(), Map::new());
    for piece in text.split(['/', ',']).map(str::trim).filter(|piece| !piece.is_empty()) {
        match piece.split_once('=') {
            Some((_, "")) => {}
            Some((name, value)) => drop(pairs.insert(name.trim(), value.trim())),
            None => values.push(number_or_text(piece)),
        }
    }
    values.extend((!pairs.is_empty()).then(|| pairs.into()));
    Some((name, if values.len() > 1 { values.into() } else { values.pop()? }))
}

/// Returns the sectors that drives hide in their host protected area, or sets that for good.
///
/// Whatever is stored in sectors that become hidden is out of reach.
#[function(example = "disk.hpa sda")]
pub fn hpa(
    sys: &Modify,
    /// One drive or a list.
    disks: OneOrMany<Device>,
    /// How much to hide: a number of sectors, or a percentage such as `5%`.
    size: Option<String>,
) -> Result<Option<Map>> {
    let (mut areas, mut changes) = (Map::new(), Vec::new());
    for (disk, parameters) in hdparms(sys, disks, OneOrMany(vec!["N".into()]))? {
        let figures = parameters.as_map().and_then(|all| all.values().next()?.as_list());
        let Some(&[Value::Int(visible), Value::Int(total), ref state]) = figures else {
            bail!("hdparm does not tell the sectors of {disk}");
        };
        let mut area = map! { "total" => total };
        if visible != total && !state.to_string().contains("disabled") {
            area.extend([("visible", visible), ("hidden", total - visible)]);
        }
        if let Some(size) = &size {
            changes.push((visible_sectors(size, total)?, disk.to_string()));
        }
        areas.insert(disk, area);
    }
    for (visible, disk) in changes {
        let words = ["--yes-i-know-what-i-am-doing", &format!("-Np{visible}"), &disk];
        let _ = sys.run(Command::new("hdparm").args(words))?.checked()?;
    }
    Ok(size.is_none().then_some(areas))
}

fn visible_sectors(hidden: &str, total: i64) -> Result<i64> {
    let number = hidden.trim_end_matches('%').parse::<u32>().map(i64::from);
    let number = number.context("size must be a number of sectors or a percentage")?;
    let hidden = if hidden.ends_with('%') { total.saturating_mul(number) / 100 } else { number };
    Ok(if hidden < total { total - hidden } else { total })
}

/// Returns a drive's SMART attributes by their number, from `smartctl`.
#[function(example = "disk.smart_attributes sda attributes='[5, 194]'")]
pub fn smart_attributes(
    sys: &Inspect,
    dev: Device,
    /// The numbers of the only attributes to return.
    attributes: Option<OneOrMany<i64>>,
    /// The only columns to return, such as `[raw_value]`.
    values: Option<OneOrMany<String>>,
) -> Result<Map> {
    let command = Command::new("smartctl").arg("--attributes").arg(dev.path());
    let text = sys.probe(command)?.checked()?.stdout.text();
    let table = text.find("ID#").and_then(|at| text[at..].split("\n\n").next());
    let table = rows(table.unwrap_or(""));
    let mut all = Map::new();
    for row in table.iter().skip(1) {
        let Ok(id) = row[0].parse::<i64>() else { break };
        let mut attribute = Map::new();
        for (index, name) in table[0].iter().enumerate().take(row.len()).skip(1) {
            let words =
                if index + 1 == table[0].len() { &row[index..] } else { &row[index..=index] };
            let numbers: Vec<_> = words.iter().copied().map(number_or_text).collect();
            let is_list = words.len() > 1 && numbers.iter().all(|it| it.as_int().is_some());
            let name = name.to_ascii_lowercase();
            if values.as_ref().is_none_or(|wanted| wanted.contains(&name)) {
                attribute.insert(
                    name,
                    if is_list { numbers.into() } else { number_or_text(&words.join(" ")) },
                );
            }
        }
        if attributes.as_ref().is_none_or(|wanted| wanted.contains(&id)) {
            all.insert(id, attribute);
        }
    }
    Ok(all)
}

/// What the reports of `iostat` say of one device, or of the system.
struct Samples<'a> {
    subject: &'a str,
    headings: Vec<&'a str>,
    rows: Vec<Vec<&'a str>>,
}

/// Returns the averages of several reports of `iostat`, by device and under `sys`.
#[function(example = "disk.iostat 1 3 disks=mmcblk0")]
pub fn iostat(
    sys: &Inspect,
    /// The seconds between reports.
    #[arg(default = 1)]
    interval: u32,
    #[arg(default = 5)] count: u32,
    /// The only devices to report.
    disks: Option<OneOrMany<Device>>,
) -> Result<Map> {
    let command = Command::new("iostat").arg(if disks.is_some() { "-xd" } else { "-x" });
    let command = command.args([interval.to_string(), count.to_string()]);
    let disks = disks.iter().flat_map(|disks| disks.iter()).map(|disk| &disk.0);
    let text = sys.probe(command.args(disks))?.checked()?.stdout.text();
    let mut samples: Vec<Samples> = Vec::new();
    for table in text.split("\n\n").map(rows) {
        let Some((headings, rows)) = table.split_first() else { continue };
        for row in rows {
            let (subject, figures) = match headings[0].trim_end_matches(':') {
                "avg-cpu" => ("sys", row.to_vec()),
                "Device" => (row[0], row[1..].to_vec()),
                _ => break,
            };
            match samples.iter_mut().find(|known| known.subject == subject) {
                Some(known) => known.rows.push(figures),
                None => samples.push(Samples {
                    subject,
                    headings: headings[1..].to_vec(),
                    rows: vec![figures],
                }),
            }
        }
    }
    let mut all = Map::new();
    for Samples { subject, headings, rows } in samples {
        let averages = headings.iter().enumerate().map(|(at, name)| (*name, average(&rows, at)));
        all.insert(subject, averages.collect::<Map>());
    }
    Ok(all)
}

/// To two decimals, which is also what `iostat` prints.
fn average(rows: &[Vec<&str>], column: usize) -> f64 {
    let figures = rows.iter().filter_map(|row| row.get(column)?.parse::<f64>().ok());
    let hundredths: f64 = figures.map(|figure| (figure * 100.0).round()).sum();
    (hundredths / rows.len() as f64).round_ties_even() / 100.0
}
