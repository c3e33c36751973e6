//! Runs a syntax tree.

mod access;
mod call;
mod expression;
mod frame;
mod loops;
mod salt;
mod statement;
mod templates;
mod trees;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use call::Closure;
pub use frame::Frame;
pub use loops::Loop;
use pinch_sdk::Map;
use pinch_sdk::message::Tree;
pub use salt::export_arguments;

use crate::error::{Result, fail};
use crate::limits::{self, Buffer, MAX_CALL_DEPTH};
use crate::syntax::Template;
use crate::value::{Dict, Entries, Import, Object, Undefined, Value, heap};
use crate::{Host, Settings};

const STEPS_BETWEEN_CANCELLATION_CHECKS: usize = 20_000;

/// What Jinja calls an environment. Salt makes one for each file that it renders.
pub struct Engine<'a> {
    pub host: &'a dyn Host,
    settings: &'a Settings,
    /// The template that the rendering began with.
    name: &'a str,
    /// What a template sees that is imported without context.
    globals: Dict,
    loaded: RefCell<templates::Loaded>,
    trees: [trees::LazyTree; 3],
    call_depth: Cell<usize>,
    next_cancellation_check: Cell<usize>,
    autoescape: Cell<bool>,
}

impl<'a> Engine<'a> {
    pub fn new(
        host: &'a dyn Host,
        settings: &'a Settings,
        name: &'a str,
        variables: &Map,
    ) -> Result<Self> {
        let mut globals = Entries::with_capacity(variables.len() + 5);
        globals.insert("salt".into(), Object::Salt.into());
        globals.insert("grains".into(), Object::Tree(Tree::Grains).into());
        globals.insert("opts".into(), Object::Tree(Tree::Options).into());
        globals.insert("pillar".into(), Object::Tree(Tree::Pillar).into());
        let import = if settings.ordered_variables { Import::ORDERED } else { Import::PLAIN };
        for (name, data) in variables {
            globals.insert(name.to_string().as_str().into(), import.value(data)?);
        }
        Ok(Self {
            host,
            settings,
            name,
            globals: Dict::of(globals),
            loaded: RefCell::default(),
            trees: Default::default(),
            call_depth: Cell::new(0),
            next_cancellation_check: Cell::new(STEPS_BETWEEN_CANCELLATION_CHECKS),
            autoescape: Cell::new(false),
        })
    }

    pub fn render(&self, template: &Rc<Template>) -> Result<String> {
        let mut out = Buffer::default();
        self.run(template, None, &mut out)?;
        self.publish_trees()?;
        Ok(out.into_string())
    }

    pub fn undefined(&self, reason: &str) -> Value {
        Value::Undefined(Undefined {
            reason: reason.into(),
            strict: !self.settings.allow_undefined,
        })
    }

    pub fn newline(&self) -> &str {
        &self.settings.syntax.newline
    }

    pub fn autoescape(&self) -> bool {
        self.autoescape.get()
    }

    /// What a macro or a block gives for its output.
    fn captured(&self, output: &str) -> Value {
        if self.autoescape() { Value::markup(output) } else { output.into() }
    }

    /// Comes before each statement and expression, and so guards every recursion.
    pub fn tick(&self) -> Result<()> {
        heap::collect();
        limits::step()?;
        if limits::steps_taken() >= self.next_cancellation_check.get() {
            let next = limits::steps_taken() + STEPS_BETWEEN_CANCELLATION_CHECKS;
            self.next_cancellation_check.set(next);
            self.host.check_cancelled()?;
        }
        Ok(self.host.check_stack()?)
    }

    /// Runs code of `template` that other code has called.
    fn enter(&self, template: &Template, run: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let depth = self.call_depth.get();
        if depth >= MAX_CALL_DEPTH {
            fail!("recursion is too deep: more than {MAX_CALL_DEPTH} macros, imports or includes");
        }
        self.call_depth.set(depth + 1);
        let result = run();
        self.call_depth.set(depth);
        result.map_err(|error| template.blame(error))
    }
}
