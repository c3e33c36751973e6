//! `nftables.append`, `insert` and `delete`.

use pinch_sdk::prelude::*;

use crate::place::{Family, Name, Place};
use crate::rule::{Composed, compose};
use crate::rules::{self, Rule};
use crate::ruleset::Saving;

#[derive(ArgumentGroup)]
pub struct Declared {
    name: String,
    #[arg(default = "ipv4")]
    family: Family,
    #[arg(keyword)]
    table: Name,
    #[arg(keyword)]
    chain: Name,
    /// The handle of a rule: for `insert` the one to go before, and for `delete` without a rule
    /// the one to remove.
    #[arg(keyword)]
    position: Option<u64>,
    /// `True` or a path: saves all tables after a change, as `nftables.save` does.
    #[arg(keyword, default = false)]
    save: Saving,
    /// The rule, as for `nftables.build_rule`.
    #[arg(keywords)]
    kwargs: Map,
}

/// Adds a rule at the end of a chain, unless the chain has it.
#[state(
    example = "ssh: {nftables.append: [table: filter, chain: input, proto: tcp, dport: 22, jump: accept]}"
)]
pub fn append(sys: &Inspect, #[arg(group)] declared: Declared) -> Result<Plan> {
    plan(sys, Action::Append, declared)
}

/// Adds a rule at the start of a chain or before another, unless the chain has it anywhere.
#[state(example = "local: {nftables.insert: [table: filter, chain: input, if: lo, jump: accept]}")]
pub fn insert(sys: &Inspect, #[arg(group)] declared: Declared) -> Result<Plan> {
    plan(sys, Action::Insert, declared)
}

/// Removes a rule from a chain.
#[state(
    example = "ftp: {nftables.delete: [table: filter, chain: input, proto: tcp, dport: 21, jump: accept]}"
)]
pub fn delete(sys: &Inspect, #[arg(group)] declared: Declared) -> Result<Plan> {
    plan(sys, Action::Delete, declared)
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Append,
    Insert,
    Delete,
}

struct Step {
    action: Action,
    name: String,
    place: Place,
    position: Option<u64>,
    rule: Rule,
    save: Saving,
}

fn plan(sys: &Inspect, action: Action, declared: Declared) -> Result<Plan> {
    let Declared { name, family, table, chain, position, save, kwargs } = declared;
    let Composed { rule, warnings, shuts_all_out } = compose(family, kwargs)?;
    let (place, rule) = (Place { family, table, chain }, Rule::new(rule)?);
    let search = match (action, position) {
        (Action::Delete, Some(handle)) if rule.is_empty() => {
            rules::find_handle(sys, &place, handle)
        }
        _ => rule.find(sys, &place),
    };
    // A table or chain that is missing may be made by an earlier state.
    let handle = search?.ok().flatten();
    let step = Step { action, name, place, position, rule, save };
    let warned = move |done| warnings.iter().fold(done, Done::warn);
    let finding = match (action, &handle) {
        (Action::Delete, None) => return Ok(warned(step.status("already absent")).into()),
        (Action::Delete, Some(_)) => "needs to be deleted",
        (_, None) if shuts_all_out => {
            let refusal = format!("The rule '{}' would stop all packets", step.rule.written);
            return Ok(warned(Done::failed(refusal)).into());
        }
        (_, None) => "needs to be set",
        (_, Some(_)) => return Ok(warned(step.status("already set")).into()),
    };
    let forecast = warned(Done { result: None, ..step.status(finding) });
    Ok(Plan::with_forecast(forecast, move |sys| {
        Ok(warned(match handle {
            Some(handle) => step.remove(sys, &handle)?,
            None => step.add(sys)?,
        }))
    }))
}

impl Step {
    fn status(&self, finding: &str) -> Done {
        let (name, family, rule) = (&self.name, self.place.family, &self.rule.written);
        Done::new(match self.action {
            Action::Append => format!("nftables rule for {name} {finding} ({rule}) for {family}"),
            _ => format!("nftables rule for {name} {finding} for {family} ({rule})"),
        })
    }

    fn add(self, sys: &Modify) -> Result<Done> {
        let (name, family, rule) = (&self.name, self.place.family, &self.rule.written);
        let verdict = match self.action {
            Action::Append => self.rule.put(sys, "add", &self.place, None)?,
            _ => self.rule.put(sys, "insert", &self.place, self.position)?,
        };
        if !verdict.result {
            let mut comment =
                format!("Failed to set nftables rule for {name}.\nAttempted rule was {rule}");
            if self.action == Action::Append {
                comment += &format!(" for {family}.\n{}", verdict.comment);
            }
            return Ok(verdict.explain(comment));
        }
        let set = format!("nftables rule for {name} to: {rule} for {family}");
        Ok(self.save.conclude(sys, name, format!("Set {set}"), format!("Set and Saved {set}")))
    }

    fn remove(self, sys: &Modify, handle: &str) -> Result<Done> {
        let (name, family, rule) = (&self.name, self.place.family, &self.rule.written);
        let verdict = rules::remove(sys, &self.place, handle, rule)?;
        if !verdict.result {
            return Ok(verdict.explain(format!(
                "Failed to delete nftables rule for {name}.\nAttempted rule was {rule}"
            )));
        }
        let saved = format!("Deleted and Saved nftables rule for {name} for {rule}{family}");
        Ok(self.save.conclude(sys, name, format!("Delete nftables rule for {name} {rule}"), saved))
    }
}
