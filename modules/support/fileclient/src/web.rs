//! Downloads. The `http` module does the talking, so that TLS is mapped only when needed.

use std::path::{Path, PathBuf};

use pinch_sdk::fs;
use pinch_sdk::prelude::*;

use crate::cache::{self, Partial};
use crate::digest::Checksum;
use crate::source::Address;
use crate::{recall, remember};

#[derive(ArgumentGroup)]
pub struct Wishes {
    /// `{hsum, hash_type}`, which a download must match.
    source_hash: Option<Checksum>,
    #[arg(default = true)]
    verify_ssl: bool,
    #[arg(default = false)]
    use_etag: bool,
    /// Makes a 404 an error like any other status.
    #[arg(keyword, default = false)]
    must_exist: bool,
}

pub fn fetch(
    sys: &Inspect,
    address: &Address,
    saltenv: &str,
    wishes: &Wishes,
) -> Result<Option<PathBuf>> {
    let place = cache::place_of_download(sys, address, saltenv)?;
    // Several URLs can share one place, so the job remembers which one is there.
    let key = format!("download\0{}", place.display());
    let origin = Value::from(list![address.whole, wishes.verify_ssl]);
    let is_current = match &wishes.source_hash {
        Some(expected) => expected.fits(sys, &place)?,
        None => recall(sys, &key)?.as_ref() == Some(&origin) && place.is_file(),
    };
    if !is_current {
        if !download(sys, address, &place, wishes)? {
            return Ok(None);
        }
        remember(sys, &key, origin)?;
    }
    Ok(Some(place))
}

/// Whether the server has such a file.
fn download(sys: &Inspect, address: &Address, place: &Path, wishes: &Wishes) -> Result<bool> {
    let expected = wishes.source_hash.as_ref();
    let mut partial = Partial::open(sys, place, expected.map_or("", |expected| &expected.hex))?;
    let etag_file = place.with_added_extension("etag");
    let may_be_current = wishes.use_etag && expected.is_none() && place.is_file();
    let etag = if may_be_current { fs::read_if_exists(&etag_file)? } else { None };
    // Only a checksum can show that two halves belong together.
    partial.resumable = expected.is_some();
    if !partial.resumable {
        partial.clear()?;
    }
    let new_etag = loop {
        let resumes = partial.length()? > 0;
        let request =
            list![address.whole, partial.path.as_path(), wishes.verify_ssl, etag.as_deref()];
        let answer = sys
            .support("http.download", request)
            .map_err(|error| Error::new(error.kind, format!("Error: {error} reading {address}")))?;
        let field = |name| answer.get(name).cloned().unwrap_or_default();
        match field("status").parse::<u16>()? {
            200..300 => {}
            304 if etag.is_some() => return Ok(true),
            404 | 410 if !wishes.must_exist => return Ok(false),
            416 if resumes => {}
            status => bail!("Error: HTTP {status}: {} reading {}", field("reason"), address.path),
        }
        let Some(error) = mismatch(sys, address, expected, &partial.path)? else {
            break field("etag");
        };
        partial.clear()?;
        if !resumes {
            return Err(error);
        }
    };
    // Wherever this is cut short, no tag is left beside a file that it does not describe.
    if etag_file.is_file() {
        std::fs::remove_file(&etag_file).with_context(|| partial.writing())?;
    }
    partial.commit()?;
    if let Some(etag) = new_etag.as_str().filter(|_| wishes.use_etag) {
        fs::replace(&etag_file, etag.as_bytes(), 0o600)?;
    }
    Ok(true)
}

fn mismatch(
    sys: &Inspect,
    address: &Address,
    expected: Option<&Checksum>,
    file: &Path,
) -> Result<Option<Error>> {
    let Some(Checksum { algorithm, hex }) = expected else { return Ok(None) };
    let actual = Checksum::of(sys, file, algorithm)?.hex;
    Ok((actual != *hex).then(|| {
        Error::failed(format!(
            "Specified {algorithm} checksum for {address} ({hex}) does not match actual checksum \
             ({actual})"
        ))
    }))
}
