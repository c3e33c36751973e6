//! Where a rule lives, and how a step there turned out.
//!
//! `nft` joins its arguments and parses them as a script, so each name is checked on its way in.

use std::fmt::{self, Display};

use pinch_sdk::prelude::*;

#[derive(Clone, Copy)]
pub struct Family {
    given: &'static str,
    /// The name that `nft` has for it.
    pub nft: &'static str,
}

impl FromValue for Family {
    fn from_value(value: Value) -> Result<Self> {
        const KNOWN: &str = "ipv4 ip4 ip ipv6 ip6 inet arp bridge netdev";
        let Some(given) = KNOWN.split(' ').find(|known| value.as_str() == Some(known)) else {
            return Err(Error::invalid(format!("expected one of {KNOWN}")));
        };
        let nft = match given {
            "ipv4" | "ip4" => "ip",
            "ipv6" => "ip6",
            same => same,
        };
        Ok(Self { given, nft })
    }
}

impl Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.given)
    }
}

/// One word to `nft`. It is empty if the argument was left out.
#[derive(Clone, Default)]
pub struct Name(pub String);

impl Name {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromValue for Name {
    fn from_value(value: Value) -> Result<Self> {
        let name = value.parse::<Option<String>>()?.unwrap_or_default();
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c)) {
            return Err(Error::invalid("expected a name of letters, digits and _ - . /"));
        }
        Ok(Self(name))
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Displays as in Salt's comments.
#[derive(Clone)]
pub struct Place {
    pub family: Family,
    pub table: Name,
    pub chain: Name,
}

impl Place {
    pub fn of_table(table: Name, family: Family) -> Self {
        Self { family, table, chain: Name::default() }
    }

    /// As `nft` takes it.
    pub fn path(&self) -> String {
        format!("{} {} {}", self.family.nft, self.table, self.chain)
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { family, table, chain } = self;
        write!(f, "{chain} in table {table} in family {family}")
    }
}

/// Salt's `result` and `comment`.
pub struct Verdict {
    pub result: bool,
    pub comment: String,
    /// What `nft` said when it refused.
    pub cause: Option<String>,
}

impl Verdict {
    pub fn new(result: bool, comment: impl Into<String>) -> Self {
        Self { result, comment: comment.into(), cause: None }
    }

    pub fn no(comment: impl Into<String>) -> Self {
        Self::new(false, comment)
    }

    /// Runs a script as one transaction, and takes the comment that fits.
    pub fn of(sys: &Modify, script: &str, success: String, failure: String) -> Result<Self> {
        let output = sys.run(Command::new("nft").args(["--", script]))?;
        if output.success() {
            return Ok(Self::new(true, success));
        }
        Ok(Self { cause: output.checked().err().map(|error| error.message), ..Self::no(failure) })
    }

    /// A state's failure, with the cause among its warnings.
    pub fn explain(&self, comment: impl Into<String>) -> Done {
        Done::failed(comment).warn(self.cause.as_ref().unwrap_or(&self.comment))
    }
}

impl From<Verdict> for Value {
    fn from(Verdict { result, comment, cause }: Verdict) -> Self {
        let mut all = map! { "comment" => comment, "result" => result };
        all.extend(cause.map(|cause| ("error", cause)));
        all.into()
    }
}

/// Gives what was looked for, or returns the [`Verdict`] that says why it is not there.
macro_rules! found {
    ($search:expr) => {
        match $search {
            Ok(found) => found,
            Err(verdict) => return Ok(verdict.into()),
        }
    };
}
pub(crate) use found;
