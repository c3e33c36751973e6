//! The format of `iptables-save`, as data.

use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;

use crate::chain::Family;

/// The options that Salt reports under another name.
const RENAMED: &str = "A=append p=protocol s=source d=destination j=jump g=goto i=in-interface \
    o=out-interface f=fragment c=set-counters m=match sport=source_port source-port=source_port \
    dport=destination_port destination-port=destination_port sports=source-ports \
    dports=destination-ports src-cc=source-country dst-cc=destination-country";

/// Their value is free text, which may look like an option.
const TEXT_OPTIONS: [&str; 4] = ["--comment", "--log-prefix", "--nflog-prefix", "--string"];

pub fn command(family: Family) -> Command {
    Command::new(format!("{}-save", family.program()))
}

pub fn dump(sys: &Inspect, family: Family) -> Result<Vec<u8>> {
    Ok(sys.probe(command(family))?.checked()?.stdout.bytes)
}

pub fn in_force(sys: &Inspect, family: Family) -> Result<Map> {
    parse(&dump(sys, family)?, "iptables-save")
}

/// Gives the chains of each table. `origin` is for errors.
pub fn parse(listing: &[u8], origin: &str) -> Result<Map> {
    let (mut tables, mut table) = (Map::new(), "");
    let text = String::from_utf8_lossy(listing);
    for (index, line) in text.lines().enumerate() {
        if let Some(name) = line.strip_prefix('*') {
            table = name;
            tables.insert(name, Map::new());
        } else if line.starts_with(':') || line.starts_with("-A") {
            let added = match tables.get_mut(table).and_then(Value::as_map_mut) {
                None => Err(Error::failed("no table has begun")),
                Some(chains) if line.starts_with(':') => add_chain(chains, &line[1..]),
                Some(chains) => add_rule(chains, line),
            };
            added.with_context(|| format!("{origin}, line {}", index + 1))?;
        }
    }
    Ok(tables)
}

fn add_chain(chains: &mut Map, heading: &str) -> Result<()> {
    let mut words = heading.split_whitespace();
    let (name, policy) = (words.next(), words.next());
    let counters = words.next().unwrap_or("[0:0]").trim_matches(['[', ']']).split_once(':');
    let (Some(name), Some(policy), Some((packets, bytes))) = (name, policy, counters) else {
        bail!("expected ':CHAIN POLICY [PACKETS:BYTES]'");
    };
    let chain = map! {
        "policy" => policy,
        "packet count" => packets,
        "byte count" => bytes,
        "rules" => list![],
        "rules_comment" => Map::new(),
    };
    chains.insert(name, chain);
    Ok(())
}

fn add_rule(chains: &mut Map, line: &str) -> Result<()> {
    let mut rule = options(&split_words(line)?);
    let first = |values: Option<&Value>| Some(values?.as_list()?.first()?.to_string());
    let name = first(rule.remove("append").as_ref()).unwrap_or_default();
    let Some(chain) = chains.get_mut(&name).and_then(Value::as_map_mut) else {
        bail!("the chain '{name}' has not been declared");
    };
    if let Some(comment) = first(rule.get("comment"))
        && let Some(Value::Map(by_comment)) = chain.get_mut("rules_comment")
    {
        by_comment.insert(comment.trim_matches('"'), rule.clone());
    }
    if let Some(Value::List(rules)) = chain.get_mut("rules") {
        rules.push(rule.into());
    }
    Ok(())
}

/// Each option with a value for every time that it occurs. A negation leads the value.
fn options(mut words: &[String]) -> Map {
    let mut options = Map::new();
    loop {
        let negated = words.first().is_some_and(|word| word == "!");
        let Some((option, rest)) = words[negated.into()..].split_first() else { return options };
        let length = match TEXT_OPTIONS.contains(&option.as_str()) {
            true => rest.len().min(1),
            false => rest.iter().take_while(|word| *word != "!" && !word.starts_with('-')).count(),
        };
        let value = [&words[..negated.into()], &rest[..length]].concat().join(" ");
        let name = option.trim_start_matches('-');
        let renamed =
            RENAMED.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        if let Value::List(values) = options.get_or_insert(renamed.unwrap_or(name), list![]) {
            values.push(value.into());
        }
        words = &rest[length..];
    }
}
