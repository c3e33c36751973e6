//! Random text, numbers and choices.
#![forbid(unsafe_code)]

use std::fs::File;
use std::io::Read;

use pinch_sdk::prelude::*;
use pinch_twister::Twister;

pinch_sdk::module! {
    functions "random": [get_str, hash, rand_int, sample, seed, shadow_hash, shuffle, str_encode]
}

const LONGEST_TEXT: usize = 1 << 20;

fn entropy(count: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    let filled = File::open("/dev/urandom").and_then(|mut source| source.read_exact(&mut bytes));
    filled.context("cannot read /dev/urandom").map(|()| bytes)
}

/// As Python's `random.seed` leaves it.
fn generator(sys: &Inspect, seed: Option<Value>) -> Result<Twister> {
    let key = match seed {
        None => entropy(32)?,
        Some(Value::Int(number)) => number.unsigned_abs().to_be_bytes().into(),
        Some(Value::Str(text)) => {
            let digest = hash(sys, Value::from(&text), "sha512".into())?.to_string();
            let byte = |at: usize| u8::from_str_radix(digest.get(at..at + 2)?, 16).ok();
            text.bytes().chain((0..).step_by(2).map_while(byte)).collect()
        }
        Some(other) => return Err(other.mismatch("a whole number or text as the seed")),
    };
    Ok(Twister::new(&key))
}

/// A number from `least` to `most`, drawn as Python draws it.
fn between(mut generator: Twister, least: i64, most: i64) -> Result<i64> {
    let count = u64::try_from(i128::from(most) - i128::from(least) + 1).unwrap_or(0);
    if count == 0 {
        return Err(Error::invalid(format!("cannot choose a number from {least} to {most}")));
    }
    let mut below = |bound: u32| generator.below(bound as usize) as u64;
    loop {
        let drawn = match u32::try_from(count) {
            Ok(count) => below(count),
            Err(_) => below(u32::MAX) | below(u32::MAX) >> count.leading_zeros() << 32,
        };
        if drawn < count {
            return Ok(least.wrapping_add_unsigned(drawn));
        }
    }
}

/// Returns the hash of a value in hexadecimal.
#[function(example = "random.hash 'some text' sha256")]
fn hash(
    sys: &Inspect,
    value: Value,
    /// `md5`, `sha1`, `sha224`, `sha256`, `sha384` or `sha512`.
    #[arg(default = "sha512")]
    algorithm: String,
) -> Result<Value> {
    sys.query("hashutil.digest", list![value, algorithm])
}

/// Returns a value in base64.
#[function(example = "random.str_encode 'some text'")]
fn str_encode(
    sys: &Inspect,
    value: Value,
    /// As in Salt, only `base64` works.
    #[arg(default = "base64")]
    encoder: String,
) -> Result<Value> {
    if encoder != "base64" {
        return Err(Error::invalid("You must specify a valid encoder: base64"));
    }
    sys.query("hashutil.base64_b64encode", list![value])
}

/// The kinds of character to choose from.
#[derive(ArgumentGroup)]
struct Kinds {
    #[arg(default = true)]
    lowercase: bool,
    #[arg(default = true)]
    uppercase: bool,
    #[arg(default = true)]
    digits: bool,
    #[arg(default = true)]
    punctuation: bool,
    #[arg(default = false)]
    whitespace: bool,
    /// All of these kinds, whatever else is given.
    #[arg(default = false)]
    printable: bool,
}

impl Kinds {
    fn has(&self, character: char) -> bool {
        let is_wanted = match character {
            'a'..='z' => self.lowercase,
            'A'..='Z' => self.uppercase,
            '0'..='9' => self.digits,
            '\t'..='\r' | ' ' => self.whitespace,
            other if other.is_ascii_punctuation() => self.punctuation,
            _ => return false,
        };
        is_wanted || self.printable
    }
}

