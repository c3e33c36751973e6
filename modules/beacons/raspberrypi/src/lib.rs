//! The beacon `raspberrypi`.
#![forbid(unsafe_code)]

use pinch_beacon::{Beacon, Settings};
use pinch_sdk::prelude::*;

pinch_beacon::export!("raspberrypi", Health, needs: [text("/proc/device-tree/model", "Raspberry Pi")]);

/// How far below its limit the temperature must fall, so that hovering there fires once.
const COOLING_DEGREES: f64 = 3.0;

struct Health {
    hottest: Option<f64>,
    is_hot: bool,
    tells_at_start: bool,
    flags: Option<Map>,
}

impl Beacon for Health {
    fn new(settings: &mut Settings) -> Result<Self> {
        Ok(Self {
            hottest: settings.take("temperature")?,
            is_hot: false,
            tells_at_start: settings.take("emitatstartup")?.unwrap_or(false),
            flags: None,
        })
    }

    fn look(&mut self, sys: &Inspect) -> Result<Vec<Map>> {
        // Both are asked first, so that an error loses no change of the other.
        let flags: Map = sys.query("raspberrypi.throttled", Args::default())?.parse()?;
        let measure = |_| sys.query("raspberrypi.temperature", Args::default())?.parse::<f64>();
        let degrees = self.hottest.map(measure).transpose()?;
        let mut events = Vec::from_iter(self.see_flags(flags));
        events.extend(degrees.and_then(|degrees| self.see_temperature(degrees)));
        Ok(events)
    }
}

impl Health {
    fn see_flags(&mut self, mut flags: Map) -> Option<Map> {
        let is_raised = |when| flags.get(when).is_some_and(Value::is_truthy);
        let is_news = match self.flags.replace(flags.clone()) {
            Some(last) => last != flags,
            None => self.tells_at_start || is_raised("now") || is_raised("since_boot"),
        };
        flags.insert("tag", "throttled");
        is_news.then_some(flags)
    }

    fn see_temperature(&mut self, degrees: f64) -> Option<Map> {
        let limit = self.hottest? - if self.is_hot { COOLING_DEGREES } else { 0.0 };
        let was_hot = std::mem::replace(&mut self.is_hot, degrees >= limit);
        (was_hot != self.is_hot).then(
            || map! { "tag" => "temperature", "temperature" => degrees, "hot" => self.is_hot },
        )
    }
}
