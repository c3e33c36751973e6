//! Jobs for other minions, and runners, as far as the master's `peer` and `peer_run` allow them.
#![forbid(unsafe_code)]

use std::time::{Duration, Instant};

use pinch_sdk::prelude::*;

pinch_sdk::module! { functions "publish": [publish, full_data, runner] }

/// How often the master is asked for the returns.
const POLL: Duration = Duration::from_millis(300);

#[derive(ArgumentGroup)]
struct Job {
    tgt: Value,
    fun: String,
    /// One argument, or a list. Write a keyword as `name=value`.
    arg: Option<Value>,
    #[arg(default = "glob")]
    tgt_type: String,
    /// A returner on the minions that run it.
    #[arg(default = "")]
    returner: String,
    /// Seconds to wait for their returns.
    #[arg(default = 5)]
    timeout: Duration,
}

/// Runs a function on other minions, and returns what each answers in time.
///
/// The master's `peer` setting must allow it.
#[function(example = "publish.publish 'pump*' cmd.run uptime")]
fn publish(
    sys: &Modify,
    #[arg(group)] job: Job,
    /// Which of the configured masters to go through.
    via_master: Option<String>,
) -> Result<Option<Map>> {
    let mut returns = job.run(sys, "clean", via_master.as_deref())?;
    for (_, whole) in returns.iter_mut().flat_map(Map::iter_mut) {
        *whole = whole.as_map_mut().and_then(|whole| whole.remove("ret")).unwrap_or_default();
    }
    Ok(returns)
}

/// As `publish.publish`, with each answer under `ret` beside the rest of its return.
#[function(example = "publish.full_data 'pump*' test.ping")]
fn full_data(sys: &Modify, #[arg(group)] job: Job) -> Result<Option<Map>> {
    job.run(sys, "full", None)
}

/// Runs a runner on the master, and returns its answer.
///
/// The master's `peer_run` setting must allow it.
#[function(example = "publish.runner manage.down")]
fn runner(
    sys: &Modify,
    fun: String,
    /// One argument, or a list. Write a keyword as `name=value`.
    arg: Option<Value>,
    /// Is passed to the master. `request_channel_timeout` bounds the wait.
    #[arg(default = 5)]
    timeout: Duration,
) -> Result<Value> {
    if !has_master(sys)? {
        return Ok("No access to master. If using salt-call with --local, please remove.".into());
    }
    sys.ask_master("minion_runner", request(sys, &fun, arg, timeout)?)
}

impl Job {
    /// `None` if the target fits no minion.
    fn run(self, sys: &Modify, form: &str, via: Option<&str>) -> Result<Option<Map>> {
        let refuse = |cause: &str| {
            sys.warn(format!("{} was not published: {cause}", self.fun));
            Ok(Some(Map::new()))
        };
        if !has_master(sys)? {
            return refuse("the minion is masterless");
        } else if self.fun.starts_with("publish.") {
            return refuse("a publish cannot publish");
        }
        let ask = |command, fields| match via.filter(|host| !host.is_empty()) {
            Some(host) => sys.ask_named_master(host, command, fields),
            None => sys.ask_master(command, fields),
        };
        let mut fields = request(sys, &self.fun, self.arg, self.timeout)?;
        fields.extend(map! {
            "tgt" => self.tgt, "tgt_type" => self.tgt_type, "ret" => self.returner, "form" => form,
        });
        let receipt = ask("minion_pub", fields)?;
        let Some(minions) = receipt.get("minions").and_then(Value::as_list) else {
            return refuse("the master refused it; see its `peer` setting");
        };
        if minions.is_empty() {
            return Ok(None);
        }
        let start = Instant::now();
        loop {
            let returns = ask("pub_ret", map! { "jid" => receipt.get("jid") })?;
            let returns: Map = returns.parse().context("the master gave no returns")?;
            if start.elapsed() > self.timeout || minions.iter().all(|id| returns.contains_key(id)) {
                return Ok(Some(returns));
            }
            sys.sleep(POLL)?;
        }
    }
}

fn request(sys: &Inspect, fun: &str, arg: Option<Value>, timeout: Duration) -> Result<Map> {
    let arguments = match arg {
        None => list![],
        Some(Value::List(several)) => several,
        Some(Value::Str(text)) if text.starts_with('[') => {
            // The master reads each argument as YAML, but would take a list for one argument.
            let listed = sys.query("slsutil.deserialize", list!["yaml", &text]);
            listed.and_then(Value::parse).unwrap_or_else(|_| list![text])
        }
        Some(one) => list![one],
    };
    let no_parse = sys.option::<Option<Vec<Value>>>("no_parse")?.unwrap_or_default();
    let seconds = timeout.as_secs_f64();
    Ok(map! { "fun" => fun, "arg" => arguments, "tmo" => seconds, "no_parse" => no_parse })
}

fn has_master(sys: &Inspect) -> Result<bool> {
    Ok(sys.option::<Value>("master_type")? != "disable".into()
        && (sys.option::<String>("file_client")? == "remote"
            || sys.option("use_master_when_local")?))
}
