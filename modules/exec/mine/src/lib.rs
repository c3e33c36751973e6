//! The mine: what minions publish for each other's templates.
#![forbid(unsafe_code)]

mod definition;
mod local;

use definition::Definition;
use pinch_sdk::message::Target;
use pinch_sdk::prelude::*;

pinch_sdk::module! { functions "mine": [get, send, update, delete, flush, valid] }

/// Returns what the targeted minions have stored under a name, by minion.
#[function(example = "mine.get 'role:pump' network.ip_addrs tgt_type=grain")]
fn get(
    sys: &Inspect,
    tgt: Value,
    /// With several names, the result is by name and then by minion.
    fun: Value,
    #[arg(default = "glob")] tgt_type: String,
    /// Leaves this minion out.
    #[arg(default = false)]
    exclude_minion: bool,
) -> Result<Value> {
    let id: String = sys.option("id")?;
    if is_local(sys)? {
        let target = Target { kind: tgt_type, expression: tgt, ..Target::default() };
        let is_wanted = !exclude_minion && sys.matches(target)?;
        return Ok(if is_wanted { local::get(sys, &id, fun)? } else { Map::new() }.into());
    }
    let request = map! { "tgt" => tgt, "fun" => fun, "tgt_type" => tgt_type };
    let mut found = sys.ask_master("_mine_get", request)?;
    if exclude_minion && let Some(by_minion) = found.as_map_mut() {
        by_minion.remove(&id);
    }
    Ok(found)
}

/// Calls a function and stores its result under `name`.
#[function(example = "mine.send network.ip_addrs eth0")]
fn send(
    sys: &Modify,
    name: String,
    #[arg(rest)] args: Vec<Value>,
    /// The function's own, and `mine_function`, `allow_tgt` and `allow_tgt_type`.
    #[arg(keywords)]
    keywords: Map,
) -> Result<bool> {
    match Definition::new(args, keywords).evaluate(sys, &name) {
        Some(entry) => store(sys, map! { name => entry }, false),
        None => Ok(false),
    }
}

/// Calls the functions in `mine_functions` and stores their results.
#[function(example = "mine.update")]
fn update(
    sys: &Modify,
    /// Drops everything else that this minion has stored.
    #[arg(default = false)]
    clear: bool,
    /// Stands in for the configured ones.
    mine_functions: Option<Value>,
) -> Result<Option<bool>> {
    let functions = match mine_functions.filter(Value::is_truthy) {
        Some(Value::List(names)) => names.into_iter().map(|name| (name, ())).collect(),
        Some(functions) => functions.parse().context("mine_functions")?,
        None => configured(sys)?,
    };
    if functions.is_empty() {
        return Ok(None);
    }
    let evaluate = |(name, definition): (Value, Value)| {
        let entry = Definition::parse(definition).evaluate(sys, &name.to_string())?;
        Some((name, entry))
    };
    store(sys, functions.into_iter().filter_map(evaluate).collect(), clear).map(Some)
}

/// Drops what this minion has stored under one name.
#[function(example = "mine.delete network.ip_addrs")]
fn delete(sys: &Modify, fun: String) -> Result<bool> {
    if is_local(sys)? {
        return local::change(sys, |mine| drop(mine.remove(&fun)));
    }
    tell_master(sys, "_mine_delete", map! { "fun" => fun })
}

/// Drops everything that this minion has stored.
#[function(example = "mine.flush")]
fn flush(sys: &Modify) -> Result<bool> {
    if is_local(sys)? {
        return local::change(sys, |mine| *mine = Map::new());
    }
    tell_master(sys, "_mine_flush", Map::new())
}

/// Returns the entries of `mine_functions` whose function exists.
#[function(example = "mine.valid")]
fn valid(sys: &Inspect) -> Result<Option<Map>> {
    let functions = configured(sys)?;
    let describe = |(name, written): (&Value, &Value)| {
        let definition = Definition::parse(written.clone());
        let exists = definition.exists(sys, &name.to_string());
        exists.then(|| (name.clone(), definition.describe(written)))
    };
    Ok((!functions.is_empty()).then(|| functions.iter().filter_map(describe).collect()))
}

fn is_local(sys: &Inspect) -> Result<bool> {
    Ok(sys.option::<String>("file_client")? == "local")
}

fn configured(sys: &Inspect) -> Result<Map> {
    let functions = sys.query("config.merge", list!["mine_functions", Map::new()])?;
    Ok(functions.parse::<Option<Map>>().context("mine_functions")?.unwrap_or_default())
}

fn store(sys: &Modify, entries: Map, clear: bool) -> Result<bool> {
    // A master that is asked to clear and store at once does neither.
    if clear {
        flush(sys)?;
    }
    if is_local(sys)? {
        return local::change(sys, |mine| mine.extend(entries));
    }
    tell_master(sys, "_mine", map! { "data" => entries, "clear" => false })
}

fn tell_master(sys: &Modify, command: &str, fields: Map) -> Result<bool> {
    Ok(sys.ask_master(command, fields)?.is_truthy())
}
