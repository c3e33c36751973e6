//! Calls from a template to execution functions. Arguments cross as copies, so this restores what
//! a template could tell from that.

use pinch_sdk::message::Tree;
use pinch_sdk::{Map, Value as Data};

use super::Engine;
use super::trees::TUPLE_GRAIN;
use crate::builtins::Args;
use crate::error::{Error, Result};
use crate::limits;
use crate::value::{Export, Import, Object, Value};

/// Functions that only hand back their `default`, which may therefore be undefined.
const GETTERS: [&str; 4] = ["config.get", "defaults.get", "grains.get", "pillar.get"];
/// Stands in for such a default. Not being UTF-8, it is no value from YAML.
const PLACEHOLDER: &[u8] = b"\xffundefined";
/// A call takes as long as about this many bytes of text do, so it counts as such.
const CALL_COST: usize = 16 << 10;

pub fn export_arguments(args: &Args, export: &mut Export) -> Result<pinch_sdk::Args> {
    limits::scan(CALL_COST);
    let mut exported = pinch_sdk::Args::default();
    for value in &args.positional {
        exported.positional.push(export.data(value)?);
    }
    for (name, value) in &args.keywords {
        exported.keywords.insert(&**name, export.data(value)?);
    }
    Ok(exported)
}

fn take_undefined_default(args: &mut Args) -> Option<Value> {
    let keyword = args.keywords.iter_mut().find(|(name, _)| **name == *"default");
    let default = keyword.map(|(_, value)| value).or(args.positional.get_mut(1))?;
    default.is_undefined().then(|| std::mem::replace(default, PLACEHOLDER.into()))
}

impl Engine<'_> {
    pub(super) fn salt_function(&self, name: &str) -> Result<Option<Value>> {
        let exists = name.contains('.') && self.host.has_function(name)?;
        Ok(exists.then(|| Object::SaltFunction(name.into()).into()))
    }

    pub fn call_salt(&self, name: &str, mut args: Args) -> Result<Value> {
        self.publish_trees()?;
        let undefined =
            GETTERS.contains(&name).then(|| take_undefined_default(&mut args)).flatten();
        let mut export = Export::argument();
        let reply = self.host.call(name, export_arguments(&args, &mut export)?);
        let reply = reply.map_err(Error::from_function)?;
        if let Some(undefined) = undefined.filter(|_| reply.value.as_bytes() == Some(PLACEHOLDER)) {
            return Ok(undefined);
        }
        let from_pillar =
            self.is_ordered(Tree::Pillar) && self.reads_pillar(name, &args, &reply.value)?;
        let is_ordered = |map: &Map| from_pillar || export.was_ordered(map);
        let import = Import { is_ordered: &is_ordered, tripwire: None };
        let mut returned = None;
        for (place, data) in &reply.changed_args {
            let argument = match place {
                Data::Int(index) => args.positional.get(*index as usize),
                _ => args.keyword(&place.to_string()),
            };
            if let Some(argument) = argument {
                import.write_back(argument, data)?;
                returned = returned.or((*data == reply.value).then(|| argument.clone()));
            }
        }
        let is_tuple = name == "grains.get"
            && args.positional.first().and_then(Value::as_str) == Some(TUPLE_GRAIN);
        Ok(match returned.map_or_else(|| import.value(&reply.value), Ok)? {
            Value::List(items) if is_tuple => Value::Tuple(items),
            value => value,
        })
    }

    /// Whether a result is a piece of pillar, and not a default or a merge into one.
    fn reads_pillar(&self, name: &str, args: &Args, result: &Data) -> Result<bool> {
        if !matches!(name, "pillar.get" | "config.get") {
            return Ok(name.starts_with("pillar."));
        }
        let default = args.keyword("default").or(args.positional.get(1));
        let merges = args.keyword("merge").map_or(Ok(false), Value::truth)?;
        Ok(match default {
            Some(Value::Dict(_)) if merges => false,
            Some(default) => Export::argument().data(default)? != *result,
            None => true,
        })
    }
}
