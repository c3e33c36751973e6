//! The rules of a chain.

use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;

use crate::containers::ChainName;
use crate::listing::Listing;
use crate::place::{Family, Name, Place, Verdict, found};

const NO_RULE: &str = "Rule needs to be specified";

/// One rule in the language of `nft`. It is empty if the argument was left out.
pub struct Rule {
    pub written: String,
    /// Without the outer layer of quotes, which Salt takes off as a shell would.
    unquoted: String,
}

impl Rule {
    pub fn new(written: String) -> Result<Self> {
        let unquoted = split_words(&written)?.join(" ");
        let mut outside_strings = unquoted.split('"').step_by(2);
        let has_open_string = unquoted.matches('"').count() % 2 == 1;
        if has_open_string
            || unquoted.contains(['\n', '\r'])
            || outside_strings.any(|part| part.contains([';', '#']))
        {
            return Err(Error::invalid("a rule cannot hold a line break, ; # or an open quote"));
        }
        Ok(Self { written, unquoted })
    }

    pub fn is_empty(&self) -> bool {
        self.unquoted.is_empty()
    }

    /// Its handle in a chain that must exist.
    pub fn find(&self, sys: &Inspect, place: &Place) -> Result<Result<Option<String>, Verdict>> {
        if self.is_empty() && !place.chain.is_empty() {
            return Ok(Err(Verdict::no(NO_RULE)));
        }
        match Listing::with_chain(sys, place)? {
            Ok(listing) => listing.find(sys, place, &self.unquoted).map(Ok),
            Err(verdict) => Ok(Err(verdict)),
        }
    }

    /// `verb` is `add` or `insert`.
    pub fn put(
        &self,
        sys: &Modify,
        verb: &str,
        place: &Place,
        position: Option<u64>,
    ) -> Result<Verdict> {
        let Self { written, unquoted } = self;
        if found!(self.find(sys, place)?).is_some() {
            return Ok(Verdict::no(format!("Rule {written} chain {place} already exists")));
        }
        let position = position.filter(|handle| *handle != 0);
        let position = position.map(|handle| format!("position {handle}")).unwrap_or_default();
        let script = format!("{verb} rule {} {position} {unquoted}", place.path());
        let rule = format!("rule \"{written}\" chain {place}.");
        Verdict::of(sys, &script, format!("Added {rule}"), format!("Failed to add {rule}"))
    }

    fn status(&self, place: &Place, is_there: bool) -> Verdict {
        let finding = if is_there { "exists" } else { "does not exist" };
        Verdict::new(is_there, format!("Rule {} in chain {place} {finding}", self.written))
    }
}

impl FromValue for Rule {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Self> {
        Self::new(value.parse::<Option<String>>()?.unwrap_or_default())
    }
}

/// Returns whether a chain has a rule, as `result` and `comment`.
///
/// A rule that `nft` lists in other words is found too. That takes the right to make a network
/// namespace, and does not work for a rule that names a device with `iif` or `oif`.
#[function(example = "nftables.check filter input rule='tcp dport 22 accept'")]
pub fn check(
    sys: &Inspect,
    #[arg(group)] name: ChainName,
    /// As on the command line of `nft`, so a string takes two layers of quotes.
    rule: Rule,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Verdict> {
    let place = name.within(family);
    Ok(rule.status(&place, found!(rule.find(sys, &place)?).is_some()))
}

/// Returns the `handle` of a rule.
#[function(example = "nftables.get_rule_handle filter input rule='tcp dport 22 accept'")]
pub fn get_rule_handle(
    sys: &Inspect,
    #[arg(group)] name: ChainName,
    rule: Rule,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Value> {
    let place = name.within(family);
    Ok(match found!(rule.find(sys, &place)?) {
        Some(handle) => map! { "result" => true, "handle" => handle }.into(),
        None => rule.status(&place, false).into(),
    })
}

/// Adds a rule at the end of a chain, unless the chain has it.
#[function(example = "nftables.append filter input rule='tcp dport 22 accept'")]
pub fn append(
    sys: &Modify,
    #[arg(group)] name: ChainName,
    rule: Rule,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Verdict> {
    rule.put(sys, "add", &name.within(family), None)
}

/// Adds a rule at the start of a chain or before another, unless the chain has it.
#[function(example = "nftables.insert filter input rule='iifname lo accept'")]
pub fn insert(
    sys: &Modify,
    #[arg(group)] name: ChainName,
    /// The handle of the rule to go before.
    position: Option<u64>,
    rule: Rule,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Verdict> {
    rule.put(sys, "insert", &name.within(family), position)
}

/// Removes a rule, given by its handle or in full.
#[function(example = "nftables.delete filter input rule='tcp dport 21 accept'")]
pub fn delete(
    sys: &Modify,
    table: Name,
    #[arg(default = ())] chain: Name,
    /// The handle of the rule.
    position: Option<u64>,
    rule: Rule,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Verdict> {
    if position.is_some() && !rule.is_empty() {
        return Ok(Verdict::no("Only specify a position or a rule, not both"));
    }
    let place = Place { family, table, chain };
    let (handle, shown) = match position {
        Some(handle) => (found!(find_handle(sys, &place, handle)?), format!("handle {handle}")),
        None => (found!(rule.find(sys, &place)?), rule.written),
    };
    match handle {
        Some(handle) => remove(sys, &place, &handle, &shown),
        None => Ok(Verdict::no(format!("Rule {shown} chain {place} does not exist"))),
    }
}

/// As [`Rule::find`], for whatever rule has this handle.
pub fn find_handle(
    sys: &Inspect,
    place: &Place,
    handle: u64,
) -> Result<Result<Option<String>, Verdict>> {
    let handle = handle.to_string();
    Ok(Listing::with_chain(sys, place)?.map(|listing| {
        listing.rules(place).iter().any(|(_, listed)| *listed == handle).then_some(handle)
    }))
}

pub fn remove(sys: &Modify, place: &Place, handle: &str, shown: &str) -> Result<Verdict> {
    let script = format!("delete rule {} handle {handle}", place.path());
    let rule = format!("rule \"{shown}\" in chain {place}.");
    Verdict::of(sys, &script, format!("Deleted {rule}"), format!("Failed to delete {rule}"))
}
