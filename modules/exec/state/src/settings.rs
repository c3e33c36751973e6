//! What a run goes by: its arguments, the minion's options and the master's.

use pinch_merge::Strategy;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

use crate::{Attempt, Stop};

/// The arguments that every function of the engine takes.
#[derive(Clone, ArgumentGroup)]
pub struct RunArgs {
    /// Report what would change, and change nothing.
    pub test: Option<Value>,
    /// Wait for another state run rather than fail. A number waits unless that many do already.
    #[arg(keyword)]
    pub queue: Option<Value>,
    /// Run beside another state run.
    #[arg(keyword, default = false)]
    pub concurrent: bool,
    /// The file server environment.
    #[arg(keyword)]
    pub saltenv: Option<String>,
    #[arg(keyword)]
    pillarenv: Provided<Option<String>>,
    /// Merged over the minion's pillar, for this run.
    #[arg(keyword)]
    pillar: Option<Value>,
    /// Go on although pillar has errors.
    #[arg(keyword, default = false)]
    force: bool,
    /// Leave out the states that succeeded without changes.
    #[arg(keyword, default = false)]
    terse: bool,
    /// Call no state, and report success for each.
    #[arg(keyword, default = false)]
    mock: bool,
    /// Send the master an event after each state.
    #[arg(keyword)]
    state_events: Option<bool>,
    /// Kinds of custom module to sync first, such as `modules,states`, or `all`.
    #[arg(keyword)]
    pub sync_mods: Option<Value>,
    // Sent by the master's orchestration, for states that run on the master.
    #[arg(keyword)]
    _orchestration_jid: Option<Value>,
    #[arg(keyword)]
    _pillar_enc: Unsupported,
    #[arg(keyword)]
    _localconfig: Unsupported,
    #[arg(keyword)]
    _cache: Unsupported,
}

impl RunArgs {
    /// The arguments that decide what a highstate compiles to. `None` with a `pillar`, which is
    /// for one run alone.
    pub fn variant(&self) -> Option<Map> {
        let mut variant = Map::new();
        variant.extend(self.saltenv.as_ref().map(|saltenv| ("saltenv", saltenv)));
        variant.extend(self.pillarenv.0.clone().map(|pillarenv| ("pillarenv", pillarenv)));
        self.pillar.is_none().then_some(variant)
    }
}

/// The master's options that override the minion's during a run.
const FROM_MASTER: [&str; 11] = [
    "renderer",
    "state_top",
    "state_top_saltenv",
    "state_auto_order",
    "top_file_merging_strategy",
    "env_order",
    "default_top",
    "jinja_env",
    "jinja_sls_env",
    "jinja_lstrip_blocks",
    "jinja_trim_blocks",
];

pub struct Settings {
    pub test: bool,
    pub mock: bool,
    pub terse: bool,
    pub failhard: bool,
    pub state_events: bool,
    pub has_master: bool,
    pub saltenv: Option<String>,
    /// The master's, for top files.
    pub nodegroups: Option<Map>,
    force: bool,
    pillar_request: Map,
}

