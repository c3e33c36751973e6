//! What gpg says of the repositories' keys.

use std::path::PathBuf;

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;

use crate::keys::{self, Gpg};

/// Salt's name for each column of a `pub` or `sub` line.
const COLUMNS: [(&str, usize); 6] = [
    ("algorithm", 3),
    ("bits", 2),
    ("capability", 11),
    ("date_creation", 5),
    ("date_expiration", 6),
    ("validity", 1),
];

/// Describes the keys of apt-key, or else those in `keydir`, by their ids. It needs `gnupg`.
#[function(example = "pkg.get_repo_keys")]
pub fn get_repo_keys(
    sys: &Inspect,
    #[arg(default = true)] aptkey: bool,
    #[arg(default = "/etc/apt/keyrings")] keydir: PathBuf,
) -> Result<Map> {
    if aptkey && which("apt-key").is_some() {
        let command = Command::new("apt-key").args(["adv", "--batch", "--list-public-keys"]);
        let command = command.args(["--with-fingerprint", "--with-fingerprint", "--with-colons"]);
        return Ok(describe(&sys.probe(command)?.checked()?.stdout.text()));
    }
    let (gpg, mut found) = (Gpg::new(sys)?, Map::new());
    for path in keys::keyrings(&keydir)? {
        found.extend(describe(&gpg.listing(&keys::read(&path)?.unwrap_or_default())?));
    }
    Ok(found)
}

fn describe(listing: &str) -> Map {
    // Each key with its last subkey.
    let mut keys = Vec::<(Map, Option<Map>)>::new();
    for line in listing.lines() {
        let text = |place| line.split(':').nth(place).map(str::trim).filter(|it| !it.is_empty());
        let cell = |place| {
            text(place).map(|it| it.parse::<i64>().map_or_else(|_| Value::from(it), Value::from))
        };
        let properties = || {
            let mut key: Map = COLUMNS.iter().map(|(name, place)| (*name, cell(*place))).collect();
            key.insert("keyid", text(4));
            key
        };
        match (text(0), keys.last_mut()) {
            (Some("pub"), _) => keys.push((properties(), None)),
            (Some("sub"), Some((_, subkey))) => *subkey = Some(properties()),
            (Some("fpr"), Some((key, subkey))) => {
                subkey.as_mut().unwrap_or(key).insert("fingerprint", text(9));
            }
            (Some("uid"), Some((key, _))) => {
                key.extend(map! { "uid" => text(9), "uid_hash" => text(7) });
            }
            _ => {}
        }
    }
    let by_id = |(mut key, subkey): (Map, Option<Map>)| {
        key.extend(subkey.map(|subkey| ("subkey", subkey)));
        (key.get("keyid").cloned(), key)
    };
    keys.into_iter().map(by_id).collect()
}
