//! Fields of an account that need more than text.

use std::fmt::{self, Display};

use pinch_accounts::Database;
use pinch_sdk::prelude::*;

/// Salt's names for the parts of the GECOS field, in order.
pub const GECOS: [&str; 5] = ["fullname", "roomnumber", "workphone", "homephone", "other"];

#[derive(ArgumentGroup, Clone)]
pub struct Gecos {
    fullname: Option<String>,
    roomnumber: Option<String>,
    workphone: Option<String>,
    homephone: Option<String>,
    other: Option<String>,
}

impl Gecos {
    pub fn parts(&self) -> [Option<&str>; 5] {
        [&self.fullname, &self.roomnumber, &self.workphone, &self.homephone, &self.other]
            .map(Option::as_deref)
    }
}

/// The last part keeps its commas.
pub fn split_gecos(field: &str) -> [&str; 5] {
    let mut parts = field.splitn(GECOS.len(), ',');
    GECOS.map(|_| parts.next().unwrap_or_default())
}

pub fn join_gecos(parts: [&str; 5]) -> String {
    parts.join(",").trim_end_matches(',').into()
}

/// A group, by its id or its name.
#[derive(Clone)]
pub enum Gid {
    Id(u32),
    Name(String),
}

impl Gid {
    /// The id, unless this is the name of no group.
    pub fn resolve(&self, database: &Database) -> Result<Option<u32>> {
        match self {
            Self::Id(id) => Ok(Some(*id)),
            Self::Name(name) => Ok(database.group(name)?.map(|group| group.gid)),
        }
    }
}

impl FromValue for Gid {
    fn from_value(value: Value) -> Result<Self> {
        value.clone().parse().map(Self::Id).or_else(|_| value.parse().map(Self::Name))
    }
}

impl From<Gid> for Value {
    fn from(gid: Gid) -> Self {
        match gid {
            Gid::Id(id) => id.into(),
            Gid::Name(name) => name.into(),
        }
    }
}

impl Display for Gid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::from(self.clone()).fmt(f)
    }
}
