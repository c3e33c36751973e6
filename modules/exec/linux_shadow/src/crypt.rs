//! Password hashes in the format of `crypt(3)`.

use base64ct::{Base64ShaCrypt, Encoding};
use pinch_sdk::prelude::*;
use sha_crypt::{Params, sha256_crypt, sha512_crypt};

/// libxcrypt's limit, past which no login could match the hash.
const PASSWORD_LIMIT: usize = 511;
/// Hashing cannot be cancelled, and this many rounds take minutes on a small device.
const ROUNDS_LIMIT: u32 = 5_000_000;
const SALT_LENGTH: usize = 16;

/// Hashes a password for `shadow.set_password`.
#[function(example = "shadow.gen_password 'correct horse'")]
pub fn gen_password(
    password: String,
    /// Up to 16 characters, perhaps after `rounds=N$`. Random by default.
    crypt_salt: Option<String>,
    /// `sha512` or `sha256`.
    #[arg(default = "sha512")]
    algorithm: String,
) -> Result<String> {
    if password.len() > PASSWORD_LIMIT || password.contains('\0') {
        return Err(Error::invalid(format!(
            "a password has at most {PASSWORD_LIMIT} bytes, and no NUL"
        )));
    }
    let setting = crypt_salt.map_or_else(random_salt, Ok)?;
    let (rounds, salt) = parse_setting(&setting)?;
    let params = Params::new(rounds.unwrap_or(Params::RECOMMENDED_ROUNDS)).context("bad rounds")?;
    let (id, digest) = match algorithm.as_str() {
        "sha512" => (6, shuffle(&sha512_crypt(password.as_bytes(), salt.as_bytes(), params), 1)),
        "sha256" => (5, shuffle(&sha256_crypt(password.as_bytes(), salt.as_bytes(), params), 2)),
        _ => {
            return Err(Error::invalid(format!(
                "Cannot hash using '{algorithm}' hash algorithm. Pinch has sha512 and sha256."
            )));
        }
    };
    let rounds = rounds.map(|rounds| format!("rounds={rounds}$")).unwrap_or_default();
    Ok(format!("${id}${rounds}{salt}${}", Base64ShaCrypt::encode_string(&digest)))
}

fn random_salt() -> Result<String> {
    let mut bytes = [0; SALT_LENGTH / 4 * 3];
    getrandom::fill(&mut bytes).context("cannot make a random salt")?;
    Ok(Base64ShaCrypt::encode_string(&bytes))
}

fn parse_setting(setting: &str) -> Result<(Option<u32>, &str)> {
    let (rounds, rest) = match setting.strip_prefix("rounds=").and_then(|rest| rest.split_once('$'))
    {
        Some((rounds, rest)) => (Some(rounds.parse().unwrap_or(0)), rest),
        None => (None, setting),
    };
    if rounds.is_some_and(|rounds| !(Params::ROUNDS_MIN..=ROUNDS_LIMIT).contains(&rounds)) {
        return Err(Error::invalid(format!(
            "rounds must be from {} to {ROUNDS_LIMIT}",
            Params::ROUNDS_MIN
        )));
    }
    let salt = rest.split('$').next().unwrap_or_default();
    if !salt.bytes().all(|byte| byte.is_ascii_graphic() && !br"!*:;\".contains(&byte)) {
        return Err(Error::invalid(r"a salt is printable ASCII without spaces or any of !*:;\"));
    }
    Ok((rounds, &salt[..salt.len().min(SALT_LENGTH)]))
}

/// Puts a digest in the order that the format prints it in: one byte from each third, with each
/// triple rotated `turn` further than the last. `sha_crypt` does this only for salts of its own.
fn shuffle(digest: &[u8], turn: usize) -> Vec<u8> {
    let third = digest.len() / 3;
    let triples = (0..third).flat_map(|index| {
        let mut triple = [2, 1, 0].map(|part| digest[part * third + index]);
        triple.rotate_right(index * turn % 3);
        triple
    });
    triples.chain(digest[third * 3..].iter().copied()).collect()
}
