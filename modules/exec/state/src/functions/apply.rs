//! The functions that apply states.

use pinch_sdk::prelude::*;

use super::{STATE_FAILURE, compile, conclude, disable, match_top, render_named, within_run};
use crate::graph::Graph;
use crate::high::{High, Source};
use crate::lock::{self, RunLock};
use crate::low::Chunk;
use crate::run::{self, Applier, Report};
use crate::settings::{Names, RunArgs, Settings};
use crate::sls::{Fetched, Library, Rendering};
use crate::{Attempt, Stop, offline, sync};

/// What to leave out of a run.
#[derive(ArgumentGroup)]
pub struct Selection {
    /// SLS names to leave out, or a list of `{sls: name}` and `{id: name}`.
    #[arg(keyword)]
    exclude: Option<Value>,
    /// For a highstate: apply only these of its SLS names.
    #[arg(keyword)]
    whitelist: Option<Names>,
}

impl Selection {
    fn variant(&self, mut variant: Map) -> Map {
        variant.extend(self.exclude.as_ref().map(|exclude| ("exclude", exclude)));
        variant.extend(self.whitelist.as_ref().map(|names| ("whitelist", names.0.clone())));
        variant
    }

    fn exclude_from(&self, high: &mut High) -> Result<()> {
        match self.exclude.clone().filter(Value::is_truthy) {
            Some(Value::List(entries)) => high.exclude(entries),
            Some(text) => {
                high.exclude(text.parse::<Names>()?.0.into_iter().map(Value::Str).collect())
            }
            None => {}
        }
        Ok(())
    }
}

/// As [`within_run`], while no other run is going.
fn exclusively(
    sys: &Modify,
    args: RunArgs,
    default_saltenv: Option<&str>,
    work: impl FnOnce(&mut Settings) -> Attempt<Value>,
) -> Result<Value> {
    match RunLock::acquire(sys, &args) {
        Ok(_held) => within_run(sys, args, default_saltenv, work),
        Err(stop) => conclude(sys, Err(stop)),
    }
}

pub fn run_high(sys: &Modify, settings: &Settings, high: High) -> Attempt<Value> {
    let applier = Applier::new(sys, settings)?;
    let graph = compile(&applier, high)?;
    run_graph(applier, &graph)
}

fn run_graph(applier: Applier, graph: &Graph) -> Attempt<Value> {
    let (sys, terse) = (applier.sys, applier.settings.terse);
    let Report { mut results, failed } = run::apply(applier, graph)?;
    sys.set_retcode(if failed { STATE_FAILURE } else { 0 });
    if terse {
        let is = |result: &Value, key| result.get(key).is_some_and(Value::is_truthy);
        results.retain(|_, result| !is(result, "result") || is(result, "changes"));
    }
    Ok(results.into())
}

/// Applies the named SLS files or, with none, all that the top file gives this minion.
#[function(example = "state.apply web,monitoring test=True", outputter = "highstate")]
pub fn apply(
    sys: &Modify,
    mods: Option<Names>,
    #[arg(group)] args: RunArgs,
    #[arg(group)] selection: Selection,
) -> Result<Value> {
    match mods.filter(|names| names.0.iter().any(|name| !name.is_empty())) {
        Some(names) => sls(sys, names, args, selection),
        None => highstate(sys, args, selection),
    }
}

/// `state.apply` with `test=True`.
#[function(example = "state.test web", outputter = "highstate")]
pub fn test(
    sys: &Modify,
    mods: Option<Names>,
    #[arg(group)] args: RunArgs,
    #[arg(group)] selection: Selection,
) -> Result<Value> {
    let mut args = args;
    args.test = Some(true.into());
    apply(sys, mods, args, selection)
}

