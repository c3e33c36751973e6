//! What a job's definition says about its times.

use pinch_sdk::{Context, Error, FromValue, Map, OneOrMany, Result, Value};

use crate::calendar::Local;
use crate::cron::Cron;
use crate::format::{ISO_FORMAT, parse_time};
use crate::phrase::Phrase;
use crate::task::{field, required};
use crate::window::Window;

const UNITS: [(&str, f64); 4] =
    [("seconds", 1.0), ("minutes", 60.0), ("hours", 3600.0), ("days", 86_400.0)];
/// About thirty years.
const LONGEST_INTERVAL: f64 = 1e9;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Trigger {
    Never,
    Every(f64),
    Cron(Cron),
    When(Vec<Phrase>),
    Once(Local),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rules {
    pub(crate) trigger: Trigger,
    pub enabled: bool,
    pub(crate) run_on_start: Option<bool>,
    pub(crate) splay: Splay,
    pub(crate) range: Option<Window>,
    pub(crate) skip_range: Option<Window>,
    pub(crate) run_after_skip_range: bool,
    pub(crate) after: Option<Phrase>,
    pub(crate) until: Option<Phrase>,
    pub(crate) skipped_times: Vec<Local>,
    pub(crate) extra_times: Vec<Local>,
    /// Runs in place of a job that a range or `skip_job` leaves out.
    pub skip_function: Option<String>,
}

/// The least and the most seconds of delay.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Splay(pub u32, pub u32);

impl FromValue for Splay {
    fn from_value(value: Value) -> Result<Self> {
        let splay = match value {
            _ if !value.is_truthy() => Self(0, 0),
            Value::Map(span) => Self(required(&span, "start")?, required(&span, "end")?),
            most => most.parse().map(|most: u32| Self(most.min(1), most))?,
        };
        if splay.0 <= splay.1 { Ok(splay) } else { Err(Error::invalid("end is less than start")) }
    }
}

/// An item of `skip_explicit` or `run_explicit`.
struct Explicit(Local);

impl FromValue for Explicit {
    fn from_value(value: Value) -> Result<Self> {
        formatted_time(&value.parse()?, "time", "time_fmt").map(Self)
    }
}

fn formatted_time(map: &Map, key: &str, format_key: &str) -> Result<Local> {
    let format: Option<String> = field(map, format_key)?;
    let text: String = required(map, key)?;
    parse_time(&text, format.as_deref().unwrap_or(ISO_FORMAT)).context(key)
}

impl Rules {
    /// `settings` are those of the whole schedule, and `whens` the times that have names.
    pub fn parse(job: &Map, settings: &Map, whens: &Map) -> Result<Self> {
        let inherited = |key: &str| {
            if job.get(key).is_some_and(|value| !value.is_null()) { job } else { settings }
        };
        let times = |key| -> Result<Vec<Local>> {
            let times: Vec<Explicit> = field(job, key)?.unwrap_or_default();
            Ok(times.into_iter().map(|time| time.0).collect())
        };
        let skips = inherited("skip_during_range");
        Ok(Self {
            trigger: Trigger::parse(job, whens)?,
            enabled: field(job, "enabled")?.unwrap_or(true)
                && field(settings, "enabled")?.unwrap_or(true),
            run_on_start: field(job, "run_on_start")?,
            splay: field(inherited("splay"), "splay")?.unwrap_or_default(),
            range: field(job, "range")?,
            skip_range: match skips.get("skip_during_range").is_some_and(Value::is_truthy) {
                true => field(skips, "skip_during_range")?,
                false => None,
            },
            run_after_skip_range: field(job, "run_after_skip_range")?.unwrap_or(false),
            after: field(job, "after")?,
            until: field(job, "until")?,
            skipped_times: times("skip_explicit")?,
            extra_times: times("run_explicit")?,
            skip_function: field(settings, "skip_function")?,
        })
    }

    /// In seconds.
    pub fn interval(&self) -> Option<f64> {
        if let Trigger::Every(seconds) = self.trigger { Some(seconds) } else { None }
    }
}

impl Trigger {
    fn parse(job: &Map, whens: &Map) -> Result<Self> {
        let mut interval = None;
        for (unit, length) in UNITS {
            if let Some(count) = field::<f64>(job, unit)? {
                if !(0.0..=LONGEST_INTERVAL).contains(&(count * length)) {
                    return Err(Error::invalid(format!("{unit}: expected from 0 to 30 years")));
                }
                *interval.get_or_insert(0.0) += count * length;
            }
        }
        let when = field::<OneOrMany<Value>>(job, "when")?;
        Ok(match (interval, field::<String>(job, "cron")?, when, field::<Value>(job, "once")?) {
            (None, None, None, None) => Self::Never,
            (None, Some(cron), None, None) => Self::Cron(Cron::parse(&cron).context("cron")?),
            (None, None, Some(when), None) => {
                let phrase = |given| whens.get(given).unwrap_or(given).clone().parse();
                Self::When(when.iter().map(phrase).collect::<Result<_>>().context("when")?)
            }
            (None, None, None, Some(_)) => Self::Once(formatted_time(job, "once", "once_fmt")?),
            (Some(seconds), None, None, _)
            | (Some(seconds), None, _, None)
            | (Some(seconds), _, None, None) => Self::Every(f64::max(seconds, 1.0)),
            _ => return Err(Error::invalid("only one of when, cron and once can be used")),
        })
    }

    /// `None` also for an interval, which does not go by the calendar.
    pub fn next_after(&self, time: Local) -> Option<Local> {
        match self {
            Self::Never | Self::Every(_) => None,
            Self::Cron(cron) => cron.next_after(time),
            Self::When(phrases) => phrases.iter().filter_map(|when| when.next_after(time)).min(),
            Self::Once(once) => Some(*once).filter(|once| *once > time),
        }
    }
}
