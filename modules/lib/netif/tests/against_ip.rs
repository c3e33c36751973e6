//! What no grain shows (masks, labels, scopes and parents), on interfaces made by `ip`.

use std::process::Command;

const INSIDE: &str = "PINCH_TEST_IN_NAMESPACE";
const NETWORK: &str = "\
link add near address 02:00:00:00:00:01 type veth peer far address 02:00:00:00:00:02
link set near addrgenmode none
link set near up
address add 192.0.2.7/26 broadcast + dev near
address add 192.0.2.8/26 dev near label near:1
address add 203.0.113.2 peer 203.0.113.0/24 dev near
address add fe80::7/64 dev near nodad";

/// Runs this test program again, in a network namespace of its own.
fn run_in_namespace() -> std::io::Result<()> {
    let script = r#"echo "$1" | PATH=$PATH:/usr/sbin:/sbin ip -batch - && exec "$0""#;
    let done = Command::new("unshare")
        .args(["--map-root-user", "--net", "sh", "-c", script])
        .arg(std::env::current_exe()?)
        .arg(NETWORK)
        .env(INSIDE, "1")
        .output()?;
    assert!(done.status.success(), "{done:?}");
    Ok(())
}

#[test]
fn interfaces_are_as_ip_made_them() -> std::io::Result<()> {
    if std::env::var_os(INSIDE).is_none() {
        return run_in_namespace();
    }
    let interfaces = pinch_netif::interfaces()?;
    let named = |name| interfaces.iter().find(|interface| interface.name == name).unwrap();
    let (near, far) = (named("near"), named("far"));
    assert_eq!((near.up, near.parent.as_deref()), (true, Some("far")));
    assert_eq!((far.up, far.hwaddr.as_deref()), (false, Some("02:00:00:00:00:02")));
    assert_eq!(named("lo").parent, None);

    let describe = |address: &pinch_netif::Address| {
        let pinch_netif::Address { ip, prefix_length, broadcast, label, scope, secondary } =
            address;
        let mask = address.netmask();
        format!("{ip}/{prefix_length} {mask:?} {broadcast:?} {label:?} {scope} {secondary}")
    };
    assert_eq!(
        near.addresses.iter().map(describe).collect::<Vec<_>>(),
        [
            r#"192.0.2.7/26 Some(255.255.255.192) Some(192.0.2.63) Some("near") global false"#,
            r#"203.0.113.2/32 Some(255.255.255.255) None Some("near") global false"#,
            r#"192.0.2.8/26 Some(255.255.255.192) None Some("near:1") global true"#,
            "fe80::7/64 None None None link false",
        ]
    );
    Ok(())
}
