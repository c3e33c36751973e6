//! Software RAID arrays.
#![forbid(unsafe_code)]

use pinch_collect::text;
use pinch_sdk::prelude::*;

pinch_sdk::module! { needs: [path("/proc/mdstat")], grains "mdadm": [mdadm] }

/// The names of the arrays.
#[collector(provides = "mdadm")]
fn mdadm() -> Map {
    let Some(status) = text("/proc/mdstat") else { return Map::new() };
    let headings = status.lines().filter_map(|line| Some(line.split_once(" : ")?.0));
    let mut arrays: Vec<_> = headings.filter(|name| *name != "Personalities").collect();
    arrays.sort_unstable();
    map! { "mdadm" => arrays }
}
