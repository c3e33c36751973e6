use std::fs;

use pinch_sdk::prelude::*;
use pinch_sdk_testing::TestHost;

fn device() -> TestHost {
    TestHost::new(crate::PINCH_MODULE)
        .options(map! { "id" => "shed" })
        .grains(map! { "os" => "Raspbian" })
        .answer("network.ip_addrs", list!["192.0.2.7"])
}

#[test]
fn the_banner_describes_the_device() {
    let device = device().pillar(map! { "motd" => map! { "contact" => "ops@example.org" } });
    let expected =
        "Welcome to shed, which runs Raspbian.\nAddress: 192.0.2.7\nContact: ops@example.org\n";
    assert_eq!(device.call("motd.banner", list![]), Ok(expected.into()));
}

#[test]
fn the_message_is_written_once_and_not_in_a_dry_run() {
    let (device, folder) = (device(), tempfile::tempdir().unwrap());
    let file = folder.path().join("motd");
    let args = || map! { "name" => file.clone(), "text" => "Hello\n" };

    assert_eq!(device.dry_run("motd.present", args()).result, None);
    assert!(!file.exists());

    let changes = device.apply("motd.present", args()).changes;
    assert_eq!(changes, map! { "text" => map! { "old" => (), "new" => "Hello\n" } });
    assert_eq!(fs::read_to_string(&file).unwrap(), "Hello\n");

    let again = device.apply("motd.present", args());
    assert_eq!((again.result, again.changes), (Some(true), map! {}));
}

#[test]
fn a_failure_of_another_module_fails_the_state() {
    let device = device().answer_with("network.ip_addrs", |_| bail!("no network"));
    let done = device.dry_run("motd.present", list!["/nonexistent/motd"]);
    assert_eq!((done.result, done.comment.as_str()), (Some(false), "no network"));
}

#[test]
fn a_relative_path_is_refused() {
    let done = device().dry_run("motd.present", list!["motd"]);
    assert_eq!(done.comment, "motd is not an absolute path");
}
