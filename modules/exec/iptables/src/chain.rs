//! A chain, and the runs of iptables that read and change it.

use std::fmt::{self, Display};

use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;

use crate::listing;

/// The error is what iptables said when it refused.
pub type Verdict = Result<(), String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Ipv4,
    Ipv6,
}

impl Family {
    pub fn program(self) -> &'static str {
        if self == Self::Ipv4 { "iptables" } else { "ip6tables" }
    }
}

impl FromValue for Family {
    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            Some("ipv4") => Ok(Self::Ipv4),
            Some("ipv6") => Ok(Self::Ipv6),
            _ => Err(Error::invalid("expected ipv4 or ipv6")),
        }
    }
}

impl Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Ipv4 { "ipv4" } else { "ipv6" })
    }
}

#[derive(Clone)]
pub struct Chain {
    pub family: Family,
    pub table: String,
    /// Empty for all the chains of the table, which only [`Chain::flush`] takes.
    pub name: String,
}

fn refuse_option(word: &str) -> Result<()> {
    if word.starts_with('-') {
        return Err(Error::invalid(format!("iptables would take '{word}' as an option")));
    }
    Ok(())
}

impl Chain {
    pub fn new(family: Family, table: String, name: String) -> Result<Self> {
        refuse_option(&table).and(refuse_option(&name))?;
        Ok(Self { family, table, name })
    }

    fn command(&self, action: &str, words: &[String]) -> Command {
        // Without its name, `-X` would remove every chain.
        let name = Some(&self.name).filter(|name| !name.is_empty() || action != "-F");
        let program = Command::new(self.family.program());
        program.args(["--wait", "-t", &self.table, action]).args(name).args(words)
    }

    fn change(&self, sys: &Modify, action: &str, words: &[String]) -> Result<Verdict> {
        let output = sys.run(self.command(action, words))?;
        sys.set_retcode(output.retcode);
        match output.stderr.text() {
            _ if output.success() => Ok(Ok(())),
            complaint if complaint.is_empty() => output.checked().map(|_| Ok(())),
            complaint => Ok(Err(complaint)),
        }
    }

    pub fn has(&self, sys: &Inspect, rule: &str) -> Result<bool> {
        let output = sys.probe(self.command("-C", &split_words(rule)?))?;
        sys.set_retcode(output.retcode);
        match output.retcode {
            // No such rule, target or table. Any other failure leaves the question open.
            1..=3 => Ok(false),
            _ => output.checked().map(|_| true),
        }
    }

    pub fn exists(&self, sys: &Inspect) -> Result<bool> {
        let output = sys.probe(listing::command(self.family).args(["-t", &self.table]))?;
        let heading = format!(":{} ", self.name);
        Ok(output.checked()?.stdout.text().lines().any(|line| line.starts_with(&heading)))
    }

    /// One of the things that a listing has for this chain.
    pub fn detail<'a>(&self, tables: &'a Map, key: &str) -> Option<&'a Value> {
        tables.get(&self.table)?.get(&self.name)?.get(key)
    }

    pub fn policy(&self, sys: &Inspect) -> Result<Option<String>> {
        Ok(self.detail(&listing::in_force(sys, self.family)?, "policy").map(Value::to_string))
    }

    pub fn obstacle_to_removal(&self, sys: &Inspect) -> Result<Option<String>> {
        let tables = listing::in_force(sys, self.family)?;
        if self.detail(&tables, "policy").is_some_and(|policy| policy.as_str() != Some("-")) {
            return Ok(Some("it is built in".into()));
        }
        let this = Value::from(list![&self.name]);
        let leads_here = |rule: &Value| rule.get("jump").or(rule.get("goto")) == Some(&this);
        let mut chains = tables.get(&self.table).and_then(Value::as_map).into_iter().flatten();
        Ok(chains.find_map(|(name, chain)| {
            let rules = chain.get("rules")?.as_list()?;
            rules.iter().any(leads_here).then(|| format!("a rule of {name} leads to it"))
        }))
    }

    pub fn set_policy(&self, sys: &Modify, policy: &str) -> Result<Verdict> {
        refuse_option(policy)?;
        self.change(sys, "-P", &[policy.into()])
    }

    pub fn create(&self, sys: &Modify) -> Result<Verdict> {
        self.change(sys, "-N", &[])
    }

    pub fn remove(&self, sys: &Modify) -> Result<Verdict> {
        self.change(sys, "-X", &[])
    }

    pub fn flush(&self, sys: &Modify) -> Result<Verdict> {
        self.change(sys, "-F", &[])
    }

    pub fn append(&self, sys: &Modify, rule: &str) -> Result<Verdict> {
        self.change(sys, "-A", &split_words(rule)?)
    }

    pub fn insert(&self, sys: &Modify, mut position: i64, rule: &str) -> Result<Verdict> {
        if position < 0 {
            let tables = listing::in_force(sys, self.family)?;
            let rules = self.detail(&tables, "rules").and_then(Value::as_list).unwrap_or_default();
            position = (rules.len() as i64 + position + 1).max(1);
        }
        self.change(sys, "-I", &split_words(&format!("{position} {rule}"))?)
    }

    /// Takes a rule or its position.
    pub fn delete(&self, sys: &Modify, which: &str) -> Result<Verdict> {
        self.change(sys, "-D", &split_words(which)?)
    }
}
