//! The execution functions.

pub mod change;
pub mod inspect;
pub mod names;
pub mod text;

use pinch_sdk::prelude::*;

use crate::path::Name;

/// Each function has Salt's own words for a relative path.
fn require_absolute(path: &Name, complaint: &str) -> Result<()> {
    if path.is_absolute() { Ok(()) } else { Err(Error::invalid(complaint)) }
}
