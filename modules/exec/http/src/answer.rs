//! What `http.query` makes of an answer.

use pinch_sdk::prelude::*;

#[derive(ArgumentGroup)]
pub struct Wanted {
    /// Adds `dict`: the body, read as data.
    #[arg(keyword, default = false)]
    decode: bool,
    /// `json`, `yaml`, `plain`, or `auto` to go by the `Content-Type`.
    #[arg(keyword, default = "auto")]
    decode_type: String,
    /// With `False`, a body that names no character set stays bytes.
    #[arg(keyword, default = true)]
    decode_body: bool,
    /// Adds `status`.
    #[arg(keyword, default = false)]
    status: bool,
    /// Adds `headers`.
    #[arg(keyword, default = false)]
    headers: bool,
    /// Adds `text`, which repeats the body.
    #[arg(keyword, default = false)]
    text: bool,
    /// With `False`, a status outside 200 to 299 is no `error`.
    #[arg(keyword, default = true)]
    raise_error: bool,
}

impl Wanted {
    pub fn of(&self, mut answer: Map) -> Result<Map> {
        let mut take = |name| answer.remove(name).unwrap_or_default();
        let (status, error): (u16, _) = (take("status").parse()?, take("error"));
        if !error.is_null() {
            let mut result = map! { "error" => error };
            result.extend((self.status || status != 0).then_some(("status", status)));
            return Ok(result);
        }
        let headers: Map = take("headers").parse()?;
        let content_type = headers.get_str("Content-Type").map(str::to_ascii_lowercase);
        let body = self.body(take("body"), content_type.as_deref().unwrap_or_default())?;
        if self.raise_error && !(200..300).contains(&status) {
            let error = format!("HTTP {status}: {}", take("reason"));
            return Ok(map! { "status" => status, "error" => error, "body" => body });
        }
        let data = if self.decode { self.data(&body, content_type.as_deref())? } else { None };
        let text = (self.text || self.decode && data.is_none()).then(|| ("text", body.clone()));
        let mut result = map! { "body" => body };
        result.extend(self.status.then_some(("status", status)));
        result.extend(self.headers.then_some(("headers", headers)));
        result.extend(data.map(|data| ("dict", data)));
        result.extend(text);
        Ok(result)
    }

    fn body(&self, body: Value, content_type: &str) -> Result<Value> {
        let bytes = body.as_bytes().unwrap_or_default();
        let charset = content_type.strip_prefix("text/").and_then(|rest| {
            Some(rest.split_once("charset=")?.1.split(';').next()?.trim_matches([' ', '"']))
        });
        match charset {
            None if !self.decode_body => Ok(body),
            Some("iso-8859-1" | "latin-1" | "latin1") => {
                Ok(bytes.iter().copied().map(char::from).collect::<String>().into())
            }
            Some(other) if !matches!(other, "utf-8" | "utf8") && !bytes.is_ascii() => {
                bail!("the answer is in {other}, and Pinch reads UTF-8, Latin-1 and ASCII")
            }
            _ => Ok(str::from_utf8(bytes).context("the answer is not UTF-8")?.into()),
        }
    }

    /// `None` for plain text.
    fn data(&self, body: &Value, content_type: Option<&str>) -> Result<Option<Value>> {
        let announced = |format: &&str| content_type.unwrap_or("json").contains(format);
        let format = match self.decode_type.as_str() {
            "auto" => ["xml", "json", "yaml"].into_iter().find(announced).unwrap_or("plain"),
            named => named,
        };
        let text = || {
            str::from_utf8(body.as_bytes().unwrap_or_default()).context("the answer is not UTF-8")
        };
        match format {
            "json" => pinch_json::load(text()?).context("the answer is not JSON").map(Some),
            "yaml" => pinch_yaml::load(text()?).context("the answer is not YAML").map(Some),
            "plain" => Ok(None),
            other => bail!("Pinch cannot decode '{other}'. It has json, yaml and plain"),
        }
    }
}
