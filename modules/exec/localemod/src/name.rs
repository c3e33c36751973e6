//! The names of locales: `language_TERRITORY.codeset@modifier charmap`.

use std::path::Path;

use pinch_sdk::prelude::*;
use pinch_textfile::LineFile;

pub const SUPPORTED: &str = "/usr/share/i18n/SUPPORTED";

pub struct Locale<'a> {
    /// All but the character map.
    name: &'a str,
    /// The language and the territory.
    base: &'a str,
    codeset: &'a str,
    modifier: &'a str,
    charmap: &'a str,
}

fn split(text: &str, separator: char) -> (&str, &str) {
    text.split_once(separator).unwrap_or((text, ""))
}

fn is_same_encoding(one: &str, other: &str) -> bool {
    one.replace('-', "").eq_ignore_ascii_case(&other.replace('-', ""))
}

impl<'a> Locale<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (name, charmap) = split(text, ' ');
        let (rest, modifier) = split(name, '@');
        let (base, codeset) = split(rest, '.');
        Self { name, base, codeset, modifier, charmap }
    }

    pub fn is_same(&self, other: &Locale) -> bool {
        let ((language, territory), theirs) = (split(self.base, '_'), split(other.base, '_'));
        language == theirs.0
            && territory.eq_ignore_ascii_case(theirs.1)
            && is_same_encoding(self.codeset, other.codeset)
            && self.modifier == other.modifier
    }

    /// The line of `locale.gen` that makes this locale, if the system has its sources.
    pub fn entry(&self) -> Result<Option<String>> {
        let supported = LineFile::read(SUPPORTED.as_ref())?;
        let listed = supported.lines().find(|line| {
            let listed = Locale::parse(line);
            listed.is_same(self)
                && (self.charmap.is_empty() || is_same_encoding(self.charmap, listed.charmap))
        });
        if let Some(line) = listed {
            return Ok(Some(line.into()));
        }
        // Such as `en_IN.UTF-8`, which is listed as `en_IN UTF-8` alone.
        let Self { name, base, modifier, .. } = self;
        let charmap = if self.charmap.is_empty() { self.codeset } else { self.charmap };
        let at = if modifier.is_empty() { "" } else { "@" };
        let has_sources = Path::new(&format!("/usr/share/i18n/locales/{base}{at}{modifier}"))
            .is_file()
            && Path::new(&format!("/usr/share/i18n/charmaps/{charmap}.gz")).is_file();
        Ok(has_sources.then(|| format!("{name} {charmap}")))
    }
}
