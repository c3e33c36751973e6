//! `file.patch`.

use pinch_sdk::Binder;
use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;

use super::install::Wanted;
use super::origin::Origin;
use super::{pending, prefixed};
use crate::content::Content;
use crate::functions::outcome;
use crate::patcher::{self, Words};
use crate::path::Name;
use crate::source::Template;

#[derive(ArgumentGroup)]
pub struct Patch {
    /// The file to patch, or the folder of the files that the patch names.
    name: Name,
    /// The patch: a URL or a path, as for `file.managed`.
    source: Option<Value>,
    source_hash: Option<String>,
    source_hash_name: Option<String>,
    #[arg(default = false)]
    skip_verify: bool,
    /// `jinja`, if the patch is a template.
    template: Option<Value>,
    context: Option<Value>,
    defaults: Option<Value>,
    /// Options of `patch`, other than `-N`, `-r` and `-o`.
    #[arg(default = "")]
    options: Words,
    /// Where to save the hunks that do not apply.
    reject_file: Option<Name>,
    /// How many leading folders to drop from the names in the patch.
    strip: Option<u32>,
}

/// Applies a patch, unless it is applied already. Nothing changes unless all of it applies.
#[state(example = "/opt/app: {file.patch: [source: salt://fix.patch, strip: 1]}")]
pub fn patch(sys: &Inspect, #[arg(group)] mut args: Patch) -> Result<Plan> {
    args.validate()?;
    let (patch, name) = (args.fetch(sys)?, args.name.clone());
    let Words(mut options) = args.options;
    // Before the user's own, so that a `-p` among those wins.
    options.splice(..0, args.strip.map(|count| format!("-p{count}")));
    // First, where no option of the user's can take `--dry-run` for its value.
    let with = |options: &[String], own: &[&str]| {
        let all: Vec<_> = own.iter().map(|&o| o.into()).chain(options.iter().cloned()).collect();
        patcher::command(&name, &patch, &all)
    };
    let trial = sys.probe(with(&options, &["--dry-run"])?)?;
    if trial.success() {
        let command = with(&options, &[])?;
        let forecast = pending("The patch would be applied", outcome(&trial));
        return Ok(Plan::with_forecast(forecast, move |sys| {
            let output = sys.run(command)?;
            patcher::sync(&name);
            let done = match output.success() {
                true => Done::new("Patch successfully applied"),
                false => Done::failed("Failed to apply patch"),
            };
            Ok(done.with_changes(outcome(&output)))
        }));
    } else if trial.retcode != 1 && !trial.stderr.bytes.is_empty() {
        return Ok(Plan::fail(trial.stderr.text()));
    }
    if sys.probe(with(&reversed(&options), &["--dry-run", "--force"])?)?.success() {
        return Ok(Plan::keep("Patch was already applied"));
    }
    let failure = Done::failed(complaint(&trial, args.reject_file.is_some()));
    let Some(rejects) = args.reject_file else { return Ok(failure.into()) };
    // With its output sent elsewhere, it writes nothing but the rejects.
    let command = with(&options, &["-o", "-", "-r", rejects.as_str()])?.output_limit(0);
    Ok(Plan::with_forecast(failure.clone(), move |sys| sys.run(command).map(|_| failure)))
}

fn reversed(options: &[String]) -> Vec<String> {
    let is_reverse = |option: &&String| matches!(option.as_str(), "-R" | "--reverse");
    let mut others: Vec<_> = options.iter().filter(|option| !is_reverse(option)).cloned().collect();
    others.extend((others.len() == options.len()).then(|| "-R".into()));
    others
}

fn complaint(trial: &Output, saves_rejects: bool) -> String {
    let mut text =
        "Patch would not apply cleanly, no changes made. Results of dry-run are below.".to_owned();
    if !saves_rejects {
        text +=
            " Run state again using the reject_file option to save rejects to a persistent file.";
    }
    format!("{text}\n\n{}\n{}", trial.stdout.text(), trial.stderr.text()).trim_end().into()
}

impl Patch {
    fn validate(&self) -> Result<()> {
        const RESERVED: [&str; 6] = ["-N", "--forward", "-r", "--reject-file", "-o", "--output"];
        let name = &self.name;
        if !name.is_absolute() {
            bail!("{name} is not an absolute path");
        } else if !name.exists() {
            bail!("{name} does not exist");
        }
        match &self.reject_file {
            Some(file) if !file.is_absolute() => bail!("'{file}' is not an absolute path"),
            Some(file) if !file.folder().is_dir() => bail!(
                "Parent directory for reject_file '{file}' either does not exist, or is not a directory"
            ),
            _ => {}
        }
        let is_reserved = |option: &&str| RESERVED.iter().any(|start| option.starts_with(start));
        let refused: Vec<_> =
            self.options.0.iter().map(String::as_str).filter(is_reserved).collect();
        if !refused.is_empty() {
            bail!("The following CLI options are not allowed: {}", refused.join(", "));
        }
        Ok(())
    }

    fn fetch(&mut self, sys: &Inspect) -> Result<Content> {
        let origin = map! {
            "source" => self.source.take(),
            "source_hash" => self.source_hash.take(),
            "source_hash_name" => self.source_hash_name.take(),
            "skip_verify" => self.skip_verify,
        };
        let origin = Origin::bind(&mut Binder::new("patch", origin.into()))?;
        if !origin.is_given() {
            bail!("file.patch needs a source");
        }
        let template =
            Template::new(self.template.as_ref(), self.defaults.as_ref(), self.context.as_ref())?;
        // The patch goes into no file, whose name or checksum could count.
        let nowhere = Name::from("");
        let chosen = origin.choose(sys, &nowhere)?;
        match origin.wanted(sys, chosen, &nowhere, template.as_ref(), true) {
            Ok(Wanted::Source { content, .. }) => Ok(content),
            Ok(_) => bail!("The patch could not be fetched"),
            Err(error) => Err(prefixed("Unable to manage file", error)),
        }
    }
}
