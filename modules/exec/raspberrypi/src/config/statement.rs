//! One line of `config.txt`.

use pinch_sdk::prelude::*;

use super::section::number;
use crate::boot_file::check_text;

/// The firmware ignores what a line has beyond this many characters.
const LONGEST_LINE: usize = 98;
pub const DTPARAM: &str = "dtparam";
pub const DTOVERLAY: &str = "dtoverlay";
pub const INCLUDE: &str = "include";

#[derive(Clone)]
pub struct Statement {
    /// For `gpio`, which is repeated for other pins, it includes the pins: `gpio=17`.
    pub key: String,
    pub value: String,
}

/// Splits a line before its comment or its line end.
pub fn split_comment(line: &str) -> (&str, &str) {
    let starts_comment = |at: &usize| line[..*at].bytes().last().is_none_or(|it| it <= b' ');
    let comment = line.match_indices('#').map(|(at, _)| at).find(starts_comment);
    line.split_at(line[..comment.unwrap_or(line.len())].trim_ascii_end().len())
}

impl Statement {
    pub fn new(key: &str, value: &str) -> Self {
        Self { key: key.to_owned(), value: value.to_owned() }
    }

    pub fn parse(text: &str) -> Self {
        let (key, rest) = text.split_at(text.find(['=', ' ', '\t']).unwrap_or(text.len()));
        let rest = rest.trim_ascii_start();
        let value = rest.strip_prefix('=').unwrap_or(rest).trim_ascii_start();
        match (key, value.split_once('=')) {
            ("gpio", Some((pins, modes))) => Self::new(&format!("gpio={pins}"), modes),
            ("device_tree_param", _) => Self::new(DTPARAM, value),
            ("device_tree_overlay", _) => Self::new(DTOVERLAY, value),
            _ => Self::new(key, value),
        }
    }

    /// Fails if the firmware would not read it back as it is.
    pub fn line(&self) -> Result<String> {
        let Self { key, value } = self;
        let separator = if matches!(key.as_str(), INCLUDE | "initramfs") { ' ' } else { '=' };
        let line = format!("{key}{separator}{value}");
        check_text("a line of config.txt", &line, "#")?;
        if line.len() > LONGEST_LINE {
            let length = line.len();
            bail!("the line would have {length} characters, and the firmware reads {LONGEST_LINE}");
        }
        Ok(line)
    }

    /// The name and the parameters, if this loads an overlay. An empty name ends an overlay.
    pub fn overlay(&self) -> Option<(&str, &str)> {
        (self.key == DTOVERLAY)
            .then(|| self.value.split_once([',', ':']).unwrap_or((&self.value, "")))
    }

    pub fn loads_overlay(&self) -> bool {
        self.overlay().is_some_and(|(name, _)| !name.is_empty())
    }

    pub fn is_for_device_tree(&self) -> bool {
        self.key == DTPARAM || self.key == DTOVERLAY
    }
}

/// The items of a list such as `audio=on,spi`.
pub fn parameters(list: &str) -> Vec<&str> {
    list.split(',').map(str::trim_ascii).filter(|item| !item.is_empty()).collect()
}

/// A parameter's usual name, and its value.
pub fn assignment(parameter: &str) -> (&str, &str) {
    match parameter.split_once('=').unwrap_or((parameter, "on")) {
        ("i2c", value) => ("i2c_arm", value),
        ("i2c_baudrate", value) => ("i2c_arm_baudrate", value),
        other => other,
    }
}

pub fn is_same_number_or_text(one: &str, other: &str) -> bool {
    one == other || number(one).is_some_and(|one| Some(one) == number(other))
}

/// For the values of device tree parameters, which have words for 1 and 0.
pub fn is_same_value(one: &str, other: &str) -> bool {
    fn plain(value: &str) -> &str {
        match value {
            "on" | "true" | "yes" => "1",
            "off" | "false" | "no" => "0",
            other => other,
        }
    }
    is_same_number_or_text(plain(one), plain(other))
}

/// Whether two lists of parameters say the same, in any order.
pub fn are_same_parameters(one: &str, other: &str) -> bool {
    let is_within = |some: &str, all: &str| {
        parameters(some).into_iter().map(assignment).all(|(name, value)| {
            let mut all = parameters(all).into_iter().map(assignment);
            all.any(|theirs| theirs.0 == name && is_same_value(theirs.1, value))
        })
    };
    is_within(one, other) && is_within(other, one)
}
