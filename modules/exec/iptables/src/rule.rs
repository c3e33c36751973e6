//! From keywords to the options of iptables, worded and ordered as Salt does it.

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;

use crate::chain::Family;
use crate::{NO_CHAIN, given};

/// They belong to a state, and mean nothing to iptables.
const STATE_KEYWORDS: &str = "name state fun save order require watch onchanges onfail onlyif \
    unless require_in watch_in saltenv";

/// Targets and their options, which iptables knows only after `--jump`.
const OF_TARGETS: &str = "j jump add-set and-mark and-tos checksum-fill clamp-mss-to-pmtu \
    clustermac ctevents ctmask del-set ecn-tcp-remove exist expevents gateway hash-init hashmode \
    helper label local-node log-ip-options log-level log-prefix log-tcp-options log-tcp-sequence \
    log-uid map-set mask mss new nfmask nflog-group nflog-prefix nflog-range nflog-threshold nodst \
    notrack on-ip on-port or-mark or-tos persistent queue-balance queue-bypass queue-num random \
    random-fully rateest-ewmalog rateest-interval rateest-name reject-with restore restore-mark \
    sack-perm save-mark selctx set-class set-dscp set-dscp-class set-mark set-mss set-tos \
    set-xmark strip-options timeout timestamp to to-destination to-ports to-source total-nodes \
    tproxy-mark ttl-dec ttl-inc ttl-set type ulog-cprange ulog-nlgroup ulog-prefix \
    ulog-qthreshold wscale xor-mark xor-tos zone zone-orig zone-reply dst-pfx hl-dec hl-inc hl-set \
    hmark-dport-mask hmark-dst-prefix hmark-mod hmark-offset hmark-proto-mask hmark-rnd \
    hmark-spi-mask hmark-sport-mask hmark-src-prefix hmark-tuple led-always-blink led-delay \
    led-trigger-id queue-cpu-fanout src-pfx to-port addr and-mask delude honeypot or-mask prefix \
    reset reuse set-mac shift static tarpit tname ttl";

/// Words a rule as options of iptables.
///
/// Each keyword becomes the option of its name, and a value that starts with `!` or `not` negates
/// it. `if` and `of` are the interfaces, `connstate` is `--state`, `name_` is `--name`, and
/// `target` is `jump`. `match`, `match-set`, `dports` and `sports` take lists.
#[function(example = "iptables.build_rule protocol=tcp dport=22 connstate=NEW jump=ACCEPT")]
pub fn build_rule(
    #[arg(default = "filter")] table: Option<String>,
    chain: Option<String>,
    /// What `full` is to do, such as `A` or `insert`.
    command: Option<String>,
    #[arg(default = "")] position: String,
    /// Gives a whole command line.
    full: Option<bool>,
    #[arg(default = "ipv4")] family: Family,
    #[arg(keywords)] kwargs: Map,
) -> String {
    match (compose(kwargs), given(table), given(chain), given(command)) {
        (Err(complaint), ..) => complaint.message,
        (Ok(rule), ..) if full != Some(true) => rule,
        (_, None, ..) => "Error: Table needs to be specified".into(),
        (_, _, None, _) => NO_CHAIN.into(),
        (.., None) => "Error: Command needs to be specified".into(),
        (Ok(rule), Some(table), Some(chain), Some(command)) => {
            command_line(family, &table, &command, &format!("{chain} {position} {rule}"))
        }
    }
}

/// For showing only.
pub fn command_line(family: Family, table: &str, action: &str, operands: &str) -> String {
    let program = which(family.program()).unwrap_or_else(|| family.program().into());
    format!("{} --wait -t {table} {} {operands}", program.display(), flag(action))
}

pub fn compose(mut keywords: Map) -> Result<String> {
    keywords.retain(|key, _| {
        let key = key.to_string();
        !key.starts_with("__") && !STATE_KEYWORDS.split(' ').any(|other| other == key)
    });
    let mut rule = Rule { keywords, parts: Vec::new() };
    rule.rename("target", "jump");
    // The policy match has a `--proto` of its own.
    if rule.keywords.get_str("match") != Some("policy") {
        rule.rename("proto", "protocol");
    }
    let has_protocol = rule.keywords.contains_key("protocol");
    rule.take("if", "-i");
    rule.take("of", "-o");
    rule.take("protocol", "-p");
    rule.take_matches();
    if rule.keywords.contains_key("connstate") {
        rule.load("state");
        rule.take("connstate", "--state");
    }
    rule.take("dport", "--dport");
    rule.take("sport", "--sport");
    rule.take_port_lists(has_protocol)?;
    if let Some(comment) = rule.keywords.remove("comment") {
        rule.load("comment");
        rule.parts.push(format!("--comment {}", quoted(&comment.to_string())));
    }
    // Without a value it is the `--set` of the recent match.
    if rule.keywords.get("set").is_some_and(Value::is_truthy) {
        rule.take("set", "--match-set");
    }
    let target = rule.take_target();
    for (key, value) in std::mem::take(&mut rule.keywords) {
        rule.add(&flag(&key.to_string()), &text(&value));
    }
    rule.parts.extend(target);
    Ok(rule.parts.join(" "))
}

