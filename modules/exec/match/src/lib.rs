//! Targets, tried by the same code that matches publishes. Bad syntax matches nothing.
#![forbid(unsafe_code)]

mod choose;

use choose::{filter_by, ifelse, search_by};
use pinch_sdk::message::Target;
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    functions "match": [
        compound, glob, pcre, list, grain, grain_pcre, pillar, pillar_pcre, ipcidr, filter_by,
        search_by, ifelse,
    ],
}

#[derive(ArgumentGroup)]
struct ById {
    tgt: Value,
    /// An id to try in place of this minion's.
    minion_id: Option<String>,
}

impl ById {
    fn matches(self, sys: &Inspect, kind: &str) -> Result<bool> {
        let Self { tgt: expression, minion_id } = self;
        sys.matches(Target { kind: kind.into(), expression, minion_id, ..Target::default() })
    }
}

#[derive(ArgumentGroup)]
struct ByPath {
    /// A path and a pattern. Case does not matter in the pattern.
    tgt: Value,
    #[arg(default = ":")]
    delimiter: String,
}

impl ByPath {
    fn matches(self, sys: &Inspect, kind: &str) -> Result<bool> {
        let (expression, delimiter) = (self.tgt, Some(self.delimiter));
        sys.matches(Target { kind: kind.into(), expression, delimiter, ..Target::default() })
    }
}

/// Tells whether a compound target takes in this minion.
#[function(example = "match.compound 'pi-* and not G@role:pump'")]
fn compound(sys: &Inspect, #[arg(group)] target: ById) -> Result<bool> {
    target.matches(sys, "compound")
}

/// Tells whether the id fits a shell pattern.
#[function(example = "match.glob 'pi-*'")]
fn glob(sys: &Inspect, #[arg(group)] target: ById) -> Result<bool> {
    target.matches(sys, "glob")
}

/// Tells whether the id starts with a match of a regular expression.
#[function(example = "match.pcre 'pi-[0-9]+$'")]
fn pcre(sys: &Inspect, #[arg(group)] target: ById) -> Result<bool> {
    target.matches(sys, "pcre")
}

/// Tells whether the id is in a list, or among names joined by commas.
#[function(example = "match.list pi-1,pi-2")]
fn list(sys: &Inspect, #[arg(group)] target: ById) -> Result<bool> {
    target.matches(sys, "list")
}

/// Tells whether a grain fits a shell pattern.
#[function(example = "match.grain 'os:Deb*'")]
fn grain(sys: &Inspect, #[arg(group)] target: ByPath) -> Result<bool> {
    target.matches(sys, "grain")
}

/// Tells whether a grain starts with a match of a regular expression.
#[function(example = "match.grain_pcre 'os:(Debian|Raspbian)'")]
fn grain_pcre(sys: &Inspect, #[arg(group)] target: ByPath) -> Result<bool> {
    target.matches(sys, "grain_pcre")
}

/// Tells whether a pillar value fits a shell pattern.
#[function(example = "match.pillar tier:gold")]
fn pillar(sys: &Inspect, #[arg(group)] target: ByPath) -> Result<bool> {
    target.matches(sys, "pillar")
}

/// Tells whether a pillar value starts with a match of a regular expression.
#[function(example = "match.pillar_pcre 'tier:(gold|silver)'")]
fn pillar_pcre(sys: &Inspect, #[arg(group)] target: ByPath) -> Result<bool> {
    target.matches(sys, "pillar_pcre")
}

/// Tells whether this minion has an address, or one within a network.
#[function(example = "match.ipcidr 192.0.2.0/24")]
fn ipcidr(sys: &Inspect, tgt: Value) -> Result<bool> {
    ById { tgt, minion_id: None }.matches(sys, "ipcidr")
}
