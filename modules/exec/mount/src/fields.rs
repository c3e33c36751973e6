//! How the fstab and the kernel's tables spell paths and options.

use pinch_sdk::prelude::*;

/// Also takes `\ ` for a space, as Salt does.
pub fn unescape(field: &str) -> String {
    pinch_procfs::unescape(&field.replace("\\ ", " "))
}

/// Leaves alone what is escaped already.
pub fn escape(text: &str) -> String {
    text.replace("\\ ", " ").replace(' ', "\\040").replace('\t', "\\011")
}

pub fn without_last_slash(path: &str) -> &str {
    match path.trim_end_matches('/') {
        "" if !path.is_empty() => "/",
        trimmed => trimmed,
    }
}

/// Whether two fields name the same thing, however they are spelled.
pub fn is_same(one: &str, other: &str) -> bool {
    without_last_slash(&unescape(one)) == without_last_slash(&unescape(other))
}

/// With links resolved, if it exists.
pub fn real_path(path: &str) -> String {
    match std::fs::canonicalize(path) {
        Ok(real) => real.to_string_lossy().into_owned(),
        Err(_) => without_last_slash(path).into(),
    }
}

/// A list, or text with commas between the items.
#[derive(Clone, Default)]
pub struct Words(pub Vec<String>);

impl Words {
    pub fn split(text: &str) -> Self {
        Self(
            text.split(',')
                .map(str::trim)
                .filter(|word| !word.is_empty())
                .map(Into::into)
                .collect(),
        )
    }

    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|other| other == word)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn joined(&self) -> String {
        self.0.join(",")
    }

    /// Keeps sorted words sorted and unique.
    pub fn add_in_order(&mut self, word: &str) {
        if let Err(place) = self.0.binary_search_by(|other| other.as_str().cmp(word)) {
            self.0.insert(place, word.into());
        }
    }
}

impl FromValue for Words {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self::split(&OneOrMany::<String>::from_value(value)?.join(",")))
    }
}

impl From<&Words> for Value {
    fn from(words: &Words) -> Self {
        words.iter().collect()
    }
}
