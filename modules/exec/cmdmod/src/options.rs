//! The arguments that every way of running a command takes.

use std::path::PathBuf;
use std::time::Duration;

use pinch_sdk::Binder;
use pinch_sdk::prelude::*;

use crate::environment::Variables;
use crate::line::Line;
use crate::report::{Encoding, Verbosity};
use crate::template::Template;

/// In the order of `cmd.run`.
#[derive(ArgumentGroup)]
pub struct Options {
    /// A command line, or a list of words. Write `cmd='...'` if it starts with `name=`.
    pub cmd: Line,
    /// An absolute path to run in, in place of the user's home.
    pub cwd: Option<PathBuf>,
    /// What the command reads. Without this it reads nothing.
    pub stdin: Option<Value>,
    /// The user to run as, with the environment that a login gives.
    pub runas: Option<String>,
    /// The primary group to run with.
    pub group: Option<String>,
    /// The path of the shell, in place of the agent's `SHELL`, or else `/bin/sh`.
    pub shell: Option<String>,
    /// Whether a shell reads the command. By default it does for the operator, and does not for
    /// a template or another module.
    pub python_shell: Option<bool>,
    /// More environment variables: a mapping, or a list of mappings.
    pub env: Option<Variables>,
    /// Leaves out the agent's own environment.
    #[arg(default = false)]
    pub clean_env: bool,
    /// `jinja` renders the command and `cwd` first.
    #[arg(default = ())]
    pub template: Template,
    /// Drops white space from the end of the output.
    #[arg(default = true)]
    pub rstrip: bool,
    /// In octal, such as 022.
    pub umask: Option<Umask>,
    /// `utf-8` or `latin-1`.
    pub output_encoding: Option<Encoding>,
    /// The level at which the first 4 KiB of output are logged, or `quiet`. After a failure the
    /// level is `error`.
    #[arg(default = "debug")]
    pub output_loglevel: Verbosity,
    /// Not supported.
    pub _log_callback: Unsupported,
    /// Keeps the output out of the return and the log.
    #[arg(default = false)]
    pub hide_output: bool,
    /// Seconds until the command, and all that it started, is killed.
    pub timeout: Option<Timeout>,
    /// Runs in the C locale, unless `env` says otherwise.
    #[arg(default = true)]
    pub reset_system_locale: bool,
    /// A failure neither fails the job nor is logged as an error.
    #[arg(default = false)]
    pub ignore_retcode: bool,
    /// Where a script, and what a template imports, is looked for.
    pub saltenv: Option<String>,
    /// Not supported: the command runs without a terminal.
    #[arg(default = false)]
    pub use_vt: bool,
    /// Sends standard error to standard output.
    #[arg(default = true)]
    pub redirect_stderr: bool,
    /// Returns at once, and discards the output.
    #[arg(default = false)]
    pub bg: bool,
    /// Not used: `runas` needs none on Linux.
    pub password: Option<Value>,
    /// Not supported.
    #[arg(default = false)]
    pub _encoded_cmd: Unsupported,
    /// Makes a failure an error, with the output as its message.
    #[arg(default = false)]
    pub raise_err: bool,
    /// Folders to put before `PATH`.
    pub prepend_path: Option<String>,
    /// Exit codes that count as 0.
    pub success_retcodes: Option<CommaList<i32>>,
    /// Texts that make the exit code 0 if one is in standard output.
    pub success_stdout: Option<CommaList<String>>,
    /// Texts that make the exit code 0 if one is in standard error.
    pub success_stderr: Option<CommaList<String>>,
    /// Keeps a backslash and an `n` in `stdin` from becoming a line break.
    #[arg(keyword, default = false)]
    pub stdin_raw_newlines: bool,
    /// Laid over the `pillar` that a template sees.
    #[arg(keyword)]
    pub pillar: Option<Map>,
    /// The environment of that pillar.
    #[arg(keyword)]
    pub pillarenv: Option<String>,
    #[arg(keywords)]
    pub kwargs: Map,
}

/// Salt's other functions take the same arguments, each in an order of its own. This declares an
/// order; what it leaves out can still be given by name.
macro_rules! order {
    ($order:ident($first:ident): $($name:ident)*) => {
        #[derive(ArgumentGroup)]
        pub struct $order {
            $first: Value,
            $($name: Provided<Value>,)*
            #[arg(keywords)]
            kwargs: Map,
        }

        impl $order {
            pub fn into_keywords(self, defaults: Map) -> Map {
                let mut keywords = defaults;
                keywords.insert(stringify!($first), self.$first);
                for (name, given) in [$((stringify!($name), self.$name)),*] {
                    keywords.extend(given.0.map(|value| (name, value)));
                }
                keywords.extend(self.kwargs);
                keywords
            }
        }
    };
    ($order:ident: $($name:ident)*) => {
        order! { $order(cmd): $($name)* }

        impl $order {
            pub fn into_options(self, function: &'static str, defaults: Map) -> Result<Options> {
                Options::from_keywords(function, self.into_keywords(defaults))
            }
        }
    };
}

