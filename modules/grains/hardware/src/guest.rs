//! Whether this is a virtual machine or a container: the tools' verdict, then each sign that
//! overrides it, from the weakest to the strongest.

use std::os::unix::fs::MetadataExt;

use pinch_collect::{exists, installed, text};
use pinch_sdk::prelude::*;

use crate::board::dmi;
use crate::hypervisor::{self, DOCKER, LXC, Verdict, marked};

/// The kind of virtual machine or container, or `physical`.
#[collector(provides = "virtual virtual_subtype")]
pub fn virtualisation(sys: &Inspect) -> Result<Map> {
    let (mut kind, mut subtype) = hypervisor::detect(sys)?;
    let product = dmi("product_name").unwrap_or_default();
    let signs = [
        in_chroot().then_some((UNCHANGED, Some("chroot"))),
        xen_domain(&product).map(|domain| ("xen", Some(domain))),
        emulated_processor().then_some(("kvm", None)),
        marked(&product, PRODUCTS),
        text("/proc/1/cgroup").and_then(|groups| marked(&groups, CONTROL_GROUPS)),
        text("/proc/1/environ").and_then(|variables| marked(&variables, &[("container=lxc", LXC)])),
    ];
    for (new_kind, new_subtype) in signs.into_iter().flatten() {
        if new_kind != UNCHANGED {
            kind = new_kind;
        }
        subtype = new_subtype.or(subtype);
    }
    if kind == "physical" && subtype.is_some() {
        kind = "virtual";
    }
    let mut grains = map! { "virtual" => kind };
    grains.extend(subtype.map(|subtype| ("virtual_subtype", subtype)));
    if matches!(kind, "qemu" | "kvm" | "xen") && installed("dmidecode") {
        grains.extend(cloud(kind, &product));
    }
    Ok(grains)
}

/// In place of a kind, for a sign that gives only a subtype.
const UNCHANGED: &str = "";

const PRODUCTS: &[(&str, Verdict)] = &[
    ("VirtualBox", ("VirtualBox", None)),
    ("RHEV Hypervisor", ("kvm", Some("rhev"))),
    ("oVirt Node", ("kvm", Some("ovirt"))),
    ("Google", ("gce", None)),
    ("BHYVE", ("bhyve", None)),
];

const CONTROL_GROUPS: &[(&str, Verdict)] = &[
    (":/lxc/", LXC),
    (":/kubepods/", (UNCHANGED, Some("kubernetes"))),
    (":/libpod_parent/", (UNCHANGED, Some("libpod"))),
    (":/system.slice/docker", DOCKER),
    (":/docker/", DOCKER),
    (":/docker-ce/", DOCKER),
];

fn in_chroot() -> bool {
    let identity = |path| std::fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    identity("/").zip(identity("/proc/1/root/.")).is_some_and(|(ours, first)| ours != first)
}

fn emulated_processor() -> bool {
    text("/proc/cpuinfo").is_some_and(|info| info.contains("QEMU Virtual CPU"))
}

fn xen_domain(product: &str) -> Option<&'static str> {
    if !["/proc/xen", "/proc/sys/xen", "/sys/bus/xen"].iter().any(exists) {
        return None;
    }
    if product == "HVM domU" {
        return Some("Xen HVM DomU");
    }
    match text("/proc/xen/capabilities") {
        Some(capabilities) if capabilities.contains("control_d") => Some("Xen Dom0"),
        Some(_) => Some("Xen PV DomU"),
        None => exists("/sys/bus/xen/drivers/xenconsole").then_some("Xen PV DomU"),
    }
}

fn cloud(kind: &str, product: &str) -> Map {
    match dmi("sys_vendor").as_deref() {
        Some("Amazon EC2") => map! {
            "virtual" => if kind == "xen" { kind } else { "Nitro" },
            "virtual_subtype" => format!("Amazon EC2 ({product})"),
        },
        Some("Nutanix") if product == "AHV" => map! { "virtual_subtype" => "Nutanix AHV" },
        _ if dmi("product_version").is_some_and(|version| version.contains(".amazon")) => {
            map! { "virtual_subtype" => "Amazon EC2" }
        }
        _ => Map::new(),
    }
}
