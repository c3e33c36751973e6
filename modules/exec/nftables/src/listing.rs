//! A table as `nft` lists it.

use pinch_sdk::prelude::*;

use crate::ask;
use crate::place::{Place, Verdict};

/// Leaves out the values of counters and the elements of named sets.
const STYLE: [&str; 3] = ["--handle", "--stateless", "--terse"];

pub struct Listing(String);

impl Listing {
    pub fn of_table(sys: &Inspect, place: &Place) -> Result<Result<Self, Verdict>> {
        let Place { family, table, .. } = place;
        if table.is_empty() {
            return Ok(Err(Verdict::no("Table needs to be specified")));
        }
        let heading = format!("table {} {table}", family.nft);
        if !ask(sys, &["list", "tables", family.nft])?.lines().any(|line| line == heading) {
            return Ok(Err(Verdict::no(format!(
                "Table {table} in family {family} does not exist"
            ))));
        }
        Ok(Ok(Self(ask(sys, &[&STYLE[..], &["list", &heading]].concat())?)))
    }

    /// As [`Listing::of_table`], for a table that must have the chain.
    pub fn with_chain(sys: &Inspect, place: &Place) -> Result<Result<Self, Verdict>> {
        if place.chain.is_empty() {
            return Ok(Err(Verdict::no("Chain needs to be specified")));
        }
        Ok(Self::of_table(sys, place)?.and_then(|listing| match listing.has_chain(place) {
            true => Ok(listing),
            false => Err(Verdict::no(format!("Chain {place} does not exist"))),
        }))
    }

    pub fn has_chain(&self, place: &Place) -> bool {
        self.0.lines().any(|line| chain_begun(line) == Some(&place.chain.0))
    }

    fn lines_of(&self, place: &Place) -> Vec<&str> {
        let from_chain =
            self.0.lines().skip_while(|line| chain_begun(line) != Some(&place.chain.0));
        from_chain.skip(1).take_while(|line| *line != "\t}").map(str::trim).collect()
    }

    /// Each with its handle.
    pub fn rules(&self, place: &Place) -> Vec<(&str, &str)> {
        self.lines_of(place).into_iter().filter_map(|line| line.rsplit_once(" # handle ")).collect()
    }

    /// Only a chain with a hook has one.
    pub fn policy(&self, place: &Place) -> Option<&str> {
        let hook = self.lines_of(place).into_iter().find(|line| line.starts_with("type "))?;
        hook.rsplit_once("; policy ")?.1.split(';').next()
    }

    /// The handle of a rule, however it is worded.
    pub fn find(&self, sys: &Inspect, place: &Place, rule: &str) -> Result<Option<String>> {
        let rules = self.rules(place);
        let handle_of = |wanted: &str| {
            let same = rules.iter().find(|(listed, _)| bare_words(listed) == bare_words(wanted));
            same.map(|(_, handle)| (*handle).to_owned())
        };
        match handle_of(rule) {
            None if !rules.is_empty() => {
                Ok(self.reworded(sys, place, rule)?.and_then(|rule| handle_of(&rule)))
            }
            found => Ok(found),
        }
    }

    /// How `nft` would list a rule: it sorts sets, turns names into numbers and drops what is
    /// implied. The rule is tried in an empty network namespace, which ends with the question.
    fn reworded(&self, sys: &Inspect, place: &Place, rule: &str) -> Result<Option<String>> {
        let script = format!("{}add rule {} {rule}\n", self.declarations(), place.path());
        let shell = ["--net", "sh", "-c", "nft -f - && nft \"$@\"", "sh"];
        let command = Command::new("unshare").args(shell).args(STYLE).args(["list", "ruleset"]);
        let output = sys.probe(command.stdin(script))?;
        if output.stderr.bytes.starts_with(b"unshare:") {
            sys.warn(format!("Rules are compared as written. {}", output.stderr.text()));
        }
        Ok(Self(output.stdout.text()).rules(place).first().map(|(rule, _)| (*rule).to_owned()))
    }

    /// What a rule may refer to: the table with its sets, and its chains without hooks or rules.
    fn declarations(&self) -> String {
        let (mut script, mut skipping) = (String::new(), false);
        for line in self.0.lines() {
            // A flowtable names devices, which the namespace lacks.
            let is_flowtable = line.starts_with("\tflowtable ");
            if !skipping && !is_flowtable {
                script += line;
                script += if chain_begun(line).is_some() { "\n}\n" } else { "\n" };
            }
            skipping = skipping && line != "\t}" || is_flowtable || chain_begun(line).is_some();
        }
        script
    }
}

fn chain_begun(line: &str) -> Option<&str> {
    line.strip_prefix("\tchain ")?.split(' ').next()
}

fn bare_words(rule: &str) -> Vec<&str> {
    rule.split([' ', '{', '}', '"']).filter(|word| !word.is_empty()).collect()
}
