//! `kmod.present` and `kmod.absent`.

use pinch_sdk::prelude::*;

use crate::names::Names;
use crate::{Outcome, available, boot, built_in, insert, loaded, unload};

/// Keeps kernel modules loaded. In a name, `-` and `_` are the same.
#[state(example = "i2c-dev: {kmod.present: [persist: True]}")]
pub fn present(
    sys: &Inspect,
    name: String,
    /// Loads them at boot too.
    #[arg(default = false)]
    persist: bool,
    /// The modules, in place of `name`.
    mods: Option<OneOrMany<String>>,
) -> Result<Plan> {
    let (running, listed) = (loaded(sys)?, boot::list(sys)?);
    let (present, missing) =
        split(wanted(name, mods), &|name| running.has(name) && (!persist || listed.has(name)));
    let mut report = Report::default();
    report.state(&present, "already present");
    if missing.is_empty() {
        return Ok(report.done().into());
    }
    let mut forecast = report.clone();
    forecast.state(&missing, "set to be loaded");
    Ok(Plan::change(forecast.done().comment, move |sys| {
        let available = available(sys)?;
        let (missing, unavailable) = split(missing, &|name| available.has(name));
        report.state(&unavailable, "unavailable");
        report.has_failed = !unavailable.is_empty();
        report.attempt(&missing, ["load", "Loaded"], &|name| insert(sys, name, persist))?;
        let built_in = built_in(sys)?;
        let mut done = report.done();
        for name in missing.iter().filter(|name| built_in.has(name)) {
            done = done.warn(format!("{name} is built into the kernel, and needs no state"));
        }
        Ok(done)
    }))
}

/// Keeps kernel modules unloaded.
#[state(example = "snd_bcm2835: kmod.absent")]
pub fn absent(
    sys: &Inspect,
    name: String,
    /// Undoes the `persist` of `kmod.present`. It does not blacklist them.
    #[arg(default = false)]
    persist: bool,
    /// Comments their lines out, rather than deleting them.
    #[arg(default = true)]
    comment: bool,
    /// The modules, in place of `name`. They are unloaded in this order.
    mods: Option<OneOrMany<String>>,
) -> Result<Plan> {
    let (running, listed) = (loaded(sys)?, boot::list(sys)?);
    let (present, gone) =
        split(wanted(name, mods), &|name| running.has(name) || persist && listed.has(name));
    let mut forecast = Report::default();
    if present.is_empty() {
        forecast.state(&gone, "already removed");
        return Ok(forecast.done().into());
    }
    forecast.state(&present, "set to be removed");
    Ok(Plan::change(forecast.done().comment, move |sys| {
        let mut report = Report::default();
        let remove = |name: &str| unload(sys, name, persist, comment);
        report.attempt(&present, ["remove", "Removed"], &remove)?;
        Ok(report.done())
    }))
}

fn wanted(name: String, mods: Option<OneOrMany<String>>) -> Vec<String> {
    mods.map_or_else(|| vec![name], |mods| mods.0)
}

fn split(names: Vec<String>, test: &dyn Fn(&str) -> bool) -> (Vec<String>, Vec<String>) {
    names.into_iter().partition(|name| test(name))
}

#[derive(Default, Clone)]
struct Report {
    lines: Vec<String>,
    changes: Map,
    has_failed: bool,
}

impl Report {
    fn state(&mut self, names: &[String], condition: &str) {
        match names {
            [] => {}
            [name] => self.lines.push(format!("Kernel module {name} is {condition}")),
            _ => self.lines.push(format!("Kernel modules {} are {condition}", names.join(", "))),
        }
    }

    fn action(&mut self, action: &str, names: &[String]) {
        if !names.is_empty() {
            let plural = if names.len() > 1 { "s" } else { "" };
            self.lines.push(format!("{action} kernel module{plural} {}", names.join(", ")));
        }
    }

    fn attempt(
        &mut self,
        names: &[String],
        [verb, past]: [&str; 2],
        act: &dyn Fn(&str) -> Result<Outcome>,
    ) -> Result<()> {
        let (mut succeeded, mut idle, mut complaints) = (Vec::new(), Vec::new(), Vec::new());
        let mut affected = Names::default();
        for name in names {
            match act(name)? {
                // An earlier one may have brought it along.
                Ok(modules) if modules.0.is_empty() && !affected.has(name) => {
                    idle.push(name.clone())
                }
                Ok(modules) => {
                    modules.0.iter().for_each(|module| affected.add(module));
                    succeeded.push(name.clone());
                }
                Err(why) => {
                    complaints.push(format!("Failed to {verb} kernel module {name}: {why}"))
                }
            }
        }
        self.changes.extend(affected.0.into_iter().map(|name| (name, past.to_ascii_lowercase())));
        self.has_failed |= succeeded.len() < names.len();
        self.action(past, &succeeded);
        self.action(&format!("Failed to {verb}"), &idle);
        self.lines.extend(complaints);
        Ok(())
    }

    fn done(self) -> Done {
        let done = Done::new(self.lines.join("\n")).with_changes(self.changes);
        Done { result: Some(!self.has_failed), ..done }
    }
}
