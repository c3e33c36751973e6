//! Parses tags: Jinja's own, those of its `do` and loop control extensions, and Salt's.

use std::rc::Rc;

use super::lexer::Token;
use super::parser::Parser;
use super::tree::StatementKind as Kind;
use super::tree::{Application, Block, Body, ExprKind, For, Imported, Macro, Statement, Target};
use crate::error::{Error, Result};
use crate::value::heap::Text;

/// A tag that has a body, for the error when its end is missing.
#[derive(Clone, Copy)]
struct Opened<'a> {
    name: &'a str,
    line: u32,
}

impl<'a> Parser<'a> {
    pub fn template(&mut self) -> Result<Body> {
        self.statements(&[], Opened { name: "", line: 0 })
    }

    /// Stops at the name of a tag among `ends`, or at the end of the template if there are none.
    fn statements(&mut self, ends: &[&str], opened: Opened) -> Result<Body> {
        let mut body = Vec::new();
        loop {
            let (line, token) = (self.line(), self.peek().clone());
            self.advance();
            let kind = match token {
                Token::Data(text) if self.syntax.newline == "\n" => Kind::Text(text.into()),
                Token::Data(text) => Kind::Text(text.replace('\n', &self.syntax.newline).into()),
                Token::PrintStart => self.print()?,
                Token::TagStart if ends.iter().any(|end| self.at(end)) => return Ok(body),
                Token::TagStart => self.nested(|parser| parser.tag(ends, opened))?,
                _ if ends.is_empty() => return Ok(body),
                _ => {
                    let cause = format!("Unexpected end of template{}", unclosed(ends, opened));
                    return Err(Error::syntax(cause, opened.line));
                }
            };
            body.push(Statement { kind, line });
        }
    }

    fn print(&mut self) -> Result<Kind> {
        let value = self.tuple_of(Self::expression)?;
        if !matches!(self.peek(), Token::PrintEnd) {
            return Err(self.unexpected("token 'end of print statement'"));
        }
        self.advance();
        Ok(Kind::Print(value))
    }

    /// The rest of an opening tag and the body after it.
    fn body_until(&mut self, ends: &[&str], opened: Opened) -> Result<Body> {
        self.accept(":");
        self.expect_tag_end()?;
        self.statements(ends, opened)
    }

    /// A body and the name of the tag that ends it.
    fn body(&mut self, end: &str, opened: Opened) -> Result<Body> {
        let body = self.body_until(&[end], opened)?;
        self.advance();
        Ok(body)
    }

    fn tag(&mut self, ends: &[&str], outer: Opened) -> Result<Kind> {
        let Token::Name(name) = *self.peek() else { return Err(self.unexpected("a tag name")) };
        let tag = Opened { name, line: self.line() };
        self.advance();
        let kind = match name {
            "if" => self.conditional(tag),
            "for" => self.for_loop(tag),
            "set" => self.set(tag),
            "do" => self.tuple_of(Self::expression).map(Kind::Do),
            "print" => self.print_tag(),
            "break" if self.in_loop => Ok(Kind::Break),
            "continue" if self.in_loop => Ok(Kind::Continue),
            "break" | "continue" => Err(self.error(format!("'{name}' outside loop"))),
            "with" => self.with(tag),
            "filter" => self.filter_block(tag),
            "macro" => self.name().and_then(|name| self.macro_rest(name, tag)).map(Kind::Macro),
            "call" => self.call_block(tag),
            "include" => self.include(),
            "import" | "import_yaml" | "import_json" | "import_text" => self.import(tag),
            "from" => self.import_names(),
            "load_yaml" | "load_json" | "load_text" => self.load(tag),
            "extends" => self.expression().map(Kind::Extends),
            "block" => self.block(tag),
            "autoescape" => self.autoescape(tag),
            "profile" => self.profile(tag),
            _ => {
                let cause = format!("Encountered unknown tag '{name}'{}", unclosed(ends, outer));
                Err(Error::syntax(cause, tag.line))
            }
        }?;
        self.expect_tag_end()?;
        Ok(kind)
    }

