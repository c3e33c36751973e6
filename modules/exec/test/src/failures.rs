//! Fails on purpose, to show how each kind of failure is reported.

use pinch_sdk::ErrorKind;
use pinch_sdk::message::Level;
use pinch_sdk::prelude::*;

/// Fails as a bug in a module would.
#[function(example = "test.exception 'Oh no'")]
pub fn exception(#[arg(default = "Test Exception")] message: Value) -> Result<()> {
    Err(Error::new(ErrorKind::Crashed, format!("Exception: {message}")))
}

/// Fails unless Python would take its argument for true.
#[function(example = "test.assertion False")]
pub fn assertion(assertion: Value) -> Result<()> {
    if assertion.is_truthy() {
        Ok(())
    } else {
        Err(Error::new(ErrorKind::Crashed, "AssertionError"))
    }
}

/// Fails as the named exception makes Salt fail. Returns `False` for a name that ends in neither
/// `Error` nor `Exception`.
#[function(example = "test.raise_exception salt.exceptions.CommandExecutionError 'Oh no'")]
pub fn raise_exception(
    sys: &Inspect,
    name: String,
    #[arg(rest)] args: Vec<String>,
) -> Result<bool> {
    let message = args.join(", ");
    Err(match name.as_str() {
        "salt.exceptions.CommandExecutionError" => Error::failed(message),
        "salt.exceptions.SaltInvocationError" => Error::invalid(message),
        "TypeError" => Error::signature(message),
        _ if name.ends_with("Error") || name.ends_with("Exception") => {
            Error::new(ErrorKind::Crashed, format!("{name}: {message}"))
        }
        _ => {
            sys.log(Level::Error, format!("No such exception: {name}"));
            return Ok(false);
        }
    })
}

/// Calls a function with the remaining keywords, and returns `None` if it fails. For templates.
#[function(name = "try", example = "test.try test.echo text=hello")]
pub fn attempt(
    sys: &Modify,
    /// The function.
    module: String,
    /// Returns the error's message in place of `None`.
    #[arg(default = false)]
    return_try_exception: bool,
    #[arg(keywords)] kwargs: Map,
) -> Result<Value> {
    match crate::relay(sys, sys.caller(), &module, kwargs.into()) {
        Err(error) if error.kind != ErrorKind::Cancelled => {
            Ok(return_try_exception.then_some(error.message).into())
        }
        outcome => outcome,
    }
}
