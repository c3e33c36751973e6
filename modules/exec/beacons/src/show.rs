//! The functions that look.

use pinch_sdk::message::Role;
use pinch_sdk::prelude::*;

use crate::register::{Register, as_yaml};

/// The beacons that are configured.
#[function(example = "beacons.list return_yaml=False")]
pub fn list(
    sys: &Inspect,
    #[arg(default = true)] return_yaml: bool,
    #[arg(default = true)] include_pillar: bool,
    #[arg(default = true)] include_opts: bool,
) -> Result<Value> {
    let Register { own, pillar, .. } = Register::open(sys)?;
    let parts = [(pillar, include_pillar), (own, include_opts)];
    let beacons: Map =
        parts.into_iter().filter(|(_, is_wanted)| *is_wanted).flat_map(|(part, _)| part).collect();
    Ok(shown(beacons.into(), return_yaml))
}

/// The beacons that could be configured.
#[function(example = "beacons.list_available")]
pub fn list_available(sys: &Inspect, #[arg(default = true)] return_yaml: bool) -> Result<Value> {
    let entries = sys.list(Role::Beacon)?;
    Ok(shown(
        entries.iter().filter_map(|entry| entry.strip_suffix(".watch")).collect(),
        return_yaml,
    ))
}

fn shown(beacons: Value, as_text: bool) -> Value {
    if as_text { as_yaml(beacons).into() } else { beacons }
}
