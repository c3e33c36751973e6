//! The functions that change. As in Salt, a change lasts until a restart unless it is saved.

use pinch_sdk::message::Role;
use pinch_sdk::prelude::*;

use crate::register::{Register, module_of};

fn outcome(result: bool, comment: impl Into<String>) -> Map {
    map! { "comment" => comment.into(), "result" => result }
}

/// Why a beacon cannot be given this definition. `doing` is `adding` or `modifying`.
pub fn objection(
    sys: &Inspect,
    name: &str,
    definition: &Value,
    doing: &str,
) -> Result<Option<String>> {
    let module = module_of(name, definition);
    if !sys.exists(Role::Beacon, &format!("{module}.watch"))? {
        return Ok(Some(format!("Beacon \"{module}\" is not available.")));
    }
    let fault = sys.validate_beacon(&module, definition.clone()).err();
    Ok(fault.map(|fault| format!("Beacon {name} configuration invalid, not {doing}.\n{fault}")))
}

/// Starts a beacon.
#[function(example = "beacons.add memusage '[percent: 90%, interval: 60]'")]
pub fn add(
    sys: &Modify,
    name: String,
    /// Its settings, as a list of mappings.
    beacon_data: Value,
    #[arg(keyword, default = false)] test: bool,
) -> Result<Map> {
    let register = Register::open(sys)?;
    if register.get(&name).is_some() {
        return Ok(outcome(true, format!("Beacon {name} is already configured.")));
    }
    if let Some(objection) = objection(sys, &name, &beacon_data, "adding")? {
        return Ok(outcome(false, objection));
    }
    if test {
        return Ok(outcome(true, format!("Beacon: {name} would be added.")));
    }
    register.change(sys, map! { &name => beacon_data })?;
    Ok(outcome(true, format!("Added beacon: {name}.")))
}

/// Replaces a beacon's settings.
#[function(example = "beacons.modify memusage '[percent: 95%]'")]
pub fn modify(
    sys: &Modify,
    name: String,
    beacon_data: Value,
    #[arg(keyword, default = false)] test: bool,
) -> Result<Map> {
    let register = Register::open(sys)?;
    let Some(old) = register.get(&name) else {
        return Ok(outcome(true, format!("Beacon {name} is not configured.")));
    };
    if let Some(objection) = objection(sys, &name, &beacon_data, "modifying")? {
        return Ok(outcome(false, objection));
    }
    if test {
        return Ok(outcome(true, format!("Beacon: {name} would be modified.")));
    }
    if *old == beacon_data {
        return Ok(outcome(true, format!("Job {name} in correct state")));
    }
    let changes = difference(old, &beacon_data);
    let mut outcome = if register.pillar.contains_key(name.as_str()) {
        outcome(false, format!("Cannot modify beacon item {name}, it is configured in pillar."))
    } else {
        register.change(sys, map! { &name => beacon_data })?;
        outcome(true, format!("Modified beacon: {name}."))
    };
    outcome.insert("changes", changes);
    Ok(outcome)
}

pub fn difference(old: &Value, new: &Value) -> Map {
    let lines = |definition: &Value| -> String {
        let items = definition.as_list().unwrap_or_default().iter().filter_map(Value::as_map);
        items.flatten().map(|(name, value)| format!("{name}:{value}\n")).collect()
    };
    map! { "diff" => pinch_diff::unified(lines(old).as_bytes(), lines(new).as_bytes()) }
}

/// Ends a beacon.
#[function(example = "beacons.delete memusage")]
pub fn delete(
    sys: &Modify,
    name: String,
    #[arg(keyword, default = false)] test: bool,
) -> Result<Map> {
    let register = Register::open(sys)?;
    Ok(if test {
        outcome(true, format!("Beacon: {name} would be deleted."))
    } else if register.pillar.contains_key(name.as_str()) {
        outcome(false, in_pillar("delete", &name))
    } else {
        register.change(sys, map! { &name => () })?;
        outcome(true, format!("Deleted beacon: {name}."))
    })
}

