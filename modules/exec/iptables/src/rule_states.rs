//! `iptables.append`, `insert` and `delete`.

use pinch_sdk::prelude::*;
use pinch_sdk::{Binder, ErrorKind};

use crate::chain::{Chain, Family, Verdict};
use crate::chain_states::{Scope, changed, unsaved};
use crate::saved::RulesFile;
use crate::{NO_CHAIN, NO_POSITION, NO_RULE, given, rule};

#[derive(ArgumentGroup)]
pub struct Declared {
    #[arg(group)]
    scope: Scope,
    #[arg(keyword)]
    chain: Option<String>,
    /// For `insert`, 1 is the first place and -1 the place before the last rule. For `delete`
    /// without a rule, whatever is at this place is removed on every run.
    #[arg(keyword)]
    position: Option<i64>,
    /// `True` or a path: saves all rules, as `iptables.save` does.
    #[arg(keyword, default = false)]
    save: Value,
    /// Several rules, each a mapping with its own `name` and all its other arguments.
    #[arg(keyword)]
    rules: Option<Vec<Map>>,
    /// The rule, as for `iptables.build_rule`.
    #[arg(keywords)]
    kwargs: Map,
}

/// Adds a rule at the end of a chain, unless the chain has it.
#[state(example = "ssh: {iptables.append: [chain: INPUT, protocol: tcp, dport: 22, jump: ACCEPT]}")]
pub fn append(sys: &Inspect, #[arg(group)] declared: Declared) -> Result<Plan> {
    plan(sys, Action::Append, declared)
}

/// Adds a rule at a position, unless the chain has it anywhere.
#[state(example = "local: {iptables.insert: [chain: INPUT, position: 1, if: lo, jump: ACCEPT]}")]
pub fn insert(sys: &Inspect, #[arg(group)] declared: Declared) -> Result<Plan> {
    plan(sys, Action::Insert, declared)
}

/// Removes a rule from a chain.
#[state(example = "ftp: {iptables.delete: [chain: INPUT, protocol: tcp, dport: 21, jump: ACCEPT]}")]
pub fn delete(sys: &Inspect, #[arg(group)] declared: Declared) -> Result<Plan> {
    plan(sys, Action::Delete, declared)
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Append,
    Insert,
    Delete,
}

fn plan(sys: &Inspect, action: Action, mut declared: Declared) -> Result<Plan> {
    let Some(listed) = declared.rules.take() else { return Step::new(action, declared)?.plan(sys) };
    let Declared { scope, chain, position, save, kwargs, .. } = declared;
    let has_others = scope.table != "filter"
        || scope.family != Family::Ipv4
        || chain.is_some()
        || position.is_some()
        || save.is_truthy()
        || !kwargs.is_empty();
    let (mut steps, mut files) = (Vec::new(), Vec::new());
    for (index, arguments) in listed.into_iter().enumerate() {
        let declared = Declared::bind(&mut Binder::new("rule", arguments.into()));
        let step = declared.and_then(|declared| Step::new(action, declared));
        let mut step = step.with_context(|| format!("number {} of rules", index + 1))?;
        files.extend(step.file.take().filter(|file| !files.contains(file)));
        steps.push(step);
    }
    let mut forecasts = Vec::new();
    for step in &steps {
        forecasts.push(step.clone().plan(sys)?.forecast().clone());
    }
    Ok(Plan::with_forecast(combined(forecasts, has_others), move |sys| {
        let mut outcomes = Vec::new();
        // Each is planned anew, since it must see what those before it did.
        for step in steps {
            outcomes.push(match step.plan(sys).and_then(|plan| plan.apply(sys)) {
                Err(error) if error.kind != ErrorKind::Cancelled => Done::failed(error.message),
                outcome => outcome?,
            });
        }
        let done = combined(outcomes, has_others);
        Ok(match files.iter().find_map(|file| file.write(sys).err()) {
            Some(error) => unsaved(done, &error),
            None => done,
        })
    }))
}

fn combined(outcomes: Vec<Done>, has_other_arguments: bool) -> Done {
    let comments: Vec<_> = outcomes.iter().map(|done| done.comment.as_str()).collect();
    let mut all = Done::new(comments.join("\n"));
    let mut names = list![];
    for mut done in outcomes {
        if all.result != Some(false) && done.result != Some(true) {
            all.result = done.result;
        }
        names.extend(done.changes.remove("locale"));
        for warning in done.extra.get("warnings").and_then(Value::as_list).unwrap_or_default() {
            all = all.warn(warning.to_string());
        }
    }
    all.changes.extend((!names.is_empty()).then_some(("locale", names)));
    match has_other_arguments {
        true => all.warn("Arguments beside 'rules' were ignored: each rule takes its own"),
        false => all,
    }
}

