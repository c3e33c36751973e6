//! The findings, and the text that shows them.

use std::fmt::Write;

/// The first three would stop a state run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Lacking,
    Disabled,
    Broken,
    NeedsPython,
    Ignored,
    Unchecked,
}

const VERDICTS: [&str; 6] =
    ["lacking", "disabled", "broken", "needs Python", "ignored", "not checked"];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Finding {
    file: String,
    line: u32,
    verdict: Verdict,
    what: String,
}

#[derive(Default)]
pub struct Report {
    /// Sorted, each once.
    findings: Vec<Finding>,
    pub files_read: usize,
}

/// Takes the findings of one file.
pub struct Page<'a> {
    report: &'a mut Report,
    file: String,
}

impl Page<'_> {
    pub fn add(&mut self, line: u32, verdict: Verdict, what: String) {
        let finding = Finding { file: self.file.clone(), line, verdict, what };
        if let Err(place) = self.report.findings.binary_search(&finding) {
            self.report.findings.insert(place, finding);
        }
    }
}

impl Report {
    pub fn page(&mut self, file: String) -> Page<'_> {
        Page { report: self, file }
    }

    pub fn is_empty(&self) -> bool {
        self.files_read == 0 && self.findings.is_empty()
    }

    pub fn passed(&self) -> bool {
        self.findings.iter().all(|finding| finding.verdict > Verdict::Broken)
    }

    pub fn into_text(self) -> String {
        let (mut text, mut counts) = (String::new(), [0; VERDICTS.len()]);
        for Finding { file, line, verdict, what } in self.findings {
            counts[verdict as usize] += 1;
            let row = format!("{file}:{line}: {}: {what}", VERDICTS[verdict as usize]);
            // Names come from the tree, and must not steer the terminal.
            text.extend(row.chars().map(|c| if c.is_control() { '?' } else { c }));
            text.push('\n');
        }
        let _ = write!(text, "Files read: {}, lacking: {}", self.files_read, counts[0]);
        for (name, count) in VERDICTS.iter().zip(counts).skip(1).filter(|(_, count)| *count > 0) {
            let _ = write!(text, ", {name}: {count}");
        }
        text + "\n"
    }
}