    fn conditional(&mut self, tag: Opened) -> Result<Kind> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.accept("elif") {
            let condition = self.tuple_of(Self::disjunction)?;
            branches.push((condition, self.body_until(&["elif", "else", "endif"], tag)?));
        }
        Ok(Kind::If { branches, otherwise: self.otherwise("endif", tag)? })
    }

    fn otherwise(&mut self, end: &str, tag: Opened) -> Result<Body> {
        if self.accept("else") {
            self.body(end, tag)
        } else {
            self.expect(end).map(|()| Vec::new())
        }
    }

    fn for_loop(&mut self, tag: Opened) -> Result<Kind> {
        let target = self.target()?;
        self.expect("in")?;
        let items = self.tuple_of(Self::disjunction)?;
        let condition = self.accept("if").then(|| self.expression()).transpose()?;
        let recursive = self.accept("recursive");
        let in_loop = std::mem::replace(&mut self.in_loop, true);
        let body = self.body_until(&["endfor", "else"], tag)?;
        self.in_loop = in_loop;
        let otherwise = self.otherwise("endfor", tag)?;
        Ok(Kind::For(Rc::new(For { target, items, condition, recursive, body, otherwise })))
    }

    fn target(&mut self) -> Result<Target> {
        let first = self.single_target()?;
        if !self.at(",") {
            return Ok(first);
        }
        let mut targets = vec![first];
        while self.accept(",") && !self.at(")") {
            targets.push(self.single_target()?);
        }
        Ok(Target::Tuple(targets))
    }

    fn single_target(&mut self) -> Result<Target> {
        if self.accept("(") {
            let inner = self.nested(Self::target)?;
            return self.expect(")").map(|()| inner);
        }
        let name = self.name()?;
        if matches!(&*name, "true" | "false" | "none" | "True" | "False" | "None") {
            return Err(self.error(format!("can't assign to '{}'", &*name)));
        }
        Ok(if self.accept(".") {
            Target::Attribute(name, self.name()?)
        } else {
            Target::Name(name)
        })
    }

    fn more_filters(&mut self, mut filters: Vec<Application>) -> Result<Vec<Application>> {
        while self.accept("|") {
            filters.push(self.filter()?);
        }
        Ok(filters)
    }

    fn set(&mut self, tag: Opened) -> Result<Kind> {
        let target = self.target()?;
        if self.accept("=") {
            return Ok(Kind::Set(target, self.tuple_of(Self::expression)?));
        }
        let filters = self.more_filters(Vec::new())?;
        Ok(Kind::Capture { target: Some(target), filters, body: self.body("endset", tag)? })
    }

    fn filter_block(&mut self, tag: Opened) -> Result<Kind> {
        let first = self.filter()?;
        let filters = self.more_filters(vec![first])?;
        Ok(Kind::Capture { target: None, filters, body: self.body("endfilter", tag)? })
    }

    fn load(&mut self, tag: Opened) -> Result<Kind> {
        self.expect("as")?;
        let (target, filters) = (Some(self.target()?), vec![Application::filter(tag.name)]);
        Ok(Kind::Capture { target, filters, body: self.body("endload", tag)? })
    }

    fn print_tag(&mut self) -> Result<Kind> {
        let mut body = Vec::new();
        while !self.at_tag_end() {
            if !body.is_empty() {
                self.expect(",")?;
            }
            body.push(Statement { line: self.line(), kind: Kind::Print(self.expression()?) });
        }
        Ok(Kind::Group(body))
    }

    fn with(&mut self, tag: Opened) -> Result<Kind> {
        let mut assignments = Vec::new();
        while !self.at_tag_end() {
            if !assignments.is_empty() {
                self.expect(",")?;
            }
            let target = self.target()?;
            self.expect("=")?;
            assignments.push((target, self.expression()?));
        }
        Ok(Kind::With(assignments, self.body("endwith", tag)?))
    }

    fn autoescape(&mut self, tag: Opened) -> Result<Kind> {
        Ok(Kind::Autoescape(self.expression()?, self.body("endautoescape", tag)?))
    }

    /// Salt logs how long the body took, at a log level that Pinch does not have.
    fn profile(&mut self, tag: Opened) -> Result<Kind> {
        self.expect("as")?;
        self.expression()?;
        self.body("endprofile", tag).map(Kind::Group)
    }

    fn parameters(&mut self) -> Result<Vec<(Text, Option<super::tree::Expr>)>> {
        self.expect("(")?;
        let mut has_defaults = false;
        self.separated(")", |parser| {
            let name = parser.name()?;
            let default = parser.accept("=").then(|| parser.expression()).transpose()?;
            if has_defaults && default.is_none() {
                return Err(parser.error("non-default argument follows default argument"));
            }
            has_defaults = default.is_some();
            Ok((name, default))
        })
    }

    fn macro_rest(&mut self, name: Text, tag: Opened) -> Result<Rc<Macro>> {
        let parameters = self.parameters()?;
        self.macro_body(Macro { name, parameters, uses: Default::default(), body: Vec::new() }, tag)
    }

    fn macro_body(&mut self, mut definition: Macro, tag: Opened) -> Result<Rc<Macro>> {
        let outer = std::mem::take(&mut self.specials);
        let in_loop = std::mem::take(&mut self.in_loop);
        definition.body = self.body(&format!("end{}", tag.name), tag)?;
        definition.uses = self.specials;
        self.specials.varargs |= outer.varargs;
        self.specials.kwargs |= outer.kwargs;
        self.specials.caller |= outer.caller;
        self.in_loop = in_loop;
        Ok(Rc::new(definition))
    }

    fn call_block(&mut self, tag: Opened) -> Result<Kind> {
        let parameters = if self.at("(") { self.parameters()? } else { Vec::new() };
        let ExprKind::Call(callee, arguments) = *self.expression()?.kind else {
            return Err(self.error("expected call"));
        };
        let (name, uses, body) = ("caller".into(), Default::default(), Vec::new());
        let caller = self.macro_body(Macro { name, parameters, uses, body }, tag)?;
        Ok(Kind::Call { callee, arguments, caller })
    }

    /// `with context` or `without context`, if either follows.
    fn context(&mut self) -> Option<bool> {
        (self.accept_both("with", "context").then_some(true))
            .or_else(|| self.accept_both("without", "context").then_some(false))
    }

    fn include(&mut self) -> Result<Kind> {
        let (names, ignore_missing) = (self.expression()?, self.accept_both("ignore", "missing"));
        Ok(Kind::Include { names, ignore_missing, with_context: self.context().unwrap_or(true) })
    }

    fn import(&mut self, tag: Opened) -> Result<Kind> {
        let name = self.expression()?;
        self.expect("as")?;
        let imported = match (self.name()?, tag.name.strip_prefix("import_")) {
            (target, Some(format)) => {
                Imported::Data(target, Application::filter(&format!("load_{format}")))
            }
            (target, None) => Imported::Module(target),
        };
        Ok(Kind::Import { name, imported, with_context: self.context().unwrap_or(false) })
    }

    fn import_names(&mut self) -> Result<Kind> {
        let (name, mut names) = (self.expression()?, Vec::new());
        self.expect("import")?;
        let with_context = loop {
            if let Some(with_context) = self.context() {
                break with_context;
            }
            let exported = self.name()?;
            if exported.starts_with('_') {
                return Err(self.error("names starting with an underline can not be imported"));
            }
            let alias = if self.accept("as") { self.name()? } else { exported.clone() };
            names.push((exported, alias));
            if !self.accept(",") {
                break self.context().unwrap_or(false);
            }
        };
        Ok(Kind::Import { name, with_context, imported: Imported::Names(names) })
    }

    fn block(&mut self, tag: Opened) -> Result<Kind> {
        let (name, scoped, required) =
            (self.name()?, self.accept("scoped"), self.accept("required"));
        let in_loop = std::mem::take(&mut self.in_loop);
        let body = self.body("endblock", tag)?;
        self.in_loop = in_loop;
        self.accept(&name);
        if self.blocks.iter().any(|block| *block.name == *name) {
            return Err(Error::syntax(format!("block '{}' defined twice", &*name), tag.line));
        }
        let block = Rc::new(Block { name, scoped, required, body });
        self.blocks.push(Rc::clone(&block));
        Ok(Kind::Block(block))
    }
}

fn unclosed(ends: &[&str], Opened { name, line }: Opened) -> String {
    match ends.join("' or '").as_str() {
        "" => String::new(),
        ends => format!(": the '{name}' of line {line} is waiting for '{ends}'"),
    }
}
