//! When passwords and accounts expire.

use pinch_accounts::Database;
use pinch_sdk::prelude::*;

/// Sets the day of the last password change: days since 1970, or YYYY-MM-DD.
#[function(example = "shadow.set_date pi 0")]
pub fn set_date(
    sys: &Modify,
    name: String,
    date: String,
    #[arg(default = ())] root: Database,
) -> Result<bool> {
    set(sys, &name, &root, ("lstchg", "--lastday"), &date)
}

/// Sets the day that an account expires: days since 1970, YYYY-MM-DD, or -1 for never.
#[function(example = "shadow.set_expire guest 2030-01-01")]
pub fn set_expire(
    sys: &Modify,
    name: String,
    expire: String,
    #[arg(default = ())] root: Database,
) -> Result<bool> {
    set(sys, &name, &root, ("expire", "--expiredate"), &expire)
}

/// Sets for how many days an expired password still allows a login.
#[function(example = "shadow.set_inactdays pi 7")]
pub fn set_inactdays(
    sys: &Modify,
    name: String,
    inactdays: i64,
    #[arg(default = ())] root: Database,
) -> Result<bool> {
    set(sys, &name, &root, ("inact", "--inactive"), &inactdays.to_string())
}

/// Sets after how many days a password expires.
#[function(example = "shadow.set_maxdays pi 90")]
pub fn set_maxdays(
    sys: &Modify,
    name: String,
    maxdays: i64,
    #[arg(default = ())] root: Database,
) -> Result<bool> {
    set(sys, &name, &root, ("max", "--maxdays"), &maxdays.to_string())
}

/// Sets how many days must pass between password changes.
#[function(example = "shadow.set_mindays pi 1")]
pub fn set_mindays(
    sys: &Modify,
    name: String,
    mindays: i64,
    #[arg(default = ())] root: Database,
) -> Result<bool> {
    set(sys, &name, &root, ("min", "--mindays"), &mindays.to_string())
}

/// Sets how many days ahead a user is told that the password will expire.
#[function(example = "shadow.set_warndays pi 7")]
pub fn set_warndays(
    sys: &Modify,
    name: String,
    warndays: i64,
    #[arg(default = ())] root: Database,
) -> Result<bool> {
    set(sys, &name, &root, ("warn", "--warndays"), &warndays.to_string())
}

fn set(
    sys: &Modify,
    name: &str,
    root: &Database,
    (field, option): (&str, &str),
    value: &str,
) -> Result<bool> {
    let Some(entry) = crate::entry(name, root)? else { return Ok(false) };
    if entry.get(field).is_some_and(|current| current.to_string() == value) {
        return Ok(true);
    }
    Ok(root.tool("chage").option(option, value).run(sys, name)?.is_made())
}
