//! What the agent and its modules share: the C ABI, the value type and a safe API over both.
//!
//! A module is a `cdylib` of typed functions. Their signatures give argument binding and its
//! errors, and their doc comments give `sys.doc`:
//!
//! ```
//! use pinch_sdk::prelude::*;
//!
//! pinch_sdk::module! { functions "greeter": [hello] }
//!
//! /// Greets someone from this device.
//! #[function(example = "greeter.hello Ada times=2")]
//! fn hello(
//!     sys: &Inspect,
//!     /// Whom to greet.
//!     name: String,
//!     #[arg(default = 1)] times: usize,
//! ) -> Result<Vec<String>> {
//!     let id: String = sys.option("id")?;
//!     Ok(vec![format!("{id} greets {name}"); times])
//! }
//! # fn main() {}
//! ```
//!
//! The object is unmapped when idle, so a thread that a function starts must be joined, with
//! `JoinHandle::join`, before that function returns.

pub mod abi;
mod binding;
pub mod clock;
mod error;
#[doc(hidden)]
pub mod export;
pub mod fs;
pub mod glob;
pub mod manifest;
pub mod message;
pub mod msgpack;
mod plan;
pub mod process;
mod system;
pub mod trust;
pub mod users;
pub mod value;

pub use binding::{ArgumentGroup, Binder, Provided, Unsupported, instantiate_common_conversions};
pub use error::{Context, Error, ErrorKind, Result};
pub use message::{Args, Caller};
pub use pinch_sdk_macros::{ArgumentGroup, collector, function, state};
pub use plan::{Done, Plan};
pub use system::{Host, Inspect, Modify};
pub use value::{FromValue, Map, OneOrMany, Value};

/// The Salt release whose behaviour Pinch follows.
pub const SALT_VERSION: [u32; 2] = [3008, 4];

/// What nearly every module needs.
pub mod prelude {
    pub use crate::process::Command;
    pub use crate::{
        Args, ArgumentGroup, Caller, Context, Done, Error, FromValue, Inspect, Map, Modify,
        OneOrMany, Plan, Provided, Result, Unsupported, Value, bail, collector, function, list,
        map, state,
    };
}
