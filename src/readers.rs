//! The agent's readers of untrusted bytes, for the fuzz targets in `tests/fuzz`.

pub use crate::link::{Guard, GuardOutput, decode_content, decode_envelope};
pub use crate::loader::{Extent, elf_section};
pub use crate::target::{Subject, matches as target_matches};
