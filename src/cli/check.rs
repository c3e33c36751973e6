//! `pinch check`: would the agent start, and would the master have it?

use std::path::PathBuf;

use pinch_sdk::{Map, Result};

use super::display::print;
use super::options::Common;
use crate::config::{self, Config};
use crate::link::{self, Link};
use crate::loader::Loader;
use crate::{logging, runtime};

/// Prints each finding as it comes, since the last may take a while.
#[derive(Default)]
struct Report {
    failed: bool,
}

impl Report {
    fn line(&mut self, topic: &str, finding: Result<String>) -> Result<()> {
        self.failed |= finding.is_err();
        match finding {
            Ok(text) => print(&format!("ok       {topic}: {text}\n")),
            Err(error) => print(&format!("FAILED   {topic}: {error}\n")),
        }
    }

    fn warnings<'a>(
        &self,
        topic: &str,
        warnings: impl IntoIterator<Item = &'a String>,
    ) -> Result<()> {
        warnings.into_iter().try_for_each(|text| print(&format!("warning  {topic}: {text}\n")))
    }
}

pub fn run(common: &Common) -> Result<i32> {
    let mut report = Report::default();
    match Config::load(&common.config_dir(), common.overrides()) {
        Ok(config) => {
            logging::init(&config, common.log_level.as_deref());
            check_configuration(&mut report, &config)?;
            check_modules(&mut report, &config)?;
            check_link(&mut report, &config)?;
        }
        Err(error) => report.line("configuration", Err(error))?,
    }
    Ok(report.failed.into())
}

fn check_configuration(report: &mut Report, config: &Config) -> Result<()> {
    report.line(
        "configuration",
        Ok(format!("{}, with the id '{}'", config.dir.display(), config.id)),
    )?;
    report.warnings("configuration", &config.warnings)?;
    match config::read_yaml_file(&config.static_grains_file()) {
        Ok(_) => Ok(()),
        Err(error) => report.line("static grains", Err(error)),
    }
}

fn check_modules(report: &mut Report, config: &Config) -> Result<()> {
    let (loader, warnings) = Loader::new(config);
    let (index, files) = (loader.index(), loader.report());
    let count = |state| {
        files
            .values()
            .filter(|row| row.get("state").and_then(|found| found.as_str()) == Some(state))
            .count()
    };
    let summary = format!(
        "{} available, {} disabled, {} unfit",
        count("available"),
        count("disabled"),
        count("unfit")
    );
    let usable = !files.is_empty() && index.damage().next().is_none();
    report.line(
        "modules",
        if usable { Ok(summary) } else { Err(pinch_sdk::Error::failed(summary)) },
    )?;
    report.warnings("modules", warnings.iter().chain(&index.policy.unknown_names))
}

/// Makes no key: a device whose image is still to be cloned must not get one.
fn check_link(report: &mut Report, config: &Config) -> Result<()> {
    if !config.uses_master() {
        return report.line("master", Ok("none is used".into()));
    }
    let key = config.get::<PathBuf>("pki_dir").join("minion.pem");
    if matches!(key.try_exists(), Ok(false)) {
        report
            .warnings("keys", [&format!("{} will be made when the agent starts", key.display())])?;
        let reached = runtime::block_on(link::reach(config));
        return report.line("master", reached.map(|address| format!("{address} answers")));
    }
    let link = match Link::new(config) {
        Ok(link) => link,
        Err(error) => return report.line("keys", Err(error)),
    };
    report.line("keys", Ok(key.display().to_string()))?;
    let accepted = |status: Map| {
        format!("{} accepts this minion's key", status.get_str("address").unwrap_or_default())
    };
    report.line("master", runtime::block_on(link.sign_in()).map(|()| accepted(link.status())))
}
