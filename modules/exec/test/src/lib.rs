//! Checks of the way from the master to a module and back.
#![forbid(unsafe_code)]

mod arguments;
mod failures;
mod numbers;
mod releases;

use std::time::Duration;

use pinch_sdk::message::{Role, Tree};
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    functions "test": [
        ping, echo, yes, no, sleep, rand_sleep, retcode, outputter, get_opts, opts_pkg, conf_test,
        cross_test, provider,
        arguments::arg, arguments::arg_clean, arguments::arg_repr, arguments::arg_type,
        arguments::kwarg,
        failures::assertion, failures::attempt, failures::exception, failures::raise_exception,
        numbers::collatz, numbers::fib, numbers::rand_str, numbers::random_hash,
        releases::version, releases::versions, releases::versions_information,
        releases::versions_report,
    ],
}

/// Returns `True`, which shows that the minion is up. It is not an ICMP ping.
#[function(example = "test.ping")]
fn ping() -> bool {
    true
}

/// Returns its argument.
#[function(example = "test.echo 'hello there'")]
fn echo(text: Value) -> Value {
    text
}

/// Returns `True`.
#[function(name = "true", example = "test.true")]
fn yes() -> bool {
    true
}

/// Returns `False`.
#[function(name = "false", example = "test.false")]
fn no() -> bool {
    false
}

/// Waits, then returns `True`.
#[function(example = "test.sleep 20")]
fn sleep(
    sys: &Inspect,
    /// Seconds. A fraction is dropped.
    length: Duration,
) -> Result<bool> {
    sys.sleep(Duration::from_secs(length.as_secs()))?;
    Ok(true)
}

/// Waits for a random time, then returns `True`.
#[function(example = "test.rand_sleep 30")]
fn rand_sleep(
    sys: &Inspect,
    /// The most seconds.
    #[arg(default = 60)]
    max: u32,
) -> Result<bool> {
    sleep(sys, Duration::from_secs(numbers::random_up_to(max.into())))
}

/// Returns `True` with the given return code.
#[function(example = "test.retcode 42")]
fn retcode(sys: &Inspect, #[arg(default = 42)] code: i32) -> bool {
    sys.set_retcode(code);
    true
}

/// Returns its argument, to try an outputter on.
#[function(example = "test.outputter '{a: [1, 2]}'")]
fn outputter(data: Value) -> Value {
    data
}

/// Returns the minion's options.
#[function(example = "test.get_opts")]
fn get_opts(sys: &Inspect) -> Result<Map> {
    sys.whole(Tree::Options)
}

/// Returns the minion's options, with its grains under `grains`.
#[function(example = "test.opts_pkg")]
fn opts_pkg(sys: &Inspect) -> Result<Map> {
    let mut options = get_opts(sys)?;
    options.insert("grains", sys.whole(Tree::Grains)?);
    Ok(options)
}

/// Returns the setting `test.foo`, from the configuration, grains or pillar.
#[function(example = "test.conf_test")]
fn conf_test(sys: &Inspect) -> Result<Value> {
    sys.query("config.option", list!["test.foo"])
}

/// Returns the name of the file that serves a module, or empty text if none does.
#[function(example = "test.provider cmd")]
fn provider(sys: &Inspect, module: String) -> String {
    sys.describe(Role::Function, &module).map(|found| found.file).unwrap_or_default()
}

/// Calls a function as one module calls another, and passes on its return and return code.
#[function(example = "test.cross_test test.echo '[hello]'")]
fn cross_test(sys: &Modify, func: String, args: Option<Vec<Value>>) -> Result<Value> {
    relay(sys, Caller::Module, &func, args.unwrap_or_default().into())
}

fn relay(sys: &Modify, caller: Caller, function: &str, args: Args) -> Result<Value> {
    let reply = sys.call_for_user(caller, function, args)?;
    sys.set_retcode(reply.retcode);
    Ok(reply.value)
}
