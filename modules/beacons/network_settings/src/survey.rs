//! The interfaces, with the attributes and values that Salt has from pyroute2.

use pinch_netif::{Setting, Settings};
use pinch_sdk::prelude::*;

pub const ATTRIBUTES: &str = "address broadcast carrier carrier_changes family flags group \
    ifi_type ifname index ipaddr ipdb_priority ipdb_scope kind linkmode mtu neighbours \
    num_rx_queues num_tx_queues operstate ports promiscuity qdisc txqlen";
pub const NEIGHBOURS: &str = "neighbours";

/// By name.
pub fn survey(with_neighbours: bool) -> Result<Map> {
    let failed = "cannot list the interfaces";
    let links: Vec<_> = pinch_netif::settings().context(failed)?.into_iter().map(to_map).collect();
    let interfaces = pinch_netif::interfaces().context(failed)?;
    let neighbours = with_neighbours.then(pinch_netif::neighbours).transpose().context(failed)?;
    let describe = |interface: pinch_netif::Interface| {
        let index = Value::from(interface.index);
        let mut link = links.iter().find(|link| link.get("index") == Some(&index))?.clone();
        let ports = links.iter().filter(|link| link.get("master") == Some(&index));
        let addresses = interface.addresses.iter();
        let near = neighbours.iter().flatten().filter(|(index, _)| *index == interface.index);
        link.extend(map! {
            "ipaddr" => addresses.map(|it| list![it.ip.to_string(), u16::from(it.prefix_length)]).collect::<Value>(),
            "ports" => ports.filter_map(|port| port.get("index")).collect::<Value>(),
            NEIGHBOURS => near.map(|(_, ip)| ip.to_string()).collect::<Value>(),
            "ipdb_scope" => "system",
            "ipdb_priority" => 0,
        });
        Some((interface.name, link))
    };
    Ok(interfaces.into_iter().filter_map(describe).collect())
}

fn to_map(settings: Settings) -> Map {
    let value = |setting| match setting {
        Setting::Number(number) => Value::from(number),
        Setting::Text(text) => text.into(),
    };
    settings.into_iter().map(|(name, setting)| (name, value(setting))).collect()
}
