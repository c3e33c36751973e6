//! The `grains` states.

use pinch_merge::split_path;
use pinch_sdk::prelude::*;

use crate::change;

/// A grain or a part of one, as it is now.
struct Grain {
    /// With `:` between its steps, whatever the state's delimiter.
    name: String,
    value: Option<Value>,
}

impl Grain {
    fn find(sys: &Inspect, name: &str, delimiter: &str) -> Result<Self> {
        let name = split_path(name, delimiter)?.join(":");
        Ok(Self { value: sys.grain(&name)?, name })
    }

    fn named(&self, mut done: Done) -> Done {
        done.extra.insert("name", &self.name);
        done
    }

    fn keep(&self, comment: impl Into<String>) -> Plan {
        self.named(Done::new(comment)).into()
    }

    fn fail(&self, comment: impl Into<String>) -> Plan {
        self.named(Done::failed(comment)).into()
    }

    fn not_a_list(&self) -> Plan {
        self.fail(format!("Grain {} is not a valid list", self.name))
    }

    /// `apply` is given the grain's name.
    fn change(self, forecast: String, changes: Map, apply: Apply) -> Plan {
        let forecast = Done { result: None, changes, ..Done::new(forecast) };
        Plan::with_forecast(self.named(forecast), move |sys| {
            apply(sys, self.name.clone()).map(|done| self.named(done))
        })
    }
}

type Apply = Box<dyn FnOnce(&Modify, String) -> Result<Done>>;

fn holds(items: &[Value], value: &Value) -> bool {
    items.iter().any(|item| item.python_eq(value))
}

/// `grains.set`, whose return is a state's.
fn set(sys: &Modify, name: &str, value: Value, force: bool, destructive: bool) -> Result<Done> {
    let mut outcome = change::set(sys, name.into(), value, force, destructive, ":".into())?;
    let mut take = |key| outcome.remove(key).unwrap_or_default();
    let (result, changes) = (take("result").as_bool(), take("changes").parse()?);
    Ok(Done { result, changes, ..Done::new(take("comment").to_string()) })
}

/// Fails unless a grain exists.
#[state(example = "site:hall: grains.exists")]
pub fn exists(
    sys: &Inspect,
    /// A name, or a path such as `site:hall`.
    name: String,
    #[arg(default = ":")] delimiter: String,
) -> Result<Plan> {
    let grain = Grain::find(sys, &name, &delimiter)?;
    Ok(match grain.value {
        Some(_) => grain.keep("Grain exists"),
        None => grain.fail("Grain does not exist"),
    })
}

/// Gives a grain a value.
#[state(example = "site:hall: {grains.present: [value: 4]}")]
pub fn present(
    sys: &Inspect,
    /// A name, or a path such as `site:hall`.
    name: String,
    value: Value,
    #[arg(default = ":")] delimiter: String,
    /// Allows replacing a list or a mapping, or replacing a plain value with one.
    #[arg(default = false)]
    force: bool,
) -> Result<Plan> {
    let grain = Grain::find(sys, &name, &delimiter)?;
    let (verb, changes) = match &grain.value {
        Some(old) if old.python_eq(&value) => return Ok(grain.keep("Grain is already set")),
        Some(_) => ("changed", map! { "changed" => map! { &grain.name => &value } }),
        None => ("added", map! { "new" => &grain.name }),
    };
    let forecast = format!("Grain {} is set to be {verb}", grain.name);
    let apply: Apply = Box::new(move |sys, name| {
        let comment = format!("Set grain {name} to {value}");
        let done = set(sys, &name, value, force, false)?;
        Ok(if done.changes.is_empty() { done } else { Done { comment, ..done } })
    });
    Ok(grain.change(forecast, changes, apply))
}

/// Keeps a value, or each of a list of them, in a grain that is a list. A missing grain is made.
#[state(example = "roles: {grains.list_present: [value: pump]}")]
pub fn list_present(
    sys: &Inspect,
    name: String,
    value: Value,
    #[arg(default = ":")] delimiter: String,
) -> Result<Plan> {
    let grain = Grain::find(sys, &name, &delimiter)?;
    let (name, old) = (&grain.name, grain.value.clone().unwrap_or_else(|| "".into()));
    if old.is_truthy() && old.as_list().is_none() {
        return Ok(grain.not_a_list());
    }
    let (known, missing) = sort_out(old.as_list().unwrap_or_default(), &value);
    let Some(missing) = missing else {
        return Ok(grain.keep(format!("Value {value} is already in grain {name} (or pending)")));
    };
    let mut comment = format!("Append value {missing} to grain {name}");
    if !known.is_empty() {
        comment = format!(
            "Removed value {} from update due to value found in \"{name}\" (or pending).\n{comment}",
            Value::List(known)
        );
    }
    let forecast = match old.is_truthy() {
        true => format!("Value {missing} is set to be appended to grain {name}"),
        false => format!("Grain {name} is set to be added"),
    };
    let apply: Apply = Box::new(move |sys, name| {
        let failure = format!("Failed append value {missing} to grain {name}");
        Ok(match change::append(sys, name, missing, false, ":".into())? {
            Value::Map(new) => Done::new(comment).with_changes(map! { "new" => new }),
            reason => Done::failed(failure).warn(reason.to_string()),
        })
    });
    Ok(grain.change(forecast, map! { "new" => old }, apply))
}