pub fn in_pillar(verb: &str, name: &str) -> String {
    format!("Cannot {verb} beacon item {name}, it is configured in pillar.")
}

/// Writes the beacons that are not pillar's to `minion.d/beacons.conf`.
#[function(example = "beacons.save")]
pub fn save(sys: &Modify) -> Result<Map> {
    Ok(match Register::open(sys)?.save(sys) {
        Ok(file) => outcome(true, format!("Beacons saved to {}.", file.display())),
        Err(error) => outcome(false, format!("Unable to write to beacons file: {error}")),
    })
}

/// Ends every beacon that is not pillar's.
#[function(example = "beacons.reset")]
pub fn reset(sys: &Modify, #[arg(keyword, default = false)] test: bool) -> Result<Map> {
    if test {
        return Ok(outcome(true, "Beacons would be reset."));
    }
    let register = Register::open(sys)?;
    register.change(sys, register.own.keys().map(|name| (name, ())).collect())?;
    Ok(outcome(true, "Beacon configuration reset."))
}

/// Lets the beacons run again after `beacons.disable`.
#[function(example = "beacons.enable")]
pub fn enable(sys: &Modify, #[arg(keyword, default = false)] test: bool) -> Result<Map> {
    ENABLE.all(sys, test)
}

/// Stops all beacons.
#[function(example = "beacons.disable")]
pub fn disable(sys: &Modify, #[arg(keyword, default = false)] test: bool) -> Result<Map> {
    DISABLE.all(sys, test)
}

/// Lets one beacon run again.
#[function(example = "beacons.enable_beacon memusage")]
pub fn enable_beacon(
    sys: &Modify,
    name: String,
    #[arg(keyword, default = false)] test: bool,
) -> Result<Map> {
    ENABLE.one(sys, &name, test)
}

/// Stops one beacon, and keeps its settings.
#[function(example = "beacons.disable_beacon memusage")]
pub fn disable_beacon(
    sys: &Modify,
    name: String,
    #[arg(keyword, default = false)] test: bool,
) -> Result<Map> {
    DISABLE.one(sys, &name, test)
}

#[derive(Clone, Copy)]
pub struct Switch {
    pub on: bool,
    pub verb: &'static str,
    done: &'static str,
}

pub const ENABLE: Switch = Switch { on: true, verb: "enable", done: "Enabled" };
pub const DISABLE: Switch = Switch { on: false, verb: "disable", done: "Disabled" };

impl Switch {
    fn all(self, sys: &Modify, test: bool) -> Result<Map> {
        if test {
            return Ok(outcome(true, format!("Beacons would be {}d.", self.verb)));
        }
        Register::open(sys)?.change(sys, map! { "enabled" => self.on })?;
        Ok(outcome(true, format!("{} beacons on minion.", self.done)))
    }

    pub fn forecast(self, name: &str) -> String {
        format!("Beacon {name} would be {}d.", self.verb)
    }

    pub fn one(self, sys: &Modify, name: &str, test: bool) -> Result<Map> {
        if test {
            return Ok(outcome(true, self.forecast(name)));
        }
        let register = Register::open(sys)?;
        let Some(Value::List(mut items)) = register.get(name).cloned() else {
            return Ok(outcome(false, format!("Beacon {name} is not currently configured.")));
        };
        if register.pillar.contains_key(name) {
            return Ok(outcome(false, in_pillar(self.verb, name)));
        }
        match items
            .iter_mut()
            .filter_map(Value::as_map_mut)
            .rfind(|item| item.contains_key("enabled"))
        {
            Some(item) => drop(item.insert("enabled", self.on)),
            None => items.push(map! { "enabled" => self.on }.into()),
        }
        register.change(sys, map! { name => items })?;
        Ok(outcome(true, format!("{} beacon {name} on minion.", self.done)))
    }
}
