//! The `nftables` module and its states.
#![forbid(unsafe_code)]

mod container_states;
mod containers;
mod listing;
mod place;
mod rule;
mod rule_states;
mod rules;
mod ruleset;

use containers::{
    check_chain, check_table, delete_chain, delete_table, flush, get_policy, new_chain, new_table,
    set_policy,
};
use pinch_sdk::prelude::*;
use rule::build_rule;
use rules::{append, check, delete, get_rule_handle, insert};
use ruleset::{get_rules, get_rules_json, get_saved_rules, list_tables, save};

pinch_sdk::module! {
    needs: [program("nft")],
    functions "nftables": [
        version, build_rule, list_tables, get_rules, get_rules_json, get_saved_rules, save,
        check_table, new_table, delete_table, check_chain, new_chain, delete_chain, flush,
        get_policy, set_policy, check, get_rule_handle, append, insert, delete,
    ],
    states "nftables": [
        container_states::table_present, container_states::table_absent,
        container_states::chain_present, container_states::chain_absent,
        container_states::set_policy, container_states::flush,
        rule_states::append, rule_states::insert, rule_states::delete,
    ],
}

/// Returns the version of nftables.
#[function(example = "nftables.version")]
fn version(sys: &Inspect) -> Result<Option<String>> {
    Ok(ask(sys, &["--version"])?.split_whitespace().nth(1).map(String::from))
}

/// What `nft` prints for a question that must have an answer.
fn ask(sys: &Inspect, words: &[&str]) -> Result<String> {
    Ok(sys.probe(Command::new("nft").args(words))?.checked()?.stdout.text())
}
