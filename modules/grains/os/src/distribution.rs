//! Which distribution this is, from `os-release` and `lsb-release`.

use pinch_collect::{fields, output, text};
use pinch_sdk::prelude::*;

use crate::names;

/// The distribution and its release.
#[collector(provides = "os os_family osfullname oscodename osrelease osrelease_info \
                        osmajorrelease osfinger lsb_distrib_*")]
pub fn release(sys: &Inspect) -> Map {
    let distribution = Distribution::read();
    let (os, full_name) = (distribution.os(), distribution.full_name());
    let release = distribution.release(sys);
    let mut grains = map! {
        "os" => &os,
        "os_family" => names::family(&os),
        "osfullname" => full_name,
        "oscodename" => distribution.codename(),
        "osrelease" => &release,
    };
    if !release.is_empty() {
        grains.extend(release_details(&os, full_name, &release));
    }
    grains.extend(distribution.lsb);
    grains
}

pub struct Distribution {
    os_release: Map,
    /// The `lsb_distrib_*` grains.
    lsb: Map,
}

impl Distribution {
    pub fn read() -> Self {
        let os_release = text("/etc/os-release").or_else(|| text("/usr/lib/os-release"));
        let mut distribution = Self {
            os_release: os_release.as_deref().map(parse_os_release).unwrap_or_default(),
            lsb: parse_lsb_release(&text("/etc/lsb-release").unwrap_or_default()),
        };
        if !distribution.lsb.contains_key("lsb_distrib_id") {
            distribution.derive_lsb();
        }
        distribution
    }

    pub fn os(&self) -> String {
        if self.is_suse() { "SUSE".into() } else { names::os(self.full_name()) }
    }

    fn derive_lsb(&mut self) {
        let field = |name| self.os_release.get_str(name);
        let mut codename = field("VERSION_CODENAME").or(field("PRETTY_NAME"));
        if matches!(field("ID"), Some("rocky" | "almalinux")) {
            codename = codename.map(|name| in_parentheses(name).unwrap_or(name));
        }
        let derived = [
            ("lsb_distrib_id", field("NAME").map(str::trim)),
            ("lsb_distrib_release", field("VERSION_ID")),
            ("lsb_distrib_codename", codename),
        ];
        self.lsb.extend(derived.into_iter().filter_map(|(name, value)| Some((name, value?))));
    }

    fn is_suse(&self) -> bool {
        let platform = self.os_release.get_str("CPE_NAME").unwrap_or_default();
        platform.contains(":suse:") || platform.contains(":opensuse:")
    }

    fn full_name(&self) -> &str {
        match self.os_release.get_str("NAME").or(self.lsb.get_str("lsb_distrib_id")) {
            Some("openSUSE Leap") if self.is_suse() => "Leap",
            name => name.unwrap_or_default().trim(),
        }
    }

    fn codename(&self) -> &str {
        let field = |name| self.os_release.get_str(name);
        let lsb = self.lsb.get_str("lsb_distrib_codename").map(str::trim);
        lsb.filter(|name| !name.is_empty() && !name.contains("Red Hat"))
            .or(field("VERSION_CODENAME"))
            .or(field("UBUNTU_CODENAME"))
            .or(field("VERSION").and_then(in_parentheses))
            .unwrap_or_default()
    }

    /// Only a rolling release, such as Debian's testing, gets past the first two sources.
    fn release(&self, sys: &Inspect) -> String {
        let stated = self.lsb.get_str("lsb_distrib_release");
        (stated.or(self.os_release.get_str("VERSION_ID")).map(|release| release.trim().to_owned()))
            .or_else(|| output(sys, "lsb_release", &["-sr"]))
            .or_else(|| text("/etc/debian_version"))
            .unwrap_or_default()
    }
}

fn release_details(os: &str, full_name: &str, release: &str) -> Map {
    let part = |part: &str| part.parse::<u32>().map_or_else(|_| part.into(), Value::from);
    let parts: Vec<Value> = release.split('.').map(part).collect();
    let major = parts.first().cloned().unwrap_or_default();
    let finger = match os {
        "Ubuntu" | "Pop" | "NixOS" => format!("{full_name}-{release}"),
        "Debian" | "Raspbian" | "AlmaLinux" => format!("{os}-{major}"),
        _ => format!("{full_name}-{major}"),
    };
    let mut grains = map! { "osrelease_info" => parts, "osfinger" => finger };
    if major.as_int().is_some() {
        grains.insert("osmajorrelease", major);
    }
    grains
}

fn parse_os_release(text: &str) -> Map {
    // The defaults of os-release(5).
    let mut release = map! { "NAME" => "Linux", "PRETTY_NAME" => "Linux" };
    release.extend(fields(text, '=').map(|(name, value)| (name, unquote(value))));
    release
}

fn unquote(value: &str) -> String {
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    let mut characters = inside('"').or(inside('\'')).unwrap_or(value).chars().peekable();
    let mut plain = String::new();
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|next| character == '\\' && "\\$\"'`".contains(*next));
        plain.push(escaped.unwrap_or(character));
    }
    plain
}

/// As in Salt, a value ends at the first punctuation other than `.`, `-` and `_`.
fn parse_lsb_release(text: &str) -> Map {
    let ends = |c: char| !(c.is_alphanumeric() || c.is_whitespace() || ".-_".contains(c));
    let grain = |(name, value): (&str, &str)| {
        let name = name.strip_prefix("DISTRIB_")?;
        let value = value.trim_start_matches(['"', '\'']).split(ends).next()?.trim_end();
        let known = matches!(name, "ID" | "RELEASE" | "CODENAME" | "DESCRIPTION");
        (known && !value.is_empty())
            .then(|| (format!("lsb_distrib_{}", name.to_ascii_lowercase()), value.to_owned()))
    };
    fields(text, '=').filter_map(grain).collect()
}

fn in_parentheses(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}
