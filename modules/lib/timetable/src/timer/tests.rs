use pinch_sdk::Map;

use super::*;
use crate::{ISO_FORMAT, format_time, parse_time};

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;

/// A device with one job, which sleeps exactly as long as the timer says.
struct Device {
    timer: Timer,
    now: Now,
    wakes: usize,
}

fn rules(job: &str) -> Rules {
    let job: Map = pinch_yaml::load(&format!("{{{job}}}")).unwrap().parse().unwrap();
    Rules::parse(&job, &Map::new(), &Map::new()).unwrap()
}

fn wall(time: &str) -> f64 {
    parse_time(time, ISO_FORMAT).unwrap() as f64
}

impl Device {
    /// On a Monday.
    fn new(job: &str) -> Self {
        Self::booted_at("2030-01-07T12:00:00", job)
    }

    fn booted_at(time: &str, job: &str) -> Self {
        let now = Now { uptime: 20.0, wall: wall(time) };
        Self { timer: Timer::new(rules(job), now, 1), now, wakes: 0 }
    }

    fn runs_at(&mut self, seconds: f64) -> Vec<Now> {
        let (end, mut runs) = (self.now.uptime + seconds, Vec::new());
        loop {
            if self.timer.advance(self.now) == Some(Verdict::Run) {
                runs.push(self.now);
            }
            let Wake { uptime, wall } = self.timer.wake();
            let times = [uptime, wall.map(|wall| wall as f64 - self.now.skew())];
            let next = times.into_iter().flatten().fold(f64::INFINITY, f64::min);
            assert!(next > self.now.uptime, "it would spin");
            self.now = Now { uptime: next.min(end), wall: next.min(end) + self.now.skew() };
            if next > end {
                return runs;
            }
            self.wakes += 1;
        }
    }

    /// The runs of the next `seconds`, as the wall clock shows them.
    fn runs(&mut self, seconds: f64, format: &str) -> String {
        let runs = self.runs_at(seconds).into_iter();
        runs.map(|run| format_time(run.second(), format)).collect::<Vec<_>>().join(" ")
    }

    fn clock(&mut self, seconds: f64) -> String {
        self.runs(seconds, "%H:%M")
    }

    fn jump(&mut self, seconds: f64) -> &mut Self {
        self.now.wall += seconds;
        self
    }

    fn revise(&mut self, job: &str) -> &mut Self {
        self.timer.revise(rules(job), self.now);
        self
    }
}

#[test]
fn an_interval_runs_at_start_unless_told_not_to() {
    assert_eq!(Device::new("hours: 1, minutes: 30").clock(3.0 * HOUR), "12:00 13:30 15:00");
    assert_eq!(Device::new("hours: 1, run_on_start: false").clock(HOUR), "13:00");
    assert_eq!(Device::new("cron: 5 * * * *, run_on_start: true").clock(HOUR), "12:00 12:05");
    assert_eq!(Device::new("seconds: 0").runs_at(3.0).len(), 4);
}

#[test]
fn an_interval_takes_no_notice_of_the_clock() {
    let mut device = Device::booted_at("1970-01-01T00:00:00", "minutes: 10");
    let mut runs = Vec::new();
    for jump in [0.0, wall("2030-01-01T00:00:00"), -HOUR, 365.0 * DAY, -20.0 * 365.0 * DAY] {
        runs.extend(device.jump(jump).runs_at(1000.0).iter().map(|run| run.uptime));
    }
    assert_eq!(runs, (0..9).map(|run| 20.0 + 600.0 * f64::from(run)).collect::<Vec<_>>());
    assert_eq!(device.wakes, 8);
    assert!(!device.timer.follows_wall_clock());
}

#[test]
fn a_process_that_was_stopped_makes_up_one_run() {
    for job in ["minutes: 1", "cron: '* * * * *'"] {
        let mut device = Device::new(job);
        device.runs_at(1.0);
        device.jump(HOUR).now.uptime += HOUR;
        assert_eq!(device.clock(70.0), "13:00 13:01", "{job}");
    }
}

