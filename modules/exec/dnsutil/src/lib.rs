//! Look-ups in DNS, hosts files and zone files.
#![forbid(unsafe_code)]

mod hosts;
mod lookups;
mod zone;

use hosts::{hosts_append, hosts_remove, parse_hosts};
use lookups::{a, aaaa, check_ip, mx, ns, spf};
use zone::{parse_zone, serial};

pinch_sdk::module! {
    functions "dnsutil": [
        a, aaaa, ns, mx, spf, check_ip, parse_hosts, hosts_append, hosts_remove, parse_zone, serial,
    ],
}