#[derive(Clone)]
struct Step {
    action: Action,
    name: String,
    chain: Chain,
    position: Option<i64>,
    rule: String,
    file: Option<RulesFile>,
}

impl Step {
    fn new(action: Action, declared: Declared) -> Result<Self> {
        let Declared { scope: Scope { name, table, family }, chain, position, save, .. } = declared;
        let Some(chain) = given(chain) else { bail!("{NO_CHAIN}") };
        let rule = rule::compose(declared.kwargs)?;
        if rule.is_empty() && (action != Action::Delete || position.is_none()) {
            bail!("{NO_RULE}");
        }
        let (chain, file) =
            (Chain::new(family, table, chain)?, RulesFile::asked_for(family, save)?);
        Ok(Self { action, name, chain, position, rule, file })
    }

    fn plan(self, sys: &Inspect) -> Result<Plan> {
        let is_there = self.rule.is_empty() || self.chain.has(sys, &self.rule)?;
        let comment = match (self.action, is_there) {
            (Action::Delete, false) => return Ok(Plan::keep(self.status("already absent"))),
            (Action::Delete, true) => self.status("needs to be deleted"),
            (_, false) => self.status("needs to be set"),
            (_, true) => return self.plan_saving(sys),
        };
        Ok(Plan::change(comment, move |sys| self.apply(sys)))
    }

    /// The rule is in force, but the file may lack it.
    fn plan_saving(self, sys: &Inspect) -> Result<Plan> {
        let status = self.status("already set");
        let file = match &self.file {
            Some(file) if !file.is_current(sys)? => file.clone(),
            _ => return Ok(Plan::keep(status)),
        };
        Ok(Plan::change(format!("{status}\nThe rules need to be saved"), move |sys| {
            Ok(Done::new(format!("{status}\nSaved {}", self.report(&file.write(sys)?))))
        }))
    }

    fn change(&self, sys: &Modify) -> Result<Verdict> {
        let Self { chain, rule, .. } = self;
        match (self.action, self.position) {
            (Action::Append, _) => chain.append(sys, rule),
            (Action::Insert, None | Some(0)) => bail!("{NO_POSITION}"),
            (Action::Insert, Some(position)) => chain.insert(sys, position, rule),
            (Action::Delete, Some(position)) if rule.is_empty() => {
                chain.delete(sys, &position.to_string())
            }
            // Another rule may have come to be at its position.
            (Action::Delete, _) => chain.delete(sys, rule),
        }
    }

    fn apply(&self, sys: &Modify) -> Result<Done> {
        let (name, family, command) = (&self.name, self.chain.family, self.command());
        let deletes = self.action == Action::Delete;
        if let Err(cause) = self.change(sys)? {
            let verb = if deletes { "delete" } else { "set" };
            let mut comment =
                format!("Failed to {verb} iptables rule for {name}.\nAttempted rule was {command}");
            if self.action == Action::Append {
                comment += &format!(" for {family}");
            }
            return Ok(Done::failed(comment).warn(cause));
        }
        let (verb, comment) = match deletes {
            true => ("Deleted", format!("Delete iptables rule for {name} {command}")),
            false => ("Set", format!("Set iptables rule for {name} to: {command} for {family}")),
        };
        Ok(match self.file.as_ref().map(|file| file.write(sys)) {
            None => changed(name, comment),
            Some(Ok(written)) => {
                changed(name, format!("{verb} and saved {}", self.report(&written)))
            }
            Some(Err(error)) => unsaved(changed(name, comment), &error),
        })
    }

    fn command(&self) -> String {
        let Chain { family, table, name } = &self.chain;
        let letter = match self.action {
            Action::Append => "A",
            Action::Insert => "I",
            Action::Delete => "D",
        };
        let position = self.position.map(|position| position.to_string()).unwrap_or_default();
        let operands = format!("{name} {position} {}", self.rule);
        rule::command_line(*family, table, letter, operands.trim_end())
    }

    fn status(&self, finding: &str) -> String {
        let (name, family, command) = (&self.name, self.chain.family, self.command());
        match self.action {
            Action::Append => {
                format!("iptables rule for {name} {finding} ({command}) for {family}")
            }
            _ => format!("iptables rule for {name} {finding} for {family} ({command})"),
        }
    }

    fn report(&self, written: &str) -> String {
        let (name, family, command) = (&self.name, self.chain.family, self.command());
        format!("iptables rule {name} for {family}\n{command}\n{written}")
    }
}
