//! The functions for `known_hosts`. A failure is returned as `{status: error, error: CAUSE}`.

use pinch_sdk::ErrorKind;
use pinch_sdk::prelude::*;

use crate::key::HashType;
use crate::known::{KnownHosts, describe, host_label};
use crate::trust::{Outcome, Scan, Text, Wanted, is_among};

fn or_status(work: &dyn Fn() -> Result<Value>) -> Result<Value> {
    work().or_else(|error| match error.kind {
        ErrorKind::Failed => Ok(map! { "status" => "error", "error" => error.message }.into()),
        _ => Err(error),
    })
}

#[derive(ArgumentGroup)]
pub struct Host {
    /// Without one, the system's file is meant.
    user: Text,
    hostname: Text,
}

impl Host {
    fn name(&self) -> Result<&str> {
        self.hostname.get().ok_or_else(|| Error::failed("hostname argument required"))
    }

    fn file(&self, config: &Text) -> Result<KnownHosts> {
        KnownHosts::of(self.user.get(), config.get())
    }
}

#[derive(ArgumentGroup)]
pub struct Lookup {
    /// By default `.ssh/known_hosts` in the user's home, or without a user the system's file.
    config: Text,
    port: Option<u16>,
}

/// Lists the `hostname`, `enc`, `key` and `fingerprint` of each stored key of a host, or is `None`.
#[function(example = "ssh.get_known_host_entries pi git.example.org")]
pub fn get_known_host_entries(
    sys: &Inspect,
    #[arg(group)] host: Host,
    #[arg(group)] lookup: Lookup,
    fingerprint_hash_type: HashType,
) -> Result<Value> {
    or_status(&|| {
        let label = host_label(host.name()?, lookup.port)?;
        describe(sys, &host.file(&lookup.config)?.search(sys, &label)?, &fingerprint_hash_type)
    })
}

/// As `ssh.get_known_host_entries`, for the keys that the host offers now.
#[function(example = "ssh.recv_known_host_entries git.example.org enc=ed25519")]
pub fn recv_known_host_entries(
    sys: &Inspect,
    hostname: String,
    enc: Text,
    port: Option<u16>,
    #[arg(group)] scan: Scan,
) -> Result<Value> {
    describe(sys, &scan.run(sys, &hostname, port, enc.get())?, &scan.fingerprint_hash_type)
}

/// Tells, without asking the host, whether a key or fingerprint is stored: `add`, `update` or `exists`.
#[function(example = "ssh.check_known_host pi git.example.org key=AAAAC3NzaC1l...")]
pub fn check_known_host(
    sys: &Inspect,
    #[arg(group)] host: Host,
    key: Text,
    fingerprint: Text,
    #[arg(group)] lookup: Lookup,
    fingerprint_hash_type: HashType,
) -> Result<Value> {
    or_status(&|| {
        let label = host_label(host.name()?, lookup.port)?;
        let stored = host.file(&lookup.config)?.search(sys, &label)?;
        Ok(Value::from(match is_among(sys, &stored, &key, &fingerprint, &fingerprint_hash_type)? {
            true => "exists",
            false if stored.is_empty() => "add",
            false => "update",
        }))
    })
}

/// Stores a host's keys. The `status` is `exists` with the `keys`, or `updated` with `old` and `new`.
#[function(example = "ssh.set_known_host pi git.example.org key=AAAAC3NzaC1l... enc=ed25519")]
pub fn set_known_host(
    sys: &Modify,
    #[arg(group)] host: Host,
    #[arg(group)] wanted: Wanted,
) -> Result<Value> {
    or_status(&|| {
        Ok(Value::from(match wanted.set(sys, host.user.get(), host.name()?)? {
            Outcome::Exists(keys) => map! { "status" => "exists", "keys" => keys },
            Outcome::Updated { old, new } => {
                map! { "status" => "updated", "old" => old, "new" => new }
            }
        }))
    })
}

/// Removes all keys of a host. The file as it was is kept, with `.old` added to its name.
#[function(example = "ssh.rm_known_host pi git.example.org")]
pub fn rm_known_host(
    sys: &Modify,
    #[arg(group)] host: Host,
    #[arg(group)] lookup: Lookup,
) -> Result<Value> {
    or_status(&|| {
        let label = host_label(host.name()?, lookup.port)?;
        let said = host.file(&lookup.config)?.rewrite(sys, &["-R", &label])?;
        Ok(map! { "status" => "removed", "comment" => said }.into())
    })
}

/// Hashes all names in a `known_hosts` file. It is kept as it was, with `.old` added to its name.
#[function(example = "ssh.hash_known_hosts pi")]
pub fn hash_known_hosts(sys: &Modify, user: Text, config: Text) -> Result<Value> {
    or_status(&|| {
        let said = KnownHosts::of(user.get(), config.get())?.rewrite(sys, &["-H"])?;
        Ok(map! { "status" => "updated", "comment" => said }.into())
    })
}
