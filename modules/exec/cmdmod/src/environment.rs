//! The environment variables that a command gets.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use pinch_sdk::message::Level;
use pinch_sdk::prelude::*;
use pinch_sdk::users::User;

use crate::options::Options;

/// `LANG` and `LC_ALL` are not among them, as in Salt.
const LOCALE_VARIABLES: &str = "LC_CTYPE LC_NUMERIC LC_TIME LC_COLLATE LC_MONETARY LC_MESSAGES \
    LC_PAPER LC_NAME LC_ADDRESS LC_TELEPHONE LC_MEASUREMENT LC_IDENTIFICATION LANGUAGE";
const LOGIN_TIMEOUT: Duration = Duration::from_secs(10);
/// A profile may print a greeting. Two zero bytes set the variables apart from it.
const PRINT_ENVIRONMENT: &str = r"printf '\0\0'; exec /usr/bin/env -0";

/// In order, so that the last value of a name counts.
type Pairs = Vec<(OsString, OsString)>;

/// The `env` argument.
pub struct Variables(Map);

impl FromValue for Variables {
    fn from_value(value: Value) -> Result<Self> {
        let entries = |item: Value| match item {
            Value::Map(entries) => entries,
            name => map! { name => () },
        };
        match value {
            Value::Map(entries) => Ok(Self(entries)),
            Value::List(items) => Ok(Self(items.into_iter().flat_map(entries).collect())),
            nothing if !nothing.is_truthy() => Ok(Self(Map::new())),
            other => Err(other.mismatch("a mapping, or a list of mappings")),
        }
    }
}

/// What to lay over the inherited environment.
pub fn compose(
    sys: &Inspect,
    options: &Options,
    user: Option<&User>,
    shell: &str,
) -> Result<Pairs> {
    let mut pairs = Pairs::new();
    if options.reset_system_locale {
        pairs.extend(LOCALE_VARIABLES.split(' ').map(|name| (name.into(), "C".into())));
    }
    if let Some(user) = user {
        pairs.extend(at_login(sys, user, shell)?);
    }
    for (name, value) in options.env.iter().flat_map(|variables| variables.0.iter()) {
        pairs.push((name.to_string().into(), os_text(value)));
    }
    if let Some(user) = user {
        pairs.push(("USER".into(), user.name.clone().into()));
        pairs.push(("HOME".into(), user.home.clone().into()));
    }
    if let Some(folders) = options.prepend_path.as_ref().filter(|folders| !folders.is_empty()) {
        let rest = match pairs.iter().rfind(|(name, _)| name == "PATH") {
            Some((_, path)) => Some(path.clone()),
            None if options.clean_env => None,
            None => inherited(sys, "PATH")?,
        };
        let parts: Vec<OsString> = [folders.into()].into_iter().chain(rest).collect();
        pairs.push(("PATH".into(), parts.join(OsStr::new(":"))));
    }
    Ok(pairs)
}

/// A variable of the agent's, as this job has changed it.
pub fn inherited(sys: &Inspect, name: &str) -> Result<Option<OsString>> {
    Ok(match sys.child_defaults()?.env.get(name) {
        Some(Value::Null) => None,
        Some(value) => Some(os_text(value)),
        None => std::env::var_os(name),
    })
}

fn os_text(value: &Value) -> OsString {
    match value {
        Value::Null => OsString::new(),
        Value::Bytes(bytes) => OsStr::from_bytes(bytes).into(),
        other => other.to_string().into(),
    }
}

/// What PAM and the user's profile set. As in Salt, a login that fails is logged, and the command
/// runs without it.
fn at_login(sys: &Inspect, user: &User, shell: &str) -> Result<Pairs> {
    // Anyone else would be asked for a password.
    let Some(root) = User::current()?.filter(|agent| agent.uid == 0) else { return Ok(Vec::new()) };
    let su =
        Command::new("su").args(["-s", shell, "-l", "-c", PRINT_ENVIRONMENT, "--", &user.name]);
    let problem = match sys.probe(su.user(root.name).keep_locale().timeout(LOGIN_TIMEOUT)) {
        Ok(output) => match parse(&output.stdout.bytes) {
            Some(pairs) => return Ok(pairs),
            None => format!("su ended with {}: {}", output.retcode, output.stderr.text()),
        },
        Err(error) => error.message,
    };
    sys.check_cancelled()?;
    let name = &user.name;
    sys.log(
        Level::Error,
        format!("Environment could not be retrieved for user '{name}': {problem}"),
    );
    Ok(Vec::new())
}

fn parse(printed: &[u8]) -> Option<Pairs> {
    let start = printed.windows(2).rposition(|pair| pair == b"\0\0")?;
    let pairs = printed[start..].split(|byte| *byte == 0).filter_map(|entry| {
        let equals = entry.iter().position(|byte| *byte == b'=').filter(|place| *place > 0)?;
        let [name, value] = [&entry[..equals], &entry[equals + 1..]].map(OsStr::from_bytes);
        Some((name.into(), value.into()))
    });
    Some(pairs.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greeting_is_not_taken_for_a_variable() {
        let pairs = parse(b"Welcome, a=b\n\0\0A=1=2\nB\0C=\0").unwrap();
        assert_eq!(pairs, [("A".into(), "1=2\nB".into()), ("C".into(), "".into())]);
        assert_eq!(parse(b"This account is not available.\n"), None);
    }
}
