//! Addresses, routes and names. Nothing here asks a resolver, so nothing here waits.
#![forbid(unsafe_code)]

mod addresses;
mod names;
mod resolv_conf;

pinch_sdk::module! {
    grains "core": [
        addresses::interfaces,
        addresses::gateways,
        names::host_name,
        names::provisional,
        resolv_conf::dns,
    ]
}
