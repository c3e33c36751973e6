//! What a template names and what it may print, found without running any of it.

use pinch_sdk::{Map, Result, Value as Data, list, map};

use crate::syntax::Template;
use crate::syntax::tree::{
    Application, Arguments, Expr, ExprKind, Imported, Macro, Passing, Statement, StatementKind,
};
use crate::value::{Operator, heap};
use crate::{Host, Syntax};

/// Stands for text that only rendering would give.
const COMPUTED: char = '*';

/// Returns `uses`, each as `[line, kind, name, keywords]`, and `sketches`: the text of the template
/// and then of each macro, as `[line, text]`, with every branch taken once. The kinds are
/// `function`, `import`, `include`, and `filter` and `test` for those that do not exist. A syntax error is
/// the only use, of the kind `error`.
pub fn outline(host: &dyn Host, mut syntax: Syntax, name: &str, source: &str) -> Result<Map> {
    let header = syntax.take_header(source, &|message| host.warn(message))?;
    let _arena = heap::Arena::open();
    let mut outline = Outline::default();
    match Template::parse(name, source, header, &syntax, host) {
        Ok(template) => {
            let whole = outline.sketch(&template.body);
            outline.sketches.insert(0, whole);
        }
        Err(error) => {
            let (line, cause) = error.origin();
            outline.note(line, "error", cause, &[]);
        }
    }
    Ok(map! { "uses" => outline.uses, "sketches" => outline.sketches })
}

#[derive(Default)]
struct Outline {
    uses: Vec<Data>,
    sketches: Vec<Data>,
}

#[derive(Default)]
struct Sketch {
    lines: Vec<Data>,
    /// The unfinished line, and where in the file its first word is.
    open: (u32, String),
}

impl Sketch {
    fn write(&mut self, first_line: u32, text: &str) {
        for (line, piece) in (first_line..).zip(text.split('\n')) {
            if line > first_line {
                self.start_line(Default::default());
            }
            if self.open.1.trim().is_empty() {
                self.open.0 = line;
            }
            self.open.1.push_str(piece);
        }
    }

    fn start_line(&mut self, next: (u32, String)) {
        let (line, text) = std::mem::replace(&mut self.open, next);
        if !text.trim().is_empty() {
            self.lines.push(list![line, text].into());
        }
    }
}

impl Outline {
    fn note(&mut self, line: u32, kind: &str, name: &str, arguments: &[(Passing, Expr)]) {
        let keywords = arguments.iter().filter_map(|(passing, _)| match passing {
            Passing::Keyword(keyword) => Some(&**keyword),
            _ => None,
        });
        self.uses.push(list![line, kind, name, keywords.collect::<Data>()].into());
    }

    fn sketch(&mut self, body: &[Statement]) -> Data {
        let mut sketch = Sketch::default();
        self.body(body, &mut sketch);
        sketch.start_line(Default::default());
        sketch.lines.into()
    }

    fn body(&mut self, body: &[Statement], sketch: &mut Sketch) {
        body.iter().for_each(|statement| self.statement(statement, sketch));
    }

    /// Each alternative goes on from the same unfinished line.
    fn alternatives(&mut self, bodies: &[&[Statement]], sketch: &mut Sketch) {
        let before = sketch.open.clone();
        for (index, body) in bodies.iter().filter(|body| !body.is_empty()).enumerate() {
            if index > 0 {
                sketch.start_line(before.clone());
            }
            self.body(body, sketch);
        }
    }

