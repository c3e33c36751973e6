//! What the agent and its modules share: the C ABI, the value type and a safe API over both.

mod error;
pub mod fs;
pub mod glob;
pub mod msgpack;
pub mod value;

pub use error::{Context, Error, ErrorKind, Result};
pub use value::{FromValue, Map, OneOrMany, Value};
