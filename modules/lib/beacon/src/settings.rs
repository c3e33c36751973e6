//! A beacon's configuration, which Salt writes as a list of mappings.

use pinch_sdk::prelude::*;

/// What is left of them once a beacon has taken its own is reported as ignored.
pub struct Settings {
    module: &'static str,
    left: Map,
    unknown: Vec<String>,
}

impl Settings {
    pub fn new(module: &'static str, config: Value) -> Result<Self> {
        let mut settings = Self { module, left: Map::new(), unknown: Vec::new() };
        let items: Vec<Map> = config.parse().map_err(|_| settings.fault("must be a list."))?;
        settings.left = items.into_iter().flatten().collect();
        settings.left.retain(|name, _| !matches!(name.as_str(), Some("enabled" | "beacon_module")));
        Ok(settings)
    }

    /// An error in Salt's form, which ends with `complaint`.
    pub fn fault(&self, complaint: &str) -> Error {
        Error::invalid(format!("Configuration for {} beacon {complaint}", self.module))
    }

    pub fn take<T: FromValue>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self.left.remove(name).unwrap_or_default();
        value.parse().map_err(|error| self.fault(&format!("has a bad {name}: {error}.")))
    }

    pub fn require<T: FromValue>(&mut self, name: &str) -> Result<T> {
        self.take(name)?.ok_or_else(|| self.fault(&format!("requires {name}.")))
    }

    pub fn take_rest(&mut self) -> Map {
        std::mem::take(&mut self.left)
    }

    /// Has `read` take the settings of one of the things that the beacon watches.
    pub fn within<T>(
        &mut self,
        subject: &str,
        settings: Value,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let left: Option<Map> = settings
            .parse()
            .map_err(|_| self.fault(&format!("must have a mapping for {subject}.")))?;
        let mut inner =
            Self { module: self.module, left: left.unwrap_or_default(), unknown: Vec::new() };
        let outcome = read(&mut inner);
        self.unknown.extend(inner.unused().map(|name| format!("{name} of {subject}")));
        outcome
    }

    pub(crate) fn unused(self) -> impl Iterator<Item = String> {
        self.left.into_iter().map(|(name, _)| name.to_string()).chain(self.unknown)
    }
}

/// `63`, or `63%`.
pub fn percentage(value: &Value) -> Option<f64> {
    value.to_string().replace('%', "").trim().parse().ok()
}
