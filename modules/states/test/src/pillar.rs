//! `test.check_pillar`.

use pinch_sdk::prelude::*;

type Keys = Option<OneOrMany<String>>;

/// Fails unless the named pillar keys exist and have the named types.
#[state(example = "wifi: {test.check_pillar: [string: wifi:psk, failhard: true]}")]
pub fn check_pillar(
    sys: &Inspect,
    _name: Value,
    present: Keys,
    boolean: Keys,
    integer: Keys,
    string: Keys,
    listing: Keys,
    dictionary: Keys,
    /// Also list the keys that passed.
    #[arg(default = false)]
    verbose: bool,
) -> Result<Plan> {
    // Each with the types that pass, and Python's name for them, which Salt's comments show.
    let checks = [
        (present, &[][..], "None"),
        (boolean, &["bool"], "<class 'bool'>"),
        (integer, &["int", "bool"], "<class 'int'>"),
        (string, &["str"], "(<class 'str'>,)"),
        (listing, &["list"], "<class 'list'>"),
        (dictionary, &["dict"], "<class 'dict'>"),
    ];
    let (mut failures, mut passes) = (String::new(), String::new());
    for (keys, types, shown) in checks {
        for key in keys.iter().flat_map(|keys| keys.iter()) {
            match sys.pillar(key)?.unwrap_or_default() {
                Value::Null => failures += &format!("Pillar key \"{key}\" is missing.\n"),
                found if types.is_empty() || types.contains(&found.type_name()) => {
                    passes += &format!("- {key} ({shown})\n")
                }
                _ => failures += &format!("Pillar key \"{key}\" is not {shown}.\n"),
            }
        }
    }
    if failures.is_empty() && passes.is_empty() {
        return Err(Error::invalid("No pillar key was named to check."));
    }
    let result = Some(failures.is_empty());
    if verbose && !passes.is_empty() {
        failures += &format!("Those keys passed the check:\n{passes}");
    }
    Ok(Done { result, ..Done::new(failures) }.into())
}
