//! Compound targets and YAML.

use std::sync::Arc;

use pinch::readers::{Subject, target_matches};
use pinch_regex::{Flags, Regex};
use pinch_sdk::message::{Target, Tree};
use pinch_sdk::{Map, Result, list, map};
use pinch_yaml::DumpOptions;

struct Device;

impl Subject for Device {
    fn id(&self) -> &str {
        "pi-01"
    }

    fn tree(&self, _: Tree, _: Option<&str>) -> Result<Arc<Map>> {
        let roles = list!["pump", map! { "a:b" => list![1, 2.5] }];
        Ok(Arc::new(map! { "os" => "Debian", "ipv4" => list!["192.0.2.7"], "roles" => roles }))
    }

    fn nodegroups(&self) -> Map {
        map! { "pis" => "pi-* or N@loop", "loop" => "N@pis", "some" => list!["pi-01", "pi-02"] }
    }

    fn regex_matches(&self, pattern: &str, text: &str) -> Result<bool> {
        Ok(Regex::new(pattern, Flags::NONE)?.match_start(text)?.is_some())
    }
}

/// A target that matches must go on matching when it is put beside `or`.
pub fn compound(input: &[u8]) {
    let matches = |expression: String| {
        let target =
            Target { kind: "compound".into(), expression: expression.into(), ..Target::default() };
        target_matches(&target, &Device)
    };
    let expression = String::from_utf8_lossy(input);
    if matches(expression.to_string()) == Ok(true) {
        assert_ne!(matches(format!("nobody or {expression}")), Ok(false));
    }
}

pub fn compound_seeds() -> Vec<Vec<u8>> {
    crate::texts(&[
        "G@os:Deb* and not ( L@a,pi-01 or E@^pi-(?P<n>\\d+)$ )",
        "S@192.0.2.0/24 or S@2001:db8::/32 or N@some and N@pis",
        "I@roles:a:b:1 and P|@roles|p.{2,3} not J@os:[a-z]+ or pi-[!x]?",
    ])
}

/// What loads must come back the same from being dumped.
pub fn yaml(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    match pinch_yaml::load(&text) {
        Ok(value) => {
            let options = DumpOptions { sort_keys: false, ..DumpOptions::default() };
            let dumped = pinch_yaml::dump(&value, options);
            let again = pinch_yaml::load(&dumped).expect("what was dumped loads");
            assert_eq!(pinch_yaml::dump(&again, options), dumped);
        }
        Err(error) => assert!((1..=text.len() + 2).contains(&error.line)),
    }
}

pub fn yaml_seeds() -> Vec<Vec<u8>> {
    crate::texts(&[
        "base: &b {mode: 0644, on: yes, t: 1:30, f: 1.5e+3, d: 2030-01-31}\nx:\n  <<: *b\n  ? [k]\n  : ~\n",
        "%YAML 1.1\n---\n- |+\n  text\n\n- >-\n  folded\n- !!binary aGk=\n- \"\\u00e9\\n\"\n- 'it''s' # note\n...\n",
        "a: [0x1f, 0b10, 1_000, .inf, !!str 7, !!float 1, !!set {a}]\n",
    ])
}