struct Rule {
    /// Those that are not yet among `parts`.
    keywords: Map,
    parts: Vec<String>,
}

impl Rule {
    fn rename(&mut self, old: &str, new: &str) {
        if let Some(value) = self.keywords.remove(old) {
            self.keywords.insert(new, value);
        }
    }

    fn add(&mut self, option: &str, value: &str) {
        let (negation, value) = split_negation(value);
        let space = if value.is_empty() { "" } else { " " };
        self.parts.push(format!("{negation}{option}{space}{value}"));
    }

    fn take(&mut self, keyword: &str, option: &str) {
        if let Some(value) = self.keywords.remove(keyword) {
            self.add(option, &value.to_string());
        }
    }

    /// Adds a match extension, and returns whether it was missing.
    fn load(&mut self, extension: &str) -> bool {
        let part = format!("-m {extension}");
        let is_missing = !self.parts.contains(&part);
        self.parts.extend(is_missing.then_some(part));
        is_missing
    }

    fn take_matches(&mut self) {
        let extensions = self.keywords.remove("match").map(items).unwrap_or_default();
        for extension in extensions.iter().flat_map(|joined| joined.split(',')) {
            self.parts.push(format!("-m {extension}"));
            if matches!(extension.trim(), "pknock" | "quota2" | "recent")
                && let Some(name) = self.keywords.remove("name_")
            {
                self.parts.push(format!("--name {name}"));
            }
        }
        self.take("proto", "--proto");
        for set in self.keywords.remove("match-set").map(items).unwrap_or_default() {
            self.parts.push("-m set".into());
            self.add("--match-set", &set);
        }
    }

    fn take_port_lists(&mut self, has_protocol: bool) -> Result<()> {
        for keyword in ["dports", "sports"] {
            let Some(ports) = self.keywords.remove(keyword).map(items) else { continue };
            if self.load("multiport") && !has_protocol {
                bail!("Error: protocol must be specified");
            }
            let (negations, ports): (Vec<_>, Vec<_>) =
                ports.iter().map(|port| split_negation(port)).unzip();
            let negation = negations.into_iter().max().unwrap_or_default();
            self.parts.push(format!("{negation}--{keyword} {}", ports.join(",")));
        }
        Ok(())
    }

    fn take_target(&mut self) -> Vec<String> {
        let option = |keyword| {
            Some(match text(&self.keywords.remove(keyword)?) {
                value if value.is_empty() => format!("--{keyword}"),
                value if value.contains(char::is_whitespace) => {
                    format!("--{keyword} {}", quoted(&value))
                }
                value => format!("--{keyword} {value}"),
            })
        };
        OF_TARGETS.split(' ').filter_map(option).collect()
    }
}

fn flag(name: &str) -> String {
    format!("{}{name}", if name.len() == 1 { "-" } else { "--" })
}

fn text(value: &Value) -> String {
    if value.is_null() { String::new() } else { value.to_string() }
}

fn items(value: Value) -> Vec<String> {
    value.as_list().unwrap_or(std::slice::from_ref(&value)).iter().map(Value::to_string).collect()
}

/// `not` counts only as a word, so that the host `notebook` stays what it is.
fn split_negation(value: &str) -> (&'static str, &str) {
    let after_word =
        value.strip_prefix("not").filter(|rest| !rest.starts_with(char::is_alphabetic));
    match value.strip_prefix('!').or(after_word) {
        Some(rest) => ("! ", rest.trim_start()),
        None => ("", value),
    }
}

/// One word, whatever is in it. Quotes that the user put around it are not part of it.
fn quoted(value: &str) -> String {
    let bare = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value);
    format!("\"{}\"", bare.replace('\\', "\\\\").replace('"', "\\\""))
}
