//! The old syntax: `name` is the function, and the state's other keywords are its arguments.

use pinch_sdk::ErrorKind;
use pinch_sdk::manifest::{Parameter, ParameterKind};
use pinch_sdk::prelude::*;

use crate::{invoke, parameters_of, reports_failure};

/// These mean something to the engine, so a function gets them as `m_name` and so on.
const RESERVED: [&str; 5] = ["name", "names", "fun", "state", "saltenv"];

pub fn plan(sys: &Inspect, function: String, mut given: Map) -> Result<Plan> {
    let Some(parameters) = parameters_of(sys, &function)? else {
        return Ok(Plan::fail(format!("Module function {function} is not available")));
    };
    let args = bind(&parameters, &mut given);
    if given.remove("returner").is_some_and(|returner| returner.is_truthy()) {
        bail!("Pinch has no returners, so {function} was not called; remove 'returner'");
    }
    let warning = |name| format!("'{name}' is not an argument of {function} and was ignored");
    let warnings = given.keys().map(warning).fold(Done::new(""), Done::warn).extra;
    let forecast = Done::new(format!("Module function {function} is set to execute"));
    let forecast = Done { result: None, extra: warnings.clone(), ..forecast };
    Ok(Plan::with_forecast(forecast, move |sys| {
        let done = match args {
            Ok(args) => call(sys, &function, args)?,
            Err(error) => Done::failed(error.message),
        };
        Ok(Done { extra: warnings, ..done })
    }))
}

fn call(sys: &Modify, function: &str, args: Args) -> Result<Done> {
    match invoke(sys, function, args) {
        Ok(returned) => Ok(Done {
            result: Some(!reports_failure(&returned)),
            changes: map! { "ret" => returned },
            ..Done::new(format!("Module function {function} executed"))
        }),
        Err(error) if error.kind == ErrorKind::Cancelled => Err(error),
        Err(error) => Ok(Done::failed(format!(
            "Module function {function} threw an exception. Exception: {error}"
        ))),
    }
}

fn keyword_for(parameter: &Parameter) -> String {
    let prefix = if RESERVED.contains(&parameter.name.as_str()) { "m_" } else { "" };
    format!("{prefix}{}", parameter.name)
}

/// Leaves in `given` what the function has no use for.
fn bind(parameters: &[Parameter], given: &mut Map) -> Result<Args> {
    let of_kind = |kind| parameters.iter().filter(move |one| one.kind == kind);
    let named = || of_kind(ParameterKind::Plain).chain(of_kind(ParameterKind::Keyword));
    let mut args = Args::default();
    args.keywords
        .extend(named().filter_map(|one| Some((&one.name, given.remove(&keyword_for(one))?))));
    let rest = of_kind(ParameterKind::Rest).next();
    let rest = rest.and_then(|one| Some((&one.name, given.remove(&keyword_for(one))?)));
    let catch_all = of_kind(ParameterKind::Keywords).next();
    let more = given.remove("kwargs").or_else(|| given.remove(&catch_all?.name));

    let missing =
        named().filter(|one| one.default.is_none() && !args.keywords.contains_key(&one.name));
    let missing: Vec<_> = missing.map(keyword_for).collect();
    if !missing.is_empty() {
        bail!("The following arguments are missing: {}", missing.join(" "));
    }
    let more = more.map_or(Ok(Map::new()), Value::parse);
    let Ok(more) = more else { bail!("'kwargs' must be a dict.") };
    for (name, value) in more {
        let is_taken = catch_all.is_some() || named().any(|one| name.as_str() == Some(&one.name));
        if is_taken { &mut args.keywords } else { &mut *given }.insert(name, value);
    }
    if let Some((name, rest)) = rest {
        let Value::List(rest) = rest else { bail!("'{name}' must be a list.") };
        // What comes before them must go by position too, where `None` asks for the default.
        let before = of_kind(ParameterKind::Plain).map(|one| args.keywords.remove(&one.name));
        args.positional = before.map(Option::unwrap_or_default).chain(rest).collect();
    }
    Ok(args)
}
