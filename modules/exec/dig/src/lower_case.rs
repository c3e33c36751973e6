//! The second names that Salt has for these functions.

use pinch_sdk::prelude::*;

use crate::{records, senders};

/// Another name for `dig.A`.
#[function(example = "dig.a pump.example.com")]
pub fn a(sys: &Inspect, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    records::a(sys, host, nameserver)
}

/// Another name for `dig.AAAA`.
#[function(example = "dig.aaaa pump.example.com")]
pub fn aaaa(sys: &Inspect, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    records::aaaa(sys, host, nameserver)
}

/// Another name for `dig.CNAME`.
#[function(example = "dig.cname www.example.com")]
pub fn cname(sys: &Inspect, host: String, nameserver: Option<String>) -> Result<Value> {
    records::cname(sys, host, nameserver)
}

/// Another name for `dig.PTR`.
#[function(example = "dig.ptr 10.0.3.7")]
pub fn ptr(sys: &Inspect, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    records::ptr(sys, host, nameserver)
}

/// Another name for `dig.NS`.
#[function(example = "dig.ns example.com")]
pub fn ns(
    sys: &Inspect,
    domain: String,
    #[arg(default = true)] resolve: bool,
    nameserver: Option<String>,
) -> Result<Vec<String>> {
    records::ns(sys, domain, resolve, nameserver)
}

/// Another name for `dig.MX`.
#[function(example = "dig.mx example.com")]
pub fn mx(
    sys: &Inspect,
    domain: String,
    #[arg(default = false)] resolve: bool,
    nameserver: Option<String>,
) -> Result<Vec<Vec<String>>> {
    records::mx(sys, domain, resolve, nameserver)
}

/// Another name for `dig.SPF`.
#[function(example = "dig.spf example.com")]
pub fn spf(
    sys: &Inspect,
    domain: String,
    #[arg(default = "SPF")] record: String,
    nameserver: Option<String>,
) -> Result<Vec<String>> {
    senders::spf(sys, domain, record, nameserver)
}
