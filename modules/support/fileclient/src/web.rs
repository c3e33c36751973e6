//! Downloads. The `http` module does the talking, so that TLS is mapped only when needed.

use std::path::{Path, PathBuf};

use pinch_sdk::fs;
use pinch_sdk::prelude::*;

use crate::cache::{self, Partial};
use crate::digest::Checksum;
use crate::source::Address;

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
    let expected = wishes.source_hash.as_ref();
    if expected.map_or(Ok(false), |expected| expected.fits(sys, &place))? {
        return Ok(Some(place));
    }
    let etag_file = place.with_added_extension("etag");
    let may_be_current = wishes.use_etag && expected.is_none() && place.is_file();
    let etag = if may_be_current { fs::read_if_exists(&etag_file)? } else { None };

    let mut partial = Partial::open(sys, &place, expected.map_or("", |expected| &expected.hex))?;
    // Only a checksum can show that two halves belong together.
    partial.resumable = expected.is_some();
    if !partial.resumable {
        partial.clear()?;
    }
    let request = list![address.whole, partial.path.as_path(), wishes.verify_ssl, etag.as_deref()];
    let answer = sys
        .support("http.download", request)
        .map_err(|error| Error::new(error.kind, format!("Error: {error} reading {address}")))?;
    let field = |name| answer.get(name).cloned().unwrap_or_default();
    match field("status").parse::<u16>()? {
        200..300 => partial.resumable = false,
        304 if etag.is_some() => return Ok(Some(place)),
        404 | 410 if !wishes.must_exist => return Ok(None),
        status => bail!("Error: HTTP {status}: {} reading {}", field("reason"), address.path),
    }
    if let Some(expected) = expected {
        verify(sys, address, expected, &partial.path)?;
    }
    // Wherever this is cut short, no tag is left beside a file that it does not describe.
    let forgotten = fs::if_found(std::fs::remove_file(&etag_file));
    forgotten.with_context(|| format!("cannot remove {}", etag_file.display()))?;
    partial.commit()?;
    if let Some(etag) = field("etag").as_str().filter(|_| wishes.use_etag) {
        fs::replace(&etag_file, etag.as_bytes(), 0o600)?;
    }
    Ok(Some(place))
}

fn verify(sys: &Inspect, address: &Address, expected: &Checksum, file: &Path) -> Result<()> {
    let Checksum { algorithm, hex } = expected;
    let actual = Checksum::of(sys, file, algorithm)?.hex;
    if actual != *hex {
        bail!(
            "Specified {algorithm} checksum for {address} ({hex}) does not match actual checksum \
             ({actual})"
        );
    }
    Ok(())
}
