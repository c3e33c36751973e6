//! From the C entry point to a typed function, and back.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::Text;
use crate::abi::{Bytes, Exchange, Sink};
use crate::message::{Intent, Invocation, Reply, Request};
use crate::{Binder, Done, Error, ErrorKind, Host, Map, Modify, Plan, Result, Value, msgpack};

/// The words that `module!` takes for a table, as types, so that a wrong one does not compile.
#[allow(non_camel_case_types)]
pub mod table {
    pub enum functions {}
    pub enum states {}
    pub enum grains {}
    pub type beacons = functions;
    pub type support = functions;
}

/// Likewise for a need.
#[allow(non_camel_case_types)]
pub mod need {
    pub enum program {}
    pub enum path {}
    pub enum text {}
}

pub type Invoke = fn(&mut Frame) -> Result<Value>;

/// Implemented by the attribute macros, on a type that has the function's name.
pub trait Entry<Table> {
    const MANIFEST: Text;

    fn invoke(frame: &mut Frame) -> Result<Value>;
}

/// What a function may return: a value, or a `Result` of one.
pub trait Returned {
    fn into_result(self) -> Result<Value>;
}

impl<T: Into<Value>> Returned for T {
    fn into_result(self) -> Result<Value> {
        Ok(self.into())
    }
}

impl<T: Into<Value>> Returned for Result<T> {
    fn into_result(self) -> Result<Value> {
        self.map(Into::into)
    }
}

/// One call in progress.
pub struct Frame<'a> {
    pub sys: Modify<'a>,
    pub changed_args: Map,
    call: crate::message::Call,
}

impl Frame<'_> {
    fn bind(&mut self, function: &'static str, gather: fn(&mut Binder)) -> Binder {
        let mut binder = Binder::new(function, std::mem::take(&mut self.call.args));
        gather(&mut binder);
        binder
    }

    /// `run` converts what `gather` has gathered, and calls the function.
    #[inline(never)]
    pub fn function(
        &mut self,
        name: &'static str,
        gather: fn(&mut Binder),
        run: fn(&mut Frame, &mut Binder) -> Result<Value>,
    ) -> Result<Value> {
        let mut binder = self.bind(name, gather);
        binder.finish()?;
        run(self, &mut binder)
    }

    /// As [`Frame::function`], for a state.
    #[inline(never)]
    pub fn state(
        &mut self,
        function: &'static str,
        gather: fn(&mut Binder),
        plan: fn(&mut Frame, &mut Binder) -> Result<Plan>,
    ) -> Result<Value> {
        let name = self.state_name();
        let mut binder = self.bind(function, gather);
        let unknown = binder.take_unknown();
        let plan = binder.finish().and_then(|()| plan(self, &mut binder));
        self.conclude(name, unknown, plan)
    }

    /// Refuses a caller that has promised to change nothing.
    pub fn require_modify(&self) -> Result<()> {
        match self.call.intent {
            Intent::Modify => Ok(()),
            Intent::Inspect => Err(Error::failed(format!(
                "{} changes the system, so it cannot be a query",
                self.call.name
            ))),
        }
    }

    /// The `name` that a state's result repeats.
    fn state_name(&self) -> Value {
        let args = &self.call.args;
        args.positional.first().or(args.keywords.get("name")).cloned().unwrap_or_default()
    }

    /// Applies a state's plan, or not, and gives Salt's result for it.
    fn conclude(&self, name: Value, unknown: Map, plan: Result<Plan>) -> Result<Value> {
        let outcome = plan.and_then(|plan| match self.call.intent {
            Intent::Inspect => plan.dry_run(&self.sys),
            Intent::Modify => plan.apply(&self.sys),
        });
        let done = match outcome {
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            other => other.unwrap_or_else(|error| Done::failed(error.message)),
        };
        // Working trees pass arguments that stock's states swallow, so these must not fail.
        let done = unknown.keys().fold(done, |done, keyword| {
            done.warn(format!(
                "'{keyword}' is not an argument of {} and was ignored",
                self.call.name
            ))
        });
        Ok(done.into_result(name).into())
    }
}

impl Host for Exchange<'_> {
    fn serve(&self, request: Request) -> Vec<u8> {
        self.ask(&msgpack::encode(&request))
    }
}

thread_local! {
    static LAST_PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// The body of every module's entry point.
pub fn enter(entries: &[Invoke], invocation: Bytes, host: Exchange, mut reply: Sink) {
    // The default hook may take a backtrace, which pins the object in memory.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        panic::set_hook(Box::new(|panic| {
            LAST_PANIC.set(Some(panic.to_string().replacen('\n', " ", 1)))
        }));
    });
    let attempt = || msgpack::encode(&run(entries, invocation.as_slice(), &host));
    let encoded = panic::catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| {
        let message = LAST_PANIC.take().unwrap_or_else(|| "panicked".into());
        msgpack::encode(&Err::<Reply, _>(Error::new(ErrorKind::Crashed, message)))
    });
    reply.write(&encoded);
}

/// As [`enter`], but a panic goes on to the caller.
pub fn run(entries: &[Invoke], invocation: &[u8], host: &dyn Host) -> Result<Reply> {
    let Invocation { entry, call, stack_floor } = msgpack::decode(invocation)?;
    let invoke = entries.get(entry).ok_or_else(|| Error::failed("the module has no such entry"))?;
    let sys = Modify::new(host, call.caller, stack_floor);
    sys.check_stack()?;
    let mut frame = Frame { sys, changed_args: Map::new(), call };
    let value = invoke(&mut frame)?;
    Ok(Reply { value, retcode: frame.sys.retcode(), changed_args: frame.changed_args })
}
