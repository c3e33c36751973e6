//! YAML as Salt reads and writes it: version 1.1, with Salt's changes.
//!
//! ```
//! use pinch_sdk::map;
//!
//! let loaded = pinch_yaml::load("mode: 0644\nenabled: yes\nsince: 2024-01-02").unwrap();
//! assert_eq!(loaded, map! { "mode" => 644, "enabled" => true, "since" => "2024-01-02" }.into());
//! ```

mod binary;
mod dump;
mod events;
mod load;
mod quoting;
mod scalar;
mod writer;

use std::fmt::{self, Display};

pub use dump::{DumpOptions, Flow, dump};
pub use load::{Document, MAX_ALIAS_BYTES, MAX_DEPTH, TopKey, load, load_document};

/// Why a text could not be loaded, and where. Lines and columns count from one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub line: usize,
    pub column: usize,
    /// May quote a key, a tag or an anchor, but never a value.
    pub message: String,
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for Error {}