order! { ShellOrder:
    cwd stdin runas group shell env clean_env template rstrip umask output_encoding output_loglevel
    log_callback hide_output timeout reset_system_locale ignore_retcode saltenv use_vt bg password
    prepend_path success_retcodes success_stdout success_stderr
}
order! { RunAllOrder:
    cwd stdin runas group shell python_shell env clean_env template rstrip umask output_encoding
    output_loglevel log_callback hide_output timeout reset_system_locale ignore_retcode saltenv
    use_vt redirect_stderr password encoded_cmd prepend_path success_retcodes success_stdout
    success_stderr
}
order! { StreamOrder:
    cwd stdin runas group shell python_shell env clean_env template rstrip umask output_encoding
    output_loglevel log_callback hide_output timeout reset_system_locale ignore_retcode saltenv
    use_vt password prepend_path success_retcodes success_stdout success_stderr
}
order! { RetcodeOrder:
    cwd stdin runas group shell python_shell env clean_env template umask output_encoding
    output_loglevel log_callback timeout reset_system_locale ignore_retcode saltenv use_vt password
    success_retcodes success_stdout success_stderr
}
order! { BackgroundOrder:
    cwd runas group shell python_shell env clean_env template umask timeout output_encoding
    output_loglevel log_callback reset_system_locale ignore_retcode saltenv password prepend_path
    success_retcodes success_stdout success_stderr
}
order! { ChrootOrder(root):
    cmd cwd stdin runas group shell python_shell binds env clean_env template rstrip umask
    output_encoding output_loglevel log_callback hide_output timeout reset_system_locale
    ignore_retcode saltenv use_vt bg success_retcodes success_stdout success_stderr
}
order! { ScriptOrder(source):
    args cwd stdin runas group shell python_shell env template umask output_encoding output_loglevel
    log_callback hide_output timeout reset_system_locale saltenv use_vt bg password success_retcodes
    success_stdout success_stderr
}
order! { ScriptRetcodeOrder(source):
    args cwd stdin runas group shell python_shell env template umask timeout reset_system_locale
    saltenv output_encoding output_loglevel log_callback use_vt password success_retcodes
    success_stdout success_stderr
}

impl Options {
    pub fn from_keywords(function: &'static str, keywords: Map) -> Result<Self> {
        Self::bind(&mut Binder::new(function, keywords.into()))
    }

    /// The `saltenv` argument, or else that of the running state or the minion.
    pub fn saltenv(&self, sys: &Inspect) -> Result<String> {
        self.saltenv.clone().map_or_else(|| sys.saltenv(), Ok)
    }

    /// The names of the arguments that were given and will have no effect.
    pub fn ignored(&self) -> Vec<String> {
        let known = [
            ("use_vt", self.use_vt),
            ("password", self.password.is_some()),
            ("stdin", self.bg && self.stdin.is_some()),
            ("timeout", self.bg && self.timeout.is_some()),
            ("pillar", self.template == Template::None && self.pillar.is_some()),
            ("pillarenv", self.template == Template::None && self.pillarenv.is_some()),
        ];
        let known = known.into_iter().filter(|(_, given)| *given).map(|(name, _)| name.to_owned());
        let unknown = self.kwargs.keys().map(Value::to_string);
        known.chain(unknown.filter(|name| !name.starts_with("__"))).collect()
    }

    pub fn input(&self) -> Option<Vec<u8>> {
        Some(match self.stdin.as_ref()? {
            Value::Bytes(bytes) => bytes.clone(),
            text if self.stdin_raw_newlines => text.to_string().into(),
            text => text.to_string().replace("\\n", "\n").into(),
        })
    }
}

pub struct Umask(pub u32);

impl FromValue for Umask {
    /// Salt's YAML reads `022` as twenty-two, so the digits of a number are octal too.
    fn from_value(value: Value) -> Result<Self> {
        match u32::from_str_radix(&value.to_string(), 8) {
            Ok(0) => Err(Error::failed("Zero umask is not allowed.")),
            Ok(umask @ ..=0o7777) => Ok(Self(umask)),
            _ => Err(Error::failed(format!("Invalid umask: '{value}'"))),
        }
    }
}

pub struct Timeout {
    /// `None` for a timeout of 0, which is none.
    pub duration: Option<Duration>,
    /// For the message, where `1` and `1.0` differ.
    pub as_given: Value,
}

impl FromValue for Timeout {
    fn from_value(value: Value) -> Result<Self> {
        let duration = value.is_truthy().then(|| value.clone().parse::<Duration>()).transpose()?;
        Ok(Self { duration: duration.filter(|duration| !duration.is_zero()), as_given: value })
    }
}

/// A list, or text with commas between the items.
pub struct CommaList<T>(pub Vec<T>);

impl<T: FromValue> FromValue for CommaList<T> {
    fn from_value(value: Value) -> Result<Self> {
        let items = match value {
            Value::List(_) => value,
            text => text.parse::<String>()?.split(',').map(str::trim).collect(),
        };
        items.parse().map(Self)
    }
}

/// Whether the list was given and has such an item.
pub fn any<T>(list: &Option<CommaList<T>>, test: impl Fn(&T) -> bool) -> bool {
    list.as_ref().is_some_and(|list| list.0.iter().any(test))
}
