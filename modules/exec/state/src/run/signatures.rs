//! The parameters of states, read from their manifests once a run.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use pinch_sdk::manifest::{Parameter, ParameterKind};
use pinch_sdk::message::Role;
use pinch_sdk::prelude::*;

pub struct Signature {
    /// Each with whether it is required.
    named: Vec<(String, bool)>,
    pub takes_any_keyword: bool,
}

impl Signature {
    fn new(parameters: Vec<Parameter>) -> Self {
        let takes_any_keyword = parameters.iter().any(|one| one.kind == ParameterKind::Keywords);
        let named = parameters
            .into_iter()
            .filter(|one| matches!(one.kind, ParameterKind::Plain | ParameterKind::Keyword));
        Self {
            named: named.map(|one| (one.name, one.default.is_none())).collect(),
            takes_any_keyword,
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.named.iter().any(|(known, _)| known == name)
    }

    pub fn required(&self) -> impl Iterator<Item = &str> {
        self.named.iter().filter(|(_, required)| *required).map(|(name, _)| name.as_str())
    }
}

#[derive(Default)]
pub struct Signatures(RefCell<HashMap<String, HashMap<String, Rc<Signature>>>>);

impl Signatures {
    /// A module that is unavailable is asked for again, since an earlier state may install what
    /// it needs.
    pub fn of(&self, sys: &Inspect, module: &str, function: &str) -> Option<Rc<Signature>> {
        let mut modules = self.0.borrow_mut();
        if !modules.contains_key(module) {
            let entries = sys.describe(Role::State, module).ok()?.entries.into_iter();
            modules.insert(
                module.into(),
                entries
                    .map(|entry| (entry.name, Rc::new(Signature::new(entry.parameters))))
                    .collect(),
            );
        }
        modules.get(module)?.get(function).cloned()
    }

    pub fn forget(&self) {
        self.0.borrow_mut().clear();
    }
}
