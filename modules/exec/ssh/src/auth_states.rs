//! The `ssh_auth` states.

use pinch_sdk::prelude::*;
use pinch_textfile::{first_word, require_one_line};

use crate::auth_functions::remove;
use crate::authorized::{Authorized, Status, checked, fetch, holds, no_keys_in};
use crate::key::{self, HashType, Key};

const INVALID: &str = "Invalid public ssh key, most likely has spaces or invalid syntax";

#[derive(ArgumentGroup)]
pub struct Settings {
    user: String,
    /// The type of a key whose line does not have one, such as `ed25519`.
    #[arg(default = "ssh-rsa")]
    enc: String,
    #[arg(default = "")]
    comment: String,
    /// A URL or a path of a file of keys.
    #[arg(default = "")]
    source: String,
    /// A list such as `[no-pty, 'from="192.0.2.0/24"']`.
    #[arg(default = ())]
    options: OneOrMany<String>,
    /// In the user's home, unless it is absolute. `%u` is the user and `%h` the home.
    #[arg(default = ".ssh/authorized_keys")]
    config: String,
    /// Has no effect on the outcome.
    _fingerprint_hash_type: HashType,
}

/// One key, or the keys of a source, with what the results call them.
struct Grant {
    label: String,
    keys: Vec<Key>,
    is_source: bool,
}

impl Settings {
    /// A whole line, or a key with perhaps a comment. What it has overrides the arguments.
    fn read(&self, text: &str) -> Key {
        // Every key starts so. Its comment may look like a type, as `ecdsa-key-20240131` does.
        let is_bare = text.trim_start().starts_with("AAAA");
        let mut key = Key::parse(text).filter(|_| !is_bare).unwrap_or_else(|| {
            let (key, comment) = first_word(text);
            let (key, comment) = (key.into(), comment.into());
            Key { options: String::new(), enc: self.enc.clone(), key, comment }
        });
        if key.options.is_empty() {
            key.options = self.options.join(",");
        }
        if key.comment.is_empty() {
            key.comment.clone_from(&self.comment);
        }
        key
    }

    fn fetch(&self, sys: &Inspect, verb: &str) -> Result<Vec<Key>> {
        let running: Option<String> = sys.option("__env__")?;
        let (source, saltenv) = (&self.source, running.as_deref().unwrap_or("base"));
        match fetch(sys, source, saltenv, &self.options.join(","))? {
            None => bail!("Failed to {verb} the ssh key. Source file {source} is missing"),
            Some(keys) if keys.is_empty() => Err(Error::failed(no_keys_in(source))),
            Some(keys) => Ok(keys),
        }
    }

    fn grant_of_key(&self, text: &str) -> Result<Grant> {
        let key = self.read(text);
        if !key::is_valid(&key.key) {
            return Err(Error::failed(INVALID));
        }
        Ok(Grant { label: key.key.clone(), keys: vec![key.checked()?], is_source: false })
    }

    fn grant_of_source(&self, sys: &Inspect, label: String) -> Result<Grant> {
        Ok(Grant { label, keys: checked(self.fetch(sys, "add")?)?, is_source: true })
    }

    /// What a dry run says of a grant, and what a real one does.
    fn reports(&self, grant: &Grant, current: &[Key]) -> (Done, Done) {
        let (Grant { label, keys, is_source }, user) = (grant, &self.user);
        let subject = format!("The authorized host key {label}");
        let (verb, change) = match Status::overall(keys, current) {
            Status::Add => ("added", "New"),
            Status::Update => ("updated", "Updated"),
            Status::Exists => {
                let done = Done::new(format!("{subject} is already present for user {user}"));
                let all = format!("All host keys in file {} are already present", self.source);
                return (if *is_source { Done::new(all) } else { done.clone() }, done);
            }
        };
        let mut forecast = format!("Key {label} for user {user} is set to be {verb}");
        if *is_source {
            forecast.clear();
            for key in keys {
                match Status::of(key, current) {
                    Status::Exists => {}
                    status => forecast += &format!("Set to {}: {}\n", status.word(), key.key),
                }
            }
        }
        let done = Done::new(format!("{subject} for user {user} was {verb}"));
        (Done { result: None, ..Done::new(forecast) }, done.with_changes(map! { label => change }))
    }
}

fn plan(
    file: Authorized,
    wanted: Vec<Key>,
    unwanted: Vec<Key>,
    forecast: Done,
    done: Done,
) -> Plan {
    Plan::with_forecast(forecast, move |sys| {
        if !done.changes.is_empty() && !file.edit(sys, &wanted, &unwanted)? {
            bail!(
                "Failed to add the ssh key. Is the home directory available, and/or does the key \
                 file exist?"
            );
        }
        Ok(done)
    })
}

