//! The values that are neither scalars nor plain containers.

use std::cell::{Cell, RefCell};

use pinch_sdk::message::Tree;

use super::heap::{Clear, Text};
use super::{Dict, Iter, List, Value};
use crate::builtins::Builtin;
use crate::engine::{Closure, Frame, Loop};
use crate::error::Error;

pub enum Object {
    Range(Range),
    /// `dict.keys()` and its kin.
    View(View, Dict),
    /// Gives its items once. They are worked out at the start, so an error waits its turn.
    Generator {
        items: RefCell<Iter>,
        failure: Option<Error>,
    },
    Namespace(Dict),
    /// An imported template.
    Module {
        name: Text,
        output: Text,
        exports: Dict,
    },
    Macro(Closure),
    Loop(Box<Loop>),
    /// A method with its receiver, or a global function.
    Builtin {
        name: Text,
        function: Builtin,
        receiver: Value,
    },
    /// `self`.
    Blocks(Frame),
    /// One definition of a block. The most derived is at level 0.
    Block {
        frame: Frame,
        name: Text,
        level: usize,
    },
    Cycler {
        items: List,
        position: Cell<usize>,
    },
    Joiner {
        separator: Value,
        used: Cell<bool>,
    },
    Salt,
    SaltModule(Text),
    SaltFunction(Text),
    /// Grains, pillar or options before they are read. Only a variable can hold one.
    Tree(Tree),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Keys,
    Values,
    Items,
}

#[derive(Clone, Copy)]
pub struct Range {
    pub start: i64,
    pub stop: i64,
    /// Never zero.
    pub step: i64,
}

impl Range {
    pub fn len(self) -> usize {
        let (span, step) = (i128::from(self.stop) - i128::from(self.start), i128::from(self.step));
        usize::try_from(((span + step - step.signum()) / step).max(0)).unwrap_or(usize::MAX)
    }

    pub fn get(self, index: usize) -> Option<i64> {
        (index < self.len()).then(|| self.start.wrapping_add(self.step.wrapping_mul(index as i64)))
    }
}

impl Object {
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Range(_) => "range",
            Self::View(View::Keys, _) => "dict_keys",
            Self::View(View::Values, _) => "dict_values",
            Self::View(View::Items, _) => "dict_items",
            Self::Generator { .. } => "generator",
            Self::Namespace(_) => "Namespace",
            Self::Module { .. } => "TemplateModule",
            Self::Macro(_) => "Macro",
            Self::Loop(_) => "LoopContext",
            Self::Builtin { .. } => "builtin_function_or_method",
            Self::Blocks(_) => "TemplateReference",
            Self::Block { .. } => "BlockReference",
            Self::Cycler { .. } => "Cycler",
            Self::Joiner { .. } => "Joiner",
            Self::Salt => "salt",
            Self::SaltModule(_) => "module",
            Self::SaltFunction(_) => "function",
            Self::Tree(_) => "dict",
        }
    }

    pub fn is_callable(&self) -> bool {
        matches!(
            self,
            Self::Macro(_)
                | Self::Loop(_)
                | Self::Builtin { .. }
                | Self::Block { .. }
                | Self::Joiner { .. }
                | Self::SaltFunction(_)
        )
    }
}

impl Clear for Object {
    fn clear(&self) {
        if let Self::Loop(state) = self {
            state.forget_items();
        }
    }
}