/// Of a value or a list of them: those that `items` has, and what is left to add.
fn sort_out(items: &[Value], value: &Value) -> (Vec<Value>, Option<Value>) {
    let (mut known, mut missing) = (Vec::new(), Vec::new());
    for one in value.as_list().unwrap_or(std::slice::from_ref(value)) {
        let is_known = holds(items, one) || holds(&missing, one);
        if is_known { &mut known } else { &mut missing }.push(one.clone());
    }
    let missing = match value {
        Value::List(_) if !missing.is_empty() => Some(missing.into()),
        _ => missing.pop(),
    };
    (known, missing)
}

/// Keeps a value, or each of a list of them, out of a grain that is a list.
#[state(example = "roles: {grains.list_absent: [value: pump]}")]
pub fn list_absent(
    sys: &Inspect,
    name: String,
    value: Value,
    #[arg(default = ":")] delimiter: String,
) -> Result<Plan> {
    let grain = Grain::find(sys, &name, &delimiter)?;
    let name = &grain.name;
    let items = match grain.value.as_ref().filter(|value| value.is_truthy()) {
        Some(Value::List(items)) => items,
        Some(_) => return Ok(grain.not_a_list()),
        None => return Ok(grain.keep(format!("Grain {name} does not exist"))),
    };
    let (mut pending, mut notes, mut deleted) = (Vec::new(), Vec::new(), Vec::new());
    for one in value.as_list().unwrap_or(std::slice::from_ref(&value)) {
        if holds(items, one) {
            pending.push(format!("Value {one} in grain {name} is set to be deleted"));
            notes.push(format!("Value {one} was deleted from grain {name}"));
            deleted.push(one.clone());
        } else {
            let note = format!("Value {one} is absent from grain {name}");
            pending.push(note.clone());
            notes.push(note);
        }
    }
    if deleted.is_empty() {
        return Ok(grain.keep(notes.join("\n")));
    }
    // A value that the list repeats must go as often.
    let doomed: Vec<_> = items.iter().filter(|item| holds(&deleted, item)).cloned().collect();
    let changes = map! { "deleted" => deleted };
    let done = Done::new(notes.join("\n")).with_changes(changes.clone());
    let apply: Apply = Box::new(move |sys, name| {
        for one in doomed {
            change::remove(sys, name.clone(), one, ":".into())?;
        }
        Ok(done)
    });
    Ok(grain.change(pending.join("\n"), changes, apply))
}

/// Sets a grain to `None`, or deletes it.
#[state(example = "role: {grains.absent: [destructive: True]}")]
pub fn absent(
    sys: &Inspect,
    name: String,
    /// Deletes the key too.
    #[arg(default = false)]
    destructive: bool,
    #[arg(default = ":")] delimiter: String,
    /// Needed for a list or a mapping.
    #[arg(default = false)]
    force: bool,
) -> Result<Plan> {
    let grain = Grain::find(sys, &name, &delimiter)?;
    let name = &grain.name;
    let (forecast, comment, changes) = match grain.value {
        None => return Ok(grain.keep(format!("Grain {name} does not exist"))),
        Some(_) if destructive => (
            format!("Grain {name} is set to be deleted"),
            format!("Grain {name} was deleted"),
            map! { "deleted" => name },
        ),
        Some(Value::Null) => return Ok(grain.keep("Grain is already set")),
        Some(_) => (
            format!("Value for grain {name} is set to be deleted (None)"),
            format!("Value for grain {name} was set to None"),
            map! { "grain" => name, "value" => () },
        ),
    };
    let done = Done::new(comment).with_changes(changes.clone());
    let apply: Apply = Box::new(move |sys, name| {
        let outcome = set(sys, &name, Value::Null, force, destructive)?;
        Ok(if outcome.result == Some(true) { done } else { outcome })
    });
    Ok(grain.change(forecast, changes, apply))
}

/// Adds a value to a grain that exists and is a list.
#[state(example = "roles: {grains.append: [value: pump]}")]
pub fn append(
    sys: &Inspect,
    name: String,
    value: Value,
    /// Makes a grain that is not a list into one.
    #[arg(default = false)]
    convert: bool,
    #[arg(default = ":")] delimiter: String,
) -> Result<Plan> {
    let grain = Grain::find(sys, &name, &delimiter)?;
    let name = &grain.name;
    let (forecast, missing) = match &grain.value {
        None => return Ok(grain.fail(format!("Grain {name} does not exist"))),
        Some(Value::List(items)) => (
            format!("Value {value} in grain {name} is set to be added"),
            sort_out(items, &value).1.filter(|_| !holds(items, &value)),
        ),
        Some(_) if convert => (
            format!("Grain {name} is set to be converted to list and value {value} will be added"),
            Some(value.clone()),
        ),
        Some(_) => return Ok(grain.not_a_list()),
    };
    let Some(missing) = missing else {
        return Ok(grain.keep(format!("Value {value} is already in the list for grain {name}")));
    };
    let changes = map! { "added" => &missing };
    let done = Done::new(format!("Value {missing} was added to grain {name}"));
    let done = done.with_changes(changes.clone());
    let apply: Apply = Box::new(move |sys, name| {
        // As a list, so that a plain grain which equals the value is converted all the same.
        let several = if missing.as_list().is_some() { missing } else { list![missing].into() };
        Ok(match change::append(sys, name, several, convert, ":".into())? {
            Value::Map(_) => done,
            reason => Done::failed(reason.to_string()),
        })
    });
    Ok(grain.change(forecast, changes, apply))
}
