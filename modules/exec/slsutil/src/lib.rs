//! Helpers for templates and SLS files.
#![forbid(unsafe_code)]

mod comment;
mod serializers;
mod tree;

use std::path::PathBuf;

use comment::banner;
use pinch_merge::Strategy;
use pinch_sdk::prelude::*;
use serializers::{deserialize, serialize};
use tree::{dir_exists, file_exists, findup, path_exists};

pinch_sdk::module! {
    functions "slsutil": [
        update, merge, merge_all, renderer, serialize, deserialize, banner, boolstr, file_exists,
        dir_exists, path_exists, findup,
    ],
}

/// Lays `upd` over `dest`, which a template sees change, and returns the result.
#[function(example = "slsutil.update '{a: {b: 1}}' '{a: {c: 2}}'")]
fn update(
    dest: &mut Map,
    upd: Map,
    /// Merges the mappings within, where they would be replaced.
    #[arg(default = true)]
    recursive_update: bool,
    #[arg(default = false)] merge_lists: bool,
) -> Map {
    if recursive_update {
        pinch_merge::update(dest, upd, merge_lists);
    } else {
        dest.extend(upd);
    }
    dest.clone()
}

#[derive(ArgumentGroup)]
struct Merging {
    /// `smart`, `recurse`, `overwrite`, `list` or `none`.
    #[arg(default = "smart")]
    strategy: Value,
    /// The renderer that made the data.
    #[arg(default = "yaml")]
    renderer: String,
    #[arg(default = false)]
    merge_lists: bool,
}

impl Merging {
    fn strategy(&self, sys: &Inspect) -> Result<Strategy> {
        let name = self.strategy.to_string();
        if name == "aggregate" || name == "smart" && self.renderer.contains("yamlex") {
            return Err(Error::invalid("the aggregate strategy needs yamlex, which Pinch lacks"));
        }
        Ok(Strategy::from_name(&name).unwrap_or_else(|| {
            sys.warn(format!("Unknown merging strategy '{name}', fallback to recurse"));
            // Salt's fallback leaves out `merge_lists`.
            Strategy::None
        }))
    }
}

/// Returns `obj_a` with `obj_b` laid over it.
#[function(example = "slsutil.merge '{a: [1]}' '{a: [2]}' merge_lists=True")]
fn merge(
    sys: &Inspect,
    obj_a: &mut Map,
    obj_b: Map,
    #[arg(group)] merging: Merging,
) -> Result<Map> {
    let strategy = merging.strategy(sys)?;
    if strategy == Strategy::Overwrite {
        // Salt does this to the argument itself, and a template can see it.
        for (key, ours) in obj_a.iter_mut() {
            obj_b.get(key).inspect(|theirs| ours.clone_from(theirs));
        }
    }
    Ok(pinch_merge::merge(obj_a.clone(), obj_b, strategy, merging.merge_lists))
}

/// Merges a list of mappings, each over those before it.
#[function(example = "slsutil.merge_all '[{a: 1}, {b: 2}]'")]
fn merge_all(sys: &Inspect, lst: Vec<Map>, #[arg(group)] merging: Merging) -> Result<Map> {
    let strategy = merging.strategy(sys)?;
    let lay = |base, overlay| pinch_merge::merge(base, overlay, strategy, merging.merge_lists);
    Ok(lst.into_iter().fold(Map::new(), lay))
}

/// Passes a file or some text through the renderers, as if it were an SLS.
#[function(example = "slsutil.renderer salt://pump/map.jinja default_renderer=jinja")]
fn renderer(
    sys: &Inspect,
    /// A `salt://` address, another URL or a local path.
    path: Option<String>,
    string: Option<String>,
    /// The renderers to use if there is no `#!` line.
    #[arg(default = "jinja|yaml")]
    default_renderer: String,
    #[arg(keyword, default = "base")] saltenv: String,
    #[arg(keyword)] sls: Option<String>,
    /// Variables for the template. So is any other keyword.
    #[arg(keyword)]
    context: Option<Map>,
    #[arg(keywords)] mut variables: Map,
) -> Result<Value> {
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let (text, path) = match (given(path), given(string)) {
        (None, None) => return Err(Error::invalid("Must pass path or string.")),
        (Some(_), Some(_)) => return Err(Error::invalid("Must not pass both path and string.")),
        (None, Some(text)) => (text, None),
        (Some(address), None) => {
            let (local, name) = locate(sys, &address, &saltenv)?;
            if local
                .metadata()
                .is_ok_and(|file| !file.is_file() || file.len() > pinch_jinja::MAX_TEXT as u64)
            {
                bail!("{address} is not a file of at most {} MiB", pinch_jinja::MAX_TEXT >> 20);
            }
            (sys.read_text(local)?, Some(name))
        }
    };
    variables.extend(context.unwrap_or_default());
    sys.support("render.data", list![text, path, saltenv, sls, variables, default_renderer])
}

/// Where a file is on this device, and what to call it.
fn locate(sys: &Inspect, address: &str, saltenv: &str) -> Result<(PathBuf, String)> {
    let (local, name) = match address.split_once("://").unwrap_or(("file", address)) {
        ("file", path) => (path.into(), Some(path)),
        ("salt", rest) => {
            let (path, saltenv) = rest.split_once("?saltenv=").unwrap_or((rest, saltenv));
            (sys.support("fileclient.fetch", list![path, saltenv])?, Some(path))
        }
        _ => {
            let args = Args::new(list![address], map! { "saltenv" => saltenv });
            (sys.call_for_user(Caller::Module, "cp.get_url", args)?.value, None)
        }
    };
    match local.as_str() {
        Some(local) => Ok((local.into(), name.unwrap_or(local).into())),
        None => bail!("there is no {address} in the environment '{saltenv}'"),
    }
}

/// Returns one of two words, for a file that spells its booleans in its own way.
#[function(example = "slsutil.boolstr True true=on false=off")]
fn boolstr(
    value: Value,
    #[arg(name = "true", default = "true")] yes: Value,
    #[arg(name = "false", default = "false")] no: Value,
) -> Value {
    if value.is_truthy() { yes } else { no }
}
