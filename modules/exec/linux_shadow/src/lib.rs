//! The `shadow` module: passwords and their ageing.
#![forbid(unsafe_code)]

mod ageing;
mod crypt;

use ageing::{set_date, set_expire, set_inactdays, set_maxdays, set_mindays, set_warndays};
use crypt::gen_password;
use pinch_accounts::Database;
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    functions "shadow": [
        info, list_users, default_hash, gen_password, set_password, del_password, lock_password,
        unlock_password, set_date, set_expire, set_inactdays, set_maxdays, set_mindays, set_warndays,
    ],
}

/// The fields of `/etc/shadow` after the name and the hash.
const DAY_FIELDS: [&str; 6] = ["lstchg", "min", "max", "warn", "inact", "expire"];

/// Returns a user's hash and ageing. An unset number is -1; for an unknown user, all is empty.
#[function(example = "shadow.info pi")]
fn info(
    name: String,
    /// The folder of another system to act on.
    #[arg(default = ())]
    root: Database,
) -> Result<Map> {
    let unknown =
        || ["name", "passwd"].into_iter().chain(DAY_FIELDS).map(|key| (key, "")).collect();
    Ok(entry(&name, &root)?.unwrap_or_else(unknown))
}

fn entry(name: &str, root: &Database) -> Result<Option<Map>> {
    let file = root.file("shadow")?;
    let mut lines = file.lines().map(|line| line.trim().split(':'));
    let Some(mut fields) =
        lines.find_map(|mut fields| (fields.next() == Some(name)).then_some(fields))
    else {
        return Ok(None);
    };
    let mut entry = map! { "name" => name, "passwd" => fields.next().unwrap_or_default() };
    for key in DAY_FIELDS {
        let days = match fields.next().unwrap_or_default() {
            "" => -1,
            days => days
                .parse::<i64>()
                .with_context(|| format!("'{key}' of {name} in the shadow file"))?,
        };
        entry.insert(key, days);
    }
    Ok(Some(entry))
}

fn hash_of(name: &str, root: &Database) -> Result<Option<String>> {
    Ok(entry(name, root)?.and_then(|entry| entry.get_str("passwd").map(String::from)))
}

/// Lists the users of the shadow file.
#[function(example = "shadow.list_users")]
fn list_users(#[arg(default = ())] root: Database) -> Result<Vec<String>> {
    let file = root.file("shadow")?;
    let mut names: Vec<String> =
        file.lines().filter_map(|line| Some(line.split_once(':')?.0.into())).collect();
    names.sort();
    Ok(names)
}

/// Returns what stands for the hash of a user who has never had a password.
#[function(example = "shadow.default_hash")]
fn default_hash() -> &'static str {
    "!"
}

/// Sets a user's password hash.
#[function(example = "shadow.set_password pi '$6$salt$hash'")]
fn set_password(
    sys: &Modify,
    name: String,
    /// The hash, as from `shadow.gen_password`.
    password: String,
    /// Ignored, with a warning: `usermod` would show the hash to every user.
    #[arg(default = false)]
    use_usermod: bool,
    #[arg(default = ())] root: Database,
) -> Result<bool> {
    // Either would start another field, or another user's line.
    if password.contains([':', '\n', '\0']) {
        return Err(Error::invalid("a password hash cannot hold a colon, a line break or a NUL"));
    }
    if use_usermod {
        sys.warn("'use_usermod' is ignored: the hash is set with chpasswd");
    }
    if root.user(&name)?.is_none() {
        sys.warn(format!("cannot set the password of {name}: there is no such user"));
        return Ok(false);
    }
    let tool = root.tool("chpasswd").flag("--encrypted");
    Ok(tool.feed(sys, format!("{name}:{password}\n"))?.is_made()
        && hash_of(&name, &root)? == Some(password))
}

/// Lets a user log in without a password.
#[function(example = "shadow.del_password kiosk")]
fn del_password(sys: &Modify, name: String, #[arg(default = ())] root: Database) -> Result<bool> {
    Ok(root.tool("passwd").flag("--delete").run(sys, &name)?.is_made())
}

/// Disables a user's password, and keeps its hash.
#[function(example = "shadow.lock_password pi")]
fn lock_password(sys: &Modify, name: String, #[arg(default = ())] root: Database) -> Result<bool> {
    set_lock(sys, &name, &root, true)
}

/// Undoes `shadow.lock_password`, unless that would leave no password.
#[function(example = "shadow.unlock_password pi")]
fn unlock_password(
    sys: &Modify,
    name: String,
    #[arg(default = ())] root: Database,
) -> Result<bool> {
    set_lock(sys, &name, &root, false)
}

fn set_lock(sys: &Modify, name: &str, root: &Database, lock: bool) -> Result<bool> {
    let locked = || Ok::<_, Error>(hash_of(name, root)?.map(|hash| hash.starts_with('!')));
    if locked()? == Some(!lock) {
        let flag = if lock { "--lock" } else { "--unlock" };
        let _logged = root.tool("passwd").flag(flag).run(sys, name)?;
    }
    Ok(locked()? == Some(lock))
}
