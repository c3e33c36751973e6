//! The last place to look: defaults of the modules that read their settings through this one.

use pinch_sdk::prelude::*;

pub fn all() -> Map {
    map! {
        "aliases.file" => "/etc/aliases",
        "ca.cert_base_path" => "/etc/pki",
        "hosts.file" => "/etc/hosts",
        "test.foo" => "unconfigured",
    }
}
