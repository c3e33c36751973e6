//! Whether a mount has the wanted options, many of which the kernel never shows.

use pinch_sdk::prelude::*;
use pinch_sdk::users::{Group, User};

use crate::active::Mount;
use crate::fields::Words;

const INVISIBLE: &str = "_netdev auto backup-volfile-servers bg bind defaults delay_connect group \
    intr loop noauto nobootwait nofail nointr nonempty nouser owner rbind reconnect soft \
    transform_symlinks user users";
const INVISIBLE_KEYS: &str =
    "actimeo comment credentials direct-io-mode password port retry secretfile";
/// The kernel shows these only by not showing their opposites.
const IMPLIED: [(&str, &str); 5] = [
    ("exec", "noexec"),
    ("suid", "nosuid"),
    ("dev", "nodev"),
    ("atime", "noatime"),
    ("async", "sync"),
];
const FLAGS: &str = "ro rw nosuid nodev noexec noatime nodiratime";
/// A size is rounded up to whole pages, and none is larger than this.
const LARGEST_PAGE: u64 = 64 << 10;

#[derive(ArgumentGroup)]
pub struct Visibility {
    /// More options that the kernel does not show, and that so force no remount.
    extra_mount_invisible_options: Option<Words>,
    /// The same, for the keys of `key=value` options.
    extra_mount_invisible_keys: Option<Words>,
    /// The same, as a list of keys for each type of filesystem.
    extra_mount_ignore_fs_keys: Option<Map>,
    /// For an option, how the kernel shows it.
    extra_mount_translate_options: Option<Map>,
    /// The same as `extra_mount_invisible_options`.
    hidden_opts: Option<Words>,
}

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn key_of(option: &str) -> &str {
    option.split_once('=').map_or(option, |(key, _)| key)
}

/// For messages.
pub fn without_secret(option: &str) -> &str {
    if key_of(option).starts_with("pass") { key_of(option) } else { option }
}

/// Makes `uid=pi` into `uid=1000`, and `gid` likewise.
pub fn with_numeric_id(option: &str) -> String {
    let id = match option.split_once('=') {
        Some((_, id)) if id.parse::<u32>().is_ok() => None,
        Some(("uid", name)) => User::by_name(name).ok().flatten().map(|user| user.uid),
        Some(("gid", name)) => Group::by_name(name).ok().flatten().map(|group| group.gid),
        _ => None,
    };
    id.map_or_else(|| option.into(), |id| format!("{}={id}", key_of(option)))
}

fn size_in_bytes(option: &str) -> Option<u64> {
    let size = option.strip_prefix("size=")?.to_ascii_lowercase();
    let power = "kmgt".chars().position(|unit| size.ends_with(unit)).map_or(0, |place| place + 1);
    let number: u64 = size[..size.len() - power.min(1)].parse().ok()?;
    number.checked_mul(1 << (10 * power))
}

impl Visibility {
    /// The wanted options that the mount is seen to lack, sorted.
    pub fn lacking(&self, wanted: &Words, fstype: &str, mount: &Mount) -> Words {
        let mut lacking = Words::default();
        for option in wanted.iter() {
            let option = self.as_shown(option, fstype);
            if !self.is_invisible(&option, fstype) && !is_in_effect(&option, mount) {
                lacking.add_in_order(without_secret(&option));
            }
        }
        lacking
    }

    fn as_shown(&self, option: &str, fstype: &str) -> String {
        let own = self.extra_mount_translate_options.as_ref().and_then(|own| own.get_str(option));
        match (own, option.strip_prefix("user=")) {
            (Some(translated), _) => with_numeric_id(translated),
            (_, Some(user)) if fstype == "cifs" => format!("username={user}"),
            _ if matches!(option, "tcp" | "udp") => format!("proto={option}"),
            _ => with_numeric_id(option),
        }
    }

    fn is_invisible(&self, option: &str, fstype: &str) -> bool {
        let key = key_of(option);
        let among = |words: &Option<Words>, word| words.as_ref().is_some_and(|all| all.has(word));
        let is_ignored =
            match self.extra_mount_ignore_fs_keys.as_ref().and_then(|all| all.get(fstype)) {
                Some(keys) => keys.clone().parse().is_ok_and(|keys: Words| keys.has(key)),
                None => (fstype, key) == ("ramfs", "size"),
            };
        is_ignored
            || lists(INVISIBLE, option)
            || lists(INVISIBLE_KEYS, key)
            || key.starts_with("x-")
            || key.starts_with("X-")
            || among(&self.extra_mount_invisible_options, option)
            || among(&self.hidden_opts, option)
            || among(&self.extra_mount_invisible_keys, key)
    }
}

fn is_in_effect(option: &str, mount: &Mount) -> bool {
    if let Some((_, opposite)) = IMPLIED.iter().find(|(implied, _)| *implied == option) {
        return !mount.shows(opposite);
    }
    match (mount.superopts.iter().find_map(size_in_bytes), size_in_bytes(option)) {
        (Some(size), Some(wanted)) => size.abs_diff(wanted) < LARGEST_PAGE,
        // A tmpfs respells the rest, such as `mode=0755` and `size=10%`, or leaves them out.
        (Some(_), None) if !lists(FLAGS, option) => true,
        _ => mount.shows(option),
    }
}
