//! Small computations and random values.

use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use pinch_sdk::prelude::*;
use sha2::Digest;

/// Python refuses to print numbers much longer than this one.
const LAST_FIBONACCI: u16 = 20_000;
/// A long number is a list of these, the lowest first.
const LIMB: u64 = 10u64.pow(18);

/// Returns a Fibonacci number, and the seconds that it took. One beyond 63 bits is text.
#[function(example = "test.fib 50")]
pub fn fib(
    /// Which one, up to 20000.
    num: u16,
) -> Result<Vec<Value>> {
    if num > LAST_FIBONACCI {
        return Err(Error::invalid(format!("test.fib goes up to {LAST_FIBONACCI}")));
    }
    let began = Instant::now();
    let (mut current, mut next) = (vec![0], vec![1]);
    for _ in 0..num {
        add(&mut current, &next);
        std::mem::swap(&mut current, &mut next);
    }
    let digits: String = current.iter().rev().map(|limb| format!("{limb:018}")).collect();
    let number = digits.parse().map_or_else(|_| digits.trim_start_matches('0').into(), Value::Int);
    Ok(list![number, began.elapsed().as_secs_f64()])
}

/// `addend` must have at least as many limbs as `sum`.
fn add(sum: &mut Vec<u64>, addend: &[u64]) {
    sum.resize(addend.len(), 0);
    let mut carry = 0;
    for (limb, other) in sum.iter_mut().zip(addend) {
        let total = *limb + other + carry;
        (*limb, carry) = (total % LIMB, total / LIMB);
    }
    sum.extend((carry > 0).then_some(carry));
}

/// Returns the Collatz sequence from a number down to 2, and the seconds that it took.
#[function(example = "test.collatz 27")]
pub fn collatz(start: u32) -> Result<Vec<Value>> {
    if start == 0 {
        return Err(Error::invalid("test.collatz would never end from 0"));
    }
    let began = Instant::now();
    // No sequence from a 32-bit number passes 63 bits.
    let (mut number, mut halved, mut steps) = (i64::from(start), false, Vec::new());
    while number != 1 {
        // Python's division gives a float.
        steps.push(if halved { Value::Float(number as f64) } else { Value::Int(number) });
        halved |= number % 2 == 0;
        number = if number % 2 == 0 { number / 2 } else { number * 3 + 1 };
    }
    Ok(list![steps, began.elapsed().as_secs_f64()])
}

/// Returns the hash of a random number. It is too easily guessed to be a secret.
#[function(example = "test.random_hash hash_type=sha512")]
pub fn random_hash(
    sys: &Inspect,
    /// The largest number.
    #[arg(default = 9_999_999_999_i64)]
    size: u64,
    /// `md5`, `sha1`, `sha224`, `sha256`, `sha384` or `sha512`, in place of the option `hash_type`.
    hash_type: Option<String>,
) -> Result<String> {
    let hash_type = hash_type.map_or_else(|| sys.option("hash_type"), Ok)?;
    let number = random_up_to(size).to_string();
    let digest = match hash_type.as_str() {
        "md5" => md5::Md5::digest(number).to_vec(),
        "sha1" => sha1::Sha1::digest(number).to_vec(),
        "sha224" => sha2::Sha224::digest(number).to_vec(),
        "sha256" => sha2::Sha256::digest(number).to_vec(),
        "sha384" => sha2::Sha384::digest(number).to_vec(),
        "sha512" => sha2::Sha512::digest(number).to_vec(),
        other => return Err(Error::invalid(format!("there is no hash type '{other}'"))),
    };
    Ok(digest.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// An older name of `test.random_hash`.
#[function(example = "test.rand_str")]
pub fn rand_str(
    sys: &Inspect,
    #[arg(default = 9_999_999_999_i64)] size: u64,
    hash_type: Option<String>,
) -> Result<String> {
    random_hash(sys, size, hash_type)
}

pub fn random_up_to(largest: u64) -> u64 {
    // The standard library seeds its hashers from the kernel.
    RandomState::new().hash_one(()) % largest.saturating_add(1)
}
