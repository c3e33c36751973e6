//! Questions for DNS. The module `dig` answers them, and without it the resolver answers a few.

use std::net::IpAddr;

use pinch_resolve::Family;
use pinch_sdk::fs::which;
use pinch_sdk::message::Role;
use pinch_sdk::prelude::*;

/// Keeps the return code, which alone tells "no such record" from "no reply".
fn dig(sys: &Inspect, function: &str, args: Vec<Value>) -> Result<Value> {
    let reply = sys.call_for_user(Caller::Module, function, args.into())?;
    sys.set_retcode(reply.retcode);
    Ok(reply.value)
}

fn addresses(
    sys: &Inspect,
    function: &str,
    family: Family,
    host: String,
    nameserver: Option<String>,
) -> Result<Value> {
    if nameserver.is_some() || which("dig").is_some() && sys.exists(Role::Function, function)? {
        return dig(sys, function, list![host, nameserver]);
    }
    Ok(match pinch_resolve::forward(&host, family) {
        Some(answer) => answer.addresses.iter().map(IpAddr::to_string).collect(),
        // Trees test for this text, so it is no error.
        None => format!("Unable to resolve {host}").into(),
    })
}

/// Lists the IPv4 addresses of a host. Without `dig`, the system's resolver answers.
#[function(name = "A", example = "dnsutil.A pump.example.com")]
pub fn a(sys: &Inspect, host: String, nameserver: Option<String>) -> Result<Value> {
    addresses(sys, "dig.A", Family::Ipv4, host, nameserver)
}

/// Lists the IPv6 addresses of a host. Without `dig`, the system's resolver answers.
#[function(name = "AAAA", example = "dnsutil.AAAA pump.example.com")]
pub fn aaaa(sys: &Inspect, host: String, nameserver: Option<String>) -> Result<Value> {
    addresses(sys, "dig.AAAA", Family::Ipv6, host, nameserver)
}

/// Lists the name servers of a domain, as `dig.NS` does.
#[function(name = "NS", example = "dnsutil.NS example.com")]
pub fn ns(
    sys: &Inspect,
    domain: String,
    #[arg(default = true)] resolve: bool,
    nameserver: Option<String>,
) -> Result<Value> {
    dig(sys, "dig.NS", list![domain, resolve, nameserver])
}

/// Lists the mail servers of a domain, as `dig.MX` does.
#[function(name = "MX", example = "dnsutil.MX example.com")]
pub fn mx(
    sys: &Inspect,
    domain: String,
    #[arg(default = false)] resolve: bool,
    nameserver: Option<String>,
) -> Result<Value> {
    dig(sys, "dig.MX", list![domain, resolve, nameserver])
}

/// Lists who may send a domain's mail, as `dig.SPF` does.
#[function(name = "SPF", example = "dnsutil.SPF example.com")]
pub fn spf(
    sys: &Inspect,
    domain: String,
    #[arg(default = "SPF")] record: String,
    nameserver: Option<String>,
) -> Result<Value> {
    dig(sys, "dig.SPF", list![domain, record, nameserver])
}

/// Returns whether something is an address or a network, as `dig.check_ip` does.
#[function(example = "dnsutil.check_ip 10.0.3.0/24")]
pub fn check_ip(sys: &Inspect, ip_addr: Value) -> Result<Value> {
    dig(sys, "dig.check_ip", list![ip_addr])
}
