//! The beacon `load`.
#![forbid(unsafe_code)]

use pinch_beacon::{Beacon, Settings};
use pinch_sdk::prelude::*;

pinch_beacon::export!("load", Load);

const PERIODS: [&str; 3] = ["1m", "5m", "15m"];

struct Load {
    /// For each of `PERIODS`, the least and the most.
    bounds: Vec<Option<[f64; 2]>>,
    only_crossings: bool,
    last: Option<Vec<f64>>,
}

impl Beacon for Load {
    fn new(settings: &mut Settings) -> Result<Self> {
        let pair = |averages: &mut Settings, period| {
            let pair = averages.take::<Vec<f64>>(period)?.map(<[f64; 2]>::try_from).transpose();
            pair.map_err(|_| averages.fault(&format!("needs a list of two items for {period}.")))
        };
        let averages = settings.require("averages")?;
        let bounds: Vec<_> = settings.within("averages", averages, |averages| {
            PERIODS.into_iter().map(|period| pair(averages, period)).collect()
        })?;
        if bounds.iter().all(Option::is_none) {
            return Err(settings.fault("must contain 1m, 5m or 15m items."));
        }
        // In Salt too, no crossing is seen at the first look, whatever this says.
        settings.take::<bool>("emitatstartup")?;
        Ok(Self {
            bounds,
            only_crossings: settings.take("onchangeonly")?.unwrap_or(false),
            last: None,
        })
    }

    fn look(&mut self, sys: &Inspect) -> Result<Vec<Map>> {
        let text = sys.read_text("/proc/loadavg")?;
        let now: Result<Vec<f64>, _> =
            text.split(' ').take(PERIODS.len()).map(str::parse).collect();
        let now = now.context("cannot read /proc/loadavg")?;
        let last = self.last.replace(now.clone()).unwrap_or_else(|| now.clone());
        let is_news = |(bounds, (now, last)): (&Option<[f64; 2]>, (&f64, f64))| {
            bounds.is_some_and(|[least, most]| match self.only_crossings {
                true => *now > most && last <= most || *now < least && last >= least,
                false => *now > most || *now < least,
            })
        };
        let fires = self.bounds.iter().zip(now.iter().zip(last)).any(is_news);
        Ok(Vec::from_iter(fires.then(|| PERIODS.into_iter().zip(now).collect())))
    }

    fn condition(&self, _event: &Map) -> Option<Value> {
        (!self.only_crossings).then_some(Value::Null)
    }
}
