//! Evaluates expressions.

use super::{Engine, Frame};
use crate::builtins::{self, Args, Builtin};
use crate::error::{Result, fail};
use crate::limits::{self, Buffer};
use crate::syntax::tree::{Application, Arguments, Expr, ExprKind, Passing};
use crate::value::{Comparison, Dict, Object, Undefined, Value};

impl Engine<'_> {
    pub(super) fn eval(&self, expr: &Expr, frame: &Frame) -> Result<Value> {
        self.force(self.eval_lazily(expr, frame)?).map_err(|error| error.at(expr.line))
    }

    /// May give a tree that has not been read, for a caller that wants one entry of it.
    fn eval_lazily(&self, expr: &Expr, frame: &Frame) -> Result<Value> {
        let value = self.tick().and_then(|()| self.dispatch(expr, frame));
        value.map_err(|error| error.at(expr.line))
    }

    pub(super) fn holds(&self, condition: &Expr, frame: &Frame) -> Result<bool> {
        self.eval(condition, frame)?.truth().map_err(|error| error.at(condition.line))
    }

    // Each arm is one call, which keeps this frame of a deep recursion small.
    fn dispatch(&self, expr: &Expr, frame: &Frame) -> Result<Value> {
        match &*expr.kind {
            ExprKind::Constant(value) => Ok(value.clone()),
            ExprKind::Name(name) => Ok(self.variable(name, frame)),
            ExprKind::List(items) => self.eval_all(items, frame).map(Value::from),
            ExprKind::Tuple(items) => self.eval_all(items, frame).map(Value::tuple),
            ExprKind::Dict(pairs) => self.dict(pairs, frame),
            ExprKind::Attribute(subject, name) => {
                self.eval_lazily(subject, frame).and_then(|subject| self.attribute(&subject, name))
            }
            ExprKind::Item(subject, key) => (self.eval_lazily(subject, frame))
                .and_then(|subject| self.item(&subject, &self.eval(key, frame)?)),
            ExprKind::Slice(subject, bounds) => self.slice(subject, bounds, frame),
            ExprKind::Call(callee, arguments) => (self.eval(callee, frame))
                .and_then(|callee| self.call(&callee, self.arguments(arguments, frame)?)),
            ExprKind::Filter(subject, filter) => (self.eval(subject, frame))
                .and_then(|subject| self.apply("filter", filter, &subject, frame)),
            ExprKind::Test(subject, test) => self.test(subject, test, frame),
            ExprKind::Not(operand) => self.holds(operand, frame).map(|holds| (!holds).into()),
            ExprKind::Negative(operand) => self.eval(operand, frame).and_then(|n| n.negated()),
            ExprKind::Positive(operand) => {
                self.eval(operand, frame).and_then(|number| number.negated()?.negated())
            }
            ExprKind::Arithmetic(left, operator, right) => (self.eval(left, frame))
                .and_then(|left| operator.apply(&left, &self.eval(right, frame)?)),
            ExprKind::Concatenation(parts) => {
                self.eval_all(parts, frame).and_then(|parts| self.join(&"".into(), &parts))
            }
            ExprKind::Comparisons(first, rest) => self.compare(first, rest, frame),
            ExprKind::And(left, right) => self.short_circuit(left, false, right, frame),
            ExprKind::Or(left, right) => self.short_circuit(left, true, right, frame),
            ExprKind::Conditional { condition, then, otherwise } => {
                self.choose(condition, then, otherwise.as_ref(), frame)
            }
        }
    }

    fn eval_all(&self, items: &[Expr], frame: &Frame) -> Result<Vec<Value>> {
        items.iter().map(|item| self.eval(item, frame)).collect()
    }

    pub(super) fn variable(&self, name: &str, frame: &Frame) -> Value {
        frame.get(name).unwrap_or_else(|| match (name, builtins::global(name)) {
            ("self", _) => Object::Blocks(frame.capture()).into(),
            ("show_full_context", Some(function)) => {
                builtins::bound(name, function, &Value::Dict(Dict::of(frame.outermost().visible())))
            }
            (_, Some(function)) => builtins::bound(name, function, &Value::None),
            (_, None) => self.undefined(&format!("'{name}' is undefined")),
        })
    }

    fn dict(&self, pairs: &[(Expr, Expr)], frame: &Frame) -> Result<Value> {
        let pair =
            |(key, value): &(Expr, Expr)| Ok((self.eval(key, frame)?, self.eval(value, frame)?));
        Value::dict(pairs.iter().map(pair).collect::<Result<_>>()?)
    }

    fn slice(&self, subject: &Expr, bounds: &[Option<Expr>; 3], frame: &Frame) -> Result<Value> {
        let (subject, mut numbers) = (self.eval(subject, frame)?, [None; 3]);
        for (number, bound) in numbers.iter_mut().zip(bounds) {
            *number = match bound.as_ref().map(|bound| self.eval(bound, frame)).transpose()? {
                None | Some(Value::None) => None,
                Some(bound) => Some(bound.need_int()?),
            };
        }
        subject.slice(numbers)
    }

    pub(super) fn arguments(&self, arguments: &Arguments, frame: &Frame) -> Result<Args> {
        let mut args = Args::default();
        for (passing, argument) in arguments {
            let value = self.eval(argument, frame)?;
            match passing {
                Passing::Position => args.positional.push(value),
                Passing::Positions => args.positional.extend(value.to_vec()?),
                Passing::Keyword(name) => args.add_keyword(name, value)?,
                Passing::Keywords => {
                    for (name, value) in value.need_dict()?.pairs() {
                        args.add_keyword(name.need_str()?, value)?;
                    }
                }
            }
        }
        Ok(args)
    }

    fn test(&self, subject: &Expr, test: &Application, frame: &Frame) -> Result<Value> {
        let subject = self.eval_lazily(subject, frame)?;
        let is_about_presence = matches!(&*test.name, "defined" | "undefined" | "none");
        let subject = if is_about_presence { subject } else { self.force(subject)? };
        self.apply("test", test, &subject, frame)
    }

    pub(super) fn apply(
        &self,
        kind: &str,
        application: &Application,
        subject: &Value,
        frame: &Frame,
    ) -> Result<Value> {
        let Some(function) = application.function else {
            fail!("No {kind} named '{}'", &*application.name);
        };
        self.invoke(function, subject, self.arguments(&application.arguments, frame)?)
    }

    /// Calls a filter, a test or a method.
    pub fn invoke(&self, function: Builtin, subject: &Value, args: Args) -> Result<Value> {
        limits::scan(subject.as_str().map_or(0, str::len));
        self.tick()?;
        function(self, subject, args)
    }

    /// The parts as text, with `separator` between them.
    pub fn join(&self, separator: &Value, parts: &[Value]) -> Result<Value> {
        let escapes = self.autoescape() && parts.iter().chain([separator]).any(Value::is_markup);
        let text = |value: &Value| if escapes { value.escaped() } else { value.to_text() };
        let (separator, mut out) = (text(separator)?, Buffer::default());
        for (index, part) in parts.iter().enumerate() {
            out.push(if index == 0 { "" } else { &separator })?;
            out.push(&text(part)?)?;
        }
        Ok(if escapes { Value::markup(&out) } else { out.into() })
    }

    fn compare(&self, first: &Expr, rest: &[(Comparison, Expr)], frame: &Frame) -> Result<Value> {
        let mut left = self.eval(first, frame)?;
        for (comparison, right) in rest {
            let right = self.eval_lazily(right, frame)?;
            let holds = match comparison {
                Comparison::In => self.contains(&right, &left)?,
                Comparison::NotIn => !self.contains(&right, &left)?,
                _ => comparison.holds(&self.force(left)?, &self.force(right.clone())?)?,
            };
            if !holds {
                return Ok(false.into());
            }
            left = right;
        }
        Ok(true.into())
    }

    fn short_circuit(
        &self,
        left: &Expr,
        enough: bool,
        right: &Expr,
        frame: &Frame,
    ) -> Result<Value> {
        let left = self.eval(left, frame)?;
        if left.truth()? == enough { Ok(left) } else { self.eval(right, frame) }
    }

    fn choose(
        &self,
        condition: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
        frame: &Frame,
    ) -> Result<Value> {
        match if self.holds(condition, frame)? { Some(then) } else { otherwise } {
            Some(chosen) => self.eval(chosen, frame),
            None => {
                let reason = "is undefined: an inline if was false, and it has no else".into();
                Ok(Value::Undefined(Undefined { reason, strict: false }))
            }
        }
    }
}
