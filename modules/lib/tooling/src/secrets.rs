//! Keeps the credentials in URLs out of returns.

use pinch_sdk::ErrorKind;
use pinch_sdk::prelude::*;

/// Hides the user and password of each URL in `text`. An SSH user alone is no secret.
pub fn redact(text: &str) -> String {
    let (mut shown, mut rest) = (String::new(), text);
    while let Some(scheme_end) = rest.find("://") {
        let (before, after) = rest.split_at(scheme_end + 3);
        shown += before;
        let word = after.split(char::is_whitespace).next().unwrap_or_default();
        let host = word.split('/').next().unwrap_or_default();
        // What is no port after a colon is the start of a password with a slash in it.
        let is_cut = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
        let end = host.rfind('@').or_else(|| word.rfind('@').filter(|_| is_cut));
        rest = match end.filter(|end| !before.ends_with("ssh://") || word[..*end].contains(':')) {
            Some(end) if !before.ends_with("salt://") => {
                shown += "<redacted>";
                &after[end..]
            }
            _ => after,
        };
    }
    shown + rest
}

/// Redacts all that a state reports, in a dry run and a real one.
pub fn discreet(name: &str, plan: Result<Plan>) -> Result<Plan> {
    let name = redact(name);
    let plan = plan.or_else(|error| failure(error).map(Plan::from))?;
    let forecast = scrub(&name, plan.forecast().clone());
    if !plan.is_change() {
        return Ok(forecast.into());
    }
    Ok(Plan::with_forecast(forecast, move |sys| {
        Ok(scrub(&name, plan.apply(sys).or_else(failure)?))
    }))
}

fn failure(error: Error) -> Result<Done> {
    if error.kind == ErrorKind::Cancelled { Err(error) } else { Ok(Done::failed(error.message)) }
}

fn scrub(name: &str, mut done: Done) -> Done {
    let text =
        |leaf: &Value| leaf.as_str().map_or_else(|| leaf.clone(), |text| redact(text).into());
    done.extra.get_or_insert("name", name);
    done.comment = redact(&done.comment);
    for map in [&mut done.changes, &mut done.extra] {
        *map = map.iter().map(|(key, value)| (text(key), value.map_leaves(&text))).collect();
    }
    done
}

#[cfg(test)]
mod tests {
    use super::redact;

    #[test]
    fn only_credentials_are_hidden() {
        assert_eq!(
            redact("'https://me:p@ss@a/x' to http://token@b:80/y@v1, ssh://u:p/w@c"),
            "'https://<redacted>@a/x' to http://<redacted>@b:80/y@v1, ssh://<redacted>@c"
        );
        for plain in ["git+https://a:8443/x@v1 me@b", "ssh://git@a/x", "salt://getty@.tar"] {
            assert_eq!(redact(plain), plain);
        }
    }
}
