//! Where variables live.

use std::cell::RefCell;
use std::rc::Rc;

use crate::limits::Charge;
use crate::syntax::Template;
use crate::syntax::tree::Block;
use crate::value::heap::{Clear, Shared, Text};
use crate::value::{Entries, Key, Value};

struct Scope {
    variables: RefCell<Entries>,
    parent: Option<Shared<Scope>>,
    charge: Charge,
}

impl Clear for Scope {
    fn clear(&self) {
        self.variables.take();
    }
}

impl Scope {
    const BYTES_PER_VARIABLE: usize = 4 * size_of::<Value>();

    fn new(variables: Entries, parent: Option<Shared<Scope>>) -> Shared<Self> {
        let charge = Charge::of(variables.len() * Self::BYTES_PER_VARIABLE);
        Shared::new(Self { variables: RefCell::new(variables), parent, charge })
    }
}

/// One run of a template, together with the templates that it extends.
pub struct Page {
    top: Shared<Scope>,
    /// Top-level names that an import bound. They are not exported again.
    imported: RefCell<Vec<Text>>,
    /// The most derived come first.
    pub blocks: RefCell<Vec<(Rc<Template>, Rc<Block>)>>,
    /// What `extends` named, and how long the output was by then.
    pub parent: RefCell<Option<(Rc<Template>, usize)>>,
}

/// A place in a running template.
#[derive(Clone)]
pub struct Frame {
    scope: Shared<Scope>,
    pub template: Rc<Template>,
    pub page: Rc<Page>,
}

impl Frame {
    /// The top level of a template that is given these variables.
    pub fn top(template: &Rc<Template>, given: Entries) -> Self {
        let top = Scope::new(Entries::new(), Some(Scope::new(given, None)));
        let (imported, blocks, parent) = Default::default();
        let page = Rc::new(Page { top: top.clone(), imported, blocks, parent });
        Self { scope: top, template: Rc::clone(template), page }
    }

    /// A frame that sees these variables, and keeps what it sets to itself.
    pub fn inner(&self) -> Self {
        Self { scope: Scope::new(Entries::new(), Some(self.scope.clone())), ..self.clone() }
    }

    pub fn outermost(&self) -> Self {
        Self { scope: self.page.top.clone(), ..self.clone() }
    }

    fn scopes(&self) -> impl Iterator<Item = &Shared<Scope>> {
        std::iter::successors(Some(&self.scope), |scope| scope.parent.as_ref())
    }

    /// A copy for a value to hold. That value may be stored in the frame itself.
    pub fn capture(&self) -> Self {
        self.scopes().take_while(|scope| scope.watch()).for_each(drop);
        self.clone()
    }

    pub fn is_top(&self) -> bool {
        self.scope.address() == self.page.top.address()
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        self.scopes().find_map(|scope| scope.variables.borrow().get(name).cloned())
    }

    pub fn set(&self, name: &Text, value: Value) {
        let mut variables = self.scope.variables.borrow_mut();
        variables.insert(Key::from(name.clone()), value);
        self.scope.charge.set(variables.len() * Scope::BYTES_PER_VARIABLE);
        if self.is_top() {
            self.page.imported.borrow_mut().retain(|imported| **imported != **name);
        }
    }

    pub fn set_imported(&self, name: &Text, value: Value) {
        self.set(name, value);
        if self.is_top() {
            self.page.imported.borrow_mut().push(name.clone());
        }
    }

    /// Every variable in sight, as it is now.
    pub fn visible(&self) -> Entries {
        let mut visible = Entries::new();
        for scope in self.scopes().collect::<Vec<_>>().into_iter().rev() {
            visible.extend(scope.variables.borrow().clone());
        }
        visible
    }

    pub fn exports(&self) -> Entries {
        let mut exports = self.page.top.variables.borrow().clone();
        let imported = self.page.imported.borrow();
        exports.retain(|key, _| {
            let name = key.value().as_str().unwrap_or_default();
            !name.starts_with('_') && !imported.iter().any(|imported| **imported == *name)
        });
        exports
    }
}
