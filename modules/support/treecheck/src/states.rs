//! The states that a sketch declares, with their arguments and the calls that those make.

use pinch_sdk::message::Role;

use crate::catalogue::{Catalogue, Signature};
use crate::report::{Page, Verdict};
use crate::sketch::{COMPUTED, Node};

/// How orchestrations and reactors name their steps.
const ON_THE_MASTER: [&str; 5] = ["salt.", "local.", "caller.", "runner.", "wheel."];
const SLOT: &str = "__slot__:salt:";

pub struct Reader<'a, 'b> {
    pub catalogue: &'a Catalogue,
    pub page: &'a mut Page<'b>,
    /// The sources that states render with Jinja, as patterns.
    pub templates: Vec<String>,
}

fn is_name(text: &str) -> bool {
    let is_part = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c) || c == COMPUTED;
    text.chars().all(is_part) && text.split('.').all(|part| !part.is_empty())
}

impl Reader<'_, '_> {
    /// Reads the top level of an SLS file.
    pub fn file(&mut self, top: &[Node]) {
        for id in top.iter().filter(|id| !id.is_item && id.value.is_some()) {
            match id.key.as_str() {
                "include" | "exclude" => {}
                "extend" => id.children.iter().for_each(|id| self.id(id)),
                _ => self.id(id),
            }
        }
    }

    /// A macro may print anything, so only what has a state's full form counts as one.
    pub fn fragment(&mut self, top: &[Node]) {
        let has_arguments =
            |node: &Node| node.children.iter().any(|item| item.is_item && item.value.is_some());
        for id in top {
            for node in id.children.iter().filter(|node| node.key.contains('.')) {
                if has_arguments(node) {
                    self.declaration(id, node);
                }
            }
        }
    }

    fn id(&mut self, id: &Node) {
        match id.text() {
            text if text.contains('.') && is_name(text) => self.state(id, text, id.line, &[]),
            text if text.starts_with('{') && text != "{}" => {
                self.page.add(id.line, Verdict::Unchecked, "states in YAML's flow style".into());
            }
            _ => id.children.iter().for_each(|node| self.declaration(id, node)),
        }
    }

    fn declaration(&mut self, id: &Node, node: &Node) {
        if node.is_item || !is_name(&node.key) {
            return;
        }
        if node.text().starts_with('[') && node.text() != "[]" {
            self.page.add(node.line, Verdict::Unchecked, "arguments in YAML's flow style".into());
        }
        if node.key.contains('.') || node.key.contains(COMPUTED) && node.children.is_empty() {
            return self.state(id, &node.key, node.line, &node.children);
        }
        for word in node.children.iter().filter(|item| item.value.is_none() && is_name(&item.key)) {
            self.state(id, &format!("{}.{}", node.key, word.key), word.line, &node.children);
        }
    }

    fn state(&mut self, id: &Node, name: &str, line: u32, items: &[Node]) {
        if ON_THE_MASTER.iter().any(|prefix| name.starts_with(prefix)) {
            return self.page.add(
                line,
                Verdict::Unchecked,
                format!("{name}, which the master runs"),
            );
        }
        let arguments: Vec<_> =
            items.iter().filter(|item| item.is_item && item.value.is_some()).collect();
        let signature = self.catalogue.judge(Role::State, name, line, self.page);
        for argument in &arguments {
            self.embedded_calls(argument);
            if let Some(signature) = signature {
                self.argument(name, signature, argument);
            }
        }
        if name.starts_with("module.") {
            self.module_calls(id, &arguments);
        } else if signature.is_some_and(|signature| signature.takes("template")) {
            self.template(&arguments);
        }
    }

    fn argument(&mut self, state: &str, signature: Signature, argument: &Node) {
        let key = argument.key.as_str();
        let module = state.split('.').next().unwrap_or_default();
        let on_watch = self.catalogue.signature(Role::State, &format!("{module}.mod_watch"));
        let is_known = signature.takes(key)
            || on_watch.is_some_and(|signature| signature.names(key))
            || pinch_requisite::is_engine_keyword(key)
            || matches!(key, "name" | "names")
            || !is_name(key)
            || key.contains(COMPUTED);
        let verdict = match signature.refuses(key) {
            true if argument.is_switched_on() => Verdict::Lacking,
            false if !is_known => Verdict::Ignored,
            _ => return,
        };
        self.page.add(argument.line, verdict, format!("the argument {key} of {state}"));
    }

    fn call(&mut self, function: &str, keywords: &[String], line: u32) {
        self.catalogue.judge_call(function, keywords, line, self.page);
    }

    /// Slots, and conditions with `fun`.
    fn embedded_calls(&mut self, argument: &Node) {
        let is_condition = matches!(argument.key.as_str(), "onlyif" | "unless");
        for node in argument.children.iter().chain([argument]) {
            let slot = node.value.as_ref().unwrap_or(&node.key).strip_prefix(SLOT);
            if let Some((function, _)) = slot.and_then(|call| call.split_once('(')) {
                self.call(function, &[], node.line);
            }
            for entry in node.children.iter().chain([node]) {
                if is_condition && entry.key == "fun" {
                    self.call(entry.text(), &[], entry.line);
                }
            }
        }
    }

    /// The functions that a `module` state calls: its dotted keys, or else its name.
    fn module_calls(&mut self, id: &Node, arguments: &[&Node]) {
        let mut calls = arguments.iter().filter(|item| item.key.contains('.')).peekable();
        if calls.peek().is_none() {
            let named = arguments.iter().find(|item| matches!(item.key.as_str(), "name" | "names"));
            match named {
                Some(named) => {
                    named.scalars().iter().for_each(|name| self.call(name, &[], named.line))
                }
                None => self.call(&id.key, &[], id.line),
            }
        }
        for call in calls {
            let keywords = call.children.iter().filter(|item| item.value.is_some());
            let keywords =
                keywords.filter(|item| is_name(&item.key) && !item.key.contains(COMPUTED));
            let keywords: Vec<_> = keywords.map(|item| item.key.clone()).collect();
            self.call(call.key.split(':').next().unwrap_or_default(), &keywords, call.line);
        }
    }

    fn template(&mut self, arguments: &[&Node]) {
        for engine in arguments.iter().filter(|item| item.key == "template") {
            let verdict = match engine.text() {
                "py" => Verdict::NeedsPython,
                _ if !engine.is_switched_on() => continue,
                name if name == "jinja" || name.contains(COMPUTED) => {
                    let sources = arguments.iter().filter(|item| item.key == "source");
                    self.templates
                        .extend(sources.flat_map(|item| item.scalars()).map(String::from));
                    continue;
                }
                _ => Verdict::Lacking,
            };
            self.page.add(engine.line, verdict, format!("the template engine {}", engine.text()));
        }
    }
}