/// Applies all that the top file gives this minion.
#[function(example = "state.highstate", outputter = "highstate")]
pub fn highstate(
    sys: &Modify,
    #[arg(group)] args: RunArgs,
    #[arg(group)] selection: Selection,
) -> Result<Value> {
    if disable::patterns(sys)?.iter().any(|pattern| pattern == "highstate") {
        let name = "Salt highstate run is disabled. To re-enable, run state.enable highstate";
        return Ok(map! { "name" => name, "result" => "False", "comment" => "Disabled" }.into());
    }
    let variant = args.variant().map(|variant| selection.variant(variant));
    let compile = |settings: &mut Settings| compile_top(sys, settings, None, &selection);
    match RunLock::acquire(sys, &args) {
        Ok(_held) => offline::highstate(sys, args, variant, compile),
        Err(stop) => conclude(sys, Err(stop)),
    }
}

/// A highstate from another top file.
#[function(example = "state.top staging-top.sls", outputter = "highstate")]
pub fn top(
    sys: &Modify,
    topfn: String,
    #[arg(group)] args: RunArgs,
    #[arg(group)] selection: Selection,
) -> Result<Value> {
    exclusively(sys, args, None, |settings| {
        let high = compile_top(sys, settings, Some(&topfn), &selection)?;
        run_high(sys, settings, high)
    })
}

fn compile_top(
    sys: &Modify,
    settings: &mut Settings,
    file: Option<&str>,
    selection: &Selection,
) -> Attempt<High> {
    let (mut library, mut matches) = match_top(sys, settings, file)?;
    if matches.is_empty() {
        return Err(Stop::NoStates(
            "No Top file or master_tops data matches found. Please see master log for details.",
        ));
    }
    if let Some(Names(whitelist)) = &selection.whitelist {
        matches.iter_mut().for_each(|(_, names)| names.retain(|name| whitelist.contains(name)));
    }
    sync::before_highstate(sys, settings, &matches)?;
    let mut high = Rendering::new(&mut library)?.render_all(&matches)?;
    selection.exclude_from(&mut high)?;
    if high.is_empty() { Err(Stop::NoStates("No states found for this minion")) } else { Ok(high) }
}

/// Applies the named SLS files.
#[function(example = "state.sls web,monitoring", outputter = "highstate")]
pub fn sls(
    sys: &Modify,
    mods: Names,
    #[arg(group)] args: RunArgs,
    #[arg(group)] selection: Selection,
) -> Result<Value> {
    if selection.whitelist.is_some() {
        return Err(Error::invalid("whitelist applies to a highstate alone"));
    }
    exclusively(sys, args, Some("base"), |settings| {
        disable::check_files(sys, &mods)?;
        let mut high = render_named(sys, settings, mods)?;
        selection.exclude_from(&mut high)?;
        run_high(sys, settings, high)
    })
}

/// Applies one ID from the named SLS files, after the states that it depends on.
#[function(example = "state.sls_id nginx web", outputter = "highstate")]
pub fn sls_id(
    sys: &Modify,
    id_: String,
    mods: Names,
    #[arg(group)] args: RunArgs,
) -> Result<Value> {
    let names = mods.0.join(",");
    exclusively(sys, args, Some("base"), |settings| {
        let high = render_named(sys, settings, mods)?;
        let applier = Applier::new(sys, settings)?;
        let mut graph = compile(&applier, high)?;
        graph.keep_only(&id_);
        if graph.order.is_empty() {
            let saltenv = settings.saltenv.as_deref().unwrap_or_default();
            return Err(Error::invalid(format!(
                "No matches for ID '{id_}' found in SLS '{names}' within saltenv '{saltenv}'"
            ))
            .into());
        }
        run_graph(applier, &graph)
    })
}

