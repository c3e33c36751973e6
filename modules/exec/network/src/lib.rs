//! The network as this device sees it. Nothing here changes a setting.
#![forbid(unsafe_code)]

mod addresses;
mod devices;
mod net;
mod routing;

use addresses::{calc_net, convert_cidr, ip_in_subnet, is_loopback, is_private, reverse_ip};
use devices::{
    hw_addr, hwaddr, in_subnet, interface, interface_ip, interfaces, ip_addrs, ip_addrs6, subnets,
    subnets6,
};
use pinch_sdk::prelude::*;
use routing::{default_route, routes};

pinch_sdk::module! {
    functions "network": [
        interfaces, interface, interface_ip, hw_addr, hwaddr, ip_addrs, ip_addrs6, subnets, subnets6,
        in_subnet, ip_in_subnet, calc_net, convert_cidr, reverse_ip, is_private, is_loopback,
        routes, default_route, get_hostname, get_fqdn, ping,
    ],
}

/// Returns the host name, as the kernel has it.
#[function(example = "network.get_hostname")]
fn get_hostname() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Returns the host's full name, as the resolver has it.
#[function(example = "network.get_fqdn")]
fn get_fqdn() -> String {
    pinch_resolve::qualified(get_hostname())
}

/// Sends four pings to a host and returns what `ping` printed.
#[function(example = "network.ping gateway timeout=3 return_boolean=True")]
fn ping(
    sys: &Inspect,
    host: String,
    /// Seconds to wait for an answer.
    #[arg(default = false)]
    timeout: Value,
    /// Returns only whether the host answered.
    #[arg(default = false)]
    return_boolean: bool,
) -> Result<Value> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || ".-_:%".contains(c);
    if host.is_empty() || host.starts_with('-') || !host.chars().all(allowed) {
        return Err(Error::invalid(format!("'{host}' is not a host name or an address")));
    }
    let mut command = Command::new("ping").merge_stderr();
    if timeout.is_truthy() {
        command = command.arg("-W").arg(timeout.parse::<f64>().context("timeout")?.to_string());
    }
    let output = sys.probe(command.args(["-c", "4", &host]))?;
    sys.set_retcode(output.retcode);
    Ok(if return_boolean { output.success().into() } else { output.stdout.text().into() })
}
