//! The rules of each type. `tests/behaviour/test_match_module.py` compares them with Salt's.

use std::cell::RefCell;

use pinch_sdk::{list, map};

use super::*;

#[derive(Default)]
struct Device {
    keys_wanted: RefCell<Vec<Option<String>>>,
}

impl Subject for Device {
    fn id(&self) -> &str {
        "pi-1"
    }

    fn tree(&self, tree: Tree, top_level_key: Option<&str>) -> Result<Arc<Map>> {
        self.keys_wanted.borrow_mut().push(top_level_key.map(String::from));
        Ok(Arc::new(match tree {
            Tree::Grains => map! {
                "os" => "Debian",
                "virtual" => false,
                "mac" => "b8:27:eb",
                "roles" => list!["pump", map! { "valve" => map! { "pin" => 17 } }],
                "site" => map! { "hall" => map! { "row" => 4 }, "tags" => list!["wet"] },
                "empty" => map! {},
                "ipv4" => list!["127.0.0.1", "192.0.2.7"],
                "ipv6" => list!["2001:db8::7", "fe80::1%eth0"],
            },
            _ => map! { "tier" => "Gold", "ports" => map! { 80 => "http" } },
        }))
    }

    fn nodegroups(&self) -> Map {
        map! {
            "names" => list!["pi-1", "pi-2"],
            "either" => "pi-* or other",
            "nested" => "N@either",
            "pattern" => "pi(",
            "loop" => "pi-1 or N@loop",
        }
    }

    /// Knows literal patterns, and that a parenthesis must be closed.
    fn regex_matches(&self, pattern: &str, text: &str) -> Result<bool> {
        if pattern.contains('(') {
            return Err(Error::invalid("missing )"));
        }
        Ok(text.starts_with(pattern))
    }
}

fn target(kind: &str, expression: impl Into<Value>) -> Target {
    Target { kind: kind.into(), expression: expression.into(), ..Target::default() }
}

fn answer(target: &Target) -> Result<bool> {
    matches(target, &Device::default())
}

fn check(kind: &str, matching: &[&str], others: &[&str]) {
    for (expressions, expected) in [(matching, true), (others, false)] {
        for expression in expressions {
            assert_eq!(answer(&target(kind, *expression)), Ok(expected), "{kind} {expression}");
        }
    }
}

#[test]
fn ids() {
    check("glob", &["*", "pi-[0-3]"], &["PI-1", "pi"]);
    check("list", &["pi-1", "a,pi-1,b"], &["pi-10", "a, pi-1"]);
    check("pcre", &["pi"], &["PI"]);
    assert_eq!(matches_by_id(&target("list", list!["a", "pi-1"]), "pi-1"), Some(true));
    assert_eq!(matches_by_id(&target("glob", 1), "1"), Some(false));
    assert_eq!(matches_by_id(&target("pcre", "pi"), "pi-1"), None);
    let other = Target { minion_id: Some("web".into()), ..target("compound", "w* and L@web") };
    assert_eq!(answer(&other), Ok(true));
}

#[test]
fn grains_and_pillar() {
    check("grain", &["os:deb*", "virtual:false", "mac:B8:27:*"], &["OS:Debian", "os:deb"]);
    check("grain", &["roles:pump", "roles:valve", "roles:valve:pin:17"], &["roles:1:pump"]);
    check("grain", &["site:*", "site:H*", "site:*:wet", "site:*:row:4"], &["empty:*", "site:4"]);
    check("grain", &["*:debian", "*:hall"], &["*:nothing"]);
    check("grain_pcre", &["os:DEB"], &["os:bian"]);
    check("pillar", &["tier:g*", "ports:80:http", "ports:80"], &["os:*"]);
    check("pillar_exact", &["tier:gold"], &["tier:g*"]);
    check("compound_pillar_exact", &["I@tier:gold and G@os:D*"], &["I@tier:g*", "J@tier:g"]);
    let piped = Target { delimiter: Some("|".into()), ..target("grain", "site|hall|row|4") };
    assert_eq!(answer(&piped), Ok(true));
}

#[test]
fn only_the_named_grain_is_asked_for() {
    let device = Device::default();
    matches(&target("compound", "G@site:hall:row:4 and S@::1 or G@*:x"), &device).unwrap();
    assert_eq!(device.keys_wanted.take(), [Some("site".into()), Some("ipv6".into()), None]);
}

#[test]
fn networks() {
    check("ipcidr", &["192.0.2.7", "192.0.2.0/24", "0.0.0.0/0"], &["192.0.2.8", "192.0.2.8/29"]);
    check("ipcidr", &["192.0.0.0/255.255.0.0", "192.0.2.0/0.0.0.255"], &["10.0.0.0/255.0.0.0"]);
    check("ipcidr", &["2001:DB8:0::7", "2001:db8::/32", "fe80::/10"], &["::1", "c000::/8"]);
}

#[test]
fn compounds_and_nodegroups() {
    check("compound", &["G@os:Debian not web*", "G;@mac;b8:*", "M@pi-1"], &["T@vm", "not pi*"]);
    check("compound", &["G@os or pi*", "P@os:( or pi*", "S@x or pi*"], &["G@os"]);
    check("compound", &["N@names", "N@either and no"], &["N@nested and no"]);
    check("nodegroup", &["names", "nested"], &[]);
    assert_eq!(answer(&target("compound", list!["pi*", "and", "I@tier:gold"])), Ok(true));
    let groups = Some(map! { "names" => "web" });
    assert_eq!(answer(&Target { nodegroups: groups, ..target("nodegroup", "names") }), Ok(false));
}

#[test]
fn malformed_targets_name_their_fault() {
    for (kind, expression, fault) in [
        ("range", "%a", "'range' is not supported"),
        ("grain", "os", "not of the form key:pattern"),
        ("grain_pcre", "os:(", "missing )"),
        ("ipcidr", "192.0.2.7/24", "host bits"),
        ("ipcidr", "192.0.2.0/33", "netmask"),
        ("ipcidr", "192.0.2.0/255.0.255.0", "netmask"),
        ("compound", "", "found the end"),
        ("compound", "* *", "expected 'and' or 'or', found '*'"),
        ("compound", "( *", "expected ')'"),
        ("compound", "not not *", "found 'not'"),
        ("compound", "* or E@(", "missing )"),
        ("compound", "* or R@%a", "'R@' targets"),
        ("compound", "not N@nope", "'nope' is unknown"),
        ("nodegroup", "pattern", "missing )"),
        ("nodegroup", "loop", "contains itself"),
    ] {
        let error = answer(&target(kind, expression)).unwrap_err();
        assert!(error.message.contains(fault), "{expression}: {error}");
    }
}

#[test]
fn depth_and_work_are_bounded() {
    let fault = |target: Target| answer(&target).unwrap_err().message;
    assert!(fault(target("compound", "( ".repeat(50_000))).contains("deeper than 64"));
    assert!(fault(target("grain", "*:".repeat(1000) + "x")).contains("deeper than 64"));
    assert!(fault(target("compound", "E@x or ".repeat(30_000))).contains("comparisons"));
    let link = |level| (format!("g{level}"), format!("N@g{0} or N@g{0}", level + 1));
    let doubling = (0..40).map(link).chain([("g40".into(), "*".into())]).collect();
    let doubled = Target { nodegroups: Some(doubling), ..target("nodegroup", "g0") };
    assert!(fault(doubled).contains("over 100000 words"));
}
