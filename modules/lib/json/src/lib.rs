//! JSON as Python's `json` module reads and writes it, `NaN` and all.
//!
//! ```
//! let value = pinch_json::load(r#"{"b": [1, 2.0], "a": null}"#).unwrap();
//! let options = pinch_json::DumpOptions { sort_keys: true, ..Default::default() };
//! assert_eq!(pinch_json::dump(&value, options).unwrap(), r#"{"a": null, "b": [1, 2.0]}"#);
//! ```
#![forbid(unsafe_code)]

mod dump;
mod load;

pub use dump::{DumpOptions, MAX_INDENT, dump};
pub use load::{Error, MAX_DEPTH, load};
