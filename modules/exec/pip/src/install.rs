//! `pip.install` and `pip.uninstall`.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;
use pinch_tooling::{Commas, redact, report, warn_of_terminal};

use crate::pip::{Pip, Place, Variables};
use crate::requirement::with_commas;
use crate::requirement_files::RequirementFiles;

/// The `extra_args` argument: words, and mappings from an option to its value.
pub struct ExtraArgs(Vec<String>);

impl FromValue for ExtraArgs {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Self> {
        let mut words = Vec::new();
        for item in value.parse::<OneOrMany<Value>>()?.0 {
            let Value::Map(options) = item else {
                words.push(item.parse()?);
                continue;
            };
            for (option, value) in options {
                words.extend([option.parse()?, value.parse()?]);
            }
        }
        Ok(Self(words))
    }
}

#[derive(ArgumentGroup)]
pub struct Connection {
    /// A file for pip to log to.
    log: Option<String>,
    /// In place of the minion's `proxy_host`. `False` is none.
    proxy: Option<Value>,
    /// Seconds to wait for a server.
    timeout: Option<u32>,
}

impl Connection {
    fn options(&self, sys: &Inspect) -> Result<Options> {
        let mut options = Options::default();
        options.value("--log", self.log.as_deref());
        options.value("--timeout", self.timeout.map(|seconds| seconds.to_string()).as_deref());
        let proxy = match &self.proxy {
            Some(Value::Bool(false)) => None,
            Some(proxy) if proxy.is_truthy() => Some(proxy.to_string()),
            _ => minion_proxy(sys)?,
        };
        options.url("--proxy", "PIP_PROXY", proxy.as_deref());
        Ok(options)
    }
}

fn minion_proxy(sys: &Inspect) -> Result<Option<String>> {
    let pair = |first: &str, second: &str| -> Result<Option<String>> {
        let (first, second): (Value, Value) = (sys.option(first)?, sys.option(second)?);
        Ok((first.is_truthy() && second.is_truthy()).then(|| format!("{first}:{second}")))
    };
    let account =
        pair("proxy_username", "proxy_password")?.map(|account| account + "@").unwrap_or_default();
    Ok(pair("proxy_host", "proxy_port")?.map(|server| format!("http://{account}{server}")))
}

/// Options for pip.
#[derive(Default)]
pub struct Options {
    words: Vec<String>,
    variables: Vec<(&'static str, String)>,
}

impl Options {
    fn flag(&mut self, option: &str, is_on: bool) {
        self.words.extend(is_on.then(|| option.into()));
    }

    fn value(&mut self, option: &str, value: Option<&str>) {
        self.words.extend(
            value.filter(|value| !value.is_empty()).map(|value| format!("{option}={value}")),
        );
    }

    fn values(&mut self, option: &str, values: &Commas) {
        values.0.iter().for_each(|value| self.value(option, Some(value)));
    }

    /// Any user can read a program's arguments, so a URL with a password goes by a variable.
    fn url(&mut self, option: &str, variable: &'static str, url: Option<&str>) {
        match url {
            Some(url) if url.contains('@') => self.variables.push((variable, url.into())),
            _ => self.value(option, url),
        }
    }

    pub fn indexes(
        &mut self,
        index_url: Option<&str>,
        extra_index_url: Option<&str>,
    ) -> Result<()> {
        if let Some(url) = [index_url, extra_index_url]
            .into_iter()
            .flatten()
            .find(|url| !url.is_empty() && !is_url(url))
        {
            bail!("'{}' is not a valid URL", redact(url));
        }
        self.url("--index-url", "PIP_INDEX_URL", index_url);
        self.url("--extra-index-url", "PIP_EXTRA_INDEX_URL", extra_index_url);
        Ok(())
    }

