//! `file.decode`.

use pinch_sdk::prelude::*;

use super::pending;
use crate::access::Access;
use crate::content::Content;
use crate::path::{self, Name};
use crate::{digest, write};

/// Gives a file the content that a base64 text stands for.
#[state(example = "/etc/app.key: {file.decode: [contents_pillar: 'app:key']}")]
pub fn decode(
    sys: &Inspect,
    name: Name,
    encoded_data: Option<Value>,
    /// The path of the text in pillar.
    contents_pillar: Option<String>,
    /// `base64`.
    #[arg(default = "base64")]
    encoding_type: String,
    /// The kind of checksum that the changes show.
    #[arg(default = "md5")]
    checksum: String,
) -> Result<Plan> {
    name.require_absolute()?;
    if encoding_type != "base64" {
        bail!("encoding_type must be base64, not '{encoding_type}'");
    }
    let encoded = match (encoded_data.filter(Value::is_truthy), contents_pillar) {
        (None, None) => bail!("Specify either the 'encoded_data' or 'contents_pillar' argument."),
        (Some(_), Some(_)) => {
            bail!("Specify only one 'encoded_data' or 'contents_pillar' argument.")
        }
        (Some(data), None) => data,
        (None, Some(path)) => {
            sys.pillar(&path)?.ok_or_else(|| Error::failed("Pillar data not found."))?
        }
    };
    let decoded = sys.query("hashutil.base64_decodestring", list![encoded])?;
    let content = Content::Bytes(decoded.as_bytes().unwrap_or_default().into());
    if name.is_file() && content.is_in(&name)? {
        return Ok(Plan::keep("File is in the correct state."));
    }
    let old = name.is_file().then(|| digest::of_file(sys, &name, &checksum)).transpose()?;
    let new = sys.query("hashutil.digest", list![decoded, checksum])?;
    let changes = map! { "old" => old, "new" => new };
    let predicted = if name.is_file() { changes.clone() } else { Map::new() };
    Ok(Plan::with_forecast(pending("File is set to be updated.", predicted), move |sys| {
        write::put(sys, &path::resolve(&name), &content, &Access::default())?;
        Ok(Done::new("File was updated.").with_changes(changes))
    }))
}