impl Settings {
    /// Also lays the run's options over the job's, so call it within a scope.
    pub fn new(sys: &Inspect, args: RunArgs, default_saltenv: Option<&str>) -> Result<Self> {
        let configured: Option<String> = sys.option("saltenv")?;
        if args.saltenv.is_some() && args.saltenv != configured && sys.option("lock_saltenv")? {
            bail!("lock_saltenv is enabled, saltenv cannot be changed");
        }
        let pillarenv = match args.pillarenv.0 {
            Some(given) => given,
            None if args.saltenv.is_some() && sys.option("pillarenv_from_saltenv")? => {
                args.saltenv.clone()
            }
            None => sys.option("pillarenv")?,
        };
        let saltenv = args.saltenv.or(configured).or(default_saltenv.map(Into::into));
        if args.pillar.as_ref().is_some_and(|pillar| pillar.as_map().is_none()) {
            return Err(Error::invalid("Pillar data must be formatted as a dictionary."));
        }
        let environments = map! { "saltenv" => saltenv.clone(), "pillarenv" => pillarenv };
        let mut pillar_request = environments.clone();
        pillar_request.extend(args.pillar.map(|pillar| ("pillar_override", pillar)));
        sys.overlay(Tree::Options, environments)?;
        let masterless = sys.option::<String>("file_client")? == "local"
            || sys.option::<Option<String>>("master_type")?.as_deref() == Some("disable");
        let mut settings = Self {
            test: false,
            mock: args.mock,
            terse: args.terse
                || sys.option::<Option<String>>("state_data")?.as_deref() == Some("terse"),
            failhard: sys.option("failhard")?,
            state_events: args.state_events.map_or_else(|| sys.option("state_events"), Ok)?,
            has_master: !masterless,
            saltenv,
            nodegroups: None,
            force: args.force,
            pillar_request,
        };
        settings.load_pillar(sys)?;
        settings.test = is_dry_run(sys, args.test)?;
        sys.overlay(Tree::Options, map! { "test" => settings.test })?;
        Ok(settings)
    }

    /// Compiles pillar for this run alone.
    pub fn load_pillar(&self, sys: &Inspect) -> Result<()> {
        let mut pillar = sys.compile_pillar(self.pillar_request.clone())?;
        if let Some(Value::Map(overrides)) = self.pillar_request.get("pillar_override") {
            let strategy = sys.option::<Option<String>>("pillar_source_merging_strategy")?;
            let strategy =
                strategy.and_then(|name| Strategy::from_name(&name)).unwrap_or(Strategy::Recurse);
            pillar = pinch_merge::merge(
                pillar,
                overrides.clone(),
                strategy,
                sys.option("pillar_merge_lists")?,
            );
        }
        sys.replace_tree(Tree::Pillar, pillar)
    }

    pub fn check_pillar(&self, sys: &Inspect) -> Attempt<()> {
        match sys.pillar("_errors")? {
            Some(Value::List(errors)) if !self.force && !errors.is_empty() => {
                Err(Stop::Pillar(errors))
            }
            _ => Ok(()),
        }
    }

    /// Takes the master's options and checks pillar, before anything is rendered.
    pub fn prepare_rendering(&mut self, sys: &Inspect) -> Attempt<()> {
        self.check_pillar(sys)?;
        if !self.has_master {
            return Ok(());
        }
        let options = sys.ask_master("_master_opts", Map::new())?.parse::<Map>();
        let mut options = options.context("the master sent no options")?;
        self.failhard |= options.get("failhard").is_some_and(Value::is_truthy);
        self.state_events |= options.get("state_events").is_some_and(Value::is_truthy);
        self.nodegroups = options.remove("nodegroups").and_then(|groups| groups.parse().ok());
        options.retain(|name, _| name.as_str().is_some_and(|name| FROM_MASTER.contains(&name)));
        Ok(sys.overlay(Tree::Options, options)?)
    }
}

/// Only a plain `False` makes a real run of it, so that `test=ture` does no harm.
fn is_dry_run(sys: &Inspect, test: Option<Value>) -> Result<bool> {
    if let Some(test) = test {
        return Ok(test != Value::Bool(false));
    }
    let asks = |found: Option<Value>| found == Some(Value::Bool(true));
    Ok(sys.option("test")? || asks(sys.grain("test")?) || asks(sys.pillar("test")?))
}

/// A list, or text with commas.
pub struct Names(pub Vec<String>);

impl FromValue for Names {
    fn from_value(value: Value) -> Result<Self> {
        if let Value::List(_) = value {
            return value.parse().map(Self);
        }
        let text: String = value.parse()?;
        Ok(Self(text.split(',').map(|name| name.trim().to_owned()).collect()))
    }
}
