//! Runs a fetched script from a copy that only its user can read.

use std::fs::{self, File, OpenOptions, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use pinch_sdk::fs::TEMPORARY_PREFIX;
use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;
use pinch_sdk::users::User;

use crate::execute::{self, execute};
use crate::line::Line;
use crate::options::Options;
use crate::report::Outcome;
use crate::template::{Renderer, Template};

/// The most bytes of a script that is a template, since that is held in memory.
const TEMPLATE_LIMIT: u64 = 16 << 20;
/// Runs a script that outlives its job, and removes it afterwards.
const THEN_REMOVE: &str = r#"trap '/bin/rm -f -- "$0"' EXIT; trap exit HUP INT TERM; "$0" "$@""#;

pub struct Script {
    source: String,
    args: Vec<String>,
    /// For a template.
    variables: Map,
    /// Its `cmd` holds the source until the copy exists.
    pub options: Options,
}

impl Script {
    pub fn bind(function: &'static str, mut keywords: Map) -> Result<Self> {
        let mut take = |name| keywords.remove(name).unwrap_or_default();
        let source: String = take("source").parse().context("source")?;
        let args = match take("args") {
            Value::Null => Vec::new(),
            list @ Value::List(_) => list.parse().context("args")?,
            text => split_words(&text.parse::<String>().context("args")?)?,
        };
        keywords.insert("cmd", &source);
        keywords.get_or_insert("redirect_stderr", false);
        let mut options = Options::from_keywords(function, keywords)?;
        let mut variables = Map::new();
        if options.template != Template::None {
            variables = std::mem::take(&mut options.kwargs);
            let context = variables.remove("context").filter(Value::is_truthy);
            variables.extend(context.map_or(Ok(Map::new()), Value::parse).context("context")?);
        }
        Ok(Self { source, args, variables, options })
    }

    /// What `cmd.run_all` returns, with `cache_error` if there is no such script.
    pub fn run(mut self, sys: &Modify) -> Result<Map> {
        let found =
            sys.support("fileclient.url", list![&self.source, self.options.saltenv(sys)?])?;
        let Some(original) = found.parse::<Option<PathBuf>>()? else {
            let mut result = Map::from(Outcome { retcode: Some(1), ..Outcome::default() });
            result.insert("cache_error", true);
            return Ok(result);
        };
        let mut content = self.content(sys, &original)?;
        let user = execute::user(sys, &self.options)?;
        let place = self.folder(sys, user.as_ref())?.join(self.name_of_copy());
        let copy = PrivateCopy::new(sys, &place, &mut content, user.as_ref())?;

        self.aim_at(sys, &place)?;
        let outlives_job = self.options.bg;
        let outcome = execute(sys, self.options)?;
        if outlives_job {
            copy.leave();
        }
        Ok(outcome.into())
    }

    fn content(&mut self, sys: &Inspect, original: &Path) -> Result<Box<dyn Read>> {
        let attempt = || format!("cannot read {}", original.display());
        let file = File::open(original).with_context(attempt)?;
        if !file.metadata().with_context(attempt)?.is_file() {
            bail!("{} is not a regular file", original.display());
        }
        if self.options.template == Template::None {
            return Ok(Box::new(file));
        }
        let mut bytes = Vec::new();
        (&file).take(TEMPLATE_LIMIT + 1).read_to_end(&mut bytes).with_context(attempt)?;
        // As in Salt, a compiled program is no template.
        if str::from_utf8(&bytes).is_err_and(|error| error.error_len().is_some()) {
            return Ok(Box::new(io::Cursor::new(bytes).chain(file)));
        }
        if bytes.len() as u64 > TEMPLATE_LIMIT {
            bail!("{} is too large for a template: the limit is 16 MiB", original.display());
        }
        let renderer = Renderer::new(sys, &self.options, std::mem::take(&mut self.variables))?;
        let path = self.path().strip_prefix("salt://");
        Ok(Box::new(io::Cursor::new(renderer.render(&String::from_utf8_lossy(&bytes), path)?)))
    }

    /// The source without its query.
    fn path(&self) -> &str {
        self.source.split('?').next().unwrap_or_default()
    }

    /// `cwd`, as in Salt, which is the way round a temporary folder that is mounted `noexec`.
    fn folder(&self, sys: &Inspect, user: Option<&User>) -> Result<PathBuf> {
        let has_cwd = self.options.cwd.as_ref().is_some_and(|cwd| !cwd.as_os_str().is_empty());
        // In the background the user removes the copy, and may have no right to in `cwd`.
        if has_cwd && !(self.options.bg && user.is_some()) {
            return execute::folder(sys, &self.options, user);
        }
        Ok(temporary_folder())
    }

    /// It keeps the extension, which some interpreters go by.
    fn name_of_copy(&self) -> String {
        let extension = Path::new(self.path()).extension().and_then(|extension| extension.to_str());
        let extension = extension.map(|extension| format!(".{extension}")).unwrap_or_default();
        private_name() + &extension
    }

    /// Makes the options those of a plain command that runs the copy.
    fn aim_at(&mut self, sys: &Inspect, copy: &Path) -> Result<()> {
        let copy: String = Value::from(copy).parse().context("the script's folder")?;
        let options = &mut self.options;
        let through_shell = self.args.is_empty() && execute::uses_shell(sys, options)?;
        let mut words = match (options.bg, through_shell) {
            (true, true) => vec![THEN_REMOVE.into(), copy],
            (true, false) => vec!["/bin/sh".into(), "-c".into(), THEN_REMOVE.into(), copy],
            (false, true) => vec![format!("'{}'", copy.replace('\'', r"'\''"))],
            (false, false) => vec![copy],
        };
        words.append(&mut self.args);
        (options.cmd, options.python_shell) = (Line::Words(words), Some(through_shell));
        if std::mem::replace(&mut options.template, Template::None) != Template::None {
            (options.pillar, options.pillarenv) = (None, None);
        }
        Ok(())
    }
}

/// Runs the interpreter that is the command of `options` on a private file with `code`.
pub fn run_code(sys: &Modify, mut options: Options, code: &str, args: Vec<String>) -> Result<Map> {
    if options.bg {
        return Err(Error::invalid("code cannot run with bg=True: its file would be gone"));
    }
    let place = temporary_folder().join(private_name());
    let user = execute::user(sys, &options)?;
    let _copy = PrivateCopy::new(sys, &place, &mut code.as_bytes(), user.as_ref())?;
    let words = [options.cmd.joined(), place.to_string_lossy().into_owned()];
    options.cmd = Line::Words(words.into_iter().chain(args).collect());
    Ok(execute(sys, options)?.into())
}

fn temporary_folder() -> PathBuf {
    std::path::absolute(std::env::temp_dir()).unwrap_or_else(|_| "/tmp".into())
}

fn private_name() -> String {
    let random = RandomState::new().hash_one(std::process::id());
    format!("{TEMPORARY_PREFIX}{random:016x}")
}

/// Removes its file when dropped.
struct PrivateCopy<'a>(Option<&'a Path>);

impl<'a> PrivateCopy<'a> {
    fn new(
        sys: &Inspect,
        path: &'a Path,
        content: &mut dyn Read,
        user: Option<&User>,
    ) -> Result<Self> {
        sys.will_stage(path);
        Self::write(path, content, user)
            .with_context(|| format!("cannot copy the script to {}", path.display()))
    }

    fn write(path: &'a Path, content: &mut dyn Read, user: Option<&User>) -> io::Result<Self> {
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
        let copy = Self(Some(path));
        io::copy(content, &mut file)?;
        file.set_permissions(Permissions::from_mode(0o500))?;
        if let Some(user) = user {
            fchown(&file, Some(user.uid), None)?;
        }
        Ok(copy)
    }

    fn leave(mut self) {
        self.0 = None;
    }
}

impl Drop for PrivateCopy<'_> {
    fn drop(&mut self) {
        // The script may have removed itself.
        let _ = self.0.map(fs::remove_file);
    }
}
