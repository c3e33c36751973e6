//! Templates: lexing, parsing, and a render of bounded length.

use std::cell::Cell;

use pinch_jinja::{Host, Settings};
use pinch_sdk::message::{Reply, Tree};
use pinch_sdk::{Args, Error, Map, Result, Value, bail, list, map};

/// Half of what a test's thread has.
const STACK: usize = 1 << 20;
/// How often a render may ask whether it is cancelled before it is.
const PATIENCE: usize = 20;

struct Nowhere {
    stack_floor: usize,
    asked: Cell<usize>,
}

fn stack_pointer() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

impl Host for Nowhere {
    fn load(&self, path: &str) -> Result<Option<String>> {
        Ok((path == "m")
            .then(|| "{% macro f(a) %}{{ a }}{% endmacro %}{% block b %}{% endblock %}".into()))
    }

    fn call(&self, _: &str, args: Args) -> Result<Reply> {
        Ok(Reply { value: args.positional.into(), ..Reply::default() })
    }

    fn has_function(&self, _: &str) -> Result<bool> {
        Ok(true)
    }

    fn has_module(&self, _: &str) -> Result<bool> {
        Ok(true)
    }

    fn filter(&self, name: &str, _: Args) -> Result<Value> {
        bail!("{name} needs a device")
    }

    fn entry(&self, tree: Tree, key: &str) -> Result<Option<Value>> {
        Ok(self.whole(tree)?.remove(key))
    }

    fn whole(&self, _: Tree) -> Result<Map> {
        Ok(map! { "os" => "Debian", "l" => list![1, 2.5, "é"] })
    }

    fn overlay(&self, _: Tree, _: Map) -> Result<()> {
        Ok(())
    }

    fn check_stack(&self) -> Result<()> {
        if stack_pointer() < self.stack_floor { bail!("the stack is used up") } else { Ok(()) }
    }

    fn check_cancelled(&self) -> Result<()> {
        let asked = self.asked.replace(self.asked.get() + 1);
        if asked > PATIENCE { Err(Error::cancelled()) } else { Ok(()) }
    }

    fn warn(&self, _: &str) {}
}

/// An error must say something.
pub fn template(input: &[u8]) {
    let host = Nowhere { stack_floor: stack_pointer() - STACK, asked: Cell::new(0) };
    let source = String::from_utf8_lossy(input);
    if let Err(error) = pinch_jinja::render(&host, Settings::default(), "t", &source, &Map::new()) {
        assert!(!error.message.is_empty());
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    crate::texts(&[
        "{%- from 'm' import f with context %}{% for k, v in grains.items() if v recursive -%}\n{{ f(k)|upper ~ loop.index }}{% else %}-{% endfor %}",
        "#jinja2: {\"trim_blocks\": true, \"line_statement_prefix\": \"%\"}\n% set a = {'k': [1, 2.5e3, none]}\n{{ a.k[::-1]|yaml }}{# c #}{% raw %}{{{% endraw %}",
        "{% extends 'm' %}{% block b %}{{ super() }}{% filter indent(2) %}{{ '%05.1f|%s' % (1, \"\\u00e9\") }}{% endfilter %}{% endblock %}",
        "{% load_yaml as d %}a: 1{% endload %}{% do d.update(b=salt['test.arg'](1)) %}{{ d|tojson if d is mapping else '{0:>4}'.format(2 ** 3) }}",
        "{% macro m(a=1) %}{{ caller(a) }}{% endmacro %}{% call(x) m() %}{{ x in pillar.l and not x // 2 }}{% endcall %}{% with a = 1 %}{% include 'x' ignore missing %}{% endwith %}",
    ])
}