/// Lets a key, or each key of `source`, log in as a user.
#[state(example = "ada: {ssh_auth.present: [user: pi, source: salt://keys/ada.pub]}")]
pub fn present(
    sys: &Inspect,
    /// The key, or its whole line. With `source`, any text.
    name: String,
    #[arg(group)] settings: Settings,
) -> Result<Plan> {
    let grant = match settings.source.is_empty() {
        true => settings.grant_of_key(&name)?,
        false => settings.grant_of_source(sys, name)?,
    };
    let file = Authorized::of(&settings.user, &settings.config)?;
    let (forecast, done) = settings.reports(&grant, &file.keys()?);
    Ok(plan(file, grant.keys, Vec::new(), forecast, done))
}

/// Keeps a key, or each key of `source`, out of a user's file, whatever its comment and options.
#[state(example = "ada: {ssh_auth.absent: [user: pi, source: salt://keys/ada.pub]}")]
pub fn absent(
    sys: &Inspect,
    /// The key, or its whole line. With `source`, any text.
    name: String,
    #[arg(group)] settings: Settings,
) -> Result<Plan> {
    let Settings { user, source, config, .. } = &settings;
    let file = Authorized::of(user, config)?;
    let mut keys = if source.is_empty() {
        require_one_line("A key", name.trim())?;
        vec![settings.read(&name)]
    } else {
        settings.fetch(sys, "remove")?
    };
    let label = if source.is_empty() { keys[0].key.clone() } else { name };
    let current = file.keys()?;
    keys.retain(|key| holds(&current, key));
    let forecast = Done::new(match (source.is_empty(), keys.is_empty()) {
        (true, true) => "Key is already absent".into(),
        (true, false) => format!("Key {label} for user {user} is set for removal"),
        (false, true) => format!("All host keys in file {source} are already absent"),
        (false, false) => keys.iter().map(|key| format!("Set to remove: {}\n", key.key)).collect(),
    });
    let forecast = Done { result: keys.is_empty().then_some(true), ..forecast };
    Ok(Plan::with_forecast(forecast, move |sys| {
        let done = Done::new(remove(sys, &file, &|old| holds(&keys, old))?);
        Ok(if keys.is_empty() { done } else { done.with_changes(map! { label => "Removed" }) })
    }))
}

/// Gives a user exactly these keys, and those of `source`. If one is invalid, nothing changes.
#[state(
    example = "pi-keys: {ssh_auth.manage: [user: pi, ssh_keys: [ssh-ed25519 AAAAC3NzaC1l...]]}"
)]
pub fn manage(
    sys: &Inspect,
    name: String,
    /// Keys, or their whole lines. An empty list removes all keys.
    ssh_keys: Vec<String>,
    #[arg(group)] settings: Settings,
) -> Result<Plan> {
    let mut grants = Vec::new();
    for text in &ssh_keys {
        // With a source, Salt takes the items as mere names.
        if settings.source.is_empty() || Key::parse(text).is_some() {
            grants.push(settings.grant_of_key(text)?);
        }
    }
    if !settings.source.is_empty() {
        grants.push(settings.grant_of_source(sys, name)?);
    }
    let wanted: Vec<_> = grants.iter().flat_map(|grant| grant.keys.iter().cloned()).collect();
    let file = Authorized::of(&settings.user, &settings.config)?;
    let current = file.keys()?;
    let mut unwanted = current.clone();
    unwanted.retain(|old| !holds(&wanted, old) && !ssh_keys.contains(&old.key));

    let mut done = Done::new("");
    done.extra.insert("name", "");
    let mut forecast = done.clone();
    for Key { key, .. } in &unwanted {
        add_line(&mut forecast, &format!("{key} Key set for removal"));
        done.changes.insert(key, "Key removed");
    }
    for grant in &grants {
        let (expected, outcome) = settings.reports(grant, &current);
        add_line(&mut forecast, &expected.comment);
        if outcome.changes.is_empty() {
            add_line(&mut done, &outcome.comment);
        }
        done.changes.extend(outcome.changes);
    }
    forecast.result = done.changes.is_empty().then_some(true);
    Ok(plan(file, wanted, unwanted, forecast, done))
}

fn add_line(report: &mut Done, line: &str) {
    report.comment = format!("{}\n{line}", report.comment).trim().into();
}
