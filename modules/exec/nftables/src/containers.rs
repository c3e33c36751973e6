//! Tables and chains.

use pinch_sdk::prelude::*;

use crate::listing::Listing;
use crate::place::{Family, Name, Place, Verdict, found};

#[derive(ArgumentGroup)]
pub struct ChainName {
    #[arg(default = "filter")]
    pub table: Name,
    #[arg(default = ())]
    pub chain: Name,
}

impl ChainName {
    pub fn within(self, family: Family) -> Place {
        Place { family, table: self.table, chain: self.chain }
    }
}

#[derive(ArgumentGroup)]
pub struct Hook {
    /// `filter`, `nat` or `route`. With `hook` and `priority`, it makes a chain that sees packets.
    #[arg(default = ())]
    table_type: Name,
    /// Such as `input` or `postrouting`.
    #[arg(default = ())]
    hook: Name,
    /// A number, or such as `filter + 10`.
    priority: Option<String>,
}

/// Returns whether a table exists, as `result` and `comment`.
#[function(example = "nftables.check_table filter family=inet")]
pub fn check_table(
    sys: &Inspect,
    #[arg(default = ())] table: Name,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`, in every function and state.
    #[arg(default = "ipv4")]
    family: Family,
) -> Result<Verdict> {
    let comment = format!("Table {table} in family {family} exists");
    found!(Listing::of_table(sys, &Place::of_table(table, family))?);
    Ok(Verdict::new(true, comment))
}

/// Adds a table.
#[function(example = "nftables.new_table filter family=inet")]
pub fn new_table(
    sys: &Modify,
    table: Name,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Verdict> {
    match check_table(sys, table.clone(), family)? {
        verdict if verdict.result || table.is_empty() => Ok(verdict),
        _ => change_table(sys, "add", &Place::of_table(table, family), "created"),
    }
}

/// Removes a table with all that is in it.
#[function(example = "nftables.delete_table nat")]
pub fn delete_table(
    sys: &Modify,
    table: Name,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Verdict> {
    let place = Place::of_table(table, family);
    found!(Listing::of_table(sys, &place)?);
    change_table(sys, "delete", &place, "deleted")
}

fn change_table(sys: &Modify, verb: &str, place: &Place, fate: &str) -> Result<Verdict> {
    let subject = format!("Table {} in family {}", place.table, place.family);
    change(sys, &format!("{verb} table {}", place.path()), &subject, fate)
}

fn change(sys: &Modify, script: &str, subject: &str, fate: &str) -> Result<Verdict> {
    Verdict::of(sys, script, format!("{subject} {fate}"), format!("{subject} could not be {fate}"))
}

/// Returns whether a chain exists, as `result` and `comment`.
#[function(example = "nftables.check_chain filter input")]
pub fn check_chain(
    sys: &Inspect,
    #[arg(group)] name: ChainName,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Verdict> {
    let place = name.within(family);
    Ok(match Listing::with_chain(sys, &place)? {
        Ok(_) => Verdict::new(true, format!("Chain {place} exists")),
        Err(verdict) if place.chain.is_empty() => verdict,
        Err(_) => Verdict::no(format!("Chain {place} does not exist")),
    })
}

/// Adds a chain.
#[function(example = "nftables.new_chain filter input table_type=filter hook=input priority=0")]
pub fn new_chain(
    sys: &Modify,
    #[arg(group)] name: ChainName,
    #[arg(group)] hook: Hook,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Verdict> {
    let place = name.within(family);
    if place.chain.is_empty() {
        return Ok(Verdict::no("Chain needs to be specified"));
    }
    if found!(Listing::of_table(sys, &place)?).has_chain(&place) {
        return Ok(Verdict::no(format!("Chain {place} already exists")));
    }
    let Hook { table_type, hook, priority } = hook;
    let body = match (table_type.is_empty(), hook.is_empty(), priority.as_deref()) {
        (true, true, None | Some("0" | "")) => String::new(),
        (false, false, Some(priority)) => {
            if !priority.chars().all(|c| c.is_ascii_alphanumeric() || " +-".contains(c)) {
                return Err(Error::invalid(format!("'{priority}' is not a priority")));
            }
            format!("{{ type {table_type} hook {hook} priority {priority}; }}")
        }
        _ => return Ok(Verdict::no("Table_type, hook, and priority required.")),
    };
    change(sys, &format!("add chain {} {body}", place.path()), &format!("Chain {place}"), "created")
}

/// Removes a chain with its rules. One that a rule leads to stays whole.
#[function(example = "nftables.delete_chain filter pumps")]
pub fn delete_chain(
    sys: &Modify,
    #[arg(group)] name: ChainName,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Verdict> {
    let place = name.within(family);
    found!(Listing::with_chain(sys, &place)?);
    let script = format!("flush chain {0}; delete chain {0}", place.path());
    change(sys, &script, &format!("Chain {place}"), "deleted")
}

/// Removes the rules of a chain, or of a whole table.
#[function(example = "nftables.flush filter input")]
pub fn flush(
    sys: &Modify,
    #[arg(group)] name: ChainName,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Verdict> {
    let place = name.within(family);
    let (kind, source) = if place.chain.is_empty() {
        found!(Listing::of_table(sys, &place)?);
        ("table", format!("{} in family {family}", place.table))
    } else {
        found!(Listing::with_chain(sys, &place)?);
        ("chain", place.to_string())
    };
    let (script, rules) =
        (format!("flush {kind} {}", place.path()), format!("rules from {kind} {source}."));
    Verdict::of(sys, &script, format!("Flushed {rules}"), format!("Failed to flush {rules}"))
}

/// Returns the policy of a chain that has a hook.
#[function(example = "nftables.get_policy filter input")]
pub fn get_policy(
    sys: &Inspect,
    #[arg(group)] name: ChainName,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Option<String>> {
    if name.chain.is_empty() {
        return Ok(Some("Error: Chain needs to be specified".into()));
    }
    policy_of(sys, &name.within(family))
}

pub fn policy_of(sys: &Inspect, place: &Place) -> Result<Option<String>> {
    let listing = Listing::with_chain(sys, place)?.ok();
    Ok(listing.and_then(|listing| listing.policy(place).map(String::from)))
}

/// Sets the policy of a chain that has a hook, and returns whether that worked.
#[function(example = "nftables.set_policy filter forward drop")]
pub fn set_policy(
    sys: &Modify,
    #[arg(group)] name: ChainName,
    /// `accept` or `drop`.
    #[arg(default = ())]
    policy: Name,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Value> {
    if name.chain.is_empty() || policy.is_empty() {
        let missing = if name.chain.is_empty() { "Chain" } else { "Policy" };
        return Ok(format!("Error: {missing} needs to be specified").into());
    }
    let verdict = change_policy(sys, &name.within(family), &policy.0)?;
    if !verdict.result {
        sys.warn(verdict.cause.unwrap_or(verdict.comment));
    }
    Ok(verdict.result.into())
}

pub fn change_policy(sys: &Modify, place: &Place, policy: &str) -> Result<Verdict> {
    if found!(Listing::with_chain(sys, place)?).policy(place).is_none() {
        return Ok(Verdict::no(format!("Chain {place} has no hook, and so no policy")));
    }
    let script = format!("add chain {} {{ policy {policy}; }}", place.path());
    change(sys, &script, &format!("The policy of chain {place}"), "set")
}
