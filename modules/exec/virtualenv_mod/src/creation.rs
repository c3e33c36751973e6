//! Runs `virtualenv`, or Python's own `venv`.

use std::path::{Path, PathBuf};

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;
use pinch_tooling::{Commas, children, command, remove, report, warn_of_terminal};

#[derive(ArgumentGroup)]
pub struct Creation {
    /// A `virtualenv` program, a Python, or `venv` for the module of `python`. By default, that of
    /// the pillar or option `venv_bin`, else `virtualenv` if it is installed, else `venv`.
    venv_bin: Option<String>,
    /// Lets the environment see the system's packages.
    #[arg(default = false)]
    system_site_packages: bool,
    /// Has no effect, as in Salt.
    #[arg(default = false)]
    _distribute: bool,
    /// Empties the environment first. A folder that is no environment is refused.
    #[arg(default = false)]
    pub clear: bool,
    /// The Python that the environment is for.
    python: Option<String>,
    /// Folders where `virtualenv` looks for the wheels of pip and setuptools.
    extra_search_dir: Commas,
    /// `False` has `virtualenv` download the latest of those.
    never_download: Option<bool>,
    prompt: Option<String>,
    /// Adds pip with `ensurepip`, if the environment has none.
    #[arg(default = false)]
    pip: bool,
    /// With `venv`, links to Python in place of copying it.
    symlinks: Option<bool>,
    /// With `venv`, updates an environment whose Python was upgraded.
    upgrade: Option<bool>,
    /// The user to run as, who will own the environment.
    pub user: Option<String>,
    #[arg(default = false)]
    use_vt: bool,
    _saltenv: Option<String>,
    /// More environment variables.
    #[arg(keyword)]
    pub env: Option<Map>,
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}

fn is_python(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or_default();
    matches!(name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit()), "python" | "pypy")
}

fn default_tool(sys: &Inspect) -> Result<String> {
    let chosen = sys.pillar("venv_bin")?.filter(Value::is_truthy).map(|tool| tool.to_string());
    let installed = || which("virtualenv").map(|path| path.to_string_lossy().into_owned());
    Ok(chosen.or(sys.option("venv_bin")?).or_else(installed).unwrap_or_else(|| "venv".into()))
}

impl Creation {
    /// The program, and its options.
    fn words(&self, sys: &Inspect) -> Result<Vec<String>> {
        let tool =
            given(&self.venv_bin).map_or_else(|| default_tool(sys), |tool| Ok(tool.into()))?;
        let (python, is_module) = (given(&self.python), tool == "venv" || is_python(&tool));
        if is_python(&tool) && python.is_some() {
            bail!("Pass the target interpreter either as `venv_bin` or as `python`, not both.");
        }
        let interpreter =
            python.or(is_module.then_some(if tool == "venv" { "python3" } else { &tool }));
        if let Some(missing) = interpreter.filter(|python| which(python).is_none()) {
            bail!("Cannot find requested python ({missing}).");
        }
        let is_venv =
            is_module || tool.rsplit('/').next().is_some_and(|name| name.contains("venv"));
        for (argument, is_misplaced) in [
            ("upgrade", !is_venv && self.upgrade.is_some()),
            ("symlinks", !is_venv && self.symlinks.is_some()),
            ("python", is_venv && !is_module && python.is_some()),
            ("extra_search_dir", is_venv && !self.extra_search_dir.0.is_empty()),
            ("never_download", is_venv && self.never_download.is_some()),
        ] {
            if is_misplaced {
                bail!(
                    "The `{argument}`(`--{}`) option is not supported by '{tool}'",
                    argument.replace('_', "-")
                );
            }
        }

        let mut words = match interpreter {
            Some(python) if is_module => vec![python.into(), "-m".into(), "venv".into()],
            Some(python) => vec![tool.clone(), format!("--python={python}")],
            None => vec![tool.clone()],
        };
        words.extend(
            self.extra_search_dir.0.iter().map(|folder| format!("--extra-search-dir={folder}")),
        );
        words.extend(given(&self.prompt).map(|prompt| format!("--prompt={prompt}")));
        for (option, is_on) in [
            ("--never-download", self.never_download == Some(true)),
            ("--download", self.never_download == Some(false)),
            ("--upgrade", self.upgrade == Some(true)),
            ("--symlinks", self.symlinks == Some(true)),
            ("--clear", self.clear),
            ("--system-site-packages", self.system_site_packages),
        ] {
            words.extend(is_on.then(|| option.into()));
        }
        Ok(words)
    }

    /// Both tools empty whatever folder they are told to clear.
    pub fn check_clearing(&self, path: &Path) -> Result<()> {
        if !self.clear || path.join("pyvenv.cfg").exists() || path.join("bin/activate").exists() {
            return Ok(());
        }
        // These may be left of an environment that was being made or cleared.
        let own = ["bin", "include", "lib", "lib64", "share", ".gitignore", "CACHEDIR.TAG"];
        if children(path)?.iter().any(|child| !own.iter().any(|name| child.ends_with(name))) {
            bail!("{} is not a virtual environment, and clear would empty it", path.display());
        }
        Ok(())
    }

    pub fn run(&self, sys: &Modify, path: &Path) -> Result<Output> {
        self.check_clearing(path)?;
        warn_of_terminal(sys, self.use_vt);
        let start = |program: &str| -> Result<Command> {
            let variables = self
                .env
                .iter()
                .flatten()
                .map(|(name, value)| (name.to_string(), value.to_string()));
            Ok(command(program, self.user.as_deref(), None)?.envs(variables))
        };
        let (words, existed) = (self.words(sys)?, path.symlink_metadata().is_ok());
        let output = sys.run(start(&words[0])?.args(&words[1..]).arg(path))?;
        if !output.success() && !existed {
            remove(path)?;
        }
        if output.success() && self.pip && !path.join("bin/pip").exists() {
            let python = path.join("bin/python");
            return sys.run(start(&python.to_string_lossy())?.args([
                "-m",
                "ensurepip",
                "--default-pip",
            ]));
        }
        Ok(output)
    }
}

/// Makes a virtual environment, and returns the `pid`, `retcode`, `stdout` and `stderr` of that.
#[function(example = "virtualenv.create /opt/app/venv system_site_packages=True")]
pub fn create(sys: &Modify, path: PathBuf, #[arg(group)] how: Creation) -> Result<Map> {
    let path = pinch_tooling::home(given(&how.user))?.join(path);
    Ok(report(sys, &how.run(sys, &path)?))
}
