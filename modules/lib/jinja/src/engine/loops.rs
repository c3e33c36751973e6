//! `for`, and the `loop` variable.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use super::statement::Flow;
use super::{Engine, Frame};
use crate::builtins::{Args, Builtin};
use crate::error::{Result, fail};
use crate::limits::{Buffer, Charge};
use crate::syntax::tree::For;
use crate::value::heap::{Shared, Text};
use crate::value::{Iter, Object, Value};

/// Items are taken only when needed, since the body may change what the condition says of them.
pub struct Loop {
    tag: Rc<For>,
    frame: Frame,
    source: RefCell<Iter>,
    items: RefCell<Items>,
    /// How many items the body has been given.
    taken: Cell<usize>,
    length: Cell<Option<usize>>,
    depth: usize,
    charge: Charge,
}

#[derive(Default)]
struct Items {
    previous: Option<Value>,
    current: Option<Value>,
    ahead: VecDeque<Value>,
    /// What `loop.changed` was last given.
    compared: Option<Value>,
}

impl Engine<'_> {
    pub(super) fn run_loop(
        &self,
        tag: &Rc<For>,
        items: &Value,
        depth: usize,
        frame: &Frame,
        out: &mut Buffer,
    ) -> Result<Flow> {
        let object = Shared::new(Object::Loop(Box::new(Loop::new(tag, items, depth, frame)?)));
        object.watch();
        let Object::Loop(state) = &*object else { return Ok(Flow::Next) };
        let name = Text::from("loop");
        // Jinja runs `else` unless some round reached the end of the body.
        let mut completed = false;
        while let Some(item) = state.advance(self)? {
            let inner = frame.inner();
            self.assign(&tag.target, item, &inner)?;
            inner.set(&name, Value::Object(object.clone()));
            match self.execute(&tag.body, &inner, out)? {
                Flow::Next => completed = true,
                Flow::Continue => {}
                Flow::Break => break,
            }
        }
        if completed { Ok(Flow::Next) } else { self.execute(&tag.otherwise, &frame.inner(), out) }
    }
}

impl Loop {
    fn new(tag: &Rc<For>, items: &Value, depth: usize, frame: &Frame) -> Result<Self> {
        Ok(Self {
            tag: Rc::clone(tag),
            frame: frame.capture(),
            source: RefCell::new(items.iter()?),
            items: RefCell::default(),
            taken: Cell::new(0),
            length: Cell::new(None),
            depth,
            charge: Charge::of(size_of::<Self>()),
        })
    }

    pub fn forget_items(&self) {
        self.items.take();
    }

    /// Queues the next item that meets the condition. Returns whether there was one.
    fn fetch(&self, engine: &Engine) -> Result<bool> {
        loop {
            engine.tick()?;
            let Some(item) = self.source.borrow_mut().next().transpose()? else { return Ok(false) };
            if let Some(condition) = &self.tag.condition {
                let inner = self.frame.inner();
                engine.assign(&self.tag.target, item.clone(), &inner)?;
                if !engine.holds(condition, &inner)? {
                    continue;
                }
            }
            let ahead = &mut self.items.borrow_mut().ahead;
            ahead.push_back(item);
            self.charge.set(size_of::<Self>() + ahead.capacity() * size_of::<Value>());
            return Ok(true);
        }
    }

    fn peek(&self, engine: &Engine) -> Result<Option<Value>> {
        if self.items.borrow().ahead.is_empty() {
            self.fetch(engine)?;
        }
        Ok(self.items.borrow().ahead.front().cloned())
    }

    fn advance(&self, engine: &Engine) -> Result<Option<Value>> {
        let Some(item) = self.peek(engine)? else { return Ok(None) };
        let items = &mut *self.items.borrow_mut();
        items.previous = std::mem::replace(&mut items.current, items.ahead.pop_front());
        self.taken.set(self.taken.get() + 1);
        Ok(Some(item))
    }

    fn length(&self, engine: &Engine) -> Result<i64> {
        if self.length.get().is_none() {
            while self.fetch(engine)? {}
            self.length.set(Some(self.taken.get() + self.items.borrow().ahead.len()));
        }
        Ok(self.length.get().unwrap_or(0) as i64)
    }

    pub fn attribute(&self, engine: &Engine, name: &str) -> Result<Option<Value>> {
        let index = self.taken.get() as i64;
        let or_undefined = |item: Option<Value>, which: &str| {
            item.unwrap_or_else(|| engine.undefined(&format!("there is no {which} item")))
        };
        Ok(Some(match name {
            "index" => index.into(),
            "index0" => (index - 1).into(),
            "revindex" => (self.length(engine)? - index + 1).into(),
            "revindex0" => (self.length(engine)? - index).into(),
            "first" => (index == 1).into(),
            "last" => self.peek(engine)?.is_none().into(),
            "length" => self.length(engine)?.into(),
            "depth" => (self.depth + 1).into(),
            "depth0" => self.depth.into(),
            "previtem" => or_undefined(self.items.borrow().previous.clone(), "previous"),
            "nextitem" => or_undefined(self.peek(engine)?, "next"),
            _ => return Ok(None),
        }))
    }

    fn of(value: &Value) -> Result<&Self> {
        match value.as_object() {
            Some(Object::Loop(state)) => Ok(state),
            _ => Err(value.mismatch("a loop")),
        }
    }

    pub fn method(&self, name: &str) -> Option<Builtin> {
        Some(match name {
            "cycle" => |_, this, args| {
                let choices = args.only_positional()?;
                match (Self::of(this)?.taken.get() - 1).checked_rem(choices.len()) {
                    Some(index) => Ok(choices[index].clone()),
                    None => fail!("no items for cycling given"),
                }
            },
            "changed" => |_, this, args| {
                let now = Value::tuple(args.only_positional()?);
                let before = Self::of(this)?.items.borrow_mut().compared.replace(now.clone());
                Ok((!before.unwrap_or_default().equals(&now)?).into())
            },
            _ => return None,
        })
    }

    /// `loop(items)`.
    pub fn recurse(&self, engine: &Engine, args: Args, out: &mut Buffer) -> Result<()> {
        if !self.tag.recursive {
            fail!("The loop must have the 'recursive' marker to be called recursively.");
        }
        let items = args.one("iterable")?;
        engine.enter(&self.frame.template, &mut || {
            engine.run_loop(&self.tag, &items, self.depth + 1, &self.frame, out).map(drop)
        })
    }
}
