//! What the usual detection tools say of this machine. Salt's answer depends on which of them are
//! installed, so Pinch's does too, but it reads their sources itself where it can.

use pinch_collect::{exists, installed, output, text};
use pinch_sdk::prelude::*;

use crate::board::{DMI, dmi};
use crate::pci;

/// The grains `virtual` and `virtual_subtype`.
pub type Verdict = (&'static str, Option<&'static str>);

pub const PHYSICAL: Verdict = ("physical", None);
pub const LXC: Verdict = ("container", Some("LXC"));
pub const DOCKER: Verdict = ("container", Some("Docker"));

/// The first tool that is installed and has an answer decides.
pub fn detect(sys: &Inspect) -> Result<Verdict> {
    if let Some(facts) = output(sys, "virt-what", &[]) {
        return Ok(facts.lines().find_map(from_virt_what).unwrap_or(PHYSICAL));
    }
    if let Some(verdict) = systemd_detect_virt(sys).as_deref().and_then(from_systemd) {
        return Ok(verdict);
    }
    if exists(DMI) && installed("dmidecode") {
        return Ok(from_dmi());
    }
    Ok(if pci::lspci_allowed(sys)? && installed("lspci") { from_pci() } else { PHYSICAL })
}

/// The first verdict whose mark is somewhere in the text.
pub fn marked(text: &str, marks: &[(&str, Verdict)]) -> Option<Verdict> {
    marks.iter().find(|(mark, _)| text.contains(mark)).map(|(_, verdict)| *verdict)
}

fn from_virt_what(fact: &str) -> Option<Verdict> {
    let own_name = ["kvm", "qemu", "uml", "xen"].into_iter().find(|name| *name == fact);
    let marks = [
        ("lxc", LXC),
        ("docker", DOCKER),
        ("vmware", ("VMware", None)),
        ("parallels", ("Parallels", None)),
        ("nutanix", ("kvm", Some("Nutanix AHV"))),
        ("hyperv", ("HyperV", None)),
    ];
    own_name.map(|name| (name, None)).or_else(|| marked(fact, &marks))
}

fn from_systemd(answer: &str) -> Option<Verdict> {
    let own_names = ["qemu", "kvm", "oracle", "xen", "bochs", "uml", "systemd-nspawn"];
    let own_name = own_names.into_iter().find(|name| *name == answer);
    let marks = [
        ("lxc", LXC),
        ("docker", DOCKER),
        ("podman", ("container", Some("Podman"))),
        ("vmware", ("VMware", None)),
        ("microsoft", ("VirtualPC", None)),
        ("amazon", ("Nitro", Some("Amazon EC2"))),
    ];
    own_name.map(|name| (name, None)).or_else(|| marked(answer, &marks))
}

/// The program is run only where a file cannot answer: not in a container, nor on a bare board.
fn systemd_detect_virt(sys: &Inspect) -> Option<String> {
    const PROGRAM: &str = "systemd-detect-virt";
    if !installed(PROGRAM) {
        return None;
    }
    container_manager().or_else(|| (!is_bare_board()).then(|| output(sys, PROGRAM, &[]))?)
}

/// By systemd's container interface, in its order.
fn container_manager() -> Option<String> {
    let from_environment = || {
        let variables = text("/proc/1/environ")?;
        variables.split('\0').find_map(|entry| entry.strip_prefix("container=").map(str::to_owned))
    };
    let named = text("/run/host/container-manager")
        .or_else(|| text("/run/systemd/container"))
        .or_else(from_environment);
    let markers = [("/run/.containerenv", "podman"), ("/.dockerenv", "docker")];
    let by_marker = || markers.into_iter().find(|(file, _)| exists(file));
    named.filter(|name| name != "oci").or_else(|| Some(by_marker()?.1.into()))
}

/// A device tree that describes real hardware, and nothing else that a hypervisor would leave.
fn is_bare_board() -> bool {
    let signs = [DMI, "/proc/device-tree/hypervisor", "/proc/xen", "/sys/hypervisor/type"];
    text("/proc/device-tree/compatible").is_some_and(|board| {
        !["virt", "qemu"].iter().any(|mark| board.contains(mark)) && !signs.iter().any(exists)
    })
}

fn from_dmi() -> Verdict {
    let field = |name| dmi(name).unwrap_or_default();
    let table = ["sys_vendor", "product_name", "bios_vendor"].map(field).join("/");
    let marks = [
        ("BHYVE", ("bhyve", None)),
        ("oVirt/", ("kvm", Some("ovirt"))),
        ("VirtualBox", ("VirtualBox", None)),
        ("VMware", ("VMware", None)),
        ("Microsoft Corporation/Virtual Machine", ("VirtualPC", None)),
        ("Parallels Software", ("Parallels", None)),
        ("Nutanix/AHV", ("kvm", Some("Nutanix AHV"))),
        ("QEMU", ("kvm", None)),
        ("Bochs", ("kvm", None)),
        ("SeaBIOS", ("kvm", None)),
    ];
    marked(&table, &marks).unwrap_or(PHYSICAL)
}

fn from_pci() -> Verdict {
    let vendors = [
        ("0x15ad", ("VMware", None)),
        ("0x80ee", ("VirtualBox", None)),
        ("0x1af4", ("kvm", None)),
        ("0x1b36", ("kvm", None)),
    ];
    marked(&pci::attributes("vendor").concat(), &vendors).unwrap_or(PHYSICAL)
}