    pub fn add_to(&self, command: Command) -> Command {
        self.variables
            .iter()
            .fold(command.args(&self.words), |command, (name, value)| command.env(name, value))
    }
}

fn is_url(text: &str) -> bool {
    text.split_once(':')
        .is_some_and(|(scheme, _)| matches!(scheme, "http" | "https" | "ftp" | "file"))
}

#[derive(ArgumentGroup)]
pub struct Installing {
    /// Requirements files: paths or `salt://` URLs.
    pub requirements: Commas,
    /// A virtual environment, or the path of a pip or a Python. By default, the system's `python3`.
    pub bin_env: Option<String>,
    /// Not supported, like the other options that pip has dropped.
    _use_wheel: Unsupported,
    _no_use_wheel: Unsupported,
    #[arg(group)]
    connection: Connection,
    /// Folders, or URLs with `#egg=`, to install in place.
    pub editable: Commas,
    /// Folders or pages with packages.
    find_links: Commas,
    index_url: Option<String>,
    extra_index_url: Option<String>,
    #[arg(default = false)]
    no_index: bool,
    _mirrors: Unsupported,
    build: Option<String>,
    /// A folder to install to.
    target: Option<String>,
    _download: Unsupported,
    /// An older name of `cache_dir`.
    download_cache: Option<String>,
    /// The folder that editable packages are checked out to.
    source: Option<String>,
    #[arg(default = false)]
    pub upgrade: bool,
    #[arg(default = false)]
    pub force_reinstall: bool,
    #[arg(default = false)]
    pub ignore_installed: bool,
    /// For a checkout that is in the way: `s`witch, `i`gnore, `w`ipe or `b`ack up.
    exists_action: Option<String>,
    #[arg(default = false)]
    no_deps: bool,
    _no_install: Unsupported,
    _no_download: Unsupported,
    global_options: Commas,
    install_options: Commas,
    /// The user to run pip as.
    pub user: Option<String>,
    cwd: Option<PathBuf>,
    #[arg(default = false)]
    pub pre_releases: bool,
    /// The certificates to trust.
    cert: Option<String>,
    _allow_all_external: Unsupported,
    _allow_external: Unsupported,
    _allow_unverified: Unsupported,
    _process_dependency_links: Unsupported,
    pub saltenv: Option<String>,
    /// More environment variables.
    env_vars: Variables,
    #[arg(default = false)]
    use_vt: bool,
    /// Hosts whose certificates are not checked.
    trusted_host: Commas,
    #[arg(default = false)]
    no_cache_dir: bool,
    /// More words for pip, such as `--break-system-packages`.
    extra_args: ExtraArgs,
    cache_dir: Option<String>,
    /// Packages to build from source, or `:all:`.
    no_binary: Commas,
    #[arg(default = false)]
    pub disable_version_check: bool,
    /// As `env_vars`.
    #[arg(keyword)]
    env: Variables,
}

impl Installing {
    pub fn pip(&self) -> Result<Pip> {
        let place =
            Place { bin_env: self.bin_env.clone(), user: self.user.clone(), cwd: self.cwd.clone() };
        Ok(place.pip()?.with(&self.env).with(&self.env_vars))
    }

    /// Those that say where packages come from.
    pub fn index_options(&self, sys: &Inspect) -> Result<Options> {
        let base = self.cwd.as_deref().unwrap_or(Path::new("/"));
        if let Some(link) =
            self.find_links.0.iter().find(|link| !is_url(link) && !base.join(link).exists())
        {
            bail!("'{link}' is not a valid URL or path");
        }
        if self.no_index && (self.index_url.is_some() || self.extra_index_url.is_some()) {
            bail!("'no_index' and ('index_url' or 'extra_index_url') are mutually exclusive.");
        }
        let mut options = self.connection.options(sys)?;
        options.indexes(self.index_url.as_deref(), self.extra_index_url.as_deref())?;
        options.values("--find-links", &self.find_links);
        options.values("--trusted-host", &self.trusted_host);
        options.values("--no-binary", &self.no_binary);
        options.value("--cert", self.cert.as_deref());
        options.value("--cache-dir", self.download_cache.as_deref().or(self.cache_dir.as_deref()));
        options.flag("--no-index", self.no_index);
        options.flag("--no-cache-dir", self.no_cache_dir);
        Ok(options)
    }

