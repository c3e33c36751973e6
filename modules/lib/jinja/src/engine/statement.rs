//! Executes statements.

use std::rc::Rc;

use super::{Closure, Engine, Frame};
use crate::error::{Result, fail};
use crate::limits::Buffer;
use crate::syntax::tree::StatementKind as Kind;
use crate::syntax::tree::{Application, Arguments, Body, Expr, Macro, Statement, Target};
use crate::value::{Object, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    Continue,
    Break,
}

impl Engine<'_> {
    pub(super) fn execute(&self, body: &Body, frame: &Frame, out: &mut Buffer) -> Result<Flow> {
        for Statement { kind, line } in body {
            match self.tick().and_then(|()| self.statement(kind, frame, out)) {
                Ok(Flow::Next) => {}
                Ok(jump) => return Ok(jump),
                Err(error) => return Err(error.at(*line)),
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&self, kind: &Kind, frame: &Frame, out: &mut Buffer) -> Result<Flow> {
        let done = match kind {
            Kind::Break => return Ok(Flow::Break),
            Kind::Continue => return Ok(Flow::Continue),
            Kind::If { branches, otherwise } => {
                return self.branch(branches, otherwise, frame, out);
            }
            Kind::For(tag) => {
                let items = self.eval(&tag.items, frame);
                return items.and_then(|items| self.run_loop(tag, &items, 0, frame, out));
            }
            Kind::Capture { target, filters, body } => {
                return self.capture(target.as_ref(), filters, body, frame, out);
            }
            Kind::With(assignments, body) => return self.with(assignments, body, frame, out),
            Kind::Autoescape(enabled, body) => return self.escaping(enabled, body, frame, out),
            Kind::Group(body) => return self.execute(body, frame, out),
            Kind::Text(text) => out.push(text),
            Kind::Print(value) => self.eval(value, frame).and_then(|value| self.print(&value, out)),
            Kind::Do(value) => self.eval(value, frame).map(drop),
            Kind::Set(target, value) => {
                self.eval(value, frame).and_then(|value| self.assign(target, value, frame))
            }
            Kind::Macro(definition) => {
                frame.set(&definition.name, Closure::value(definition, frame));
                Ok(())
            }
            Kind::Call { callee, arguments, caller } => {
                self.call_block(callee, arguments, caller, frame, out)
            }
            Kind::Include { names, ignore_missing, with_context } => {
                self.include(names, *ignore_missing, *with_context, frame, out)
            }
            Kind::Import { name, with_context, imported } => {
                self.import(name, *with_context, imported, frame)
            }
            Kind::Extends(name) => self.extend(name, frame, out),
            Kind::Block(block) => self.place_block(block, frame, out),
        };
        done.map(|()| Flow::Next)
    }

    fn print(&self, value: &Value, out: &mut Buffer) -> Result<()> {
        if self.autoescape() { out.push(&value.escaped()?) } else { value.print(out) }
    }

    fn branch(
        &self,
        branches: &[(Expr, Body)],
        otherwise: &Body,
        frame: &Frame,
        out: &mut Buffer,
    ) -> Result<Flow> {
        for (condition, body) in branches {
            if self.holds(condition, frame)? {
                return self.execute(body, frame, out);
            }
        }
        self.execute(otherwise, frame, out)
    }

    pub(super) fn assign(&self, target: &Target, value: Value, frame: &Frame) -> Result<()> {
        match target {
            Target::Name(name) => frame.set(name, value),
            Target::Attribute(name, attribute) => match self.variable(name, frame).as_object() {
                Some(Object::Namespace(names)) => {
                    names.set(Value::Str(attribute.clone()), value)?
                }
                _ => fail!("cannot assign attribute on non-namespace object"),
            },
            Target::Tuple(targets) => {
                self.tick()?;
                for (target, item) in targets.iter().zip(value.unpack(targets.len())?) {
                    self.assign(target, item, frame)?;
                }
            }
        }
        Ok(())
    }

    fn capture(
        &self,
        target: Option<&Target>,
        filters: &[Application],
        body: &Body,
        frame: &Frame,
        out: &mut Buffer,
    ) -> Result<Flow> {
        let (inner, mut output) = (frame.inner(), Buffer::default());
        if let jump @ (Flow::Break | Flow::Continue) = self.execute(body, &inner, &mut output)? {
            return Ok(jump);
        }
        let mut value = self.captured(&output);
        for filter in filters {
            value = self.apply("filter", filter, &value, &inner)?;
        }
        match target {
            Some(target) => self.assign(target, value, frame)?,
            None => out.push(&value.to_text()?)?,
        }
        Ok(Flow::Next)
    }

    fn with(
        &self,
        assignments: &[(Target, Expr)],
        body: &Body,
        frame: &Frame,
        out: &mut Buffer,
    ) -> Result<Flow> {
        let inner = frame.inner();
        for (target, value) in assignments {
            self.assign(target, self.eval(value, frame)?, &inner)?;
        }
        self.execute(body, &inner, out)
    }

    fn escaping(
        &self,
        enabled: &Expr,
        body: &Body,
        frame: &Frame,
        out: &mut Buffer,
    ) -> Result<Flow> {
        let before = self.autoescape.replace(self.holds(enabled, frame)?);
        let flow = self.execute(body, &frame.inner(), out);
        self.autoescape.set(before);
        flow
    }

    fn call_block(
        &self,
        callee: &Expr,
        arguments: &Arguments,
        caller: &Rc<Macro>,
        frame: &Frame,
        out: &mut Buffer,
    ) -> Result<()> {
        let (callee, mut args) = (self.eval(callee, frame)?, self.arguments(arguments, frame)?);
        args.add_keyword("caller", Closure::value(caller, frame))?;
        out.push(&self.call(&callee, args)?.to_text()?)
    }
}
