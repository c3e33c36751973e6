//! `pinch status`, `pinch gc` and `pinch modules`.

use pinch_sdk::message::Sweep;
use pinch_sdk::{Map, Result, Value, bail};

use super::load;
use super::options::Inspect;
use crate::control::{self, Order};
use crate::loader::Loader;
use crate::stores;

pub fn status(inspect: &Inspect) -> Result<i32> {
    let config = load(&inspect.common, Map::new())?;
    let Some(status) = control::ask(&config, &Order::Status)? else {
        bail!("no agent is running with the configuration in {}", config.dir.display());
    };
    inspect.output.show(&status, &inspect.output.style(&config, None)?).map(|()| 0)
}

/// Asks the agent, which knows how the clock has jumped. Without one, makes the pass itself.
pub fn gc(inspect: &Inspect) -> Result<i32> {
    let config = load(&inspect.common, Map::new())?;
    let report = match control::ask(&config, &Order::Collect(Sweep::Garbage))? {
        Some(report) => report.parse()?,
        None => stores::collect(&config, Sweep::Garbage)?,
    };
    let failed = report.values().any(|store| store.get("error").is_some());
    inspect.output.show(&report.into(), &inspect.output.style(&config, None)?)?;
    Ok(failed.into())
}

/// Asks the agent, which alone knows what is loaded. Without one, shows what it would find.
pub fn modules(inspect: &Inspect) -> Result<i32> {
    let config = load(&inspect.common, Map::new())?;
    let from_agent = control::ask(&config, &Order::Modules).unwrap_or_else(|error| {
        log::warn!("Loaded modules are shown as available: {error}");
        None
    });
    let report = from_agent.unwrap_or_else(|| {
        let (loader, warnings) = Loader::new(&config);
        let index = loader.index();
        warnings
            .iter()
            .chain(&index.policy.unknown_names)
            .for_each(|warning| log::warn!("{warning}"));
        loader.report().into()
    });
    match inspect.output.out {
        Some(_) => inspect.output.show(&report, &inspect.output.style(&config, None)?)?,
        None => inspect.output.write(&table(&report.parse()?))?,
    }
    Ok(0)
}

fn table(report: &Map) -> String {
    let cell = |value: Option<&Value>| match value {
        Some(Value::List(items)) => {
            items.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
        }
        Some(Value::Str(text)) => text.clone(),
        _ => String::new(),
    };
    let mut rows = vec![["FILE", "ALIASES", "STATE", "WHY"].map(String::from)];
    for (file, row) in report {
        rows.push([Some(file), row.get("aliases"), row.get("state"), row.get("reason")].map(cell));
    }
    let [first, second, third] =
        [0, 1, 2].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let line = |[file, aliases, state, why]: &[String; 4]| {
        format!("{file:first$}  {aliases:second$}  {state:third$}  {why}").trim_end().to_owned()
            + "\n"
    };
    rows.iter().map(line).collect()
}
