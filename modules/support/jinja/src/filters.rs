//! The filters that look at the device, or that another module does the work of.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_sdk::users::User;

const MAX_RANDOM_CHARACTERS: usize = 1 << 20;
const MAX_LISTED_FILES: usize = 100_000;
/// The namespace of Salt's `uuid` filter.
const UUID_NAMESPACE: u128 = 0x91633ebf_1c86_5e33_935a_28061f4b480e;

pub fn run(sys: &Inspect, name: &str, args: Args) -> Result<Value> {
    let function = match name {
        "base64_decode" => "hashutil.base64_b64decode",
        "base64_encode" => "hashutil.base64_b64encode",
        "hmac" => "hashutil.hmac_signature",
        "hmac_compute" => "hashutil.hmac_compute",
        "http_query" => "http.query",
        _ => return run_here(sys, name, args),
    };
    Ok(sys.call_for_user(Caller::Template, function, args)?.value)
}

/// The subject of a filter, and its one argument if it has a name for one.
fn subject_and(
    parameter: Option<&str>,
    Args { positional, mut keywords }: Args,
) -> Result<(Value, Value)> {
    let mut positional = positional.into_iter();
    let subject = positional.next().unwrap_or_default();
    let argument = parameter.and_then(|name| positional.next().or_else(|| keywords.remove(name)));
    if positional.next().is_some() || !keywords.is_empty() {
        bail!(
            "the filter takes {}",
            parameter.map_or("no arguments".into(), |name| format!("only '{name}'"))
        );
    }
    Ok((subject, argument.unwrap_or_default()))
}

fn run_here(sys: &Inspect, name: &str, args: Args) -> Result<Value> {
    let parameter = match name {
        "file_hashsum" => Some("form"),
        "random_hash" => Some("hash_type"),
        "strftime" => Some("format"),
        _ => None,
    };
    let (subject, argument) = subject_and(parameter, args)?;
    let or = |default: &str| {
        argument.clone().parse().map(|given: Option<String>| given.unwrap_or(default.into()))
    };
    Ok(match name {
        "file_hashsum" => sys.query("hashutil.digest_file", list![subject, or("sha256")?])?,
        "get_uid" => match subject.parse::<Option<String>>()? {
            Some(user) => User::by_name(&user)?.map(|user| user.uid).into(),
            None => rustix::process::geteuid().as_raw().into(),
        },
        "is_bin_file" => (is_binary(&subject.parse::<PathBuf>()?, 2048) == Some(true)).into(),
        "is_empty" => {
            fs::metadata(subject.parse::<PathBuf>()?).is_ok_and(|file| file.len() == 0).into()
        }
        "is_text_file" => (is_binary(&subject.parse::<PathBuf>()?, 512) == Some(false)).into(),
        "list_files" => list_files(subject.parse()?)?.into(),
        "md5" | "sha1" | "sha256" | "sha512" => digest(sys, subject, name)?,
        "random_hash" => {
            let random = random_bytes(16)?
                .into_iter()
                .fold(0, |number, byte| number << 8 | u128::from(byte));
            let number = random % (u128::from(subject.parse::<u64>()?) + 1);
            digest(sys, number.to_string().into(), &or("md5")?)?
        }
        "random_str" => random_text(subject.parse()?)?.into(),
        "strftime" => crate::dates::format(&subject, &or("%Y-%m-%d")?)?.into(),
        "uuid" => uuid(sys, &subject)?.into(),
        "which" => subject.as_str().and_then(pinch_sdk::fs::which).into(),
        _ => bail!("No filter named '{name}'"),
    })
}

fn digest(sys: &Inspect, data: Value, algorithm: &str) -> Result<Value> {
    sys.query("hashutil.digest", list![data, algorithm])
}

/// A UUID of version 5.
fn uuid(sys: &Inspect, name: &Value) -> Result<String> {
    let name = name.as_bytes().ok_or_else(|| name.mismatch("text"))?;
    let data = Value::Bytes([&UUID_NAMESPACE.to_be_bytes(), name].concat());
    let hash = digest(sys, data, "sha1")?.to_string();
    let bits = u128::from_str_radix(hash.get(..32).unwrap_or_default(), 16).context("bad hash")?;
    let hex = format!("{:032x}", bits & !(0xf << 76 | 0x3 << 62) | 5 << 76 | 2 << 62);
    Ok([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
}

fn random_bytes(count: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    let filled = File::open("/dev/urandom").and_then(|mut source| source.read_exact(&mut bytes));
    filled.context("cannot read /dev/urandom").map(|()| bytes)
}

fn random_text(length: usize) -> Result<String> {
    const BASE64: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if length > MAX_RANDOM_CHARACTERS {
        bail!("random text cannot be longer than {MAX_RANDOM_CHARACTERS} characters");
    }
    Ok(random_bytes(length)?
        .into_iter()
        .map(|byte| char::from(BASE64[usize::from(byte % 64)]))
        .collect())
}

/// Salt's guess from the first bytes, or `None` for what is not a file that can be read.
fn is_binary(path: &Path, sample: usize) -> Option<bool> {
    let head = pinch_textfile::read_head(path.is_file().then_some(path)?, sample).ok()?;
    Some(pinch_textfile::is_binary(&head))
}

/// A folder and all that is below it. Links are followed, but no folder is entered twice.
fn list_files(root: PathBuf) -> Result<Vec<PathBuf>> {
    let (mut found, mut entered, mut next) = (vec![root], HashSet::new(), 0);
    while let Some(path) = found.get(next) {
        next += 1;
        let is_new =
            |folder: fs::Metadata| folder.is_dir() && entered.insert((folder.dev(), folder.ino()));
        if fs::metadata(path).is_ok_and(is_new) {
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            found.extend(entries.map(|entry| entry.path()).take(MAX_LISTED_FILES));
        }
        if found.len() > MAX_LISTED_FILES {
            bail!("{} holds more than {MAX_LISTED_FILES} files", found[0].display());
        }
    }
    found.sort();
    Ok(found)
}
