//! Reading and setting the clock.

use pinch_sdk::clock;
use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;
use pinch_timetable::{Local, format_time, parse_time};

const DATE_TIME: &str = "%Y-%m-%d %H:%M:%S";
const TIME_FORMATS: [&str; 4] = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"];
const DATE_FORMATS: [&str; 6] =
    ["%Y-%m-%d", "%m-%d-%Y", "%m-%d-%y", "%m/%d/%Y", "%m/%d/%y", "%Y/%m/%d"];

/// Seconds ahead of UTC.
#[derive(Clone, Copy)]
pub struct Offset(i64);

impl FromValue for Offset {
    fn from_value(value: Value) -> Result<Self> {
        let text = value.to_string();
        let digits = text.strip_prefix(['+', '-']).unwrap_or(&text);
        let is_plain = digits.len() == 4 && digits.bytes().all(|byte| byte.is_ascii_digit());
        match text.parse::<i64>() {
            Ok(number) if is_plain => Ok(Self(number / 100 * 3600 + number % 100 * 60)),
            _ => Err(Error::invalid("Invalid UTC offset: write it as \"'+0500'\"")),
        }
    }
}

#[derive(Clone, Copy, ArgumentGroup)]
pub struct Zone {
    /// Such as `"'+0500'"`, in place of the device's time zone.
    utc_offset: Option<Offset>,
}

impl Zone {
    fn now(self, sys: &Inspect) -> Result<Local> {
        // The agent's own idea of the zone dates from its start.
        let local = || -> Result<Offset> {
            Value::from(sys.probe(Command::new("date").arg("+%z"))?.checked()?.stdout.text())
                .parse()
        };
        let Offset(ahead) = self.utc_offset.map_or_else(local, Ok)?;
        Ok(clock::now().as_secs().cast_signed() + ahead)
    }

    /// Sets the clock to `time`, which is in the form of `DATE_TIME`.
    fn set(self, sys: &Modify, time: &str) -> Result<bool> {
        let time = parse_time(time, DATE_TIME)?;
        let in_utc = self.utc_offset.map(|Offset(ahead)| time - ahead);
        let stamp = format_time(in_utc.unwrap_or(time), "%m%d%H%M%4Y.%S");
        sys.run(Command::new("date").args(in_utc.map(|_| "-u")).arg(stamp))?.checked().map(drop)?;
        if has_settable_hwclock(sys)?
            && let Err(error) = sys.run(Command::new("hwclock").arg("--systohc"))?.checked()
        {
            sys.warn(format!("The hardware clock was not set: {error}"));
        }
        Ok(true)
    }
}

/// Returns the time of day, as `11:16:02 PM`.
#[function(example = "system.get_system_time")]
pub fn get_system_time(sys: &Inspect, #[arg(group)] zone: Zone) -> Result<String> {
    Ok(format_time(zone.now(sys)?, "%I:%M:%S %p"))
}

/// Returns the date, as `Tue 05/12/2026`.
#[function(example = "system.get_system_date")]
pub fn get_system_date(sys: &Inspect, #[arg(group)] zone: Zone) -> Result<String> {
    Ok(format_time(zone.now(sys)?, "%a %m/%d/%Y"))
}

/// Returns the date and the time, as `2026-05-12 23:16:02`.
#[function(example = "system.get_system_date_time \"'+0000'\"")]
pub fn get_system_date_time(sys: &Inspect, #[arg(group)] zone: Zone) -> Result<String> {
    Ok(format_time(zone.now(sys)?, DATE_TIME))
}

/// Sets the time of day, on the hardware clock too. Returns `False` for a time it cannot read.
#[function(example = "system.set_system_time \"'23:16'\"")]
pub fn set_system_time(
    sys: &Modify,
    /// `HH:MM` or `HH:MM:SS`, with or without `AM` or `PM`. Unquoted, YAML makes a number of it.
    newtime: String,
    #[arg(group)] zone: Zone,
) -> Result<bool> {
    let Some(time) = read(&newtime, &TIME_FORMATS) else {
        sys.warn(format!("The clock was not set: '{newtime}' is not a time such as '23:16'"));
        return Ok(false);
    };
    zone.set(sys, &combine(zone.now(sys)?, time))
}

/// Sets the date, on the hardware clock too.
#[function(example = "system.set_system_date 2026-05-12")]
pub fn set_system_date(
    sys: &Modify,
    /// Year, month and day, or month, day and year, with `-` or `/` between.
    newdate: String,
    #[arg(group)] zone: Zone,
) -> Result<bool> {
    let date =
        read(&newdate, &DATE_FORMATS).ok_or_else(|| Error::invalid("Invalid date format"))?;
    zone.set(sys, &combine(date, zone.now(sys)?))
}

#[derive(ArgumentGroup)]
pub struct Parts {
    years: Option<u16>,
    months: Option<u16>,
    days: Option<u16>,
    hours: Option<u16>,
    minutes: Option<u16>,
    seconds: Option<u16>,
}

/// Sets the given parts of the date and the time, on the hardware clock too.
#[function(example = "system.set_system_date_time 2026 5 12 23 16 2")]
pub fn set_system_date_time(
    sys: &Modify,
    #[arg(group)] parts: Parts,
    #[arg(group)] zone: Zone,
) -> Result<bool> {
    let Parts { years, months, days, hours, minutes, seconds } = parts;
    // A number takes the place of its directive, and the present fills in the others.
    let mut format = DATE_TIME.to_owned();
    let directives = ["%Y", "%m", "%d", "%H", "%M", "%S"];
    for (directive, part) in
        directives.into_iter().zip([years, months, days, hours, minutes, seconds])
    {
        if let Some(number) = part {
            format = format.replace(directive, &number.to_string());
        }
    }
    zone.set(sys, &format_time(zone.now(sys)?, &format))
}

/// Returns whether there is a hardware clock that `hwclock` can set.
#[function(example = "system.has_settable_hwclock")]
pub fn has_settable_hwclock(sys: &Inspect) -> Result<bool> {
    let rehearsal = Command::new("hwclock").args(["--test", "--systohc"]);
    Ok(which("hwclock").is_some() && sys.probe(rehearsal)?.success())
}

fn read(text: &str, formats: &[&str]) -> Option<Local> {
    // `%Y` would take two digits for a year of the first century.
    let is_in_full = |time: &Local| format_time(*time, "%Y").len() == 4;
    formats.iter().find_map(|format| parse_time(text, format).ok().filter(is_in_full))
}

fn combine(date: Local, time: Local) -> String {
    format!("{} {}", format_time(date, "%Y-%m-%d"), format_time(time, "%H:%M:%S"))
}