#[test]
fn setting_a_wrong_clock_runs_nothing_and_stalls_nothing() {
    for job in ["cron: 0 3 * * *", "when: 3am"] {
        let mut device = Device::booted_at("1970-01-01T00:00:00", job);
        assert_eq!(device.clock(60.0), "");
        assert_eq!(device.jump(wall("2030-01-07T12:00:00")).runs(DAY, "%F"), "2030-01-08");
        assert_eq!(device.jump(365.0 * DAY).runs(DAY, "%F"), "2031-01-09");
        assert_eq!(device.jump(-365.0 * DAY).runs(DAY, "%F"), "2030-01-10");
        assert_eq!(device.wakes, 3);
    }
}

#[test]
fn a_small_jump_neither_loses_nor_repeats_a_run() {
    for job in ["cron: 30 12 * * *", "when: '12:30'", "once: '2030-01-07T12:30:00'"] {
        let mut device = Device::new(job);
        assert_eq!(device.jump(HOUR).clock(60.0), "13:00", "{job}");
        assert_eq!(device.jump(-HOUR).clock(2.0 * HOUR), "", "{job}");
    }
    let mut early = Device::new("cron: 30 11 * * *");
    assert_eq!(early.jump(-HOUR).clock(HOUR), "11:30");
}

#[test]
fn a_job_for_every_hour_goes_on_when_the_clock_goes_back() {
    let mut device = Device::new("cron: '*/20 * * * *'");
    assert_eq!(device.clock(0.75 * HOUR), "12:20 12:40");
    assert_eq!(device.jump(-HOUR).clock(0.25 * HOUR), "12:00");
    assert_eq!(device.jump(-2.0).clock(0.5 * HOUR), "12:20");
    assert_eq!(device.jump(2.0 * HOUR).clock(15.0 * 60.0), "14:29 14:40");
}

#[test]
fn once_is_once() {
    let mut device = Device::new("once: 07.01.30 1pm, once_fmt: '%d.%m.%y %I%p'");
    assert_eq!(device.clock(DAY), "13:00");
    for _ in 0..2 {
        assert_eq!(device.jump(-2.0 * DAY).clock(2.0 * DAY), "");
    }
    assert_eq!(Device::new("once: '2030-01-07T11:59:00'").clock(DAY), "");
}

#[test]
fn when_repeats_by_what_it_leaves_out() {
    let mut weekly = Device::new("when: [Monday 11am, 'tue 5:30 PM', '2030-01-09 08:00']");
    assert_eq!(weekly.runs(9.0 * DAY, "%d/%R"), "08/17:30 09/08:00 14/11:00 15/17:30");
    assert_eq!(Device::new("when: Feb 29").runs(7.0 * 365.0 * DAY, "%F"), "2032-02-29 2036-02-29");
}

#[test]
fn a_splay_stays_within_its_bounds_and_covers_them() {
    let runs = Device::new("seconds: 10, splay: {start: 2, end: 4}").runs_at(1000.0);
    let mut gaps: Vec<_> =
        runs.windows(2).map(|two| (two[1].uptime - two[0].uptime) as i64).collect();
    gaps.sort();
    gaps.dedup();
    assert_eq!(gaps, [12, 13, 14]);

    let runs = Device::new("cron: '@hourly', splay: 600").runs_at(DAY + 600.0);
    assert_eq!(runs.len(), 24);
    assert!(runs.iter().all(|run| (1.0..=600.0).contains(&(run.wall % HOUR))));
}

#[test]
fn ranges_and_limits_hold_back_runs() {
    for (job, expected) in [
        ("hours: 2, range: {start: '12:30', end: 5pm}", "12:30 14:30 16:30"),
        ("hours: 2, range: {start: 1pm, end: '18:30', invert: true}", "12:00 18:30"),
        ("cron: 0 * * * *, range: {start: '18:30', end: '13:30'}", "13:00 19:00 20:00"),
        ("hours: 4, range: {start: 3pm, end: 4pm}, run_on_start: true", "12:00 16:00"),
        ("hours: 2, skip_during_range: {start: 1pm, end: 5pm}", "12:00 18:00 20:00"),
        ("when: 2pm, skip_during_range: {start: 1pm, end: 5pm}, run_after_skip_range: 1", "17:00"),
        ("hours: 2, after: 1pm, until: '2030-01-07 18:00'", "14:00 16:00"),
        ("hours: 2, until: 1pm, range: {start: 3pm, end: 9pm}", ""),
    ] {
        assert_eq!(Device::new(job).clock(8.0 * HOUR), expected, "{job}");
    }
}

