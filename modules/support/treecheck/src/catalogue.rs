//! What Pinch has, against which each name in a tree is judged.

use pinch_sdk::message::Role;
use pinch_sdk::prelude::*;

use crate::report::{Page, Verdict};
use crate::sketch::COMPUTED;

pub struct Catalogue {
    functions: Map,
    states: Map,
    /// The names under which the tree's own modules may be called, and whether each is in Python.
    custom: Vec<(Role, String, bool)>,
}

/// The parameters of a function or a state.
#[derive(Clone, Copy)]
pub struct Signature<'a>(&'a Value);

impl Signature<'_> {
    fn lists(self, key: &str, name: &str) -> bool {
        let names = self.0.get(key).and_then(Value::as_list);
        names.is_some_and(|names| names.iter().any(|known| known.as_str() == Some(name)))
    }

    pub fn names(self, parameter: &str) -> bool {
        self.lists("parameters", parameter)
    }

    pub fn takes(self, keyword: &str) -> bool {
        self.names(keyword) || self.0.get("takes_any").is_some_and(Value::is_truthy)
    }

    pub fn refuses(self, parameter: &str) -> bool {
        self.lists("refused", parameter)
    }
}

impl Catalogue {
    pub fn new(functions: Map, states: Map) -> Self {
        Self { functions, states, custom: Vec::new() }
    }

    pub fn add_custom(&mut self, role: Role, module: &str, is_python: bool) {
        self.custom.push((role, module.into(), is_python));
    }

    fn table(&self, role: Role) -> &Map {
        if role == Role::State { &self.states } else { &self.functions }
    }

    pub fn signature(&self, role: Role, name: &str) -> Option<Signature<'_>> {
        self.table(role).get(name).map(Signature)
    }

    fn has_module(&self, role: Role, module: &str) -> bool {
        let mut names = self.table(role).keys().filter_map(Value::as_str);
        names.any(|name| name.split('.').next() == Some(module))
    }

    /// Reports the use of `name` unless Pinch simply has it.
    pub fn judge(
        &self,
        role: Role,
        name: &str,
        line: u32,
        page: &mut Page,
    ) -> Option<Signature<'_>> {
        let noun = if role == Role::State { "state" } else { "function" };
        let module = name.split('.').next().unwrap_or_default();
        let custom = self.custom.iter().find(|custom| (custom.0, &*custom.1) == (role, module));
        let (verdict, detail) = match (custom, self.signature(role, name)) {
            (Some((.., true)), _) => (Verdict::NeedsPython, String::new()),
            (Some(_), _) => (Verdict::Unchecked, ", of a native module in the tree".into()),
            (None, Some(signature)) => match signature.0.get("disabled").and_then(Value::as_str) {
                Some(ban) => (Verdict::Disabled, format!(", by {ban}")),
                None => return Some(signature),
            },
            _ if module.contains(COMPUTED)
                || name.contains(COMPUTED) && self.has_module(role, module) =>
            {
                (Verdict::Unchecked, ", whose name is computed".into())
            }
            _ => (Verdict::Lacking, String::new()),
        };
        page.add(line, verdict, format!("the {noun} {name}{detail}"));
        None
    }

    /// Judges a call of an execution function.
    pub fn judge_call(&self, name: &str, keywords: &[String], line: u32, page: &mut Page) {
        let Some(signature) = self.judge(Role::Function, name, line, page) else { return };
        for keyword in keywords {
            if !signature.takes(keyword) || signature.refuses(keyword) {
                page.add(line, Verdict::Lacking, format!("the argument {keyword} of {name}"));
            }
        }
    }
}
