//! A module's view of the agent and the device. [`Inspect`] looks; [`Modify`] can also change.

mod facts;
mod job;
mod stores;

use std::cell::Cell;
use std::ops::Deref;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::manifest::Description;
use crate::message::{Call, Intent, Reply, Request, Role};
use crate::{Args, Caller, Context, Result, Value, fs, msgpack};

/// The agent, or a stand-in for it in a test.
pub trait Host {
    /// Answers with the encoded `Result` that the [`Request`] names.
    fn serve(&self, request: Request) -> Vec<u8>;
}

/// What a function may do when it promises to change nothing. It may still run probes and fill
/// caches.
pub struct Inspect<'a> {
    host: &'a dyn Host,
    caller: Caller,
    stack_floor: usize,
    retcode: Cell<i32>,
}

/// Everything that [`Inspect`] can do, and the right to change the system.
pub struct Modify<'a>(Inspect<'a>);

impl<'a> Deref for Modify<'a> {
    type Target = Inspect<'a>;

    fn deref(&self) -> &Inspect<'a> {
        &self.0
    }
}

impl Inspect<'_> {
    pub(crate) fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        msgpack::decode::<Result<T>>(&self.host.serve(request))?
    }

    fn call_as(&self, role: Role, intent: Intent, name: &str, args: Args) -> Result<Value> {
        let call = Call { role, name: name.into(), args, caller: Caller::Module, intent };
        Ok(self.ask::<Reply>(Request::Call(call))?.value)
    }

    /// Calls another module's function, such as `pkg.version`. One that modifies is refused.
    pub fn query(&self, function: &str, args: impl Into<Args>) -> Result<Value> {
        self.call_as(Role::Function, Intent::Inspect, function, args.into())
    }

    /// Calls a function that the user's own text names: in a template, or as an `unless`. Salt
    /// runs those in a dry run too, whatever they do.
    pub fn call_for_user(&self, caller: Caller, function: &str, args: Args) -> Result<Reply> {
        let (role, intent) = (Role::Function, Intent::Modify);
        self.ask(Request::Call(Call { role, name: function.into(), args, caller, intent }))
    }

    /// Calls into a support module.
    pub fn support(&self, function: &str, args: impl Into<Args>) -> Result<Value> {
        self.call_as(Role::Support, Intent::Inspect, function, args.into())
    }

    /// Fails with the reason if the beacon `module` would not run with `config`.
    pub fn validate_beacon(&self, module: &str, config: Value) -> Result<()> {
        let function = format!("{module}.validate");
        self.call_as(Role::Beacon, Intent::Inspect, &function, vec![config].into()).map(drop)
    }

    /// Runs a state as `test=True` does, and returns its result.
    pub fn forecast_state(&self, state: &str, args: impl Into<Args>) -> Result<Value> {
        self.call_as(Role::State, Intent::Inspect, state, args.into())
    }

    /// Whether `name`, such as `pkg.install`, can be called.
    pub fn exists(&self, role: Role, name: &str) -> Result<bool> {
        self.ask(Request::Exists { role, name: name.into() })
    }

    /// Whether the operator could call `function`: it exists, and `whitelist_modules` allows it.
    pub fn is_offered(&self, function: &str) -> Result<bool> {
        self.ask(Request::Offered { name: function.into() })
    }

    /// The file that serves `name`, unless it is embedded. Fails with the reason if none does.
    pub fn locate(&self, role: Role, name: &str) -> Result<Option<String>> {
        self.ask(Request::Locate { role, name: name.into() })
    }

    /// Every name that can be called, sorted.
    pub fn list(&self, role: Role) -> Result<Vec<String>> {
        self.ask(Request::List { role })
    }

    pub fn describe(&self, role: Role, alias: &str) -> Result<Description> {
        self.ask(Request::Describe { role, alias: alias.into() })
    }

    pub fn read_text(&self, path: impl AsRef<Path>) -> Result<String> {
        let path = path.as_ref();
        std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
    }
}

impl<'a> Modify<'a> {
    /// For the SDK's entry point and for tests; a function is handed one.
    pub fn new(host: &'a dyn Host, caller: Caller, stack_floor: usize) -> Self {
        Self(Inspect { host, caller, stack_floor, retcode: Cell::new(0) })
    }

    /// Calls another module's function, such as `pkg.install`.
    pub fn call(&self, function: &str, args: impl Into<Args>) -> Result<Value> {
        self.call_as(Role::Function, Intent::Modify, function, args.into())
    }

    /// Applies a state, and returns its result.
    pub fn apply_state(&self, state: &str, args: impl Into<Args>) -> Result<Value> {
        self.call_as(Role::State, Intent::Modify, state, args.into())
    }

    /// Writes a file atomically. It keeps its owner and mode, and a new one is world-readable.
    pub fn replace_file(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        let path = path.as_ref();
        self.will_stage(path.canonicalize().as_deref().unwrap_or(path));
        fs::replace(path, content.as_ref(), 0o644)
    }
}
