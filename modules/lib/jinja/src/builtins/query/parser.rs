//! Reads a JMESPath expression, by the precedence of its operators.

use pinch_sdk::Value as Data;

use crate::Host;
use crate::error::{Error, Result, fail};
use crate::value::{Comparison, Import, Value};

/// This also bounds the height of the tree.
const MAX_LENGTH: usize = 1000;

pub enum Node {
    Current,
    Field(String),
    Literal(Value),
    Index(i64),
    Slice([Option<i64>; 3]),
    Values,
    Flatten,
    Filter(Box<Node>),
    /// Applies a node to each item of a list, and drops what comes out null.
    Each(Box<Node>),
    Chain(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    And(Box<[Node; 2]>),
    Compare(Comparison, Box<[Node; 2]>),
    Not(Box<Node>),
    List(Vec<Node>),
    Hash(Vec<(String, Node)>),
    Call(String, Vec<Node>),
    /// `&expression`, for a function to apply.
    Reference(Box<Node>),
}

/// What can follow an operand, with how tightly it binds. Longer ones come first.
const INFIXES: [(&str, u8); 13] = [
    ("||", 2),
    ("|", 1),
    ("&&", 3),
    ("==", 5),
    ("!=", 5),
    ("<=", 5),
    (">=", 5),
    ("<", 5),
    (">", 5),
    ("[]", FLATTEN),
    ("[?", FILTER),
    (".", DOT),
    ("[", 55),
];
const FLATTEN: u8 = 9;
const STAR: u8 = 20;
const FILTER: u8 = 21;
const DOT: u8 = 40;
const NOT: u8 = 45;

struct Parser<'a> {
    rest: &'a str,
    host: &'a dyn Host,
}

pub fn parse(text: &str, host: &dyn Host) -> Result<Node> {
    if text.len() > MAX_LENGTH {
        fail!("a query cannot be longer than {MAX_LENGTH} bytes");
    }
    let mut parser = Parser { rest: text.trim(), host };
    let node = parser.expression(0)?;
    if parser.rest.is_empty() { Ok(node) } else { Err(parser.error()) }
}

fn chain(first: Node, second: Node) -> Node {
    Node::Chain(Box::new([first, second]))
}

impl<'a> Parser<'a> {
    fn error(&self) -> Error {
        Error::runtime(format!("invalid JMESPath expression, before '{}'", self.rest))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn accept(&mut self, symbol: &str) -> bool {
        self.rest.starts_with(symbol) && !self.take(symbol.len()).is_empty()
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.accept(symbol) { Ok(()) } else { Err(self.error()) }
    }

    /// The text between the quote that comes next and its partner.
    fn quoted(&mut self, quote: char) -> Result<&'a str> {
        let mut escaped = false;
        let end = self.rest[1..].find(|c| {
            let closes = c == quote && !escaped;
            escaped = c == '\\' && !escaped;
            closes
        });
        let end = end.ok_or_else(|| self.error())?;
        Ok(&self.take(end + 2)[1..=end])
    }

    fn name(&mut self) -> Result<String> {
        if self.rest.starts_with('"') {
            let name = pinch_json::load(&format!("\"{}\"", self.quoted('"')?));
            return name.map(|name| name.to_string()).map_err(|_| self.error());
        }
        let length = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        match length.unwrap_or(self.rest.len()) {
            0 => Err(self.error()),
            length => Ok(self.take(length).into()),
        }
    }

    fn number(&mut self) -> Option<i64> {
        let length = self.rest.find(|c: char| !c.is_ascii_digit() && c != '-')?;
        let number = self.rest[..length].parse().ok()?;
        self.take(length);
        Some(number)
    }

    fn separated<T>(&mut self, closer: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(closer) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn expression(&mut self, power: u8) -> Result<Node> {
        self.host.check_stack()?;
        let mut left = self.operand()?;
        while let Some(&(symbol, tightness)) =
            INFIXES.iter().find(|(symbol, _)| self.rest.starts_with(symbol))
            && tightness > power
        {
            if symbol.starts_with('[') {
                left = chain(left, self.operand()?);
                continue;
            }
            self.accept(symbol);
            let both = Box::new([left, self.expression(tightness)?]);
            left = match symbol {
                "||" => Node::Or(both),
                "&&" => Node::And(both),
                "==" => Node::Compare(Comparison::Equal, both),
                "!=" => Node::Compare(Comparison::NotEqual, both),
                "<" => Node::Compare(Comparison::Less, both),
                "<=" => Node::Compare(Comparison::LessOrEqual, both),
                ">" => Node::Compare(Comparison::Greater, both),
                ">=" => Node::Compare(Comparison::GreaterOrEqual, both),
                _ => Node::Chain(both),
            };
        }
        Ok(left)
    }

    /// `source`, and then for each of its items the steps that follow.
    fn projection(&mut self, source: Node, power: u8) -> Result<Node> {
        let goes_on =
            self.accept(".") || self.rest.starts_with('[') && !self.rest.starts_with("[]");
        let steps = if goes_on { self.expression(power)? } else { Node::Current };
        Ok(chain(source, Node::Each(Box::new(steps))))
    }

    fn operand(&mut self) -> Result<Node> {
        Ok(if self.accept("@") {
            Node::Current
        } else if self.accept("*") {
            self.projection(Node::Values, STAR)?
        } else if self.accept("[]") {
            self.projection(Node::Flatten, FLATTEN)?
        } else if self.accept("[?") {
            let condition = Node::Filter(Box::new(self.expression(0)?));
            self.expect("]").and_then(|()| self.projection(condition, FILTER))?
        } else if self.accept("[*]") {
            self.projection(Node::Current, STAR)?
        } else if self.accept("[") {
            self.brackets()?
        } else if self.accept("{") {
            Node::Hash(self.separated("}", |parser| {
                let name = parser.name()?;
                parser.expect(":").and_then(|()| Ok((name, parser.expression(0)?)))
            })?)
        } else if self.accept("(") {
            self.expression(0).and_then(|inner| self.expect(")").map(|()| inner))?
        } else if self.accept("!") {
            Node::Not(Box::new(self.expression(NOT)?))
        } else if self.accept("&") {
            Node::Reference(Box::new(self.expression(0)?))
        } else if self.rest.starts_with('\'') {
            Node::Literal(self.quoted('\'')?.replace("\\'", "'").into())
        } else if self.rest.starts_with('`') {
            let text = self.quoted('`')?.replace("\\`", "`");
            let data = pinch_json::load(&text).unwrap_or_else(|_| Data::from(text.trim_start()));
            Node::Literal(Import::PLAIN.value(&data)?)
        } else {
            match self.name()? {
                name if self.accept("(") => {
                    Node::Call(name, self.separated(")", |parser| parser.expression(0))?)
                }
                name => Node::Field(name),
            }
        })
    }

    /// What follows a `[`: an index, a slice or a list of expressions.
    fn brackets(&mut self) -> Result<Node> {
        match (self.number(), self.accept(":")) {
            (None, false) => Ok(Node::List(self.separated("]", |parser| parser.expression(0))?)),
            (Some(index), false) => self.expect("]").map(|()| Node::Index(index)),
            (start, true) => {
                let bounds =
                    [start, self.number(), self.accept(":").then(|| self.number()).flatten()];
                self.expect("]").and_then(|()| self.projection(Node::Slice(bounds), STAR))
            }
        }
    }
}
