//! A URL as the user wrote it, made fit for a request.

use base64ct::{Base64, Encoding};

pub struct Target {
    /// Without credentials, so that no error or redirect can carry them.
    pub url: String,
    pub authorization: Option<String>,
}

impl Target {
    pub fn new(url: &str) -> Self {
        let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (credentials, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        // As in Salt, they are sent as they are written, with no percent-decoding.
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        Self {
            url: format!("{}://{host}{}", scheme.to_ascii_lowercase(), escape(path)),
            authorization: (!credentials.is_empty()).then(|| basic(user, password)),
        }
    }
}

pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", Base64::encode_string(format!("{user}:{password}").as_bytes()))
}

/// Encodes what a request line cannot hold, and leaves what is already encoded.
fn escape(path: &str) -> String {
    let escaped = |byte: u8| {
        if byte.is_ascii_graphic() && !b"\"<>`".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    path.bytes().map(escaped).collect()
}
