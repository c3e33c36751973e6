//! The order of Debian's versions, as deb-version(7) gives it.

use std::cmp::Ordering;

use pinch_sdk::prelude::*;

/// Compares two versions as dpkg does: -1, 0 or 1, or None if one is malformed.
#[function(example = "pkg.version_cmp 1.0~rc1 1.0")]
pub fn version_cmp(
    pkg1: Value,
    pkg2: Value,
    #[arg(default = false)] ignore_epoch: bool,
) -> Option<i32> {
    // Templates pass a missing grain as it is, and Salt compares the text `None`.
    compare(&pkg1.to_string(), &pkg2.to_string(), ignore_epoch).map(|ordering| ordering as i32)
}

pub fn compare(left: &str, right: &str, ignore_epoch: bool) -> Option<Ordering> {
    let (left, right) = (split(left, ignore_epoch)?, split(right, ignore_epoch)?);
    // No version at all comes before every other.
    let by_presence = right.upstream.is_empty().cmp(&left.upstream.is_empty());
    Some(
        (by_presence.then(left.epoch.cmp(&right.epoch)))
            .then_with(|| compare_part(left.upstream, right.upstream))
            .then_with(|| compare_part(left.revision, right.revision)),
    )
}

#[derive(Default)]
struct Parts<'a> {
    epoch: i32,
    upstream: &'a [u8],
    revision: &'a [u8],
}

fn split(version: &str, ignore_epoch: bool) -> Option<Parts<'_>> {
    let version = match version.split_once(':') {
        Some((_, rest)) if ignore_epoch => rest.trim(),
        _ => version.trim(),
    };
    if version.is_empty() {
        return Some(Parts::default());
    }
    let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, "0"));
    if upstream.is_empty() || revision.is_empty() || version.contains([' ', '\t']) {
        return None;
    }
    let epoch = epoch.parse().ok().filter(|epoch| *epoch >= 0)?;
    Some(Parts { epoch, upstream: upstream.as_bytes(), revision: revision.as_bytes() })
}

/// Compares runs of other characters and runs of digits in turn.
fn compare_part<'a>(mut left: &'a [u8], mut right: &'a [u8]) -> Ordering {
    while !(left.is_empty() && right.is_empty()) {
        let [ours, theirs] = [&mut left, &mut right].map(|rest| {
            let text = take(rest, |byte| !byte.is_ascii_digit());
            take(rest, |byte| byte == b'0');
            (text, take(rest, |byte| byte.is_ascii_digit()))
        });
        let ordering = (weights(ours.0).cmp(weights(theirs.0)))
            .then((ours.1.len(), ours.1).cmp(&(theirs.1.len(), theirs.1)));
        if ordering.is_ne() {
            return ordering;
        }
    }
    Ordering::Equal
}

fn take<'a>(rest: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|byte| wanted(**byte)).count());
    taken
}

/// A tilde sorts before the end of the text, and letters before other characters.
fn weights(text: &[u8]) -> impl Iterator<Item = i32> {
    let weight = |byte: &u8| match byte {
        b'~' => -1,
        letter if letter.is_ascii_alphabetic() => i32::from(*letter),
        other => i32::from(*other) + 256,
    };
    text.iter().map(weight).chain([0])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Asks dpkg itself, about seeded pairs that share a start.
    #[test]
    fn agrees_with_dpkg() {
        let pieces = ["0", "1", "01", "9", "10", "99999999999999999999", "a", "Z", "~", "+", "."];
        let pieces = [&pieces[..], &["-", ":", "~~"]].concat();
        let mut seed = 1u32;
        let mut draw = |count: usize| -> String {
            let mut next = || {
                seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                pieces[(seed >> 16) as usize % pieces.len()]
            };
            (0..count).map(|_| next()).collect()
        };
        for round in 0..300 {
            let start = format!("1{}", draw(round % 3));
            let (left, right) = (start.clone() + &draw(round % 4), start + &draw(2));
            let found = compare(&left, &right, false);
            let operator =
                found.map_or("eq", |found| ["lt", "eq", "gt"][(found as i8 + 1) as usize]);
            let mut dpkg = std::process::Command::new("dpkg");
            let answer = dpkg.args(["--compare-versions", &left, operator, &right]).output();
            let expected = if found.is_some() { 0 } else { 2 };
            assert_eq!(answer.unwrap().status.code(), Some(expected), "{left} {operator} {right}");
        }
    }

    #[test]
    fn epochs_and_empty_versions() {
        assert_eq!(compare("1:1.0", "2.0", false), Some(Ordering::Greater));
        assert_eq!(compare("1:1.0", "2.0", true), Some(Ordering::Less));
        assert_eq!(compare("", "~", false), Some(Ordering::Less));
    }
}