/// Returns random text that is fit for a password.
#[function(example = "random.get_str 32 punctuation=False")]
fn get_str(
    /// At most 1,048,576.
    #[arg(default = 20)]
    length: usize,
    /// The characters to choose from, in place of the kinds.
    chars: Option<String>,
    #[arg(group)] kinds: Kinds,
) -> Result<String> {
    let alphabet: Vec<char> = match chars.filter(|chars| !chars.is_empty() && !kinds.printable) {
        Some(chars) => chars.chars().collect(),
        None => ('\0'..='~').filter(|character| kinds.has(*character)).collect(),
    };
    if alphabet.is_empty() {
        return Err(Error::invalid("there are no characters to choose from"));
    }
    if length > LONGEST_TEXT {
        return Err(Error::invalid(format!("the length is at most {LONGEST_TEXT}")));
    }
    // With 64 bits for each character, the remainder's bias is beyond measuring.
    let pick =
        |bytes: &[u8; 8]| alphabet[(u64::from_ne_bytes(*bytes) % alphabet.len() as u64) as usize];
    Ok(entropy(length * 8)?.as_chunks().0.iter().map(pick).collect())
}

/// Returns a password hash for `/etc/shadow`.
#[function(example = "random.shadow_hash password='correct horse'")]
fn shadow_hash(
    sys: &Inspect,
    /// Random by default.
    crypt_salt: Option<String>,
    /// By default, a random one that nobody knows.
    password: Option<String>,
    /// `sha512` or `sha256`.
    #[arg(default = "sha512")]
    algorithm: String,
) -> Result<Value> {
    let unknown = || sys.query("random.get_str", Args::default());
    let password = password.map_or_else(unknown, |password| Ok(password.into()))?;
    sys.query("shadow.gen_password", list![password, crypt_salt, algorithm])
}

/// Returns a whole number from `start` to `end`, both included.
#[function(example = "random.rand_int 1 60")]
fn rand_int(
    sys: &Inspect,
    #[arg(default = 1)] start: i64,
    #[arg(default = 10)] end: i64,
    /// A whole number or text. One seed always gives one result, the same as in Salt.
    seed: Option<Value>,
) -> Result<i64> {
    between(generator(sys, seed)?, start, end)
}

/// Returns a number below `range` that is always the same for this minion, and as in Salt.
#[function(example = "random.seed 60")]
fn seed(
    sys: &Inspect,
    #[arg(default = 10)] range: i64,
    /// A seed, in place of the minion's id.
    hash: Option<Value>,
) -> Result<i64> {
    let seed = if hash.is_some() { hash } else { sys.grain("id")? };
    between(generator(sys, seed)?, 0, range.saturating_sub(1))
}

/// Returns `size` of the items of a list, or of the characters of text.
#[function(example = "random.sample '[a, b, c]' 2")]
fn sample(
    sys: &Inspect,
    value: Value,
    size: usize,
    /// Text. One seed always gives one result, the same as in Salt.
    seed: Option<Value>,
) -> Result<Value> {
    let items = items_of(value)?;
    if size > items.len() {
        return Err(Error::invalid("Sample larger than population"));
    }
    let seed = seed.map(|seed| hash(sys, seed, "sha512".into())).transpose()?;
    Ok(generator(sys, seed)?.sample(items.len(), size).into_iter().map(|at| &items[at]).collect())
}

/// Returns the items of a list in a random order.
#[function(example = "random.shuffle '[a, b, c]'")]
fn shuffle(
    sys: &Inspect,
    value: Value,
    /// Text. One seed always gives one result, the same as in Salt.
    seed: Option<Value>,
) -> Result<Value> {
    let items = items_of(value)?;
    let size = items.len();
    sample(sys, Value::List(items), size, seed)
}

fn items_of(value: Value) -> Result<Vec<Value>> {
    match value {
        Value::Str(text) => Ok(text.chars().map(|it| String::from(it).into()).collect()),
        other => other.parse(),
    }
}