    pub fn run(&self, sys: &Modify, packages: &[String]) -> Result<Output> {
        warn_of_terminal(sys, self.use_vt);
        let action = self.exists_action.as_ref().map(|action| action.to_ascii_lowercase());
        if let Some(action) =
            action.as_deref().filter(|action| !matches!(*action, "s" | "i" | "w" | "b" | ""))
        {
            bail!(
                "The exists_action pip option only supports the values s, i, w, and b. '{action}' is not valid."
            );
        }
        let is_named = |place: &String| {
            place.starts_with(['.', '/']) || place.starts_with("file://") || place.contains("egg=")
        };
        if !self.editable.0.iter().all(is_named) {
            bail!("You must specify an egg for this editable");
        }
        let mut options = self.index_options(sys)?;
        for (option, is_on) in [
            ("--upgrade", self.upgrade),
            ("--force-reinstall", self.force_reinstall),
            ("--ignore-installed", self.ignore_installed),
            ("--no-deps", self.no_deps),
            ("--pre", self.pre_releases),
            ("--disable-pip-version-check", self.disable_version_check),
        ] {
            options.flag(option, is_on);
        }
        for (option, value) in [
            ("--build", &self.build),
            ("--target", &self.target),
            ("--src", &self.source),
            ("--exists-action", &action),
        ] {
            options.value(option, value.as_deref());
        }
        options.values("--global-option", &self.global_options);
        options.values("--install-option", &self.install_options);
        options.values("--editable", &self.editable);
        options.words.extend_from_slice(&self.extra_args.0);
        let files =
            RequirementFiles::new(self.saltenv.as_deref().unwrap_or("base"), self.user.as_deref());
        run(sys, self.pip()?.command(&["install"]), options, files, &self.requirements, packages)
    }
}

fn run(
    sys: &Modify,
    command: Command,
    mut options: Options,
    mut files: RequirementFiles,
    requirements: &Commas,
    packages: &[String],
) -> Result<Output> {
    for place in &requirements.0 {
        options.value("--requirement", Some(&files.lend(sys, place)?));
    }
    sys.run(
        options.add_to(command).arg("--").args(packages.iter().map(|package| with_commas(package))),
    )
}

/// Runs `pip install`, and returns its `pid`, `retcode`, `stdout` and `stderr`.
///
/// Most arguments are pip's options of the same names.
#[function(example = "pip.install 'gpiozero>=2' bin_env=/opt/app/venv")]
pub fn install(
    sys: &Modify,
    /// A list, or names with commas between them. In that case, write `a>=1;<2` for a range.
    pkgs: Commas,
    #[arg(group)] how: Installing,
) -> Result<Map> {
    if pkgs.0.is_empty() && how.requirements.0.is_empty() && how.editable.0.is_empty() {
        return Ok(map! { "retcode" => 0, "stdout" => "No packages to install." });
    }
    Ok(report(sys, &how.run(sys, &pkgs.0)?))
}

#[derive(ArgumentGroup)]
pub struct Removing {
    /// Requirements files, whose packages are removed too.
    requirements: Commas,
    /// A virtual environment, or the path of a pip or a Python. By default, the system's `python3`.
    bin_env: Option<String>,
    #[arg(group)]
    connection: Connection,
    /// The user to run pip as.
    user: Option<String>,
    cwd: Option<PathBuf>,
    pub saltenv: Option<String>,
    #[arg(default = false)]
    use_vt: bool,
    /// More words for pip, such as `--break-system-packages`.
    extra_args: ExtraArgs,
}

impl Removing {
    pub fn pip(&self) -> Result<Pip> {
        Place { bin_env: self.bin_env.clone(), user: self.user.clone(), cwd: self.cwd.clone() }
            .pip()
    }

    pub fn run(&self, sys: &Modify, packages: &[String]) -> Result<Output> {
        warn_of_terminal(sys, self.use_vt);
        let mut options = self.connection.options(sys)?;
        options.words.extend_from_slice(&self.extra_args.0);
        let files =
            RequirementFiles::new(self.saltenv.as_deref().unwrap_or("base"), self.user.as_deref());
        run(
            sys,
            self.pip()?.command(&["uninstall", "-y"]),
            options,
            files,
            &self.requirements,
            packages,
        )
    }
}

/// Runs `pip uninstall`, and returns its `pid`, `retcode`, `stdout` and `stderr`.
#[function(example = "pip.uninstall gpiozero bin_env=/opt/app/venv")]
pub fn uninstall(sys: &Modify, pkgs: Commas, #[arg(group)] how: Removing) -> Result<Map> {
    Ok(report(sys, &how.run(sys, &pkgs.0)?))
}
