//! Templates that use other templates: `import`, `include`, `extends` and blocks.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Engine, Frame};
use crate::error::{Error, Result, fail};
use crate::limits::{Buffer, MAX_CALL_DEPTH};
use crate::python::normalize_path;
use crate::syntax::Template;
use crate::syntax::tree::{Block, Expr, Imported};
use crate::value::{Dict, Entries, Object, Value};

/// By the name as it was written, as in Jinja.
#[derive(Default)]
pub struct Loaded {
    templates: HashMap<String, Rc<Template>>,
    /// A template runs only once without context, so all its importers share its variables.
    modules: HashMap<String, Value>,
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

impl Frame {
    fn definition(&self, name: &str, level: usize) -> Option<(Rc<Template>, Rc<Block>)> {
        self.page
            .blocks
            .borrow()
            .iter()
            .filter(|(_, block)| *block.name == *name)
            .nth(level)
            .cloned()
    }

    pub(super) fn block(&self, name: &str, level: usize) -> Option<Value> {
        self.definition(name, level)?;
        Some(Object::Block { frame: self.capture(), name: name.into(), level }.into())
    }

    fn add_blocks(&self, template: &Rc<Template>) {
        let blocks = template.blocks.iter().map(|block| (Rc::clone(template), Rc::clone(block)));
        self.page.blocks.borrow_mut().extend(blocks);
    }
}

impl Engine<'_> {
    /// Runs a template, and then each that it extends. Returns its top-level frame.
    pub(super) fn run(
        &self,
        template: &Rc<Template>,
        context: Option<Entries>,
        out: &mut Buffer,
    ) -> Result<Frame> {
        let mut frame =
            Frame::top(template, context.unwrap_or_else(|| self.globals.read().clone()));
        frame.add_blocks(template);
        for _ in 0..MAX_CALL_DEPTH {
            let template = &frame.template;
            self.enter(template, &mut || self.execute(&template.body, &frame, out).map(drop))?;
            let Some((parent, length)) = frame.page.parent.take() else { return Ok(frame) };
            out.truncate(length);
            frame.template = parent;
        }
        fail!(
            "recursion is too deep: {} extends more than {MAX_CALL_DEPTH} templates",
            template.name
        )
    }

    /// Salt resolves a relative name against the folder of the last template that it loaded by
    /// a full name, whichever template holds the tag. Trees depend on that.
    fn load(&self, name: &str) -> Result<Option<Rc<Template>>> {
        if let Some(template) = self.loaded.borrow().templates.get(name) {
            return Ok(Some(Rc::clone(template)));
        }
        let (tpldir, path) = if name.starts_with("./") || name.starts_with("../") {
            let base = self.globals.field("tpldir").unwrap_or_else(|| folder(self.name).into());
            let base = base.to_text()?.to_string();
            let path =
                normalize_path(&format!("{}/{name}", if base.is_empty() { "." } else { &base }));
            (base, path)
        } else {
            (folder(name).to_owned(), name.to_owned())
        };
        if path.starts_with("../") {
            return Ok(None);
        }
        self.globals.set("tplfile".into(), name.into())?;
        self.globals.set("tpldir".into(), if tpldir.is_empty() { "." } else { &tpldir }.into())?;
        self.globals.set("tpldot".into(), tpldir.replace('/', ".").into())?;
        let Some(source) = self.host.load(&path)? else { return Ok(None) };
        let template = Template::parse(&path, &source, None, &self.settings.syntax, self.host)?;
        self.loaded.borrow_mut().templates.insert(name.into(), Rc::clone(&template));
        Ok(Some(template))
    }

    fn require(&self, name: &str) -> Result<Rc<Template>> {
        self.load(name)?.ok_or_else(|| not_found(name))
    }

    fn module(&self, name: &str, context: Option<Entries>) -> Result<Value> {
        let is_shared = context.is_none();
        if is_shared && let Some(module) = self.loaded.borrow().modules.get(name) {
            return Ok(module.clone());
        }
        let mut out = Buffer::default();
        let exports = Dict::of(self.run(&self.require(name)?, context, &mut out)?.exports());
        let module =
            Value::from(Object::Module { name: name.into(), output: (&*out).into(), exports });
        if is_shared {
            self.loaded.borrow_mut().modules.insert(name.into(), module.clone());
        }
        Ok(module)
    }

    pub(super) fn import(
        &self,
        name: &Expr,
        with_context: bool,
        imported: &Imported,
        frame: &Frame,
    ) -> Result<()> {
        let name = self.eval(name, frame)?;
        let name = name.need_str()?;
        let module = self.module(name, with_context.then(|| frame.visible()))?;
        match imported {
            Imported::Module(target) => frame.set_imported(target, module),
            Imported::Data(target, filter) => {
                frame.set(target, self.apply("filter", filter, &module, frame)?);
            }
            Imported::Names(names) => {
                for (exported, target) in names {
                    let value = self.own_attribute(&module, exported)?.unwrap_or_else(|| {
                        self.undefined(&format!("'{}' is not exported by {name}", &**exported))
                    });
                    frame.set_imported(target, value);
                }
            }
        }
        Ok(())
    }

    pub(super) fn include(
        &self,
        names: &Expr,
        ignore_missing: bool,
        with_context: bool,
        frame: &Frame,
        out: &mut Buffer,
    ) -> Result<()> {
        let names = self.eval(names, frame)?;
        let names = if names.as_str().is_some() { vec![names] } else { names.to_vec()? };
        for name in names.iter().filter(|name| !name.is_undefined()) {
            let name = name.need_str()?;
            match self.load(name)? {
                None => {}
                Some(template) if with_context => {
                    return self.run(&template, Some(frame.visible()), out).map(drop);
                }
                Some(_) => return self.module(name, None)?.print(out),
            }
        }
        if ignore_missing {
            return Ok(());
        }
        Err(not_found(&self.join(&", ".into(), &names)?.to_text()?))
    }

    pub(super) fn extend(&self, name: &Expr, frame: &Frame, out: &Buffer) -> Result<()> {
        if !frame.is_top() {
            fail!("cannot use extend from a non top-level scope");
        }
        let parent = self.require(self.eval(name, frame)?.need_str()?)?;
        frame.add_blocks(&parent);
        match frame.page.parent.replace(Some((parent, out.len()))) {
            Some(_) => fail!("extended multiple times"),
            None => Ok(()),
        }
    }

    pub(super) fn place_block(&self, block: &Block, frame: &Frame, out: &mut Buffer) -> Result<()> {
        if frame.page.parent.borrow().is_some() {
            return Ok(());
        }
        if block.required && frame.definition(&block.name, 1).is_none() {
            fail!("Required block '{}' not found", &*block.name);
        }
        let frame = if block.scoped { frame.clone() } else { frame.outermost() };
        self.run_block(&frame, &block.name, 0, out)
    }

    pub(super) fn run_block(
        &self,
        frame: &Frame,
        name: &str,
        level: usize,
        out: &mut Buffer,
    ) -> Result<()> {
        let Some((template, block)) = frame.definition(name, level) else { return Ok(()) };
        let mut inner = frame.inner();
        inner.template = template;
        let parent = frame.block(name, level + 1);
        let missing = || self.undefined(&format!("there is no parent block called '{name}'."));
        inner.set(&"super".into(), parent.unwrap_or_else(missing));
        self.enter(&inner.template, &mut || self.execute(&block.body, &inner, out).map(drop))
    }
}

fn not_found(name: &str) -> Error {
    Error::runtime(format!("template not found: {name}"))
}
