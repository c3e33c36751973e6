//! The network as this device sees it.
#![forbid(unsafe_code)]

mod addresses;
mod buffers;
mod devices;
mod names;
mod neighbours;
mod net;
mod probes;
mod routing;
mod sockets;
mod tables;

use addresses::{
    calc_net, convert_cidr, ip_in_subnet, iphexval, is_loopback, is_private, reverse_ip,
};
use buffers::{get_bufsize, mod_bufsize};
use devices::{
    hw_addr, hwaddr, ifacestartswith, in_subnet, interface, interface_ip, interfaces, ip_addrs,
    ip_addrs6, ip_networks, ip_networks6, ipaddrs, ipaddrs6, subnets, subnets6,
};
use names::{fqdns, get_fqdn, get_hostname, mod_hostname};
use neighbours::{arp, ip_neighs, ip_neighs6, ipneighs, ipneighs6};
use probes::{connect, dig, ping, traceroute, wol};
use routing::{default_route, get_route, routes};
use sockets::{active_tcp, netstat};

pinch_sdk::module! {
    functions "network": [
        interfaces, interface, interface_ip, hw_addr, hwaddr, ifacestartswith, ip_addrs, ip_addrs6,
        ipaddrs, ipaddrs6, subnets, subnets6, ip_networks, ip_networks6, in_subnet,
        ip_in_subnet, calc_net, convert_cidr, reverse_ip, iphexval, is_private, is_loopback,
        routes, default_route, get_route, arp, ip_neighs, ip_neighs6, ipneighs, ipneighs6,
        netstat, active_tcp, get_hostname, get_fqdn, fqdns, mod_hostname,
        ping, traceroute, dig, connect, wol, get_bufsize, mod_bufsize,
    ],
}