    fn statement(&mut self, Statement { kind, line }: &Statement, sketch: &mut Sketch) {
        match kind {
            StatementKind::Text(text) => sketch.write(*line, text),
            StatementKind::Print(value) => {
                self.expression(value);
                sketch.write(*line, &pattern(value));
            }
            StatementKind::Do(value) | StatementKind::Set(_, value) => self.expression(value),
            StatementKind::If { branches, otherwise } => {
                branches.iter().for_each(|(condition, _)| self.expression(condition));
                let bodies = branches.iter().map(|(_, body)| body).chain([otherwise]);
                self.alternatives(&bodies.map(Vec::as_slice).collect::<Vec<_>>(), sketch);
            }
            StatementKind::For(each) => {
                self.expression(&each.items);
                self.expressions(each.condition.as_slice());
                self.alternatives(&[&each.body, &each.otherwise], sketch);
            }
            StatementKind::Break | StatementKind::Continue => {}
            StatementKind::Capture { target, filters, body } => {
                filters.iter().for_each(|filter| self.application(*line, "filter", filter));
                let mut unprinted = Sketch::default();
                self.body(body, if target.is_some() { &mut unprinted } else { sketch });
            }
            StatementKind::With(values, body) => {
                values.iter().for_each(|(_, value)| self.expression(value));
                self.body(body, sketch);
            }
            StatementKind::Autoescape(switch, body) => {
                self.expression(switch);
                self.body(body, sketch);
            }
            StatementKind::Group(body) => self.body(body, sketch),
            StatementKind::Block(block) => self.body(&block.body, sketch),
            StatementKind::Macro(definition) => self.definition(definition),
            StatementKind::Call { callee, arguments, caller } => {
                self.call(callee, arguments);
                self.definition(caller);
            }
            StatementKind::Import { name, imported, .. } => {
                self.template("import", name);
                if let Imported::Data(_, reader) = imported {
                    self.application(*line, "filter", reader);
                }
            }
            StatementKind::Include { names: name, .. } | StatementKind::Extends(name) => {
                self.template("include", name);
            }
        }
    }

    fn definition(&mut self, definition: &Macro) {
        for (_, default) in &definition.parameters {
            self.expressions(default.as_slice());
        }
        let sketch = self.sketch(&definition.body);
        self.sketches.push(sketch);
    }

    fn template(&mut self, kind: &str, name: &Expr) {
        self.expression(name);
        self.note(name.line, kind, &pattern(name), &[]);
    }

    fn expressions(&mut self, expressions: &[Expr]) {
        expressions.iter().for_each(|expression| self.expression(expression));
    }

    fn expression(&mut self, expression: &Expr) {
        if let Some(function) = salt_function(expression) {
            self.note(expression.line, "function", &function, &[]);
        }
        match &*expression.kind {
            ExprKind::Call(callee, arguments) => return self.call(callee, arguments),
            ExprKind::Filter(_, filter) => self.check(expression.line, "filter", filter),
            ExprKind::Test(_, test) => self.check(expression.line, "test", test),
            _ => {}
        }
        expression.kind.each_child(&mut |child| self.expression(child));
    }

    fn call(&mut self, callee: &Expr, arguments: &Arguments) {
        match salt_function(callee) {
            Some(function) => self.note(callee.line, "function", &function, arguments),
            None => self.expression(callee),
        }
        arguments.iter().for_each(|(_, argument)| self.expression(argument));
    }

    fn check(&mut self, line: u32, kind: &str, application: &Application) {
        if application.function.is_none() {
            self.note(line, kind, &application.name, &[]);
        }
    }

    fn application(&mut self, line: u32, kind: &str, application: &Application) {
        self.check(line, kind, application);
        application.arguments.iter().for_each(|(_, argument)| self.expression(argument));
    }
}

/// The name in `salt['a.b']` or `salt.a.b`.
fn salt_function(expression: &Expr) -> Option<String> {
    let is_salt = |owner: &Expr| matches!(&*owner.kind, ExprKind::Name(name) if &**name == "salt");
    match &*expression.kind {
        ExprKind::Item(owner, key) if is_salt(owner) => Some(pattern(key)),
        ExprKind::Attribute(module, function) => match &*module.kind {
            ExprKind::Attribute(owner, module) if is_salt(owner) => {
                Some(format!("{}.{}", &**module, &**function))
            }
            _ => None,
        },
        _ => None,
    }
}

/// As much of an expression's text as is written out in it.
fn pattern(expression: &Expr) -> String {
    match &*expression.kind {
        ExprKind::Constant(value) => match value.as_str() {
            Some(text) if !text.contains('\n') => text.into(),
            _ => COMPUTED.into(),
        },
        ExprKind::Concatenation(parts) => parts.iter().map(pattern).collect(),
        ExprKind::Arithmetic(left, Operator::Add, right) => pattern(left) + &pattern(right),
        _ => COMPUTED.into(),
    }
}