/// Applies one state, whose arguments are the other keywords.
#[function(example = "state.single pkg.installed name=vim", outputter = "highstate")]
pub fn single(
    sys: &Modify,
    fun: String,
    name: Value,
    #[arg(group)] args: RunArgs,
    #[arg(keywords)] mut kwargs: Map,
) -> Result<Value> {
    let Some((state, function)) = fun.split_once('.') else {
        sys.set_retcode(super::COMPILE_ERROR);
        return Ok("Invalid function passed".into());
    };
    kwargs.extend(map! { "state" => state, "fun" => function, "__id__" => &name, "name" => name });
    let chunk = Chunk(kwargs);
    exclusively(sys, args, None, |settings| {
        Ok(map! { chunk.tag() => run_alone(sys, settings, &chunk)? }.into())
    })
}

/// Applies one low chunk: a map of `state`, `fun`, `name` and the state's arguments.
#[function(example = "state.low '{state: pkg, fun: installed, name: vim}'")]
pub fn low(sys: &Modify, mut data: Map, #[arg(group)] args: RunArgs) -> Result<Value> {
    let missing = ["state", "fun", "name"].into_iter().filter(|key| !data.contains_key(*key));
    let faults = missing.map(|key| format!("Missing \"{key}\" data")).collect();
    data.get_or_insert("__id__", data.get("name").cloned());
    exclusively(sys, args, None, |settings| {
        Ok(run_alone(sys, settings, &crate::unless_faults(faults, Chunk(data))?)?.into())
    })
}

fn run_alone(sys: &Modify, settings: &Settings, chunk: &Chunk) -> Attempt<Map> {
    let applier = Applier::new(sys, settings)?;
    applier.verify(chunk)?;
    let result = applier.apply(chunk, &Map::new)?;
    sys.set_retcode(if result.get("result") == Some(&false.into()) { STATE_FAILURE } else { 0 });
    Ok(result)
}

/// Applies high data, as `state.show_sls` gives it.
#[function(example = "state.high '{vim: {pkg: [installed]}}'")]
pub fn high(sys: &Modify, data: Map, #[arg(group)] args: RunArgs) -> Result<Value> {
    exclusively(sys, args, None, |settings| run_high(sys, settings, High::from_data(data)))
}

/// Applies an SLS file that is on the minion's own disk.
#[function(example = "state.template /root/setup.sls", outputter = "highstate")]
pub fn template(sys: &Modify, tem: String, #[arg(group)] args: RunArgs) -> Result<Value> {
    let path = if tem.ends_with(".sls") { tem } else { tem + ".sls" };
    let file = Fetched { local: path.clone(), path };
    run_template(sys, args, &file.path, |library, saltenv| {
        library.render(&file, saltenv, &file.path)
    })
}

/// Applies the text of an SLS file.
#[function(example = "state.template_str 'vim: pkg.installed'", outputter = "highstate")]
pub fn template_str(sys: &Modify, tem: Value, #[arg(group)] args: RunArgs) -> Result<Value> {
    run_template(sys, args, "<template-str>", |library, saltenv| match tem {
        Value::Str(text) => library.render_text(&text, None, saltenv, ""),
        // The command line has read it as YAML already.
        data => Ok(Ok(data)),
    })
}

fn run_template(
    sys: &Modify,
    args: RunArgs,
    sls: &str,
    render: impl FnOnce(&Library, &str) -> Result<Result<Value>>,
) -> Result<Value> {
    exclusively(sys, args, Some("base"), |settings| {
        settings.prepare_rendering(sys)?;
        let (mut library, saltenv) =
            (Library::new(sys), settings.saltenv.as_deref().unwrap_or_default());
        let rendered = render(&library, saltenv)?;
        run_high(
            sys,
            settings,
            Rendering::new(&mut library)?.render_one(&Source { saltenv, sls }, rendered)?,
        )
    })
}

/// Describes the state run in progress, in a list that is empty if there is none.
#[function(example = "state.running")]
pub fn running(sys: &Inspect, #[arg(default = false)] concurrent: bool) -> Result<Vec<String>> {
    Ok(if concurrent { Vec::new() } else { lock::holder(sys)?.into_iter().collect() })
}
