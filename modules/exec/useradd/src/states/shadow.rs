//! The part of `user.present` that goes through the `shadow` module.

use pinch_accounts::Setting;
use pinch_sdk::prelude::*;

/// Stands for a hash in comments and changes.
pub const REDACTED: &str = "XXX-REDACTED-XXX";
/// In place of a hash, it marks a user who never had a password. Before one, it locks it.
const LOCK: &str = "!";

pub fn info(sys: &Inspect, name: &str) -> Result<Map> {
    sys.query("shadow.info", list![name])?.parse()
}

pub fn hash_in(entry: &Map) -> &str {
    entry.get_str("passwd").unwrap_or_default()
}

#[derive(ArgumentGroup)]
pub struct Password {
    /// The hash, or the password itself with `hash_password`.
    #[arg(name = "password", default = ())]
    pub hash: Setting<String>,
    #[arg(default = false)]
    hash_password: bool,
    /// `False` sets the password only for a user who has none.
    #[arg(default = true)]
    enforce_password: bool,
    /// Allows a login without a password.
    #[arg(name = "empty_password", default = false)]
    pub empty: bool,
    /// Locks or unlocks the password.
    #[arg(name = "password_lock")]
    pub lock: Option<bool>,
}

impl Password {
    pub fn is_managed(&self) -> bool {
        self.hash.0.is_some() || self.empty || self.lock.is_some()
    }

    /// Hashes a plain password, with the user's present salt so that the two can be compared.
    pub fn prepare(&mut self, sys: &Inspect, name: &str) -> Result<()> {
        let Some(password) = &mut self.hash.0 else { return Ok(()) };
        if self.hash_password {
            let entry = info(sys, name)?;
            let arguments = match hash_in(&entry).split('$').collect::<Vec<_>>()[..] {
                [_, "5", salt, _] => list![&*password, salt, "sha256"],
                [_, "6", salt, _] => list![&*password, salt, "sha512"],
                _ => list![&*password],
            };
            *password = sys.query("shadow.gen_password", arguments)?.parse()?;
        }
        if password.contains([':', '\n', '\0']) {
            bail!("The password is no hash: it holds a colon, a line break or a NUL");
        }
        Ok(())
    }

    pub fn needs_setting(&self, current: &str) -> bool {
        let differs = |hash: &String| current != hash && self.behind_lock(current) != hash;
        !self.empty
            && (self.enforce_password || current == LOCK)
            && self.hash.0.as_ref().is_some_and(differs)
    }

    pub fn needs_emptying(&self, current: &str) -> bool {
        self.empty && !self.behind_lock(current).is_empty()
    }

    pub fn needs_locking(&self, current: &str) -> Option<bool> {
        self.lock.filter(|lock| *lock != current.starts_with(LOCK))
    }

    /// A password that must be locked is written so, and is never open in between.
    pub fn set(&self, sys: &Modify, name: &str, hash: &str) -> Result<bool> {
        let lock = if self.lock == Some(true) && !hash.starts_with(LOCK) { LOCK } else { "" };
        Ok(sys.call("shadow.set_password", list![name, format!("{lock}{hash}")])?.is_truthy())
    }

    pub fn clear(&self, sys: &Modify, name: &str) -> Result<bool> {
        if self.lock == Some(true) {
            return self.set(sys, name, "");
        }
        Ok(sys.call("shadow.del_password", list![name])?.is_truthy())
    }

    /// A lock that is wanted is no difference in the password.
    fn behind_lock<'a>(&self, current: &'a str) -> &'a str {
        current.strip_prefix(LOCK).filter(|_| self.lock == Some(true)).unwrap_or(current)
    }
}

#[derive(ArgumentGroup)]
pub struct Ageing {
    /// The last password change, in days since 1970.
    #[arg(default = ())]
    date: Setting<i64>,
    #[arg(default = ())]
    mindays: Setting<i64>,
    #[arg(default = ())]
    maxdays: Setting<i64>,
    #[arg(default = ())]
    inactdays: Setting<i64>,
    #[arg(default = ())]
    warndays: Setting<i64>,
    /// When the account expires, in days since 1970, or -1 for never.
    #[arg(default = ())]
    expire: Setting<i64>,
}

/// One number of the shadow file, as it should be.
#[derive(Clone, Copy)]
pub struct Days {
    /// The state's argument.
    pub key: &'static str,
    /// Its key in `shadow.info`.
    field: &'static str,
    /// Its name in a comment.
    pub title: &'static str,
    pub value: i64,
}

impl Ageing {
    pub fn given(&self) -> impl Iterator<Item = Days> {
        let all = [
            ("date", "lstchg", "last change date", self.date.0),
            ("mindays", "min", "minimum days", self.mindays.0),
            ("maxdays", "max", "maximum days", self.maxdays.0),
            ("inactdays", "inact", "inactive days", self.inactdays.0),
            ("warndays", "warn", "warn days", self.warndays.0),
            ("expire", "expire", "expire days", self.expire.0.filter(|day| *day != 0)),
        ];
        all.into_iter().filter_map(|(key, field, title, value)| {
            Some(Days { key, field, title, value: value? })
        })
    }
}

impl Days {
    pub fn is_in(&self, entry: &Map) -> bool {
        entry.get(self.field) == Some(&self.value.into())
    }

    pub fn set(&self, sys: &Modify, name: &str) -> Result<bool> {
        Ok(sys.call(&format!("shadow.set_{}", self.key), list![name, self.value])?.is_truthy())
    }
}
