//! The counts and the time at the end of a run.

use pinch_sdk::value::float_repr;

use super::{Settings, State};
use crate::output::color::{Brush, CYAN, GREEN, LIGHT_RED, LIGHT_YELLOW, RED};

#[derive(Default)]
pub struct Summary {
    succeeded: usize,
    failed: usize,
    /// What a dry run would change.
    pending: usize,
    changed: usize,
    /// As in Salt, only the states that are shown in full count.
    pub warned: usize,
    milliseconds_in_sequence: f64,
    milliseconds_in_parallel: f64,
}

impl Summary {
    pub fn count(&mut self, state: &State) {
        match state.result {
            Some(true) => self.succeeded += 1,
            Some(false) => self.failed += 1,
            None => self.pending += 1,
        }
        self.changed += usize::from(state.changed());
        if state.is_parallel() {
            self.milliseconds_in_parallel = self.milliseconds_in_parallel.max(state.milliseconds());
        } else {
            self.milliseconds_in_sequence += state.milliseconds();
        }
    }

    pub fn rows(&self, host: &str, settings: &Settings, brush: Brush) -> Vec<String> {
        let Self { succeeded, failed, pending, warned, .. } = *self;
        let largest = succeeded.max(failed).max(pending).max(warned);
        let digits = largest.checked_ilog10().map_or(0, |power| power as usize + 1);
        let width = "Succeeded: ".len() + digits;
        let row = |color, label: &str, count: String| {
            brush.paint(color, &format!("{label}: {count:>0$}", width - label.len() - 2))
        };
        let (rule, total) = ("-".repeat(width), succeeded + failed + pending);
        let failure_color = if failed > 0 { RED } else { CYAN };

        let mut rows = vec![
            brush.paint(CYAN, &format!("\nSummary for {host}\n{rule}")),
            row(GREEN, "Succeeded", (succeeded + pending).to_string()) + &self.changes(brush),
            row(failure_color, "Failed", failed.to_string()),
        ];
        if settings.percentages && total > 0 {
            rows.push(row(GREEN, "Success %", percentage(succeeded + pending, total)));
            rows.push(row(failure_color, "Failure %", percentage(failed, total)));
        }
        rows.extend((warned > 0).then(|| row(LIGHT_RED, "Warnings", warned.to_string())));
        rows.push(brush.paint(CYAN, &format!("{rule}\nTotal states run: {total:>0$}", width - 7)));
        if settings.times {
            let (time, unit) = match self.milliseconds_in_sequence + self.milliseconds_in_parallel {
                long if long > 999.0 => (long / 1000.0, "s"),
                short => (short, "ms"),
            };
            rows.push(
                brush.paint(CYAN, &format!("Total run time: {time:>0$.3} {unit}", width - 5)),
            );
        }
        rows
    }

    fn changes(&self, brush: Brush) -> String {
        let counts = [(LIGHT_YELLOW, "unchanged", self.pending), (GREEN, "changed", self.changed)];
        let parts: Vec<_> = counts
            .into_iter()
            .filter(|(.., count)| *count > 0)
            .map(|(color, label, count)| brush.paint(color, &format!("{label}={count}")))
            .collect();
        if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
    }
}

fn percentage(part: usize, whole: usize) -> String {
    let exact = part as f64 / whole as f64 * 100.0;
    float_repr(format!("{exact:.2}").parse().unwrap_or(exact))
}
