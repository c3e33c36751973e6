//! `host.present`, `host.absent` and `host.only`.

use pinch_sdk::prelude::*;
use pinch_textfile::require_one_line;

use crate::{edit, read, table};

/// One word or a list. `None` is what a template leaves by mistake, and must not remove anything.
pub struct Words(Vec<String>);

impl FromValue for Words {
    fn from_value(value: Value) -> Result<Self> {
        if value.is_null() {
            return Err(Error::invalid("expected text or a list, not None"));
        }
        Ok(Self(value.parse::<OneOrMany<String>>()?.0))
    }
}

/// The addresses at which `host.present` has something to do.
#[derive(Default)]
struct Work {
    add: Vec<String>,
    annotate: Vec<String>,
    remove: Vec<String>,
}

/// Gives a name to one or more addresses.
#[state(example = "pump: {host.present: [ip: 192.0.2.7]}")]
pub fn present(
    sys: &Inspect,
    name: String,
    /// An address, or a list of them.
    ip: Words,
    /// Goes at the end of each address's line.
    #[arg(default = "")]
    comment: String,
    /// Takes the name from other addresses. Without it, they get a warning.
    #[arg(default = false)]
    clean: bool,
) -> Result<Plan> {
    let (lines, comment) = (read(sys)?, comment.trim().to_owned());
    require_one_line("A comment", &comment)?;
    let (mut work, mut notes, mut base) = (Work::default(), Vec::new(), Done::new(""));
    for address in &ip.0 {
        if !table::has_all(&lines, address, &name) {
            table::validate(address, &name)?;
            work.add.push(address.clone());
        }
        let old = table::commented(&lines, address).map(|(_, entry)| entry.comment);
        if !comment.is_empty() && (work.add.contains(address) || old != Some(&comment)) {
            work.annotate.push(address.clone());
        }
    }
    let mut seen = Vec::new();
    for table::Entry { address, names, .. } in table::entries(&lines) {
        let is_named = name.split_whitespace().any(|name| names.contains(&name));
        if !is_named || seen.contains(&address) {
            continue;
        }
        seen.push(address);
        let address = address.to_owned();
        if ip.0.contains(&address) {
            if !work.add.contains(&address) && !work.annotate.contains(&address) {
                notes.push(format!("Host {name} ({address}) already present"));
            }
        } else if clean {
            work.remove.push(address);
        } else {
            base = base.warn(format!(
                "Host {name} is also present for {address}. Add that to 'ip', or set 'clean' to \
                 take the name from it."
            ));
        }
    }
    let [mut forecast, done] =
        [false, true].map(|is_done| work.report(&base, &notes, &name, &comment, is_done));
    if done.changes.is_empty() {
        return Ok(done.into());
    }
    // Salt's dry run does not count a comment as something pending.
    if !work.add.is_empty() || !work.remove.is_empty() {
        forecast.result = None;
    }
    Ok(Plan::with_forecast(forecast, move |sys| {
        edit(sys, &mut |lines| work.apply(lines, &name, &comment)).map(|()| done)
    }))
}

impl Work {
    fn apply(&self, lines: &mut Vec<String>, name: &str, comment: &str) -> Result<()> {
        for address in &self.add {
            table::add(lines, address, name)?;
        }
        for address in &self.annotate {
            table::set_comment(lines, address, comment)?;
        }
        for address in &self.remove {
            table::remove(lines, address, name);
        }
        Ok(())
    }

    fn report(&self, base: &Done, notes: &[String], name: &str, text: &str, is_done: bool) -> Done {
        let (mut report, mut notes) = (base.clone(), notes.to_vec());
        for (key, addresses, subject) in [
            ("added", &self.add, name),
            ("comment_added", &self.annotate, text),
            ("removed", &self.remove, name),
        ] {
            for address in addresses {
                notes.push(match (key, is_done) {
                    ("added", true) => format!("Added host {name} ({address})"),
                    ("removed", true) => format!("Removed host {name} ({address})"),
                    (_, true) => format!("Set comment for host {address} ({text})"),
                    ("comment_added", _) => {
                        format!("Comment for {address} ({text}) would be added")
                    }
                    _ => format!("Host {name} ({address}) would be {key}"),
                });
                if let Value::Map(changes) = report.changes.get_or_insert(key, Map::new()) {
                    changes.insert(address, list![subject]);
                }
            }
        }
        Done { comment: notes.join("\n"), ..report }
    }
}

/// Takes a name from one or more addresses.
#[state(example = "pump: {host.absent: [ip: 192.0.2.7]}")]
pub fn absent(
    sys: &Inspect,
    name: String,
    /// An address, or a list of them.
    ip: Words,
) -> Result<Plan> {
    let lines = read(sys)?;
    let (mut pending, mut notes) = (Vec::new(), Vec::new());
    for address in &ip.0 {
        let host = format!("{name} ({address})");
        if table::has_any(&lines, address, &name) {
            pending.push(format!("Host {host} needs to be removed"));
            notes.push(format!("Removed host {host}"));
        } else {
            let note = format!("Host {host} already absent");
            pending.push(note.clone());
            notes.push(note);
        }
    }
    if pending == notes {
        return Ok(Plan::keep(notes.join("\n")));
    }
    Ok(Plan::change(pending.join("\n"), move |sys| {
        let work = Work { remove: ip.0, ..Work::default() };
        edit(sys, &mut |lines| work.apply(lines, &name, ""))?;
        Ok(Done::new(notes.join("\n")).with_changes(map! { "host" => name }))
    }))
}

/// Gives an address exactly these names.
#[state(example = "192.0.2.7: {host.only: [hostnames: [pump, pump.lan]]}")]
pub fn only(
    sys: &Inspect,
    /// The address.
    name: String,
    /// One name or a list, in order. An empty list removes the address.
    hostnames: Words,
) -> Result<Plan> {
    let old = table::names(&read(sys)?, &name).join(" ");
    let wanted = hostnames.0.join(" ");
    let new = wanted.split_whitespace().collect::<Vec<_>>().join(" ");
    if old == new {
        return Ok(Plan::keep(format!("IP address {name} already set to \"{new}\"")));
    }
    if !new.is_empty() {
        table::validate(&name, wanted.trim())?;
    }
    let change = format!("{name} from \"{old}\" to \"{new}\"");
    Ok(Plan::change(format!("Would change {change}"), move |sys| {
        edit(sys, &mut |lines| table::set(lines, &name, &new, ""))?;
        Ok(Done::new(format!("successfully changed {change}")).changed(name, old, new))
    }))
}
