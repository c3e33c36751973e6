//! What Python code may ask of the agent.

use std::path::PathBuf;

use pinch_sdk::message::{Level, Role, Tree};
use pinch_sdk::prelude::*;
use pinch_sdk::trust;
use pinch_yaml::{DumpOptions, Flow};

use crate::conversation::Rights;

/// `next` gives the question's operands in turn.
pub fn answer(rights: Rights, verb: &str, next: &mut dyn FnMut() -> Value) -> Result<Value> {
    let sys = rights.sys();
    Ok(match verb {
        "trust" => trust::check(&next().parse::<PathBuf>()?).map(|()| Value::Null)?,
        "log" => {
            sys.log(level(&next()), next().to_string());
            Value::Null
        }
        "salt_version" => pinch_sdk::SALT_VERSION.into_iter().collect(),
        "locate" => sys.locate(role(&next()), &next().to_string())?.into(),
        "list" => sys.list(role(&next()))?.into(),
        "function" => {
            let (name, args) = (next().to_string(), Args::new(next().parse()?, next().parse()?));
            let reply = sys.call_for_user(Caller::Module, &name, args)?;
            list![reply.value, reply.retcode, reply.changed_args].into()
        }
        "state" => {
            let (name, args) = (next().to_string(), Args::new(next().parse()?, next().parse()?));
            match rights {
                Rights::Modify(sys) if !sys.option::<Value>("test")?.is_truthy() => {
                    sys.apply_state(&name, args)?
                }
                _ => sys.forecast_state(&name, args)?,
            }
        }
        "get" => sys.lookup(tree(&next()), [next().to_string()])?.into_iter().collect(),
        "whole" => sys.whole(tree(&next()))?.into(),
        "set" => sys.overlay(tree(&next()), next().parse()?).map(|()| Value::Null)?,
        "replace" => sys.replace_tree(tree(&next()), next().parse()?).map(|()| Value::Null)?,
        "load_yaml" => pinch_yaml::load(&next().to_string()).context("cannot read the YAML")?,
        "dump_yaml" => {
            let value = next();
            let flow = match next().as_bool() {
                None => Flow::Auto,
                Some(true) => Flow::Always,
                Some(false) => Flow::Never,
            };
            let options = DumpOptions {
                flow,
                sort_keys: next().is_truthy(),
                width: next().parse()?,
                indent: next().parse()?,
                allow_unicode: next().is_truthy(),
            };
            pinch_yaml::dump(&value, options).into()
        }
        _ => bail!("Python asked for '{verb}', which means nothing"),
    })
}

fn role(kind: &Value) -> Role {
    if kind.as_str() == Some("states") { Role::State } else { Role::Function }
}

fn tree(name: &Value) -> Tree {
    match name.as_str() {
        Some("grains") => Tree::Grains,
        Some("pillar") => Tree::Pillar,
        _ => Tree::Options,
    }
}

/// From the numbers of Python's `logging`.
fn level(number: &Value) -> Level {
    match number.as_int().unwrap_or_default() {
        40.. => Level::Error,
        30.. => Level::Warning,
        20.. => Level::Info,
        10.. => Level::Debug,
        _ => Level::Trace,
    }
}
