//! Filters that the host carries out, and those built on its randomness.

use pinch_twister::Twister;

use super::{Args, Builtin};
use crate::engine::{Engine, export_arguments};
use crate::error::{Result, fail};
use crate::value::{Export, Import, Value};

macro_rules! by_host {
    ($name:expr, $($known:literal)*) => {
        match $name {
            $($known => Some((|engine, subject, args| ask(engine, $known, subject, args)) as Builtin),)*
            _ => None,
        }
    };
}

pub fn filter(name: &str) -> Option<Builtin> {
    Some(match name {
        "date_format" => return filter("strftime"),
        "gen_mac" => |engine, prefix, args| {
            let mut random = args.none().and_then(|()| twister(engine, None))?;
            let [a, b, c] = [0; 3].map(|_| random.below(256));
            Ok(format!("{}:{a:02X}:{b:02X}:{c:02X}", &*prefix.to_text()?).into())
        },
        "rand_str" => return filter("random_hash"),
        "random" => |engine, items, args| match args.none().and_then(|()| items.to_vec())? {
            items if items.is_empty() => {
                Ok(engine.undefined("No random item, sequence was empty."))
            }
            items => Ok(items[twister(engine, None)?.below(items.len())].clone()),
        },
        "random_sample" => |engine, items, args| {
            let [count, seed] = args.bind(["size", "seed"])?;
            sample(engine, items, count.size()?, seed.given())
        },
        "random_shuffle" => |engine, items, args| {
            sample(engine, items, items.length()?, args.optional("seed")?.given())
        },
        _ => {
            return by_host!(name,
                "base64_decode" "base64_encode" "file_hashsum" "get_uid" "hmac" "hmac_compute"
                "http_query" "is_bin_file" "is_empty" "is_text_file" "list_files" "md5" "random_hash"
                "random_str" "sha1" "sha256" "sha512" "strftime" "uuid" "which");
        }
    })
}

fn ask(engine: &Engine, name: &str, subject: &Value, args: Args) -> Result<Value> {
    let args = export_arguments(&args.after(subject), &mut Export::argument())?;
    Import::PLAIN.value(&engine.host.filter(name, args)?)
}

fn twister(engine: &Engine, seed: Option<Value>) -> Result<Twister> {
    let text_of = |name, subject: Value| ask(engine, name, &subject, Args::default())?.to_text();
    let seed = match seed {
        Some(seed) => text_of("sha512", seed)?,
        None => text_of("random_str", Value::Int(32))?,
    };
    // Python seeds with a string's bytes, followed by their SHA-512.
    let digest = text_of("sha512", Value::Str(seed.clone()))?;
    let byte = |at: usize| u8::from_str_radix(digest.get(at..at + 2)?, 16).ok();
    Ok(Twister::new(&seed.bytes().chain((0..).step_by(2).map_while(byte)).collect::<Vec<_>>()))
}

fn sample(engine: &Engine, items: &Value, count: usize, seed: Option<Value>) -> Result<Value> {
    let items = items.to_vec()?;
    if count > items.len() {
        fail!("Sample larger than population or is negative");
    }
    let picked = twister(engine, seed)?.sample(items.len(), count);
    Ok(picked.into_iter().map(|index| items[index].clone()).collect::<Vec<_>>().into())
}