#[test]
fn one_run_can_be_skipped_or_moved() {
    let moved = "skip_explicit: [time: '2030-01-07T14:00:00'], \
                 run_explicit: [{time: '2030-01-07 14.30', time_fmt: '%Y-%m-%d %H.%M'}]";
    for job in ["hours: 1", "cron: 0 * * * *"] {
        let mut device = Device::new(job);
        device.runs_at(60.0);
        let runs = device.revise(&format!("{job}, {moved}")).clock(3.0 * HOUR);
        assert_eq!(runs, "13:00 14:30 15:00", "{job}");
    }
}

#[test]
fn a_disabled_job_never_wakes_and_makes_up_for_nothing() {
    for job in ["hours: 1", "cron: 0 * * * *"] {
        let mut device = Device::new(&format!("{job}, enabled: false"));
        assert_eq!((device.clock(2.5 * HOUR).as_str(), device.wakes), ("", 0));
        assert_eq!(device.revise(job).clock(HOUR), "15:00", "{job}");
    }
}

#[test]
fn a_refusal_names_the_setting_and_the_cause() {
    for (job, expected) in [
        ("cron: 61 * * * *", "cron: '61' is no minute"),
        ("cron: 0 0 30 2 *", "cron: that day never comes"),
        ("cron: 0 0 *", "cron: expected five fields"),
        ("when: 17:00", "when: expected a time in quotes, got int"),
        ("when: '2030-01-31T17:00:00+02:00'", "when: '2030-01-31T17:00:00+02:00' is no local time"),
        ("when: 5pm, cron: '@daily'", "only one of when, cron and once"),
        ("once: tomorrow", "once: 'tomorrow' is no time of the form %Y-%m-%dT%H:%M:%S"),
        ("once: '1', once_fmt: '%s'", "once: Pinch cannot read %s"),
        ("days: -1", "days: expected from 0 to 30 years"),
        ("seconds: .nan", "seconds: expected from 0"),
        ("splay: {start: 5, end: 1}", "splay: end is less than start"),
        ("range: {start: 5pm}", "range: end is missing"),
        ("range: {start: 2030-02-01, end: 2030-01-01}", "range: end must be later than start"),
    ] {
        let job: Map = pinch_yaml::load(&format!("{{{job}}}")).unwrap().parse().unwrap();
        let error = Rules::parse(&job, &Map::new(), &Map::new()).unwrap_err();
        assert!(error.message.starts_with(expected), "{error}");
    }
}

#[test]
fn no_text_causes_a_panic() {
    let pieces: Vec<&str> =
        "0|1|7|31|2030|999999999|20300107| | |:|-|/|,|.|*|#|l|t|th|am|pm|feb|mon|é|%Y|%d|%b|%"
            .split('|')
            .collect();
    let mut seed = 1u64;
    let mut text = |length: usize| {
        let piece = |_| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            pieces[(seed >> 33) as usize % pieces.len()]
        };
        (0..length).map(piece).collect::<String>()
    };
    let mut accepted = 0;
    for length in (1..8).cycle().take(10_000) {
        let _ = parse_time(&text(length), &text(length));
        let mut fields = ["*"; 5].map(String::from);
        fields[length % 5] = text(length);
        for job in [
            pinch_sdk::map! { "when" => text(length) },
            pinch_sdk::map! { "cron" => fields.join(" ") },
        ] {
            if let Ok(rules) = Rules::parse(&job, &Map::new(), &Map::new()) {
                accepted += 1;
                assert!(rules.trigger.next_after(1 << 30).is_none_or(|next| next > 1 << 30));
            }
        }
    }
    assert!(accepted > 100, "{accepted}");
}
