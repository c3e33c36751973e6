//! Calls, and how a macro takes its arguments.

use std::rc::Rc;

use super::{Engine, Frame};
use crate::builtins::Args;
use crate::error::{Result, fail};
use crate::limits::Buffer;
use crate::syntax::tree::Macro;
use crate::value::{Object, Value};

/// A macro, with the variables around its definition.
pub struct Closure {
    definition: Rc<Macro>,
    frame: Frame,
}

impl Closure {
    pub fn value(definition: &Rc<Macro>, frame: &Frame) -> Value {
        Object::Macro(Self { definition: Rc::clone(definition), frame: frame.capture() }).into()
    }

    pub fn name(&self) -> &str {
        &self.definition.name
    }

    pub fn attribute(&self, name: &str) -> Option<Value> {
        let Macro { parameters, uses, .. } = &*self.definition;
        Some(match name {
            "name" => self.name().into(),
            "arguments" => {
                Value::tuple(parameters.iter().map(|(name, _)| Value::Str(name.clone())).collect())
            }
            "catch_varargs" => uses.varargs.into(),
            "catch_kwargs" => uses.kwargs.into(),
            "caller" => uses.caller.into(),
            _ => return None,
        })
    }
}

impl Engine<'_> {
    pub fn call(&self, callee: &Value, args: Args) -> Result<Value> {
        callee.check_defined()?;
        let mut out = Buffer::default();
        match callee.as_object() {
            Some(Object::Builtin { function, receiver, .. }) => {
                return self.invoke(*function, receiver, args);
            }
            Some(Object::SaltFunction(name)) => return self.call_salt(name, args),
            Some(Object::Joiner { separator, used }) => {
                return args
                    .none()
                    .map(|()| if used.replace(true) { separator.clone() } else { "".into() });
            }
            Some(Object::Macro(closure)) => self.call_macro(closure, args, &mut out),
            Some(Object::Loop(state)) => state.recurse(self, args, &mut out),
            Some(Object::Block { frame, name, level }) => {
                args.none().and_then(|()| self.run_block(frame, name, *level, &mut out))
            }
            _ => fail!("'{}' object is not callable", callee.type_name()),
        }?;
        Ok(self.captured(&out))
    }

    fn call_macro(&self, closure: &Closure, args: Args, out: &mut Buffer) -> Result<()> {
        let (definition, frame) = (&*closure.definition, closure.frame.inner());
        let omitted = self.bind(definition, args, &frame)?;
        self.enter(&frame.template, &mut || {
            for (name, default) in omitted.iter().map(|index| &definition.parameters[*index]) {
                if let Some(default) = default {
                    frame.set(name, self.eval(default, &frame)?);
                }
            }
            self.execute(&definition.body, &frame, out).map(drop)
        })
    }

    /// Sets the parameters in `frame`, and returns the places of those that were omitted.
    fn bind(&self, definition: &Macro, mut args: Args, frame: &Frame) -> Result<Vec<usize>> {
        let Macro { name, parameters, uses, .. } = definition;
        let (mut positional, mut omitted) =
            (std::mem::take(&mut args.positional).into_iter(), vec![]);
        for (index, (parameter, _)) in parameters.iter().enumerate() {
            let value = positional.next().or_else(|| args.take_keyword(parameter));
            let value = value.unwrap_or_else(|| {
                omitted.push(index);
                self.undefined(&format!("parameter '{}' was not provided", &**parameter))
            });
            frame.set(parameter, value);
        }
        let is_special = |special: &str| parameters.iter().all(|(name, _)| **name != *special);
        if uses.caller && is_special("caller") {
            let caller = args.take_keyword("caller");
            frame.set(
                &"caller".into(),
                caller.unwrap_or_else(|| self.undefined("No caller defined")),
            );
        }
        if uses.kwargs && is_special("kwargs") {
            frame.set(&"kwargs".into(), Value::dict(args.keyword_pairs())?);
        } else if let Some((keyword, _)) = args.keywords.first() {
            fail!("macro '{}' takes no keyword argument '{}'", &**name, &**keyword);
        }
        if uses.varargs && is_special("varargs") {
            frame.set(&"varargs".into(), Value::tuple(positional.collect()));
        } else if positional.next().is_some() {
            fail!("macro '{}' takes not more than {} argument(s)", &**name, parameters.len());
        }
        Ok(omitted)
    }
}
