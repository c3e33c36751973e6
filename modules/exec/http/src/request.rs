//! What `http.query` sends.

use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

const FORM: &str = "application/x-www-form-urlencoded";

#[derive(ArgumentGroup)]
pub struct Request {
    pub url: String,
    #[arg(default = "GET")]
    method: String,
    /// A mapping to add to the URL's query.
    #[arg(keyword)]
    params: Option<Map>,
    /// The body. A mapping is sent as a form.
    #[arg(keyword)]
    data: Option<Value>,
    #[arg(keyword)]
    header_dict: Option<Map>,
    /// Headers as `Name: value`.
    #[arg(keyword)]
    header_list: Option<OneOrMany<String>>,
    #[arg(keyword)]
    username: Option<String>,
    #[arg(keyword)]
    password: Option<String>,
    /// The `User-Agent`.
    #[arg(keyword)]
    agent: Option<String>,
    /// With `False`, any certificate is accepted.
    #[arg(keyword)]
    verify_ssl: Option<bool>,
}

impl Request {
    /// Gives the answer as the `http` support module does.
    pub fn send(&self, sys: &Inspect, url: &str) -> Result<Map> {
        let verify_ssl = match self.verify_ssl {
            Some(given) => given,
            None => sys.lookup(Tree::Options, ["verify_ssl"])? != Some(false.into()),
        };
        let (url, headers) = (self.full_url(url), self.headers()?);
        let body = self.data.clone().map(|data| match data {
            Value::Map(fields) => form(&fields).into(),
            Value::Bytes(_) => data,
            other => other.to_string().into(),
        });
        let (username, password) = (self.username.as_ref(), self.password.as_ref());
        let request = list![url, &self.method, headers, body, username, password, verify_ssl];
        sys.support("http.request", request)?.parse()
    }

    fn full_url(&self, url: &str) -> String {
        let url = url.split('#').next().unwrap_or_default();
        let Some(params) = self.params.as_ref().filter(|params| !params.is_empty()) else {
            return url.into();
        };
        let url = url.trim_end_matches(['?', '&']);
        format!("{url}{}{}", if url.contains('?') { '&' } else { '?' }, form(params))
    }

    fn headers(&self) -> Result<Map> {
        let mut headers = Map::new();
        let mut set = |name: &str, value: &str| {
            headers.insert(name.trim().to_ascii_lowercase(), value.trim());
        };
        if self.method == "POST" {
            set("content-type", FORM);
        }
        for (name, value) in self.header_dict.iter().flat_map(Map::iter) {
            set(&name.to_string(), &value.to_string());
        }
        for line in self.header_list.iter().flat_map(|lines| lines.iter()) {
            let Some((name, value)) = line.split_once(':') else {
                return Err(Error::invalid("each of header_list must read 'Name: value'"));
            };
            set(name, value);
        }
        if let Some(agent) = &self.agent {
            set("user-agent", agent);
        }
        Ok(headers)
    }
}

fn form(fields: &Map) -> String {
    let pair = |(name, value)| format!("{}={}", quoted(name), quoted(value));
    fields.iter().map(pair).collect::<Vec<_>>().join("&")
}

fn quoted(value: &Value) -> String {
    let escaped = |byte: &u8| match byte {
        b' ' => "+".into(),
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' | b'-' | b'~' => {
            char::from(*byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    value.as_bytes().unwrap_or(value.to_string().as_bytes()).iter().map(escaped).collect()
}
