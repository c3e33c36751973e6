//! Builds the standard modules into a release executable, since `cargo run` and `cargo install`
//! build programs alone. Packages ship the modules as files and turn the `embed` feature off.

use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const KINDS: [&str; 5] = ["exec", "states", "grains", "beacons", "support"];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=PINCH_TARGET={}", env::var("TARGET")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (mut blob, mut table, mut code) = (Vec::new(), String::new(), String::new());
    if env::var("PROFILE")? == "release" && env::var_os("CARGO_FEATURE_EMBED").is_some() {
        println!("cargo::rerun-if-changed=modules\ncargo::rerun-if-changed=Cargo.lock");
        let modules = standard_modules()?;
        let built = build(&modules, &out.join("modules"))?;
        for (kind, name) in modules {
            let object = fs::read(built.join(format!("libpinch_{kind}_{name}.so")))?;
            write!(table, "({kind:?}, {name:?}, {}, {}),", blob.len(), object.len())?;
            blob.extend(object);
        }
        let file = out.join("modules.bin");
        fs::write(&file, &blob)?;
        let section =
            format!(".pushsection .pinch_modules,\"\",%progbits\n.incbin {file:?}\n.popsection");
        writeln!(code, "std::arch::global_asm!({section:?}, options(raw));")?;
    }
    let mut hash = DefaultHasher::new();
    hash.write(&blob);
    writeln!(code, "pub const BUILD: &str = \"{:016x}\";", hash.finish())?;
    writeln!(code, "pub static MODULES: &[(&str, &str, u64, u64)] = &[{table}];")?;
    Ok(fs::write(out.join("embedded.rs"), code)?)
}

fn standard_modules() -> Result<Vec<(&'static str, String)>> {
    let mut modules = Vec::new();
    for kind in KINDS {
        for folder in fs::read_dir(Path::new("modules").join(kind)).into_iter().flatten() {
            modules.push((kind, folder?.file_name().to_string_lossy().into_owned()));
        }
    }
    modules.sort();
    Ok(modules)
}

/// Returns the folder that holds the objects.
fn build(modules: &[(&str, String)], target_dir: &Path) -> Result<PathBuf> {
    let target = env::var("TARGET")?;
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["build", "--locked", "--profile", "embedded", "--target", &target, "--target-dir"]);
    cargo.arg(target_dir).env_remove("RUSTC_WORKSPACE_WRAPPER");
    cargo.args(modules.iter().map(|(kind, name)| format!("--package=pinch-{kind}-{name}")));
    if !cargo.status()?.success() {
        return Err("the standard modules did not build".into());
    }
    Ok(target_dir.join(target).join("embedded"))
}
