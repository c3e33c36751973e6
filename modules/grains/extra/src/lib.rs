//! The shell and the boot firmware.
#![forbid(unsafe_code)]

use std::path::PathBuf;

use pinch_collect::{bytes, children, exists, installed, variable};
use pinch_sdk::prelude::*;

pinch_sdk::module! { grains "extra": [shell, transactional, efi] }

/// The shell that commands run in by default.
#[collector(provides = "shell")]
fn shell() -> Map {
    map! { "shell" => variable("SHELL").unwrap_or_else(|| "/bin/sh".into()) }
}

/// Whether the system is updated by `transactional-update`.
#[collector(provides = "transactional")]
fn transactional() -> Map {
    map! { "transactional" => installed("transactional-update") }
}

/// Whether the device started through UEFI, and with Secure Boot.
#[collector(provides = "efi efi-secure-boot")]
fn efi() -> Map {
    let folders = ["/sys/firmware/efi/efivars", "/sys/firmware/efi/vars"];
    let variables = folders.into_iter().find(|folder| exists(folder));
    map! { "efi" => variables.is_some(), "efi-secure-boot" => variables.is_some_and(secure_boot) }
}

fn secure_boot(variables: &str) -> bool {
    let is_it = |path: &PathBuf| path.to_string_lossy().contains("/SecureBoot-");
    // In the older `vars`, each variable is a folder.
    let value = |path: PathBuf| bytes(path.join("data")).or_else(|| bytes(&path));
    children(variables).into_iter().find(is_it).and_then(value).is_some_and(|v| v.ends_with(&[1]))
}
