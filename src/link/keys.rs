//! The key files in `pki_dir`, in the names and formats of the stock minion.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

use log::{info, warn};
use pinch_sdk::fs::{if_found, lock, replace};
use pinch_sdk::{Context, Error, Result, bail};

use super::crypto::{PrivateKey, PublicKey};

const PRIVATE_KEY: &str = "minion.pem";
const PUBLIC_KEY: &str = "minion.pub";
pub const MASTER_KEY: &str = "minion_master.pub";

/// What the minion proves itself with.
pub struct Identity {
    pub private: PrivateKey,
    pub public_pem: String,
    /// Goes in every request and never changes, so it is as secret as the key.
    pub token: Vec<u8>,
}

impl Identity {
    /// Reads the key pair, first making one of `bits` bits if there is none.
    pub fn load(pki_dir: &Path, bits: usize) -> Result<Self> {
        let path = pki_dir.join(PRIVATE_KEY);
        let private = match read_private(&path)? {
            Some(key) => key,
            None => create_pair(pki_dir, bits)?,
        };
        let public_pem = public_pem(&pki_dir.join(PUBLIC_KEY), &private.public_key()?);
        Self::new(private, public_pem)
    }

    pub fn new(private: PrivateKey, public_pem: String) -> Result<Self> {
        Ok(Self { token: private.sign_x931(b"salt")?, private, public_pem })
    }
}

fn read_text(path: &Path) -> Result<Option<String>> {
    let bytes = if_found(fs::read(path)).with_context(|| format!("cannot read {}", path.display()));
    Ok(bytes?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

fn read_private(path: &Path) -> Result<Option<PrivateKey>> {
    let shown = path.display();
    let Some(pem) = read_text(path)? else {
        if path.is_symlink() {
            bail!("{shown} is a link to a file that does not exist");
        }
        return Ok(None);
    };
    if fs::metadata(path).is_ok_and(|metadata| metadata.mode() & 0o006 != 0) {
        warn!("{shown} is open to every user; run chmod 400 on it");
    }
    // A new key would be denied by the master, so the choice is left to the operator.
    let damaged = || {
        let fault = if pem.trim().is_empty() { "is empty" } else { "holds no usable RSA key" };
        Error::failed(format!(
            "{shown} {fault}. Restore it; or remove it, delete this minion's key on the master \
             and accept the new one"
        ))
    };
    PrivateKey::from_pem(&pem).map(Some).ok_or_else(damaged)
}

fn create_pair(pki_dir: &Path, bits: usize) -> Result<PrivateKey> {
    create_private_folder(pki_dir).with_context(|| format!("cannot make {}", pki_dir.display()))?;
    // The agent and `pinch call` may both get here; the second finds the first one's key.
    let _lock = lock(pki_dir)?;
    let path = pki_dir.join(PRIVATE_KEY);
    if let Some(key) = read_private(&path)? {
        return Ok(key);
    }
    info!("Making a {bits}-bit key pair in {}", pki_dir.display());
    let key = PrivateKey::generate(bits)?;
    replace(&pki_dir.join(PUBLIC_KEY), key.public_key()?.pem().as_bytes(), 0o644)?;
    replace(&path, key.to_pem()?.as_ref(), 0o400)?;
    Ok(key)
}

/// Makes a folder for its owner alone, and ordinary ones above it.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    folder.parent().map_or(Ok(()), fs::create_dir_all)?;
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        other => other,
    }
}

/// The master compares keys as text, so a file that holds the right key is sent as it is.
fn public_pem(path: &Path, derived: &PublicKey) -> String {
    let stored = read_text(path).ok().flatten();
    stored.filter(|pem| PublicKey::from_pem(pem).as_ref() == Some(derived)).unwrap_or_else(|| {
        warn!("{} is missing, damaged or for another key; rebuilding it", path.display());
        if let Err(error) = replace(path, derived.pem().as_bytes(), 0o644) {
            warn!("{error}");
        }
        derived.pem().to_owned()
    })
}

/// Reads a master's key. An empty file, which a power cut leaves the stock minion with, holds none.
pub fn read_public(path: &Path) -> Result<Option<PublicKey>> {
    let Some(pem) = read_text(path)?.filter(|pem| !pem.trim().is_empty()) else { return Ok(None) };
    let damaged = || Error::failed(format!("{} holds no usable RSA key", path.display()));
    PublicKey::from_pem(&pem).map(Some).ok_or_else(damaged)
}

pub fn pin_master(pki_dir: &Path, key: &PublicKey) -> Result<()> {
    replace(&pki_dir.join(MASTER_KEY), key.pem().as_bytes(), 0o644)
}
