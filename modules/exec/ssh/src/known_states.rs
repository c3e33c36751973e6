//! The `ssh_known_hosts` states.

use pinch_sdk::prelude::*;
use pinch_sdk::users::User;

use crate::known::{KnownHosts, describe, host_label};
use crate::trust::{Outcome, Text, Wanted};

/// The file as results name it, and the file itself unless its user does not exist yet.
fn locate(user: &Text, config: &Text) -> Result<(String, Option<KnownHosts>)> {
    let shown = KnownHosts::config_or_default(user.get(), config.get());
    match user.get() {
        None if !shown.starts_with('/') => {
            bail!("If not specifying a \"user\", specify an absolute \"config\".")
        }
        Some(name) if User::by_name(name)?.is_none() => Ok((shown, None)),
        user => Ok((shown, Some(KnownHosts::of(user, config.get())?))),
    }
}

/// Keeps a host's keys in a `known_hosts` file.
///
/// With neither `key` nor `fingerprint`, each run asks the host and trusts whoever answers. A dry
/// run never asks.
#[state(
    example = "git.example.org: {ssh_known_hosts.present: [enc: ed25519, key: AAAAC3NzaC1l...]}"
)]
pub fn present(
    sys: &Inspect,
    /// The host.
    name: String,
    /// Without one, the system's file is meant.
    user: Text,
    #[arg(group)] wanted: Wanted,
) -> Result<Plan> {
    let (config, file) = locate(&user, &wanted.config)?;
    if wanted.key.get().is_some() && wanted.fingerprint.get().is_some() {
        bail!("Specify either \"key\" or \"fingerprint\", not both.");
    }
    wanted.given(&name)?;
    let label = host_label(&name, wanted.port)?;
    let stored = file.map_or(Ok(Vec::new()), |file| file.search(sys, &label))?;
    let (result, comment) = match wanted.is_among(sys, &stored)? {
        true => (Some(true), format!("Host {name} is already in {config}")),
        false if stored.is_empty() => {
            (None, format!("Key for {name} is set to be added to {config}"))
        }
        false => (None, format!("Key for {name} is set to be updated in {config}")),
    };
    Ok(Plan::with_forecast(Done { result, ..Done::new(comment) }, move |sys| {
        let Outcome::Updated { old, new } = wanted.set(sys, user.get(), &name)? else {
            return Ok(Done::new(format!("{name} already exists in {config}")));
        };
        let saved = |what: &str, part: &str| {
            let detail = Value::from(new.traverse(["0", part]));
            format!("{name}'s {what} saved to {config} ({part}: {detail})")
        };
        let comment = match (wanted.key.get(), wanted.fingerprint.get(), wanted.enc.get()) {
            (Some(_), _, _) => saved("key", "key"),
            (_, Some(_), _) => saved("key", "fingerprint"),
            (_, _, Some(enc)) => saved(&format!("{enc} key"), "key"),
            _ => format!("{name}'s key(s) saved to {config}"),
        };
        Ok(Done::new(comment).with_changes(map! { "old" => old, "new" => new }))
    }))
}

/// Keeps a host out of a `known_hosts` file.
#[state(example = "git.example.org: {ssh_known_hosts.absent: [user: pi]}")]
pub fn absent(
    sys: &Inspect,
    /// The host, or `[HOST]:PORT`.
    name: String,
    /// Without one, the system's file is meant.
    user: Text,
    /// By default `.ssh/known_hosts` in the user's home.
    config: Text,
) -> Result<Plan> {
    let ((config, file), label) = (locate(&user, &config)?, host_label(&name, None)?);
    let stored = file.as_ref().map_or(Ok(Vec::new()), |file| file.search(sys, &label))?;
    let Some(file) = file.filter(|_| !stored.is_empty()) else {
        return Ok(Plan::keep("Host is already absent"));
    };
    Ok(Plan::change(format!("Key for {name} is set to be removed from {config}"), move |sys| {
        let old = describe(sys, &stored, &Value::Null.parse()?)?;
        let said = file.rewrite(sys, &["-R", &label])?;
        Ok(Done::new(said).with_changes(map! { "old" => old, "new" => () }))
    }))
}
