//! Grains and pillar. Reading either may block, so the executor only ever peeks.

mod collect;
mod grains;
mod local_pillar;
mod pillar;
pub mod pillar_cache;
mod stowed;

pub use grains::Grains;
pub use pillar::Pillar;
