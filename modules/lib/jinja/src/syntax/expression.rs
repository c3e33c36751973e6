//! Parses expressions, from the loosest operator to the tightest.

use super::lexer::Token;
use super::parser::Parser;
use super::tree::{Application, Arguments, Expr, ExprKind, Passing};
use crate::builtins;
use crate::error::Result;
use crate::limits::MAX_SYNTAX_DEPTH;
use crate::value::{Comparison, Operator, Value};

type Rule<'a> = fn(&mut Parser<'a>) -> Result<Expr>;

const COMPARISONS: [(&str, Comparison); 7] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<", Comparison::Less),
    ("<=", Comparison::LessOrEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterOrEqual),
    ("in", Comparison::In),
];

impl<'a> Parser<'a> {
    fn node(&self, line: u32, kind: ExprKind) -> Result<Expr> {
        let height = kind.tallest_child() + 1;
        if usize::from(height) > MAX_SYNTAX_DEPTH {
            return Err(self.too_deep());
        }
        Ok(Expr { kind: Box::new(kind), line, height })
    }

    /// One `item`, or several between commas, which make a tuple without parentheses.
    pub fn tuple_of(&mut self, item: Rule<'a>) -> Result<Expr> {
        let (line, first) = (self.line(), item(self)?);
        if !self.at(",") {
            return Ok(first);
        }
        let mut items = vec![first];
        while self.accept(",")
            && !matches!(self.peek(), Token::PrintEnd | Token::TagEnd | Token::Symbol(")"))
        {
            items.push(item(self)?);
        }
        self.node(line, ExprKind::Tuple(items))
    }

