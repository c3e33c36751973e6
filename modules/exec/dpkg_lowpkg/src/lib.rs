//! Installed packages, as dpkg describes them.
#![forbid(unsafe_code)]

use pinch_sdk::clock;
use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;

pinch_sdk::module! {
    needs: [program("dpkg-query")],
    functions "lowpkg": [bin_pkg_info, file_dict, file_list, info, list_pkgs, unpurge],
}

/// Salt's name for each of dpkg's fields.
const FIELDS: [(&str, &str); 11] = [
    ("package", "Package"),
    ("architecture", "Architecture"),
    ("maintainer", "Maintainer"),
    ("source", "source:Package"),
    ("version", "Version"),
    ("section", "Section"),
    ("origin", "Origin"),
    ("homepage", "Homepage"),
    ("status", "db:Status-Abbrev"),
    ("install_date", "db-fsys:Last-Modified"),
    ("description", "Description"),
];
const BETWEEN_FIELDS: char = '\x1f';
const BETWEEN_PACKAGES: char = '\x1e';

fn query(sys: &Inspect, format: &str, packages: &[String]) -> Result<Output> {
    sys.probe(
        Command::new("dpkg-query").args(["--show", "--showformat", format, "--"]).args(packages),
    )
}

/// Returns the versions of these installed packages, or of all. Takes patterns.
#[function(example = "lowpkg.list_pkgs 'libc6*'")]
fn list_pkgs(sys: &Inspect, #[arg(rest)] packages: Vec<String>) -> Result<Value> {
    let output = query(sys, "${db:Status-Status} ${binary:Package} ${Version}\n", &packages)?;
    if !output.success() {
        sys.set_retcode(1);
        return Ok(format!("Error:  {}", output.stderr.text()).into());
    }
    let text = output.checked()?.stdout.text();
    let installed =
        text.lines().filter_map(|line| line.strip_prefix("installed ")?.split_once(' '));
    Ok(installed.collect::<Map>().into())
}

/// Describes these packages, or all that dpkg knows, whether installed or not. Takes patterns.
#[function(example = "lowpkg.info bash")]
fn info(
    sys: &Inspect,
    #[arg(rest)] packages: Vec<String>,
    /// Whether an unknown name is an error, or gives an empty answer.
    #[arg(keyword, default = true)]
    failhard: bool,
) -> Result<Map> {
    let format = FIELDS.map(|(_, field)| format!("${{{field}}}{BETWEEN_FIELDS}")).concat();
    let output = query(sys, &format!("{format}{BETWEEN_PACKAGES}"), &packages)?;
    match output.success() {
        false if failhard => bail!("Error getting packages information: {}", output.stderr.text()),
        false => {
            sys.set_retcode(1);
            Ok(Map::new())
        }
        true => {
            let text = output.checked()?.stdout.text();
            Ok(text.split_terminator(BETWEEN_PACKAGES).map(describe).collect())
        }
    }
}

fn describe(record: &str) -> (&str, Map) {
    let name = record.split(BETWEEN_FIELDS).next().unwrap_or_default();
    let mut info = Map::new();
    for ((key, _), text) in FIELDS.into_iter().zip(record.split(BETWEEN_FIELDS)) {
        let value = match (key, text.parse::<i64>()) {
            ("description", _) => format!("{text}\n"),
            ("install_date", Ok(time)) => clock::utc_time("%Y-%m-%dT%H:%M:%SZ", time),
            _ => text.trim().to_owned(),
        };
        info.insert(key, value);
    }
    info.insert("license", pinch_packages::licenses(name));
    info.retain(|_, value| value.is_truthy());
    (name, info)
}

/// Selects packages for installing that were selected for purging, and returns the changes.
#[function(example = "lowpkg.unpurge curl")]
fn unpurge(sys: &Modify, #[arg(rest)] packages: Vec<String>) -> Result<Map> {
    let doomed = || sys.query("pkg.list_pkgs", map! { "purge_desired" => true })?.parse::<Map>();
    let old = doomed()?;
    sys.call("pkg.set_selections", map! { "selection" => map! { "install" => packages } })?;
    Ok(pinch_packages::differences(&old, &doomed()?))
}

/// The same as `pkg.file_list`.
#[function(example = "lowpkg.file_list bash")]
fn file_list(sys: &Inspect, #[arg(rest)] packages: Vec<Value>) -> Result<Value> {
    ask_pkg(sys, "pkg.file_list", packages)
}

/// The same as `pkg.file_dict`.
#[function(example = "lowpkg.file_dict bash")]
fn file_dict(sys: &Inspect, #[arg(rest)] packages: Vec<Value>) -> Result<Value> {
    ask_pkg(sys, "pkg.file_dict", packages)
}

/// The same as `pkg.bin_pkg_info`.
#[function(example = "lowpkg.bin_pkg_info salt://debs/pump.deb")]
fn bin_pkg_info(
    sys: &Inspect,
    path: String,
    #[arg(default = "base")] saltenv: String,
) -> Result<Value> {
    sys.query("pkg.bin_pkg_info", list![path, saltenv])
}

/// Text in place of a mapping is a complaint.
fn ask_pkg(sys: &Inspect, function: &str, packages: Vec<Value>) -> Result<Value> {
    sys.query(function, packages)
        .inspect(|answer| sys.set_retcode(answer.as_str().is_some().into()))
}
