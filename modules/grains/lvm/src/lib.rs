//! LVM volume groups.
#![forbid(unsafe_code)]

use pinch_collect::output;
use pinch_sdk::prelude::*;

pinch_sdk::module! { needs: [program("lvm")], grains "lvm": [lvm] }

/// The logical volumes of each volume group.
#[collector(provides = "lvm")]
fn lvm(sys: &Inspect) -> Map {
    let report = |arguments: &[&str]| -> Vec<String> {
        let names = output(sys, "lvm", arguments).unwrap_or_default();
        names.split_whitespace().map(str::to_owned).collect()
    };
    let groups = report(&["vgs", "-o", "vg_name", "--noheadings"]);
    let volumes = |group| report(&["lvs", "-o", "lv_name", "--noheadings", group]);
    map! { "lvm" => groups.iter().map(|group| (group, volumes(group))).collect::<Map>() }
}