    pub fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let mut then = parser.disjunction()?;
            while parser.accept("if") {
                let condition = parser.disjunction()?;
                let otherwise = parser.accept("else").then(|| parser.expression()).transpose()?;
                then =
                    parser.node(then.line, ExprKind::Conditional { condition, then, otherwise })?;
            }
            Ok(then)
        })
    }

    /// An expression that leaves a following `if` alone.
    pub fn disjunction(&mut self) -> Result<Expr> {
        let mut left = self.conjunction()?;
        while self.accept("or") {
            let right = self.conjunction()?;
            left = self.node(left.line, ExprKind::Or(left, right))?;
        }
        Ok(left)
    }

    fn conjunction(&mut self) -> Result<Expr> {
        let mut left = self.negation()?;
        while self.accept("and") {
            let right = self.negation()?;
            left = self.node(left.line, ExprKind::And(left, right))?;
        }
        Ok(left)
    }

    fn negation(&mut self) -> Result<Expr> {
        if !self.accept("not") {
            return self.comparison();
        }
        let operand = self.nested(Self::negation)?;
        self.node(operand.line, ExprKind::Not(operand))
    }

    fn comparison(&mut self) -> Result<Expr> {
        let (first, mut rest) = (self.sum()?, Vec::new());
        loop {
            let comparison = match COMPARISONS.iter().find(|(symbol, _)| self.accept(symbol)) {
                Some((_, comparison)) => *comparison,
                None if self.accept_both("not", "in") => Comparison::NotIn,
                None if rest.is_empty() => return Ok(first),
                None => return self.node(first.line, ExprKind::Comparisons(first, rest)),
            };
            rest.push((comparison, self.sum()?));
        }
    }

    fn arithmetic(&mut self, operators: &[Operator], operand: Rule<'a>) -> Result<Expr> {
        let mut left = operand(self)?;
        while let Some(operator) = operators.iter().find(|operator| self.accept(operator.symbol()))
        {
            let right = operand(self)?;
            left = self.node(left.line, ExprKind::Arithmetic(left, *operator, right))?;
        }
        Ok(left)
    }

    fn sum(&mut self) -> Result<Expr> {
        self.arithmetic(&[Operator::Add, Operator::Subtract], Self::concatenation)
    }

    fn concatenation(&mut self) -> Result<Expr> {
        let first = self.product()?;
        if !self.at("~") {
            return Ok(first);
        }
        let mut parts = vec![first];
        while self.accept("~") {
            parts.push(self.product()?);
        }
        self.node(parts[0].line, ExprKind::Concatenation(parts))
    }

    fn product(&mut self) -> Result<Expr> {
        use Operator::{Divide, FloorDivide, Multiply, Power, Remainder};
        // Unlike Python's, Jinja's `**` groups to the left.
        let power: Rule = |parser| parser.arithmetic(&[Power], Self::filtered);
        self.arithmetic(&[Multiply, Divide, FloorDivide, Remainder], power)
    }

    fn filtered(&mut self) -> Result<Expr> {
        let mut subject = self.signed()?;
        loop {
            let line = self.line();
            subject = if self.accept("|") {
                let filter = self.filter()?;
                self.node(line, ExprKind::Filter(subject, filter))?
            } else if self.accept("is") {
                let negated = self.accept("not");
                let test = self.test()?;
                let test = self.node(line, ExprKind::Test(subject, test))?;
                if negated { self.node(line, ExprKind::Not(test))? } else { test }
            } else if self.accept("(") {
                let arguments = self.arguments()?;
                self.node(line, ExprKind::Call(subject, arguments))?
            } else {
                return Ok(subject);
            };
        }
    }

    fn signed(&mut self) -> Result<Expr> {
        let sign = match self.peek() {
            Token::Symbol("-") => ExprKind::Negative,
            Token::Symbol("+") => ExprKind::Positive,
            _ => return self.postfixed(),
        };
        self.advance();
        let operand = self.nested(Self::signed)?;
        self.node(operand.line, sign(operand))
    }

    fn postfixed(&mut self) -> Result<Expr> {
        let mut subject = self.primary()?;
        loop {
            let line = self.line();
            let kind = if self.accept(".") {
                match self.peek() {
                    Token::Number(Value::Int(_)) => ExprKind::Item(subject, self.primary()?),
                    _ => ExprKind::Attribute(subject, self.name()?),
                }
            } else if self.accept("[") {
                self.subscript(subject)?
            } else if self.accept("(") {
                ExprKind::Call(subject, self.arguments()?)
            } else {
                return Ok(subject);
            };
            subject = self.node(line, kind)?;
        }
    }

    fn subscript(&mut self, subject: Expr) -> Result<ExprKind> {
        let mut bounds = [None, None, None];
        for (index, bound) in bounds.iter_mut().enumerate() {
            if index > 0 && !self.accept(":") {
                break;
            }
            if self.at(":") || index > 0 && self.at("]") {
                continue;
            }
            let value = self.tuple_of(Self::expression)?;
            if index == 0 && self.accept("]") {
                return Ok(ExprKind::Item(subject, value));
            }
            *bound = Some(value);
        }
        self.expect("]")?;
        Ok(ExprKind::Slice(subject, bounds))
    }

    fn primary(&mut self) -> Result<Expr> {
        let (line, token) = (self.line(), self.peek().clone());
        if !self.at_operand() {
            return Err(self.unexpected("an expression"));
        }
        self.advance();
        let kind = match token {
            Token::Name("true" | "True") => ExprKind::Constant(true.into()),
            Token::Name("false" | "False") => ExprKind::Constant(false.into()),
            Token::Name("none" | "None") => ExprKind::Constant(Value::None),
            Token::Name(name) => {
                self.specials.varargs |= name == "varargs";
                self.specials.kwargs |= name == "kwargs";
                self.specials.caller |= name == "caller";
                ExprKind::Name(name.into())
            }
            Token::Str(mut text) => {
                while let Token::Str(more) = self.peek() {
                    text += more;
                    self.advance();
                }
                ExprKind::Constant(text.into())
            }
            Token::Number(number) => ExprKind::Constant(number),
            Token::Symbol("[") => ExprKind::List(self.separated("]", Self::expression)?),
            Token::Symbol("{") => ExprKind::Dict(self.separated("}", Self::dict_entry)?),
            _ if self.accept(")") => ExprKind::Tuple(Vec::new()),
            _ => {
                let inner = self.tuple_of(Self::expression)?;
                return self.expect(")").map(|()| inner);
            }
        };
        self.node(line, kind)
    }

    fn at_operand(&self) -> bool {
        matches!(
            self.peek(),
            Token::Name(_) | Token::Str(_) | Token::Number(_) | Token::Symbol("(" | "[" | "{")
        )
    }

    fn dict_entry(&mut self) -> Result<(Expr, Expr)> {
        let key = self.expression()?;
        self.expect(":")?;
        Ok((key, self.expression()?))
    }

    /// What follows the `(` of a call.
    fn arguments(&mut self) -> Result<Arguments> {
        let mut past_positions = false;
        self.separated(")", |parser| {
            let passing = if parser.accept("*") {
                Passing::Positions
            } else if parser.accept("**") {
                Passing::Keywords
            } else if parser.sees(1, "=") {
                let name = parser.name()?;
                parser.advance();
                Passing::Keyword(name)
            } else if past_positions {
                return Err(parser.error("a positional argument follows a keyword argument"));
            } else {
                Passing::Position
            };
            past_positions = !matches!(passing, Passing::Position);
            Ok((passing, parser.expression()?))
        })
    }

    fn dotted_name(&mut self) -> Result<String> {
        let mut name = self.name()?.to_string();
        while self.accept(".") {
            name = name + "." + &self.name()?;
        }
        Ok(name)
    }

    /// What follows a `|`.
    pub fn filter(&mut self) -> Result<Application> {
        let mut filter = Application::filter(&self.dotted_name()?);
        if self.accept("(") {
            filter.arguments = self.arguments()?;
        }
        Ok(filter)
    }

    fn test(&mut self) -> Result<Application> {
        let name = self.dotted_name()?;
        let arguments = if self.accept("(") {
            self.arguments()?
        } else if self.at("is") {
            return Err(self.error("You cannot chain multiple tests with is"));
        } else if self.at_operand() && !(self.at("else") || self.at("or") || self.at("and")) {
            vec![(Passing::Position, self.postfixed()?)]
        } else {
            Vec::new()
        };
        Ok(Application { name: name.as_str().into(), function: builtins::test(&name), arguments })
    }
}

impl Application {
    pub fn filter(name: &str) -> Self {
        Self { name: name.into(), function: builtins::filter(name), arguments: Vec::new() }
    }
}
