//! Runs what an operator asked for, and words the result as Salt does.

use pinch_sdk::message::{Call, Intent, Role};
use pinch_sdk::{Args, Caller, Error, ErrorKind, Map, Result, Value, map, msgpack};

use super::Session;
use crate::loader::Names;
use crate::{arguments, schedule};

/// The most bytes of arguments that the return of a job that was not run repeats.
const ECHOED_ARGUMENTS_LIMIT: usize = 1 << 10;

pub struct Outcome {
    pub value: Value,
    pub retcode: i32,
    pub outputter: Option<String>,
}

/// An unknown name that starts some known ones is answered with their documentation.
pub fn call_for_operator(session: &Session, name: &str, args: Args) -> Result<Outcome> {
    let is_exempt = schedule::is_exempt_from_whitelist(&session.job, name);
    let caller = if is_exempt { Caller::Module } else { Caller::Operator };
    let (role, intent) = (Role::Function, Intent::Modify);
    let names = session.names();
    let address = match names.resolve(role, name, caller) {
        Ok(address) => address,
        Err(_) if session.job.is_cancelled() => return Err(Error::cancelled()),
        Err(error) => return similar_functions(&names, name, &error).map(failed).ok_or(error),
    };
    let outputter = session.outputter(name, &address)?;
    let reply = session.invoke(&address, Call { role, name: name.into(), args, caller, intent });
    // What a module makes of a killed program is no result.
    let reply = if session.job.is_cancelled() { Err(Error::cancelled()) } else { reply }?;
    let says_failed = ["result", "success"]
        .iter()
        .any(|key| reply.value.get(key).is_some_and(|flag| !flag.is_truthy()));
    let retcode = if reply.retcode == 0 { says_failed.into() } else { reply.retcode };
    Ok(Outcome { value: reply.value, retcode, outputter })
}

fn similar_functions(names: &Names, name: &str, error: &Error) -> Option<Value> {
    names.resolve(Role::Function, "sys.doc", Caller::Module).ok()?;
    // The name itself is there if a broken Python file stands before it.
    let similar = names.list(Role::Function, Caller::Operator, name).into_iter();
    let similar = similar.filter(|known| known != name);
    let mut docs: Map = similar.map(|known| (known.clone(), names.documentation(&known))).collect();
    (!docs.is_empty()).then(|| {
        docs.insert(name, &error.message);
        docs.into()
    })
}

fn failed(value: Value) -> Outcome {
    Outcome { value, retcode: 1, outputter: Some("nested".into()) }
}

fn explain(names: &Names, name: &str, error: &Error) -> String {
    match error.kind {
        ErrorKind::Unavailable => error.message.clone(),
        ErrorKind::Failed | ErrorKind::Cancelled => format!("ERROR: {error}"),
        ErrorKind::Invalid => format!("ERROR executing '{name}': {error}"),
        ErrorKind::Crashed => format!("The minion function caused an exception: {error}"),
        ErrorKind::Signature => {
            let usage = names.documentation(name).unwrap_or_default();
            format!("Passed invalid arguments to {name}: {error}\n{usage}")
        }
    }
}

/// Runs the session's publish, and gives the fields of its return.
pub fn execute(session: &Session) -> Map {
    let publish = session.job.publish();
    let arg = publish.get("arg").cloned().unwrap_or_default();
    let run = |name: &Value, arg: Option<&Value>| {
        let arg = arg.and_then(Value::as_list).unwrap_or_default();
        run_one(session, &publish, &name.to_string(), arg.to_vec())
    };
    let mut fields = match publish.get("fun").unwrap_or(&Value::Null) {
        Value::List(names) => {
            let args = arg.as_list().unwrap_or_default();
            let outcomes =
                names.iter().enumerate().map(|(place, name)| (name, run(name, args.get(place))));
            several(outcomes.collect(), session.minion.config.get("multifunc_ordered"))
        }
        name => single(run(name, Some(&arg))),
    };
    fields.extend(echoed(publish));
    super::cut_return(session.minion, &mut fields);
    fields
}

