//! The `locale` module and its states.
#![forbid(unsafe_code)]

mod name;

use std::path::Path;

use name::Locale;
use pinch_procfs::systemd_is_running;
use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;
use pinch_textfile::{LineFile, require_plain};

pinch_sdk::module! {
    functions "locale": [list_avail, avail, get_locale, set_locale, gen_locale],
    states "locale": [present, system],
}

/// Lists the locales that can be used.
#[function(example = "locale.list_avail")]
fn list_avail(sys: &Inspect) -> Result<Vec<String>> {
    let listing = sys.probe(Command::new("locale").arg("-a"))?.checked()?.stdout.text();
    Ok(listing.lines().map(String::from).collect())
}

/// Returns whether a locale can be used. `UTF-8` and `utf8` are the same.
#[function(example = "locale.avail en_GB.UTF-8")]
fn avail(sys: &Inspect, locale: String) -> Result<bool> {
    let wanted = Locale::parse(&locale);
    Ok(list_avail(sys)?.iter().any(|name| Locale::parse(name).is_same(&wanted)))
}

/// systemd prefers the first, to which newer releases of Debian link the second.
fn settings_path() -> &'static Path {
    let own = Path::new("/etc/locale.conf");
    if systemd_is_running() && own.exists() { own } else { Path::new("/etc/default/locale") }
}

/// Returns the system's `LANG`, or empty text if it has none.
#[function(example = "locale.get_locale")]
fn get_locale() -> Result<String> {
    Ok(LineFile::read(settings_path())?.variable("LANG").unwrap_or_default())
}

/// Sets the system's `LANG`, for logins and services that start later.
#[function(example = "locale.set_locale en_GB.UTF-8")]
fn set_locale(sys: &Modify, locale: String) -> Result<bool> {
    check_name(&locale)?;
    if systemd_is_running() {
        // Left to itself, `localectl` would choose a new `LANGUAGE`.
        let language = LineFile::read(settings_path())?.variable("LANGUAGE");
        let language = language.filter(|language| !language.is_empty());
        let command = Command::new("localectl")
            .args(["set-locale", &format!("LANG={locale}")])
            .args(language.map(|language| format!("LANGUAGE={language}")));
        // Debian 13 forbids this, and a small system may have no D-Bus.
        if sys.run(command).is_ok_and(|output| output.success()) && get_locale()? == locale {
            return Ok(true);
        }
    }
    let mut settings = LineFile::lock(sys, settings_path())?;
    settings.set_variable("LANG", &format!("\"{locale}\""));
    settings.save(sys).map(|()| true)
}

fn check_name(locale: &str) -> Result<()> {
    require_plain("locale", locale, "_.@-")
}

/// Generates a locale, and enables it in `/etc/locale.gen` so that upgrades keep it.
///
/// Returns `False` for a locale that the `locales` package does not have.
#[function(example = "locale.gen_locale en_GB.UTF-8")]
fn gen_locale(
    sys: &Modify,
    /// A name, which may be followed by a space and a character map.
    locale: String,
    /// Returns the output of `locale-gen`.
    #[arg(keyword, default = false)]
    verbose: bool,
) -> Result<Value> {
    let Some(entry) = entry_for(&locale)? else {
        sys.warn(unknown(&locale));
        return Ok(false.into());
    };
    let mut enabled = LineFile::lock(sys, "/etc/locale.gen".as_ref())?;
    enabled.enable(&entry);
    enabled.save(sys)?;
    // Without the flag it first deletes every locale, and takes minutes to make them again.
    let output = sys.run(Command::new("locale-gen").arg("--keep-existing"))?;
    sys.set_retcode(output.retcode);
    let (stdout, stderr) = (output.stdout.text(), output.stderr.text());
    if verbose {
        let (pid, retcode) = (output.pid, output.retcode);
        let run =
            map! { "pid" => pid, "retcode" => retcode, "stdout" => stdout, "stderr" => stderr };
        return Ok(run.into());
    }
    // It exits with 0 even if a locale fails.
    if !avail(sys, locale.clone())? {
        bail!("locale-gen did not make {locale}: {stderr}");
    }
    Ok(true.into())
}

fn entry_for(locale: &str) -> Result<Option<String>> {
    if which("locale-gen").is_none() {
        bail!("locale-gen was not found: install the package locales");
    }
    for word in locale.splitn(2, ' ') {
        check_name(word)?;
    }
    Locale::parse(locale).entry()
}

fn unknown(locale: &str) -> String {
    format!("The locale {locale} is not in {}", name::SUPPORTED)
}

/// Keeps a locale generated. It needs the package `locales`.
#[state(example = "en_GB.UTF-8: locale.present")]
fn present(sys: &Inspect, name: String) -> Result<Plan> {
    if avail(sys, name.clone())? {
        return Ok(Plan::keep(format!("Locale {name} is already present")));
    }
    Ok(Plan::change(format!("Locale {name} needs to be generated"), move |sys| {
        if !gen_locale(sys, name.clone(), false)?.is_truthy() {
            let failure = Done::failed(format!("Failed to generate locale {name}"));
            return Ok(failure.warn(unknown(&name)));
        }
        Ok(Done::new(format!("Generated locale {name}")).with_changes(map! { "locale" => name }))
    }))
}

/// Keeps the system's `LANG` set.
#[state(example = "en_GB.UTF-8: locale.system")]
fn system(_sys: &Inspect, name: String) -> Result<Plan> {
    check_name(&name)?;
    if get_locale()? == name {
        return Ok(Plan::keep(format!("System locale {name} already set")));
    }
    Ok(Plan::change(format!("System locale {name} needs to be set"), move |sys| {
        set_locale(sys, name.clone()).context("Failed to set system locale")?;
        let mut done = Done::new(format!("Set system locale {name}"));
        if !avail(sys, name.clone())? {
            done = done.warn(format!("{name} is not generated: add a locale.present state"));
        }
        Ok(done.with_changes(map! { "locale" => name }))
    }))
}
