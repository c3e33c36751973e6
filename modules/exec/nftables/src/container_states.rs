//! The states of tables and chains.

use std::path::PathBuf;

use pinch_sdk::prelude::*;

use crate::containers::{self, ChainName, Hook, check_chain, check_table};
use crate::place::{Family, Name};
use crate::ruleset::{Saving, changed};

/// Keeps a table present.
#[state(example = "filter: {nftables.table_present: [family: inet]}")]
pub fn table_present(
    sys: &Inspect,
    name: Name,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Plan> {
    let table = format!("nftables table {name}");
    if check_table(sys, name.clone(), family)?.result {
        return Ok(Plan::keep(format!("{table} already exists in family {family}")));
    }
    Ok(Plan::change(format!("{table} would be created in family {family}"), move |sys| {
        let verdict = containers::new_table(sys, name.clone(), family)?;
        Ok(match verdict.result {
            true => changed(&name.0, format!("{table} successfully created in family {family}")),
            false => verdict.explain(format!("Failed to create table {name} for family {family}")),
        })
    }))
}

/// Keeps a table absent, with all that is in it.
#[state(example = "nat: nftables.table_absent")]
pub fn table_absent(
    sys: &Inspect,
    name: Name,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Plan> {
    let table = format!("nftables table {name}");
    if !check_table(sys, name.clone(), family)?.result {
        return Ok(Plan::keep(format!("{table} is already absent from family {family}")));
    }
    Ok(Plan::change(format!("{table} would be deleted from family {family}"), move |sys| {
        let verdict = containers::delete_table(sys, name.clone(), family)?;
        Ok(match verdict.result {
            true => changed(&name.0, format!("{table} successfully deleted from family {family}")),
            false => verdict.explain(format!("Failed to delete table {name} from family {family}")),
        })
    }))
}

fn named(table: &Name, chain: &Name) -> ChainName {
    ChainName { table: table.clone(), chain: chain.clone() }
}

/// Keeps a chain present. The hook of one that exists is left as it is.
#[state(
    example = "input: {nftables.chain_present: [table_type: filter, hook: input, priority: 0]}"
)]
pub fn chain_present(
    sys: &Inspect,
    name: Name,
    #[arg(default = "filter")] table: Name,
    #[arg(group)] hook: Hook,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Plan> {
    if check_chain(sys, named(&table, &name), family)?.result {
        return Ok(Plan::keep(format!(
            "nftables {name} chain is already exist in {table} table for {family}"
        )));
    }
    let forecast =
        format!("nftables chain {name} would be created in table {table} for family {family}");
    Ok(Plan::change(forecast, move |sys| {
        let verdict = containers::new_chain(sys, named(&table, &name), hook, family)?;
        let (chain, why) = (format!("{name} chain in {table} table"), &verdict.comment);
        Ok(match verdict.result {
            true => changed(&name.0, format!("nftables {chain} create success for {family}")),
            false => verdict.explain(format!("Failed to create {chain}: {why} for {family}")),
        })
    }))
}

/// Keeps a chain absent, with its rules.
#[state(example = "pumps: nftables.chain_absent")]
pub fn chain_absent(
    sys: &Inspect,
    name: Name,
    #[arg(default = "filter")] table: Name,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Plan> {
    if !check_chain(sys, named(&table, &name), family)?.result {
        return Ok(Plan::keep(format!(
            "nftables {name} chain is already absent in {table} table for {family}"
        )));
    }
    let forecast =
        format!("nftables chain {name} would be deleted from table {table} for family {family}");
    Ok(Plan::change(forecast, move |sys| {
        let verdict = containers::delete_chain(sys, named(&table, &name), family)?;
        let (chain, why) = (format!("{name} chain in {table} table"), &verdict.comment);
        Ok(match verdict.result {
            true => changed(&name.0, format!("nftables {chain} delete success for {family}")),
            false => verdict.explain(format!("Failed to delete {chain}: {why} for {family}")),
        })
    }))
}

/// Sets what a chain with a hook does with packets that no rule has decided.
#[state(example = "closed: {nftables.set_policy: [chain: forward, policy: drop]}")]
pub fn set_policy(
    sys: &Inspect,
    name: String,
    #[arg(default = "filter")] table: Name,
    #[arg(default = "ipv4")] family: Family,
    #[arg(keyword)] chain: Name,
    /// `accept` or `drop`.
    #[arg(keyword)]
    policy: Name,
    /// `True` or a path: saves all tables after a change, as `nftables.save` does.
    #[arg(keyword, default = false)]
    save: Saving,
    /// The file for `save: True`.
    #[arg(keyword)]
    save_filename: Option<PathBuf>,
) -> Result<Plan> {
    let subject =
        format!("nftables default policy for chain {chain} on table {table} for {family}");
    let setting = format!("default policy for {chain} to {policy} family {family}");
    let (place, wanted) =
        (ChainName { table, chain }.within(family), policy.0.to_ascii_lowercase());
    if containers::policy_of(sys, &place)?.as_ref() == Some(&wanted) {
        return Ok(Plan::keep(format!("{subject} already set to {policy}")));
    }
    let save = Saving(save.0.map(|path| save_filename.unwrap_or(path)));
    Ok(Plan::change(format!("{subject} needs to be set to {policy}"), move |sys| {
        let verdict = containers::change_policy(sys, &place, &wanted)?;
        if !verdict.result {
            return Ok(verdict.explain("Failed to set nftables default policy"));
        }
        Ok(save.conclude(sys, &name, format!("Set {setting}"), format!("Set and saved {setting}")))
    }))
}

/// Removes the rules of a chain, or of a whole table, on every run. Policies stay.
#[state(example = "afresh: {nftables.flush: [table: nat, ignore_absence: True]}")]
pub fn flush(
    _sys: &Inspect,
    name: String,
    #[arg(default = "ipv4")] family: Family,
    /// Succeeds if there is no such table or chain.
    #[arg(default = false)]
    ignore_absence: bool,
    #[arg(keyword, default = "filter")] table: Name,
    #[arg(keyword, default = "")] chain: Name,
) -> Result<Plan> {
    Ok(Plan::change("nftables flush not performed in test mode.", move |sys| {
        let absence = if !check_table(sys, table.clone(), family)?.result {
            Some(format!("table {table} in family {family}, table"))
        } else if !chain.is_empty() && !check_chain(sys, named(&table, &chain), family)?.result {
            Some(format!("chain {chain} in table {table} in family {family}, chain"))
        } else {
            None
        };
        match absence {
            Some(_) if ignore_absence => {}
            Some(what) => bail!("Failed to flush {what} does not exist."),
            None => {
                let verdict = containers::flush(sys, named(&table, &chain), family)?;
                if !verdict.result {
                    return Ok(verdict.explain("Failed to flush nftables rules"));
                }
            }
        }
        let comment =
            format!("Flush nftables rules in {table} table {chain} chain {family} family");
        Ok(changed(&name, comment))
    }))
}
