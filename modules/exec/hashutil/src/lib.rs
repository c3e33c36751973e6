//! Hashes, signatures and base64. The template filters of the same names come here too.
#![forbid(unsafe_code)]

mod algorithms;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use algorithms::Algorithm;
use base64ct::{Base64, Base64Unpadded, Encoding};
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    functions "hashutil": [
        digest, digest_file, md5_digest, sha256_digest, sha512_digest, hmac_signature, hmac_compute,
        github_signature, base64_b64encode, base64_b64decode, base64_encodestring,
        base64_decodestring, base64_encodefile, base64_decodefile,
    ],
}

/// The result is held in memory, and sent to the master in one message.
const MAX_ENCODED_FILE: u64 = 16 << 20;

/// Text or bytes. A number is refused, since `007` would be hashed as `7`.
struct Bytes(Vec<u8>);

impl FromValue for Bytes {
    fn from_value(value: Value) -> Result<Self> {
        value
            .as_bytes()
            .map(|bytes| Self(bytes.into()))
            .ok_or_else(|| value.mismatch("text or bytes"))
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn unreadable(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// Returns the hash of some text, in hexadecimal.
#[function(example = "hashutil.digest 'get salted' sha256")]
fn digest(
    instr: Bytes,
    /// `md5`, `sha1`, `sha224`, `sha256`, `sha384` or `sha512`.
    #[arg(default = "md5")]
    checksum: String,
) -> Result<String> {
    let digest = (Algorithm::named(&checksum)?.digest)(&mut instr.0.as_slice());
    Ok(hex(&digest.context("cannot hash")?))
}

/// Returns the hash of a file, in hexadecimal.
#[function(example = "hashutil.digest_file /boot/config.txt sha256")]
fn digest_file(infile: PathBuf, #[arg(default = "md5")] checksum: String) -> Result<String> {
    if !infile.is_file() {
        bail!("File path '{}' not found.", infile.display());
    }
    let algorithm = Algorithm::named(&checksum)?;
    let digest = File::open(&infile).and_then(|mut file| (algorithm.digest)(&mut file));
    Ok(hex(&digest.with_context(|| unreadable(&infile))?))
}

/// Returns the MD5 hash of some text.
#[function(example = "hashutil.md5_digest pump")]
fn md5_digest(instr: Bytes) -> Result<String> {
    digest(instr, "md5".into())
}

/// Returns the SHA-256 hash of some text.
#[function(example = "hashutil.sha256_digest pump")]
fn sha256_digest(instr: Bytes) -> Result<String> {
    digest(instr, "sha256".into())
}

/// Returns the SHA-512 hash of some text.
#[function(example = "hashutil.sha512_digest pump")]
fn sha512_digest(instr: Bytes) -> Result<String> {
    digest(instr, "sha512".into())
}

fn sign(algorithm: &str, secret: &Bytes, message: &Bytes) -> Result<Vec<u8>> {
    (Algorithm::named(algorithm)?.hmac)(&secret.0, &message.0)
}

/// Takes as long wherever the first difference is.
fn is_same(ours: &str, theirs: &[u8]) -> bool {
    let differences = ours.bytes().zip(theirs).fold(0, |bits, (a, b)| bits | a ^ b);
    ours.len() == theirs.len() && std::hint::black_box(differences) == 0
}

/// Returns the HMAC-SHA256 of some text, in hexadecimal.
#[function(example = "hashutil.hmac_compute message secret")]
fn hmac_compute(string: Bytes, shared_secret: Bytes) -> Result<String> {
    Ok(hex(&sign("sha256", &shared_secret, &string)?))
}

/// Checks an HMAC-SHA256 that is given in base64.
#[function(
    example = "hashutil.hmac_signature message secret i19IcCmVwVmMVz2x4hhmqbgl1KeU0WnXBgoDYFeWNgs="
)]
fn hmac_signature(string: Bytes, shared_secret: Bytes, challenge_hmac: Bytes) -> Result<bool> {
    Ok(is_same(
        &Base64::encode_string(&sign("sha256", &shared_secret, &string)?),
        &challenge_hmac.0,
    ))
}

/// Checks the signature of a GitHub webhook.
#[function(example = "hashutil.github_signature message secret challenge_hmac='sha1=0caf649f...'")]
fn github_signature(string: Bytes, shared_secret: Bytes, challenge_hmac: String) -> Result<bool> {
    let Some((algorithm, challenge)) = challenge_hmac.split_once('=') else {
        return Err(Error::invalid("a signature has the form ALGORITHM=DIGITS"));
    };
    Ok(is_same(&hex(&sign(algorithm, &shared_secret, &string)?), challenge.as_bytes()))
}

/// As Python does it: all that is not a digit is skipped, but the padding must be there.
fn decode(text: &[u8]) -> Result<Vec<u8>> {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let (digits, padding) =
        text.split_at(text.iter().position(|byte| *byte == b'=').unwrap_or(text.len()));
    let mut digits: String = digits.iter().copied().filter(is_digit).map(char::from).collect();
    let missing = digits.len().wrapping_neg() % 4;
    if missing == 3 || padding.iter().filter(|byte| **byte == b'=').count() < missing {
        bail!("the base64 has incorrect padding");
    }
    // Whole groups, since the crate refuses stray bits in a last digit.
    digits.extend(std::iter::repeat_n('A', missing));
    let mut bytes = Base64Unpadded::decode_vec(&digits).context("bad base64")?;
    bytes.truncate(bytes.len() - missing);
    Ok(bytes)
}

/// Encodes text as base64, on one line.
#[function(example = "hashutil.base64_b64encode pump")]
fn base64_b64encode(instr: Bytes) -> String {
    Base64::encode_string(&instr.0)
}

/// Decodes base64.
#[function(example = "hashutil.base64_b64decode cHVtcA==")]
fn base64_b64decode(instr: Bytes) -> Result<Value> {
    decode(&instr.0).map(Value::text_or_bytes)
}

/// Encodes text as base64, in lines of 76 characters.
#[function(example = "hashutil.base64_encodestring pump")]
fn base64_encodestring(instr: Bytes) -> String {
    instr.0.chunks(57).map(|line| Base64::encode_string(line) + "\n").collect()
}

/// Decodes base64 that may be in lines.
#[function(example = "hashutil.base64_decodestring instr=cHVtcA==")]
fn base64_decodestring(instr: Bytes) -> Result<Value> {
    base64_b64decode(instr)
}

/// Encodes a file of up to 16 MiB as base64, in lines of 76 characters.
#[function(example = "hashutil.base64_encodefile /etc/hostname")]
fn base64_encodefile(fname: PathBuf) -> Result<String> {
    let mut bytes = Vec::new();
    let read =
        File::open(&fname).and_then(|file| file.take(MAX_ENCODED_FILE + 1).read_to_end(&mut bytes));
    if read.with_context(|| unreadable(&fname))? as u64 > MAX_ENCODED_FILE {
        bail!("{} is larger than {} MiB", fname.display(), MAX_ENCODED_FILE >> 20);
    }
    Ok(base64_encodestring(Bytes(bytes)))
}

/// Decodes base64 into a file. Bad input leaves the file as it was.
#[function(example = "hashutil.base64_decodefile instr=cHVtcA== outfile=/tmp/name")]
fn base64_decodefile(sys: &Modify, instr: Bytes, outfile: PathBuf) -> Result<bool> {
    sys.replace_file(outfile, decode(&instr.0)?).map(|()| true)
}
