//! Which Salt, which Pinch and which system this is.

use std::fmt::Write;

use pinch_sdk::prelude::*;

/// Returns the Salt release whose behaviour Pinch follows.
#[function(example = "test.version")]
pub fn version() -> String {
    let [major, minor] = pinch_sdk::SALT_VERSION;
    format!("{major}.{minor}")
}

/// Returns the versions of Salt, Pinch and the system, by section.
#[function(example = "test.versions_information")]
pub fn versions_information(sys: &Inspect) -> Result<Map> {
    let joined = |grains: &[&str]| -> Result<String> {
        let values: Result<Vec<_>> = grains.iter().map(|name| sys.grain(name)).collect();
        Ok(values?.iter().flatten().map(Value::to_string).collect::<Vec<_>>().join(" "))
    };
    Ok(map! {
        "Salt Version" => map! { "Salt" => version() },
        "Pinch Version" => map! { "Pinch" => env!("CARGO_PKG_VERSION") },
        "System Versions" => map! {
            "dist" => joined(&["os", "osrelease", "oscodename"])?.to_lowercase(),
            "machine" => joined(&["cpuarch"])?,
            "release" => joined(&["kernelrelease"])?,
            "system" => joined(&["kernel"])?,
            "version" => joined(&["osfullname", "osrelease", "oscodename"])?,
        },
    })
}

/// Returns `test.versions_information` as text.
#[function(example = "test.versions_report")]
pub fn versions_report(sys: &Inspect) -> Result<String> {
    let mut report = String::new();
    for (section, versions) in versions_information(sys)? {
        let _ = writeln!(report, "{section}:");
        for (name, version) in versions.parse::<Map>()? {
            let _ = writeln!(report, "{:>14}: {version}", name.to_string());
        }
        report.push_str(" \n");
    }
    report.pop();
    Ok(report)
}

/// Another name of `test.versions_report`.
#[function(example = "test.versions")]
pub fn versions(sys: &Inspect) -> Result<String> {
    versions_report(sys)
}
