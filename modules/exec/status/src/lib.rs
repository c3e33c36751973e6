//! Load, memory, disks and other figures of the running system.
#![forbid(unsafe_code)]

mod kernel;
mod master;
mod processes;

use pinch_procfs::{format_time, read};
use pinch_sdk::clock::{now, utc_time};
use pinch_sdk::fs::which;
use pinch_sdk::message::Role;
use pinch_sdk::prelude::*;

pinch_sdk::module! {
    functions "status": [
        all_status, custom, loadavg, time, uptime,
        kernel::cpuinfo, kernel::cpustats, kernel::diskstats, kernel::diskusage, kernel::meminfo,
        kernel::netdev, kernel::netstats, kernel::nproc, kernel::version, kernel::vmstats,
        master::master, master::ping_master,
        processes::pid, processes::procs, processes::w,
    ],
    states "status": [load_within, processes::process],
}

/// Returns most of what this module knows, by function.
#[function(example = "status.all_status")]
fn all_status(sys: &Inspect) -> Result<Map> {
    Ok(map! {
        "cpuinfo" => kernel::cpuinfo()?,
        "cpustats" => kernel::cpustats()?,
        "diskstats" => kernel::diskstats()?,
        "diskusage" => kernel::diskusage(sys, Vec::new())?,
        "loadavg" => loadavg()?,
        "meminfo" => kernel::meminfo()?,
        "netdev" => kernel::netdev()?,
        "netstats" => kernel::netstats()?,
        "uptime" => uptime(sys)?,
        "vmstats" => kernel::vmstats()?,
        "w" => processes::w(sys)?,
    })
}

/// Returns the entries that options such as `status.meminfo.custom: [MemFree]` pick.
#[function(example = "status.custom")]
fn custom(sys: &Inspect) -> Result<Map> {
    let mut picked = Map::new();
    for (option, names) in sys.query("config.dot_vals", list!["status"])?.parse::<Map>()? {
        let option = option.to_string();
        let function = option.rsplit_once('.').map_or("", |(function, _)| function);
        if function == "status.custom" || !sys.exists(Role::Function, function)? {
            sys.warn(format!("The option '{option}' names no function to pick from"));
            continue;
        }
        let all = sys.query(function, Args::default())?;
        for name in names.parse::<OneOrMany<Value>>()?.0 {
            let value = all.as_map().and_then(|all| all.get(&name)).cloned();
            picked.insert(name, value.unwrap_or_else(|| "UNKNOWN".into()));
        }
    }
    Ok(picked)
}

/// Returns the load averages over 1, 5 and 15 minutes.
#[function(example = "status.loadavg")]
fn loadavg() -> Result<Map> {
    let mut averages = Map::new();
    for (name, average) in
        ["1-min", "5-min", "15-min"].iter().zip(read("/proc/loadavg")?.split(' '))
    {
        averages.insert(*name, Value::from(average).parse::<f64>().context("/proc/loadavg")?);
    }
    Ok(averages)
}

/// Returns the local time.
#[function(example = "status.time '%Y-%m-%d %H:%M'")]
fn time(
    /// As for `strftime`.
    #[arg(default = "%A, %d. %B %Y %I:%M%p")]
    format: String,
) -> String {
    let now = now();
    format_time(&format, now.as_secs(), now.subsec_micros())
}

/// Returns how long the system has been up, and since when.
#[function(example = "status.uptime")]
fn uptime(sys: &Inspect) -> Result<Map> {
    let text = read("/proc/uptime")?;
    let seconds: u64 = text.split('.').next().unwrap_or("").parse().context("/proc/uptime")?;
    let now = now();
    let boot = now.as_secs().saturating_sub(seconds);
    let mut uptime = map! {
        "seconds" => seconds,
        "since_iso" => format!("{}.{:06}", utc_time("%Y-%m-%dT%H:%M:%S", boot), now.subsec_micros()),
        "since_t" => boot,
        "days" => seconds / 86_400,
        "time" => format!("{}:{}", seconds % 86_400 / 3600, seconds % 3600 / 60),
    };
    if let Some(who) = which("who") {
        // As in Salt, nobody counts as one.
        let logins = sys.probe(Command::new(who).arg("-s"))?.stdout.text();
        uptime.insert("users", logins.split('\n').count());
    }
    Ok(uptime)
}

/// Fails unless a load average is within bounds.
#[state(name = "loadavg", example = "5-min: {status.loadavg: [maximum: 2.5]}")]
fn load_within(
    _sys: &Inspect,
    /// `1-min`, `5-min` or `15-min`.
    name: String,
    maximum: Option<Value>,
    minimum: Option<Value>,
) -> Result<Plan> {
    let Some(load) = loadavg()?.remove(&name) else {
        let comment = format!("Requested load average {name} not available ");
        return Ok(verdict(Done::failed(comment), Map::new().into()));
    };
    let (maximum, minimum) = (maximum.unwrap_or_default(), minimum.unwrap_or_default());
    let bound = |given: &Value| given.is_truthy().then(|| given.clone().parse::<f64>()).transpose();
    let (most, least) = (bound(&maximum).context("maximum")?, bound(&minimum).context("minimum")?);
    if most.is_some() && least >= most {
        return Ok(verdict(Done::failed("Min must be less than max"), Map::new().into()));
    }
    let outcome = if load.as_float() < least {
        Done::failed(format!("Load avg is below minimum of {minimum} at {load}"))
    } else if most.is_some() && load.as_float() > most {
        Done::failed(format!("Load avg above maximum of {maximum} at {load}"))
    } else {
        Done::new("Load avg in acceptable range")
    };
    Ok(verdict(outcome, load))
}

/// The result of a state that only looks, with what it saw.
fn verdict(outcome: Done, data: Value) -> Plan {
    Done { extra: map! { "data" => data }, ..outcome }.into()
}