/// The return of a job that could not be run.
pub fn failure(mut publish: Map, error: &Error) -> Map {
    // Refusals take no slot, so nothing else bounds how many are in memory.
    if publish.get("arg").is_none_or(|arg| msgpack::encode(arg).len() > ECHOED_ARGUMENTS_LIMIT) {
        publish.insert("arg", Value::List(Vec::new()));
    }
    let mut fields = single(failed(format!("ERROR: {error}").into()));
    fields.extend(echoed(publish));
    fields
}

fn run_one(session: &Session, publish: &Map, name: &str, arg: Vec<Value>) -> Outcome {
    let (positional, keywords) = match session.job.own {
        Some(_) => schedule::split_arguments(arg),
        None => arguments::from_publish(arg),
    };
    let outcome = check_executors(publish)
        .and_then(|()| check_blackout(session, name))
        .and_then(|()| call_for_operator(session, name, Args::new(positional, keywords)));
    outcome.unwrap_or_else(|error| {
        // The other kinds may quote arguments, and so secrets.
        match error.kind {
            ErrorKind::Crashed => log::error!("Job {}: {name} {error}", session.job.jid),
            kind => log::info!("Job {}: {name} ended with an error: {kind:?}", session.job.jid),
        }
        failed(explain(&session.names(), name, &error).into())
    })
}

/// Running a job without its `sudo` or `splay` could do harm.
fn check_executors(publish: &Map) -> Result<()> {
    let executors = publish.get("module_executors").cloned().unwrap_or_default();
    match executors
        .parse::<pinch_sdk::OneOrMany<String>>()?
        .iter()
        .find(|name| *name != "direct_call")
    {
        Some(name) => Err(Error::invalid(format!("Executor '{name}' is not available"))),
        None => Ok(()),
    }
}

fn check_blackout(session: &Session, name: &str) -> Result<()> {
    let forbids = |facts: &Map| {
        let allowed =
            facts.get("minion_blackout_whitelist").and_then(Value::as_list).unwrap_or_default();
        facts.get("minion_blackout").is_some_and(Value::is_truthy)
            && name != "saltutil.refresh_pillar"
            && !allowed.contains(&name.into())
    };
    let minion = session.minion;
    if minion.pillar.peek().is_some_and(|pillar| forbids(&pillar)) || forbids(&minion.grains.peek())
    {
        return Err(Error::invalid(
            "Minion in blackout mode. It runs saltutil.refresh_pillar alone until minion_blackout is False in pillar and grains.",
        ));
    }
    Ok(())
}

fn single(Outcome { value, retcode, outputter }: Outcome) -> Map {
    let mut fields = map! { "success" => retcode == 0, "return" => value, "retcode" => retcode };
    fields.extend(outputter.map(|outputter| ("out", outputter)));
    fields
}

fn several(outcomes: Vec<(&Value, Outcome)>, as_lists: bool) -> Map {
    let column = |cell: fn(&Outcome) -> Value| {
        let cells = outcomes.iter().map(|(name, outcome)| (*name, cell(outcome)));
        if as_lists { cells.map(|(_, cell)| cell).collect() } else { Value::Map(cells.collect()) }
    };
    map! {
        "return" => column(|outcome| outcome.value.clone()),
        "retcode" => column(|outcome| outcome.retcode.into()),
        "success" => column(|outcome| (outcome.retcode == 0).into()),
    }
}

/// The parts of a publish that its return repeats.
fn echoed(mut publish: Map) -> Map {
    publish.retain(|key, value| key.as_str() != Some("metadata") || value.as_map().is_some());
    let mut fields = map! { "fun_args" => publish.remove("arg") };
    let names = ["jid", "fun", "user", "master_id", "metadata"];
    fields.extend(names.into_iter().filter_map(|name| Some((name, publish.remove(name)?))));
    fields
}
