//! The agent's locale and time zone.

use std::ffi::CStr;
use std::mem::MaybeUninit;

use pinch_collect::variable;
use pinch_sdk::prelude::*;

/// The language, encoding and time zone.
#[collector(provides = "locale_info")]
pub fn locale_info() -> Map {
    let (language, encoding) = locale().unzip();
    let info = map! {
        "defaultlanguage" => language,
        "defaultencoding" => encoding,
        "detectedencoding" => "utf-8",
        "timezone" => time_zone().unwrap_or_else(|| "unknown".into()),
    };
    map! { "locale_info" => info }
}

/// The language and encoding that Python makes of the environment.
fn locale() -> Option<(String, String)> {
    let set = |name| variable(name).filter(|value| !value.is_empty());
    let forced = set("LC_ALL");
    if matches!(forced.as_deref(), Some("C" | "POSIX")) {
        return None;
    }
    let name = forced.or_else(|| set("LC_CTYPE")).or_else(|| set("LANG")).unwrap_or_default();
    let name = name.split('@').next()?;
    let (language, encoding) = name.split_once('.').unwrap_or((name, "ISO8859-1"));
    // Python moves from the C locale to C.UTF-8, and reports that as American English.
    if matches!(language, "" | "C" | "POSIX") {
        return Some(("en_US".into(), "UTF-8".into()));
    }
    let is_utf8 = encoding.replace('-', "").eq_ignore_ascii_case("utf8");
    let encoding = if is_utf8 { "UTF-8".into() } else { encoding.replace("ISO-", "ISO") };
    Some((language.into(), encoding))
}

/// The abbreviation now in force, such as `CEST`.
#[allow(unsafe_code)]
fn time_zone() -> Option<String> {
    unsafe extern "C" {
        fn tzset();
    }
    let mut local = MaybeUninit::<libc::tm>::uninit();
    // SAFETY: the agent never changes its environment, so these calls are thread-safe. `local` is
    // read only once it is filled, and the C library never frees the name that it points to.
    unsafe {
        // Without this, a change of /etc/localtime would go unseen.
        tzset();
        let now = libc::time(std::ptr::null_mut());
        let zone = libc::localtime_r(&now, local.as_mut_ptr()).as_ref()?.tm_zone;
        (!zone.is_null()).then(|| CStr::from_ptr(zone).to_string_lossy().into_owned())
    }
}
