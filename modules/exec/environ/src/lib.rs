//! The environment variables of the programs that jobs run. The agent's own never change: these
//! are laid over them.
#![forbid(unsafe_code)]

mod states;

use std::ffi::OsString;

use pinch_sdk::prelude::*;

pinch_sdk::module! {
    functions "environ": [get, has_value, item, items, setenv, setval],
    states "environ": [states::setenv],
}

/// The kernel starts no program with a longer variable.
const MAX_VARIABLE: usize = 128 << 10;

/// Returns every variable.
#[function(example = "environ.items")]
fn items(sys: &Inspect) -> Result<Map> {
    let text = |bytes: OsString| bytes.to_string_lossy().into_owned();
    let mut all: Map = std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
    all.extend(sys.child_defaults()?.env);
    all.retain(|_, value| !value.is_null());
    Ok(all)
}

/// Returns a variable, or `default`.
#[function(example = "environ.get PATH")]
fn get(sys: &Inspect, key: String, #[arg(default = "")] default: Value) -> Result<Value> {
    Ok(items(sys)?.remove(&key).unwrap_or(default))
}

/// Returns one variable or a list of them by name, with `default` for each that is not set.
#[function(example = "environ.item '[HOME, PATH]'")]
fn item(
    sys: &Inspect,
    keys: OneOrMany<String>,
    #[arg(default = "")] default: Value,
) -> Result<Map> {
    let all = items(sys)?;
    Ok(keys.iter().map(|key| (key, all.get(key).unwrap_or(&default))).collect())
}

/// Returns whether a variable is set, and to `value` if that is given.
#[function(example = "environ.has_value http_proxy")]
fn has_value(sys: &Inspect, key: String, value: Option<Value>) -> Result<bool> {
    Ok(items(sys)?.get(&key).is_some_and(|found| value.is_none_or(|value| value == *found)))
}

/// Sets a variable until the job ends. Returns its value, or `False` if it cannot be set.
#[function(example = "environ.setval http_proxy http://proxy:3128")]
fn setval(
    sys: &Modify,
    key: String,
    /// Text, or `False` to empty it.
    val: Value,
    /// Makes `False` unset it.
    #[arg(default = false)]
    false_unsets: bool,
    /// For Windows alone.
    _permanent: Option<Value>,
) -> Result<Value> {
    let manner = Manner { false_unsets, clear_all: false, update_minion: false, _permanent: None };
    let set = setenv(sys, map! { &key => val }.into(), manner)?;
    Ok(set.get(&key).cloned().unwrap_or(set))
}

#[derive(ArgumentGroup)]
struct Manner {
    /// Makes `False` unset a variable, and not empty it.
    #[arg(default = false)]
    false_unsets: bool,
    /// Treats as `False` every other variable that the job has.
    #[arg(default = false)]
    clear_all: bool,
    /// Keeps the change for later jobs, until the agent restarts. Up to 64 KiB are kept.
    #[arg(default = false)]
    update_minion: bool,
    /// For Windows alone.
    _permanent: Option<Value>,
}

impl Manner {
    /// The new value of each variable, or `None` to unset it.
    fn resolve(&self, sys: &Inspect, environ: &Map) -> Result<Map> {
        let cleared = Value::from((!self.false_unsets).then_some(""));
        let mut values = if self.clear_all { items(sys)? } else { Map::new() };
        values.iter_mut().for_each(|(_, value)| value.clone_from(&cleared));
        for (name, value) in environ {
            values.insert(name, if *value == false.into() { &cleared } else { value });
        }
        Ok(values)
    }
}

/// Sets variables until the job ends. Returns their values, or `False` if one cannot be set.
#[function(example = "environ.setenv '{http_proxy: \"http://proxy:3128\"}' update_minion=True")]
fn setenv(
    sys: &Modify,
    /// A mapping of names to text, or to `False`.
    environ: Value,
    #[arg(group)] manner: Manner,
) -> Result<Value> {
    let environ = match environ.parse().and_then(checked) {
        Ok(environ) => environ,
        Err(error) => {
            sys.warn(format!("No variable was set: {error}"));
            return Ok(false.into());
        }
    };
    let values = manner.resolve(sys, &environ)?;
    sys.change_environment(values.clone(), manner.update_minion)?;
    Ok(values.into())
}

/// One bad variable would keep every later program from starting.
fn checked(environ: Map) -> Result<Map> {
    for (name, value) in &environ {
        let Some(name) = name.as_str().filter(|it| !it.is_empty() && !it.contains(['=', '\0']))
        else {
            bail!("{} cannot be the name of a variable", name.repr());
        };
        match value {
            Value::Bool(false) => {}
            Value::Str(text) if text.contains('\0') => bail!("{name} holds a zero byte"),
            Value::Str(text) if name.len() + text.len() + 2 > MAX_VARIABLE => {
                bail!("{name} is longer than {MAX_VARIABLE} bytes")
            }
            Value::Str(_) => {}
            other => bail!("{name}: {}", other.mismatch("text or False")),
        }
    }
    Ok(environ)
}
