//! The `iptables` module and its states.
#![forbid(unsafe_code)]

mod chain;
mod chain_states;
mod listing;
mod rule;
mod rule_states;
mod saved;

use chain::{Chain, Family, Verdict};
use pinch_sdk::prelude::*;
use rule::build_rule;
use saved::{get_saved_policy, get_saved_rules, save};

pinch_sdk::module! {
    needs: [program("iptables")],
    functions "iptables": [
        version, build_rule, get_rules, get_policy, set_policy, check, check_chain, new_chain,
        delete_chain, append, insert, delete, flush, save, get_saved_rules, get_saved_policy,
    ],
    states "iptables": [
        rule_states::append, rule_states::insert, rule_states::delete, chain_states::chain_present,
        chain_states::chain_absent, chain_states::set_policy, chain_states::flush,
    ],
}

const NO_CHAIN: &str = "Error: Chain needs to be specified";
const NO_RULE: &str = "Error: Rule needs to be specified";
const NO_POSITION: &str = "Error: Position needs to be specified or use append (-A)";

#[derive(ArgumentGroup)]
pub struct Place {
    #[arg(default = "filter")]
    table: String,
    chain: Option<String>,
}

impl Place {
    /// As in Salt, a missing chain is not an error: the complaint is the result.
    fn visit(self, family: Family, work: &dyn Fn(&Chain) -> Result<Value>) -> Result<Value> {
        match given(self.chain) {
            Some(name) => work(&Chain::new(family, self.table, name)?),
            None => Ok(NO_CHAIN.into()),
        }
    }
}

fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

/// What iptables complained of, or empty text.
fn complaint(verdict: Verdict) -> Value {
    verdict.err().unwrap_or_default().into()
}

fn true_or_complaint(verdict: Verdict) -> Value {
    verdict.map_or_else(Value::from, |()| true.into())
}

/// Returns the version of iptables.
#[function(example = "iptables.version")]
fn version(
    sys: &Inspect,
    /// `ipv4` or `ipv6`, in every function and state.
    #[arg(default = "ipv4")]
    family: Family,
) -> Result<Option<String>> {
    let output = sys.probe(Command::new(family.program()).arg("--version"))?.checked()?;
    Ok(output.stdout.text().split_whitespace().nth(1).map(String::from))
}

/// Returns the rules in force, by table and chain.
#[function(example = "iptables.get_rules family=ipv6")]
fn get_rules(sys: &Inspect, #[arg(default = "ipv4")] family: Family) -> Result<Map> {
    listing::in_force(sys, family)
}

/// Returns the policy of a chain.
#[function(example = "iptables.get_policy filter INPUT")]
fn get_policy(
    sys: &Inspect,
    #[arg(group)] place: Place,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Value> {
    place.visit(family, &|chain| Ok(chain.policy(sys)?.into()))
}

/// Sets the policy of a chain. Returns empty text, or the complaint of iptables.
#[function(example = "iptables.set_policy filter FORWARD DROP")]
fn set_policy(
    sys: &Modify,
    #[arg(group)] place: Place,
    /// `ACCEPT` or `DROP`.
    policy: Option<String>,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Value> {
    let policy = given(policy);
    place.visit(family, &|chain| match &policy {
        Some(policy) => chain.set_policy(sys, policy).map(complaint),
        None => Ok("Error: Policy needs to be specified".into()),
    })
}

/// Returns whether a chain has a rule.
#[function(example = "iptables.check filter INPUT rule='-p tcp --dport 22 -j ACCEPT'")]
fn check(
    sys: &Inspect,
    #[arg(group)] place: Place,
    /// Options of iptables, quoted as for a shell. Nothing is expanded.
    rule: Option<String>,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Value> {
    let rule = given(rule);
    place.visit(family, &|chain| match &rule {
        Some(rule) => Ok(chain.has(sys, rule)?.into()),
        None => Ok(NO_RULE.into()),
    })
}

/// Returns whether a chain exists.
#[function(example = "iptables.check_chain filter pumps")]
fn check_chain(
    sys: &Inspect,
    #[arg(group)] place: Place,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Value> {
    place.visit(family, &|chain| Ok(chain.exists(sys)?.into()))
}

/// Adds a chain. Returns `True`, or the complaint of iptables.
#[function(example = "iptables.new_chain filter pumps")]
fn new_chain(
    sys: &Modify,
    #[arg(group)] place: Place,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Value> {
    place.visit(family, &|chain| chain.create(sys).map(true_or_complaint))
}

/// Removes an empty chain. Returns `True`, or the complaint of iptables.
#[function(example = "iptables.delete_chain filter pumps")]
fn delete_chain(
    sys: &Modify,
    #[arg(group)] place: Place,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Value> {
    place.visit(family, &|chain| chain.remove(sys).map(true_or_complaint))
}

/// Adds a rule at the end of a chain. Returns `False` if it is there already or was refused.
#[function(example = "iptables.append filter INPUT rule='-p tcp --dport 22 -j ACCEPT'")]
fn append(
    sys: &Modify,
    #[arg(group)] place: Place,
    rule: Option<String>,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Value> {
    let rule = given(rule);
    place.visit(family, &|chain| match &rule {
        None => Ok(NO_RULE.into()),
        Some(rule) if chain.has(sys, rule)? => Ok(false.into()),
        Some(rule) => {
            Ok(chain.append(sys, rule)?.inspect_err(|cause| sys.warn(cause)).is_ok().into())
        }
    })
}

/// Adds a rule at a position. Returns empty text, the complaint of iptables, or `False` if the
/// chain has the rule already.
#[function(example = "iptables.insert filter INPUT position=1 rule='-i lo -j ACCEPT'")]
fn insert(
    sys: &Modify,
    #[arg(group)] place: Place,
    /// 1 is the first place, and -1 the place before the last rule.
    position: Option<i64>,
    rule: Option<String>,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Value> {
    let rule = given(rule);
    place.visit(family, &|chain| match (position, &rule) {
        (None | Some(0), _) => Ok(NO_POSITION.into()),
        (_, None) => Ok(NO_RULE.into()),
        (_, Some(rule)) if chain.has(sys, rule)? => Ok(false.into()),
        (Some(position), Some(rule)) => chain.insert(sys, position, rule).map(complaint),
    })
}

/// Removes a rule, given by its position or in full. Returns empty text, or the complaint of
/// iptables.
#[function(example = "iptables.delete filter INPUT position=3")]
fn delete(
    sys: &Modify,
    table: String,
    chain: Option<String>,
    position: Option<u32>,
    rule: Option<String>,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Value> {
    let position = position.filter(|position| *position != 0).map(|position| position.to_string());
    let rule = given(rule);
    Place { table, chain }.visit(family, &|chain| match (&position, &rule) {
        (Some(_), Some(_)) => Ok("Error: Only specify a position or a rule, not both".into()),
        (Some(which), None) | (None, Some(which)) => chain.delete(sys, which).map(complaint),
        (None, None) => Ok(NO_RULE.into()),
    })
}

/// Removes the rules of a chain, or of a whole table. Returns empty text, or the complaint of
/// iptables.
#[function(example = "iptables.flush filter INPUT")]
fn flush(
    sys: &Modify,
    #[arg(default = "filter")] table: String,
    #[arg(default = "")] chain: String,
    #[arg(default = "ipv4")] family: Family,
) -> Result<Value> {
    Chain::new(family, table, chain)?.flush(sys).map(complaint)
}
