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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::testing::STRANGER;

    fn load(pki_dir: &Path) -> Result<String> {
        Identity::load(pki_dir, 1024).map(|identity| identity.public_pem)
    }

    #[test]
    fn racing_processes_end_up_with_one_private_key() {
        let root = tempfile::tempdir().unwrap();
        let pki_dir = root.path().join("pki/minion");
        let keys = std::thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(|| load(&pki_dir).unwrap())).map(|it| it.join().unwrap())
        });
        let stored = fs::read_to_string(pki_dir.join(PUBLIC_KEY)).unwrap();
        assert!(keys.iter().all(|key| *key == stored));
        let mode = |path: &Path| fs::metadata(path).unwrap().mode() & 0o777;
        assert_eq!((mode(&pki_dir), mode(&pki_dir.join(PRIVATE_KEY))), (0o700, 0o400));
        assert_eq!(fs::read_dir(&pki_dir).unwrap().count(), 2);
    }

    #[test]
    fn a_bad_public_key_is_rebuilt_and_never_sent() {
        let folder = tempfile::tempdir().unwrap();
        let (good, path) = (load(folder.path()).unwrap(), folder.path().join(PUBLIC_KEY));
        for bad in ["", "\0\0\0", &good[..100], STRANGER.public.pem()] {
            fs::write(&path, bad).unwrap();
            assert_eq!(load(folder.path()).unwrap(), good);
            assert_eq!(fs::read_to_string(&path).unwrap(), good);
        }
        fs::remove_file(&path).unwrap();
        assert_eq!(load(folder.path()).unwrap(), good);
    }

    #[test]
    fn the_right_public_key_is_sent_as_it_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let rewrapped = load(folder.path()).unwrap().replacen("MIG", "MIG\n", 1);
        fs::write(folder.path().join(PUBLIC_KEY), &rewrapped).unwrap();
        assert_eq!(load(folder.path()).unwrap(), rewrapped);
    }

    #[test]
    fn a_damaged_private_key_is_reported_and_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(PRIVATE_KEY);
        let whole = STRANGER.private.to_pem().unwrap();
        for (content, fault) in [(&b""[..], "is empty"), (&whole.as_ref()[..300], "holds no")] {
            fs::write(&path, content).unwrap();
            let error = load(folder.path()).unwrap_err().message;
            assert!(error.contains(&format!("minion.pem {fault}")), "{error}");
            assert_eq!(fs::read(&path).unwrap(), content);
        }
        fs::remove_file(&path).unwrap();
        std::os::unix::fs::symlink("unmounted/minion.pem", &path).unwrap();
        assert!(load(folder.path()).unwrap_err().message.contains("is a link"));
    }

    #[test]
    fn a_damaged_master_key_is_not_taken_for_none() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(MASTER_KEY);
        fs::write(&path, &STRANGER.public.pem()[..100]).unwrap();
        assert!(read_public(&path).is_err());
        fs::write(&path, "").unwrap();
        assert!(read_public(&path).unwrap().is_none());
    }
}
