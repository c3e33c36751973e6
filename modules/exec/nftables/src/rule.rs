//! From keywords to a rule of `nft`, worded and ordered as Salt does it.

use pinch_sdk::prelude::*;

use crate::place::Family;

/// The keywords that can give a part of a rule, and its wording around the value.
type Wording = (&'static str, &'static str, &'static str);

const MATCHES: [Wording; 6] = [
    ("if", "meta iifname ", ""),
    ("of", "meta oifname ", ""),
    ("connstate", "ct state { ", " }"),
    ("icmp-type", "icmp type { ", " }"),
    ("icmpv6-type", "icmpv6 type { ", " }"),
    ("pkttype", "meta pkttype { ", " }"),
];
const STATEMENTS: [Wording; 7] = [
    ("target jump", "", ""),
    ("j", "", ""),
    ("redirect-to to-port", "redirect to ", ""),
    ("to-ports", "--to-ports ", ""),
    ("to-source", "", ""),
    ("to-destination", "", ""),
    ("reject-with", "reject with ", ""),
];

/// Words a rule for `nft`, and returns it as `rule`.
///
/// The keywords are `if`, `of`, `connstate`, `icmp-type`, `icmpv6-type`, `pkttype`, `counter`,
/// `source`, `destination`, `proto` with `dport`, `sport`, `dports` or `sports`, then `jump`,
/// `redirect-to`, `to-source`, `to-destination` and `reject-with`. Any other gives a warning.
#[function(example = "nftables.build_rule proto=tcp dport=22 connstate=new jump=accept")]
pub fn build_rule(
    sys: &Inspect,
    table: Option<String>,
    chain: Option<String>,
    /// What `full` is to do, such as `add` or `insert`.
    command: Option<String>,
    #[arg(default = "")] position: String,
    /// Gives a whole command line.
    full: Option<bool>,
    #[arg(default = "ipv4")] family: Family,
    #[arg(keywords)] kwargs: Map,
) -> Result<Map> {
    let Composed { rule, warnings, .. } = compose(family, kwargs)?;
    warnings.into_iter().for_each(|warning| sys.warn(warning));
    let answer = |result: bool, comment: &str, rule: &str| {
        Ok(map! { "comment" => comment, "rule" => rule, "result" => result })
    };
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let rule = match (given(table), given(chain), given(command)) {
        _ if full != Some(true) => rule,
        (None, ..) => return answer(false, "Table needs to be specified", &rule),
        (_, None, _) => return answer(false, "Chain needs to be specified", &rule),
        (.., None) => return answer(false, "Command needs to be specified", &rule),
        (Some(table), Some(chain), Some(command)) => {
            let path = format!("{} {table} {chain}", family.nft);
            match command.eq_ignore_ascii_case("insert") {
                false => format!("nft {command} rule {path} {rule}"),
                true if position.is_empty() => format!("nft insert rule {path} {rule}"),
                true => format!("nft insert rule {path} position {position} {rule}"),
            }
        }
    };
    answer(true, if rule.is_empty() { "" } else { "Successfully built rule" }, &rule)
}

pub struct Composed {
    pub rule: String,
    /// One for each keyword that is no part of the rule, which so matches more than was meant.
    pub warnings: Vec<String>,
    /// Whether it stops all packets, for want of such a keyword.
    pub shuts_all_out: bool,
}

pub fn compose(family: Family, keywords: Map) -> Result<Composed> {
    let mut rule = Parts { keywords, parts: Vec::new() };
    // What iptables needs to be told, and `connstate` implies.
    if rule.keywords.get_str("match") == Some("state") {
        rule.keywords.remove("match");
    }
    let is_implied = |proto: &str| rule.keywords.contains_key(&format!("{proto}-type"));
    if rule.keywords.get_str("proto").is_some_and(is_implied) {
        rule.keywords.remove("proto");
    }
    MATCHES.iter().for_each(|(keywords, before, after)| rule.add(keywords, before, after));
    if rule.take("counter").is_some() {
        rule.parts.push("counter".into());
    }
    rule.add("saddr source", &format!("{} saddr ", family.nft), "");
    rule.add("daddr destination", &format!("{} daddr ", family.nft), "");
    rule.add_ports()?;
    let conditions = rule.parts.len();
    let matches_all = rule.parts.iter().all(|part| part == "counter");
    STATEMENTS.iter().for_each(|(keywords, before, after)| rule.add(keywords, before, after));
    let stops = |part: &String| part.starts_with("drop") || part.starts_with("reject");
    let ignored = rule.keywords.keys().map(Value::to_string).filter(|key| !key.starts_with("__"));
    let ignored: Vec<_> = ignored.collect();
    let shuts_all_out = matches_all
        && rule.parts.get(conditions).is_some_and(stops)
        && ignored.iter().any(|key| key != "comment" && key != "match");
    let warnings =
        ignored.iter().map(|key| format!("'{key}' is not part of the rule and was ignored"));
    Ok(Composed { warnings: warnings.collect(), rule: rule.parts.join(" "), shuts_all_out })
}

struct Parts {
    /// Those that are not yet among `parts`.
    keywords: Map,
    parts: Vec<String>,
}

impl Parts {
    /// The value of the first of these keywords that is there. A list is joined with commas.
    fn take(&mut self, keywords: &str) -> Option<String> {
        Some(match keywords.split(' ').find_map(|keyword| self.keywords.remove(keyword))? {
            Value::List(items) => items.iter().map(Value::to_string).collect::<Vec<_>>().join(","),
            value => value.to_string(),
        })
    }

    fn add(&mut self, keywords: &str, before: &str, after: &str) {
        if let Some(value) = self.take(keywords) {
            self.parts.push(format!("{before}{value}{after}"));
        }
    }

    fn add_ports(&mut self) -> Result<()> {
        let mut proto = None;
        for keyword in ["dport", "sport", "dports", "sports"] {
            let Some(ports) = self.take(keyword) else { continue };
            let ports = match keyword.ends_with('s') {
                true => descending(&ports).context(keyword)?,
                false => ports.replace(':', "-"),
            };
            proto = proto.or(self.take("proto"));
            let Some(proto) = &proto else { bail!("{keyword} needs a proto, such as tcp") };
            self.parts.push(format!("{proto} {} {{ {ports} }}", keyword.trim_end_matches('s')));
        }
        Ok(())
    }
}

fn descending(ports: &str) -> Result<String> {
    let mut sorted = Vec::<u16>::new();
    for port in ports.split(',') {
        let Ok(port) = port.trim().parse() else { bail!("'{port}' is not the number of a port") };
        sorted.insert(sorted.partition_point(|other| *other > port), port);
    }
    Ok(sorted.iter().map(u16::to_string).collect::<Vec<_>>().join(", "))
}
