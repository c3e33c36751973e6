//! The `event` states.

use pinch_sdk::prelude::*;

/// Fires the event `name` in every run. It takes the other arguments of the function `event.send`.
#[state(example = "pump/configured: {event.send: [data: {rate: 3}]}")]
pub fn send(
    name: String,
    data: Option<Value>,
    /// Whether the event counts as a change.
    #[arg(default = true)]
    show_changed: bool,
    #[arg(keywords)] mut keywords: Map,
) -> Result<Plan> {
    let mut changes = Map::new();
    if show_changed {
        changes = map! { "tag" => &name, "data" => data.clone() };
    }
    keywords.insert("data", data);
    let reported = changes.clone();
    let plan = Plan::change("Event would have been fired", move |sys| {
        sys.call("event.send", Args::new(list![name], keywords))?;
        Ok(Done::new("Event fired").with_changes(reported))
    });
    Ok(plan.predicting(changes))
}

/// The same as `event.send`.
#[state]
pub fn fire_master(
    name: String,
    data: Option<Value>,
    #[arg(default = true)] show_changed: bool,
    #[arg(keywords)] keywords: Map,
) -> Result<Plan> {
    send(name, data, show_changed, keywords)
}

/// As `event.send`, but only when a watched state changes.
#[state]
pub fn wait(_name: Value, #[arg(keywords)] _kwargs: Map) -> Result<Plan> {
    Ok(Plan::keep(""))
}

/// Fires the event of a state that watches a change.
#[state]
pub fn mod_watch(
    name: String,
    data: Option<Value>,
    #[arg(default = true)] show_changed: bool,
    #[arg(name = "__reqs__", keyword)] requisites: Option<Map>,
    #[arg(keywords)] mut keywords: Map,
) -> Result<Plan> {
    // It tells a reactor which states were watched.
    keywords.extend(requisites.map(|watched| ("__reqs__", as_in_salt(watched))));
    send(name, data, show_changed, keywords)
}

/// Drops the note that Pinch's state engine adds to each watched state.
fn as_in_salt(mut requisites: Map) -> Map {
    for (_, states) in requisites.iter_mut() {
        if let Value::List(states) = states {
            for state in states.iter_mut().filter_map(Value::as_map_mut) {
                state.remove("__changed__");
            }
        }
    }
    requisites
}
