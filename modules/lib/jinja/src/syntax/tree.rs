//! The syntax tree.

use std::rc::Rc;

use crate::builtins::Builtin;
use crate::value::heap::Text;
use crate::value::{Comparison, Operator, Value};

pub struct Expr {
    pub kind: Box<ExprKind>,
    pub line: u32,
    /// The longest way down from here, which bounds every recursion over the tree.
    pub height: u16,
}

pub enum ExprKind {
    Constant(Value),
    Name(Text),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Attribute(Expr, Text),
    Item(Expr, Expr),
    Slice(Expr, [Option<Expr>; 3]),
    Call(Expr, Arguments),
    Filter(Expr, Application),
    Test(Expr, Application),
    Not(Expr),
    Negative(Expr),
    Positive(Expr),
    Arithmetic(Expr, Operator, Expr),
    Concatenation(Vec<Expr>),
    Comparisons(Expr, Vec<(Comparison, Expr)>),
    And(Expr, Expr),
    Or(Expr, Expr),
    Conditional { condition: Expr, then: Expr, otherwise: Option<Expr> },
}

pub type Arguments = Vec<(Passing, Expr)>;

pub enum Passing {
    Position,
    Keyword(Text),
    /// `*values`
    Positions,
    /// `**values`
    Keywords,
}

/// The use of a filter or a test. One that does not exist is an error only when it is reached.
pub struct Application {
    pub name: Text,
    pub function: Option<Builtin>,
    pub arguments: Arguments,
}

impl ExprKind {
    pub fn each_child(&self, visit: &mut dyn FnMut(&Expr)) {
        match self {
            Self::Constant(_) | Self::Name(_) => {}
            Self::List(items) | Self::Tuple(items) | Self::Concatenation(items) => {
                items.iter().for_each(visit);
            }
            Self::Dict(pairs) => pairs.iter().flat_map(|(key, value)| [key, value]).for_each(visit),
            Self::Attribute(a, _) | Self::Not(a) | Self::Negative(a) | Self::Positive(a) => {
                visit(a);
            }
            Self::Item(a, b) | Self::Arithmetic(a, _, b) | Self::And(a, b) | Self::Or(a, b) => {
                visit(a);
                visit(b);
            }
            Self::Slice(a, bounds) => {
                visit(a);
                bounds.iter().flatten().for_each(visit);
            }
            Self::Call(a, arguments)
            | Self::Filter(a, Application { arguments, .. })
            | Self::Test(a, Application { arguments, .. }) => {
                visit(a);
                arguments.iter().for_each(|(_, argument)| visit(argument));
            }
            Self::Comparisons(a, rest) => {
                visit(a);
                rest.iter().for_each(|(_, b)| visit(b));
            }
            Self::Conditional { condition, then, otherwise } => {
                visit(condition);
                visit(then);
                otherwise.iter().for_each(visit);
            }
        }
    }

    pub fn tallest_child(&self) -> u16 {
        let mut tallest = 0;
        self.each_child(&mut |child| tallest = child.height.max(tallest));
        tallest
    }
}

/// What can be assigned to.
pub enum Target {
    Name(Text),
    /// An attribute of a namespace.
    Attribute(Text, Text),
    Tuple(Vec<Target>),
}

pub type Body = Vec<Statement>;

pub struct Statement {
    pub kind: StatementKind,
    pub line: u32,
}

pub enum StatementKind {
    Text(Box<str>),
    Print(Expr),
    Do(Expr),
    If {
        branches: Vec<(Expr, Body)>,
        otherwise: Body,
    },
    For(Rc<For>),
    Break,
    Continue,
    Set(Target, Expr),
    /// Renders a body and filters it. Without a target, the result is printed.
    Capture {
        target: Option<Target>,
        filters: Vec<Application>,
        body: Body,
    },
    With(Vec<(Target, Expr)>, Body),
    Autoescape(Expr, Body),
    /// Statements that run in the scope around them.
    Group(Body),
    Macro(Rc<Macro>),
    Call {
        callee: Expr,
        arguments: Arguments,
        caller: Rc<Macro>,
    },
    Include {
        names: Expr,
        ignore_missing: bool,
        with_context: bool,
    },
    Import {
        name: Expr,
        with_context: bool,
        imported: Imported,
    },
    Extends(Expr),
    Block(Rc<Block>),
}

pub enum Imported {
    Module(Text),
    /// Each exported name, and the name that it gets here.
    Names(Vec<(Text, Text)>),
    /// `import_yaml` and its kin: the output, read by a filter.
    Data(Text, Application),
}

pub struct For {
    pub target: Target,
    pub items: Expr,
    pub condition: Option<Expr>,
    pub recursive: bool,
    pub body: Body,
    pub otherwise: Body,
}

pub struct Macro {
    pub name: Text,
    pub parameters: Vec<(Text, Option<Expr>)>,
    pub uses: Specials,
    pub body: Body,
}

/// The special variables that a macro mentions, which decides what it accepts.
#[derive(Clone, Copy, Default)]
pub struct Specials {
    pub varargs: bool,
    pub kwargs: bool,
    pub caller: bool,
}

pub struct Block {
    pub name: Text,
    pub scoped: bool,
    pub required: bool,
    pub body: Body,
}
