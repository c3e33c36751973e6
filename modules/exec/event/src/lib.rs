//! Events for the master's bus, where reactors hear them.
#![forbid(unsafe_code)]

mod local;
mod states;

use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    functions "event": [send, fire_master, local::fire],
    states "event": [states::send, states::fire_master, states::wait, states::mod_watch],
}

#[derive(ArgumentGroup)]
struct Contents {
    /// A mapping.
    data: Option<Value>,
    /// Fields that go beside `data` in the event.
    preload: Option<Value>,
    /// Adds the environment: `True` for all of it, or a list of names.
    #[arg(default = false)]
    with_env: Value,
    /// The same for grains.
    #[arg(default = false)]
    with_grains: Value,
    /// The same for pillar.
    #[arg(default = false)]
    with_pillar: Value,
}

/// Fires an event with a mapping as its data. If the master is away, the event waits in the outbox.
#[function(example = "event.send pump/dry '{level: 3}' with_grains='[id]'")]
fn send(
    sys: &Modify,
    tag: String,
    #[arg(group)] contents: Contents,
    /// Adds `saltenv` and `pillarenv`.
    #[arg(default = false)]
    with_env_opts: bool,
    /// More data.
    #[arg(keywords)]
    keywords: Map,
) -> Result<bool> {
    let mut data = Map::new();
    data.extend(chosen("environ", &contents.with_env, || {
        sys.query("environ.items", list![])?.parse()
    })?);
    data.extend(chosen("grains", &contents.with_grains, || sys.whole(Tree::Grains))?);
    data.extend(chosen("pillar", &contents.with_pillar, || sys.whole(Tree::Pillar))?);
    for name in ["saltenv", "pillarenv"].into_iter().filter(|_| with_env_opts) {
        data.insert(name, sys.option::<Value>(name)?);
    }
    data.extend(keywords);
    data.extend(publish_keywords(sys)?);
    match contents.data {
        Some(Value::Map(given)) => data.extend(given),
        Some(_) => sys.warn(format!("The data of the event {tag} is left out: it is no mapping")),
        None => {}
    }
    // Without a master Salt reports success too, and a state tree should not fail over it.
    fire_master(sys, data.into(), tag, contents.preload).map(|_| true)
}

/// Fires an event with any value as its data. Returns `False` on a masterless minion.
#[function(example = "event.fire_master '{level: 3}' pump/dry")]
fn fire_master(
    sys: &Modify,
    data: Value,
    tag: String,
    /// Fields that go beside `data` in the event.
    preload: Option<Value>,
) -> Result<bool> {
    if tag.is_empty() {
        return Err(Error::invalid("an event needs a tag"));
    }
    let extra =
        preload.filter(Value::is_truthy).map(Value::parse).transpose().context("preload")?;
    let data = if data.is_truthy() { data } else { Map::new().into() };
    let is_sent = sys.send_event(&tag, data, extra.unwrap_or_default())?;
    if !is_sent {
        sys.warn(format!("The event {tag} goes nowhere: the minion is masterless"));
    }
    Ok(is_sent)
}

/// All of a tree, the listed keys of it, or nothing.
fn chosen(
    name: &'static str,
    wanted: &Value,
    tree: impl FnOnce() -> Result<Map>,
) -> Result<Option<(&'static str, Map)>> {
    let keys = wanted.as_list();
    // Salt takes one bare name for `True`, and would send every secret in pillar.
    let is_all = || wanted.clone().parse::<bool>().map_err(|_| wanted.mismatch("True or a list"));
    if !keys.map_or_else(is_all, |keys| Ok(!keys.is_empty())).context(name)? {
        return Ok(None);
    }
    let mut tree = tree()?;
    tree.retain(|key, _| keys.is_none_or(|keys| keys.contains(key)));
    Ok(Some((name, tree)))
}

/// Salt hands the job's own fields to a function that the operator calls, and reactors read them.
fn publish_keywords(sys: &Inspect) -> Result<Map> {
    if sys.caller() != Caller::Operator {
        return Ok(Map::new());
    }
    let mut publish = sys.whole(Tree::Publish)?;
    if publish.contains_key("schedule") {
        // A scheduled job has them as `fun_args`.
        publish.remove("arg");
    }
    Ok(publish.into_iter().map(|(name, value)| (format!("__pub_{name}"), value)).collect())
}
