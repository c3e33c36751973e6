//! The agent itself.

use pinch_collect::{text, variable};
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;
use pinch_sdk::users::{Group, User};
use rustix::process::{getegid, geteuid};
use sha2::{Digest, Sha256};

/// Who this minion is, and its versions.
#[collector(provides = "saltversion saltversioninfo pinchversion server_id machine_id master \
                        append_domain")]
pub fn identity(sys: &Inspect) -> Result<Map> {
    let [major, minor] = pinch_sdk::SALT_VERSION;
    let mut grains = map! {
        "saltversion" => format!("{major}.{minor}"),
        "saltversioninfo" => list![major, minor],
        "pinchversion" => env!("CARGO_PKG_VERSION"),
        "server_id" => server_id(&sys.option::<String>("id")?),
    };
    for name in ["master", "append_domain"] {
        grains.extend(sys.lookup(Tree::Options, [name])?.map(|value| (name, value)));
    }
    let machine_id = text("/etc/machine-id").or_else(|| text("/var/lib/dbus/machine-id"));
    grains.extend(machine_id.map(|id| ("machine_id", id)));
    Ok(grains)
}

/// The low 31 bits of the id's hash.
fn server_id(id: &str) -> u32 {
    let [.., a, b, c, d]: [u8; 32] = Sha256::digest(id).into();
    u32::from_be_bytes([a & 0x7f, b, c, d])
}

/// The agent's process and its user.
#[collector(provides = "pid uid gid username groupname cwd path systempath ps")]
pub fn process() -> Map {
    let path = variable("PATH").unwrap_or_default();
    let mut grains = map! {
        "pid" => std::process::id(),
        "uid" => geteuid().as_raw(),
        "gid" => getegid().as_raw(),
        "path" => path.trim(),
        "systempath" => path.trim().split(':').collect::<Value>(),
        "ps" => "ps -efHww",
    };
    grains.extend(std::env::current_dir().map(|folder| ("cwd", folder)));
    if let Ok(Some(user)) = User::current() {
        let group = Group::by_id(user.gid).ok().flatten().map(|group| group.name);
        grains.extend([("username", user.name), ("groupname", group.unwrap_or_default())]);
    }
    grains
}
