//! The states of whole chains.

use pinch_sdk::prelude::*;

use crate::chain::{Chain, Family};
use crate::saved::RulesFile;

#[derive(ArgumentGroup)]
pub struct Scope {
    pub name: String,
    #[arg(default = "filter")]
    pub table: String,
    /// `ipv4` or `ipv6`.
    #[arg(default = "ipv4")]
    pub family: Family,
}

/// Salt files every change to the firewall under `locale`.
pub fn changed(name: &str, comment: String) -> Done {
    Done::new(comment).with_changes(map! { "locale" => name })
}

/// Keeps a chain present.
#[state(example = "pumps: {iptables.chain_present: [table: filter]}")]
pub fn chain_present(sys: &Inspect, #[arg(group)] scope: Scope) -> Result<Plan> {
    let Scope { name, table, family } = scope;
    let chain = Chain::new(family, table.clone(), name.clone())?;
    if chain.exists(sys)? {
        return Ok(Plan::keep(format!(
            "iptables {name} chain is already exist in {table} table for {family}"
        )));
    }
    let place = format!("{name} chain in {table} table");
    Ok(Plan::change(
        format!("iptables {place} needs to be set for {family}"),
        move |sys| match chain.create(sys)? {
            Ok(()) => Ok(changed(&name, format!("iptables {place} create success for {family}"))),
            Err(cause) => bail!("Failed to create {place}: {cause} for {family}"),
        },
    ))
}

/// Keeps a chain absent, with its rules.
#[state(example = "pumps: iptables.chain_absent")]
pub fn chain_absent(sys: &Inspect, #[arg(group)] scope: Scope) -> Result<Plan> {
    let Scope { name, table, family } = scope;
    let chain = Chain::new(family, table.clone(), name.clone())?;
    if !chain.exists(sys)? {
        return Ok(Plan::keep(format!(
            "iptables {name} chain is already absent in {table} table for {family}"
        )));
    }
    let place = format!("{name} chain in {table} table");
    Ok(Plan::change(format!("iptables {place} needs to be removed {family}"), move |sys| {
        // Or the chain would stay in use, without its rules.
        if let Some(obstacle) = chain.obstacle_to_removal(sys)? {
            bail!("Failed to delete {place}: {obstacle} for {family}");
        }
        if let Err(cause) = chain.flush(sys)? {
            bail!("Failed to flush {place}: {cause} for {family}");
        }
        match chain.remove(sys)? {
            Ok(()) => Ok(changed(&name, format!("iptables {place} delete success for {family}"))),
            Err(cause) => bail!("Failed to delete {place}: {cause} for {family}"),
        }
    }))
}

/// Sets what a chain does with packets that no rule has decided.
#[state(example = "closed: {iptables.set_policy: [chain: FORWARD, policy: DROP, save: True]}")]
pub fn set_policy(
    sys: &Inspect,
    #[arg(group)] scope: Scope,
    #[arg(keyword)] chain: String,
    /// `ACCEPT` or `DROP`.
    #[arg(keyword)]
    policy: String,
    /// `True` or a path: saves all rules after a change, as `iptables.save` does.
    #[arg(keyword, default = false)]
    save: Value,
) -> Result<Plan> {
    let Scope { name, table, family } = scope;
    let subject =
        format!("iptables default policy for chain {chain} on table {table} for {family}");
    let (chain, file) = (Chain::new(family, table, chain)?, RulesFile::asked_for(family, save)?);
    if chain.policy(sys)?.as_ref() == Some(&policy) {
        return Ok(Plan::keep(format!("{subject} already set to {policy}")));
    }
    Ok(Plan::change(format!("{subject} needs to be set to {policy}"), move |sys| {
        if let Err(cause) = chain.set_policy(sys, &policy)? {
            return Ok(Done::failed("Failed to set iptables default policy").warn(cause));
        }
        let setting = format!("default policy for {} to {policy} family {family}", chain.name);
        Ok(match file.map(|file| file.write(sys)) {
            None => changed(&name, format!("Set {setting}")),
            Some(Ok(_)) => changed(&name, format!("Set and saved {setting}")),
            Some(Err(error)) => unsaved(changed(&name, format!("Set {setting}")), &error),
        })
    }))
}

/// The firewall has changed all the same, and the result must show it.
pub fn unsaved(done: Done, error: &Error) -> Done {
    let comment = format!("{}\nThe rules were not saved: {error}", done.comment);
    Done { result: Some(false), comment, ..done }
}

/// Removes the rules of a chain, or of a whole table, on every run. Policies stay.
#[state(example = "afresh: {iptables.flush: [table: nat]}")]
pub fn flush(
    _sys: &Inspect,
    #[arg(group)] scope: Scope,
    #[arg(keyword, default = "")] chain: String,
) -> Result<Plan> {
    let Scope { name, table, family } = scope;
    let forecast =
        format!("iptables rules in {name} table {table} chain {family} family needs to be flushed");
    let comment = format!("Flush iptables rules in {table} table {chain} chain {family} family");
    let chain = Chain::new(family, table, chain)?;
    Ok(Plan::change(forecast, move |sys| {
        Ok(match chain.flush(sys)? {
            Ok(()) => changed(&name, comment),
            Err(cause) => Done::failed("Failed to flush iptables rules").warn(cause),
        })
    }))
}
