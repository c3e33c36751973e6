//! Events for the minion itself. Pinch has no bus, and does at once what Salt's minion would do
//! on hearing one.

use pinch_sdk::message::Refresh;
use pinch_sdk::prelude::*;

/// The tags that carry the private messages of other modules.
const INTERNAL: [(&str, &str); 3] =
    [("manage_schedule", "schedule"), ("manage_beacons", "beacons"), ("_minion_mine", "mine")];

/// Gives the minion itself an order.
///
/// It obeys the tags `module_refresh`, `pillar_refresh`, `grains_refresh`, `environ_setenv` and
/// `fire_master`. Nothing on the device hears any other.
#[function(example = "event.fire '{}' pillar_refresh")]
pub fn fire(
    sys: &Modify,
    /// A mapping.
    data: Value,
    tag: String,
) -> Result<bool> {
    let (Value::Map(mut data), false) = (data, tag.is_empty()) else {
        sys.warn("event.fire needs a mapping and a tag");
        return Ok(false);
    };
    if let Some((_, module)) = INTERNAL.iter().find(|(start, _)| tag.starts_with(start)) {
        bail!("Pinch takes no {tag} event: use the {module} module");
    }
    let mut take = |name| data.remove(name).unwrap_or_default();
    if tag.starts_with("module_refresh") {
        sys.refresh(Refresh::Modules)?;
    } else if tag.starts_with("pillar_refresh") {
        let is_anew = take("clean_cache").is_truthy();
        sys.refresh(if is_anew { Refresh::UncachedPillar } else { Refresh::Pillar })?;
    } else if tag.starts_with("grains_refresh") {
        sys.refresh(Refresh::Grains)?;
        sys.refresh(Refresh::Pillar)?;
    } else if tag.starts_with("environ_setenv") {
        let arguments = list![take("environ"), take("false_unsets"), take("clear_all"), true];
        return Ok(sys.call("environ.setenv", arguments)? != false.into());
    } else if tag.starts_with("fire_master") {
        if take("events").is_truthy() {
            bail!("Pinch takes one event at a time: give 'tag' and 'data', and not 'events'");
        }
        return crate::fire_master(sys, take("data"), take("tag").parse().context("tag")?, None);
    } else {
        sys.warn(format!(
            "Nothing on the device hears the event {tag}; event.send tells the master"
        ));
    }
    Ok(true)
}
