//! Conditional filters such as `[pi4]`, and the sections that they make.

use pinch_raspberrypi::{Revision, revision_code, serial};
use pinch_sdk::prelude::*;

use crate::boot_file::check_text;

/// Each model filter, with the type numbers of the boards that see it.
const MODELS: [(&str, &[u8]); 17] = [
    ("pi0", &[0x09, 0x0c, 0x12]),
    ("pi0w", &[0x0c, 0x12]),
    ("pi02", &[0x12]),
    ("pi1", &[0x00, 0x01, 0x02, 0x03, 0x06]),
    ("pi2", &[0x04]),
    ("pi3", &[0x08, 0x0a, 0x0d, 0x0e, 0x10]),
    ("pi3+", &[0x0d, 0x0e, 0x10]),
    ("pi4", &[0x11, 0x13, 0x14, 0x15]),
    ("pi400", &[0x13]),
    ("pi5", &[0x17, 0x18, 0x19, 0x1a]),
    ("pi500", &[0x19]),
    ("cm1", &[0x06]),
    ("cm3", &[0x0a]),
    ("cm3+", &[0x10]),
    ("cm4", &[0x14]),
    ("cm4s", &[0x15]),
    ("cm5", &[0x18, 0x1a]),
];

/// How filters start, each with its kind. A filter replaces an earlier one of its kind.
const KINDS: [(&str, &str); 12] = [
    ("pi", "model"),
    ("cm", "model"),
    ("board-type=", "model"),
    ("0x", "serial"),
    ("edid=", "monitor"),
    ("hdmi:", "port"),
    ("gpio", "gpio"),
    ("boot_", "expression"),
    ("partition", "expression"),
    ("bootvar0", "expression"),
    ("tryboot", "tryboot"),
    ("none", "none"),
];

fn kind(filter: &str) -> Option<&'static str> {
    let filter = filter.to_ascii_lowercase();
    KINDS.iter().find(|(start, _)| filter.starts_with(start)).map(|(_, kind)| *kind)
}

/// The type numbers of the boards that see a model filter.
fn boards(filter: &str) -> Option<Vec<u8>> {
    let filter = filter.to_ascii_lowercase();
    match filter.strip_prefix("board-type=") {
        Some(type_number) => Some(vec![number(type_number)?.try_into().ok()?]),
        None => MODELS.iter().find(|(name, _)| *name == filter).map(|(_, types)| types.to_vec()),
    }
}

/// In decimal or hexadecimal, as the firmware reads them.
pub fn number(text: &str) -> Option<i64> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| i64::from_str_radix(hex, 16)).ok()
}

/// The filters that are in force. `[all]` has none.
#[derive(Clone, Default)]
pub struct Section(Vec<String>);

impl Section {
    pub fn enter(&mut self, filter: &str) {
        if filter.eq_ignore_ascii_case("all") {
            return self.0.clear();
        }
        self.0.retain(|earlier| kind(earlier) != kind(filter));
        self.0.push(filter.to_owned());
    }

    pub fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether this applies wherever `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let follows = |ours: &str, theirs: &str| match (boards(ours), boards(theirs)) {
            (Some(ours), Some(theirs)) => theirs.iter().all(|board| ours.contains(board)),
            _ => ours.eq_ignore_ascii_case(theirs),
        };
        self.0.iter().all(|ours| other.0.iter().any(|theirs| follows(ours, theirs)))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.covers(other) && other.covers(self)
    }

    /// The lines that lead from this section to `next`.
    pub fn lines_to(&self, next: &Self) -> Vec<String> {
        if self.is_same(next) {
            return Vec::new();
        }
        let mut lines = Vec::from_iter((!self.is_all()).then(|| "[all]".to_owned()));
        lines.extend(next.0.iter().map(|filter| format!("[{filter}]")));
        lines
    }
}

impl FromValue for Section {
    fn from_value(value: Value) -> Result<Self> {
        let mut section = Self::default();
        for filter in value.parse::<OneOrMany<Value>>()?.0 {
            let filter = match filter {
                // What YAML makes of a serial number.
                Value::Int(serial) => format!("{serial:#010x}"),
                other => other.parse()?,
            };
            let filter = filter.trim_start_matches('[').trim_end_matches(']');
            check_text("a filter", filter, "[]# ")?;
            let is_known = match kind(filter) {
                Some("model") => {
                    boards(filter).is_some()
                        || filter[2..].bytes().next().is_some_and(|it| it.is_ascii_digit())
                }
                Some(_) => true,
                None => filter == "all",
            };
            if !is_known {
                return Err(Error::invalid(format!("[{filter}] is not a filter of config.txt")));
            }
            if section.0.iter().any(|earlier| kind(earlier) == kind(filter)) {
                return Err(Error::invalid(format!("[{filter}] would replace a filter before it")));
            }
            section.enter(filter);
        }
        Ok(section)
    }
}

/// What filters can be tested against while the system runs.
pub struct Board {
    type_number: Option<u8>,
    serial: Option<i64>,
}

impl Board {
    pub fn this() -> Self {
        let revision = revision_code().and_then(Revision::decode);
        let serial = serial().and_then(|serial| u64::from_str_radix(&serial, 16).ok());
        Self {
            type_number: revision.map(|revision| revision.type_number as u8),
            serial: serial.map(|serial| i64::from(serial as u32)),
        }
    }

    /// Whether an ordinary boot reads a section, or `None` if only the firmware can tell.
    pub fn sees(&self, section: &Section) -> Option<bool> {
        let mut verdict = Some(true);
        for filter in &section.0 {
            match self.passes(filter) {
                Some(false) => return Some(false),
                Some(true) => {}
                None => verdict = None,
            }
        }
        verdict
    }

    pub fn passes(&self, filter: &str) -> Option<bool> {
        match kind(filter)? {
            "model" => {
                let ours = self.type_number?;
                let is_listed = MODELS.iter().any(|(_, types)| types.contains(&ours));
                let passes = boards(filter).is_some_and(|types| types.contains(&ours));
                (passes || is_listed).then_some(passes)
            }
            "serial" => Some(number(filter)? == self.serial?),
            "tryboot" | "none" => Some(false),
            _ => None,
        }
    }
}
