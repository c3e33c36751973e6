//! Changes to `config.txt` that leave every other line meaning what it did.

use pinch_sdk::prelude::*;

use super::statement::{
    DTOVERLAY, DTPARAM, INCLUDE, Statement, are_same_parameters, assignment,
    is_same_number_or_text, is_same_value, parameters, split_comment,
};
use super::{Config, Entry, Subject};

impl Subject<'_> {
    fn is_satisfied(self, found: &str, wanted: &str) -> bool {
        match self {
            Self::Setting(_) => is_same_number_or_text(found, wanted),
            Self::Parameter(_) => is_same_value(found, wanted),
        }
    }

    fn statement(self, value: &str) -> Statement {
        match self {
            Self::Setting(key) => Statement::new(key, value),
            Self::Parameter(name) => Statement::new(DTPARAM, &format!("{name}={value}")),
        }
    }

    /// What becomes of a statement when this gets another value in it, or none.
    fn changed_in(self, statement: &Statement, value: Option<&str>) -> Option<Statement> {
        let new = value.map(|value| self.statement(value));
        let Self::Parameter(name) = self else { return new };
        let mut items = Vec::new();
        for item in parameters(&statement.value) {
            let is_ours = assignment(item).0 == assignment(name).0;
            items.extend(if is_ours {
                new.as_ref().map(|new| new.value.as_str())
            } else {
                Some(item)
            });
        }
        (!items.is_empty()).then(|| Statement::new(DTPARAM, &items.join(",")))
    }
}

impl Config {
    pub fn set(&mut self, subject: Subject, value: &str) -> Result<()> {
        let new = subject.statement(value).line()?;
        let section = self.scope.clone().unwrap_or_default();
        let (mut own, mut after, mut before) = (Vec::new(), 0, usize::MAX);
        for (index, entry) in self.entries.iter().enumerate() {
            let Some(found) = subject.value_in(&entry.statement) else { continue };
            let differs = !subject.is_satisfied(found, value);
            if self.is_in_scope(entry) {
                own.push((index, differs));
            } else if entry.section.covers(&section) {
                after = index + 1;
            } else if section.covers(&entry.section) {
                before = before.min(index);
                if differs && self.scope.is_none() && self.board.sees(&entry.section).is_none() {
                    let place = self.place(entry);
                    self.edit.warnings.push(format!(
                        "{place} has another value under a filter that only the firmware can test"
                    ));
                }
            }
        }
        // A line that a wider section overrides is of no use where it is.
        let stays = own.last().is_some_and(|(last, _)| *last >= after);
        for (index, differs) in own {
            if differs || !stays {
                self.change(index, subject, stays.then_some(value))?;
            }
        }
        if stays {
            return Ok(());
        }
        if let Subject::Parameter(_) = subject {
            // An overlay would take the parameter if it had one of that name, and a `dtoverlay=`
            // that leads the file keeps the HAT's overlay out only while it does.
            let first = |wanted: fn(&Statement) -> bool| {
                self.entries.iter().position(|entry| wanted(&entry.statement))
            };
            let first_overlay = first(Statement::loads_overlay).unwrap_or(usize::MAX);
            let opening = first(|it| it.key == DTOVERLAY).filter(|at| *at < first_overlay);
            after = after.max(opening.map_or(0, |at| at + 1));
            before = before.min(if first_overlay < after { usize::MAX } else { first_overlay });
        }
        self.insert(new, after, before);
        Ok(())
    }

    pub fn unset(&mut self, subject: Subject) -> Result<()> {
        let found = self.find(&|statement| subject.value_in(statement).is_some());
        found.into_iter().try_for_each(|index| self.change(index, subject, None))
    }

    /// Without `wanted` parameters, any will do.
    pub fn add_overlay(&mut self, name: &str, wanted: Option<&str>, repeat: bool) -> Result<()> {
        let mut words = vec![name];
        words.extend(parameters(wanted.unwrap_or("")));
        let new = Statement::new(DTOVERLAY, &words.join(","));
        let line = new.line()?;
        let (alike, all) = (self.overlays(name, wanted), self.overlays(name, None));
        let index = match (alike.first(), all.as_slice()) {
            (Some(index), _) => *index,
            (None, [only]) if !repeat => {
                self.rewrite(*only, Some(new))?;
                *only
            }
            (None, [_, second, ..]) if !repeat => bail!(
                "{}: {name} is loaded more than once. Pass `repeat: True` to load it once more",
                self.place(&self.entries[*second])
            ),
            (None, _) => {
                // Anywhere earlier, it could take the parameters of another overlay.
                let last = self.entries.iter().rposition(|it| it.statement.is_for_device_tree());
                self.insert(line, last.map_or(0, |last| last + 1), usize::MAX);
                return Ok(());
            }
        };
        self.align_parameters(index, &words[1..])
    }

    /// Keeps the `dtparam` lines after an overlay from undoing what its own line says.
    fn align_parameters(&mut self, overlay: usize, wanted: &[&str]) -> Result<()> {
        for index in self.parameters_after(overlay) {
            let mut statement = self.entries[index].statement.clone();
            for (name, value) in wanted.iter().copied().map(assignment) {
                let subject = Subject::Parameter(name);
                let differs =
                    subject.value_in(&statement).is_some_and(|it| !is_same_value(it, value));
                if differs && self.is_in_scope(&self.entries[index]) {
                    statement = subject.changed_in(&statement, Some(value)).unwrap_or(statement);
                    self.rewrite(index, Some(statement.clone()))?;
                }
            }
        }
        Ok(())
    }

    pub fn remove_overlay(&mut self, name: &str, only_with: Option<&str>) -> Result<()> {
        let doomed = self.overlays(name, only_with);
        for &index in &doomed {
            let earlier = (0..index).filter(|at| !doomed.contains(at)).map(|at| &self.entries[at]);
            let section = &self.entries[index].section;
            let leads =
                |it: &Entry| it.statement.is_for_device_tree() && it.section.covers(section);
            // Its parameters must not fall to the overlay before it. But as the first of its kind,
            // the line that ends that one would keep the HAT's overlay out.
            let needs_end = !self.parameters_after(index).is_empty()
                && earlier.clone().any(|entry| entry.statement.loads_overlay())
                && earlier.clone().any(leads);
            self.rewrite(index, needs_end.then(|| Statement::new(DTOVERLAY, "")))?;
        }
        // Nor may a line that ended a removed overlay become the first.
        let mut is_uncovered = false;
        for index in self.find(&Statement::is_for_device_tree) {
            let statement = &self.entries[index].statement;
            if doomed.contains(&index) {
                is_uncovered = true;
            } else if is_uncovered && statement.key == DTOVERLAY && !statement.loads_overlay() {
                self.rewrite(index, None)?;
            } else {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn set_included(&mut self, name: &str, is_wanted: bool) -> Result<()> {
        let line = Statement::new(INCLUDE, name).line()?;
        let found = self.find(&|it| it.key == INCLUDE && it.value.eq_ignore_ascii_case(name));
        if !is_wanted {
            return found.into_iter().try_for_each(|index| self.rewrite(index, None));
        }
        if found.is_empty() {
            // At the very end, where filters that the file leaves open affect nothing.
            self.insert(line, self.entries.len(), usize::MAX);
        }
        Ok(())
    }

    fn find(&self, is_wanted: &dyn Fn(&Statement) -> bool) -> Vec<usize> {
        let fits = |entry: &Entry| is_wanted(&entry.statement) && self.is_in_scope(entry);
        (0..self.entries.len()).filter(|index| fits(&self.entries[*index])).collect()
    }

    fn overlays(&self, name: &str, with: Option<&str>) -> Vec<usize> {
        self.find(&|statement| {
            statement.overlay().is_some_and(|(overlay, found)| {
                overlay == name && with.is_none_or(|wanted| are_same_parameters(found, wanted))
            })
        })
    }

    /// The `dtparam` lines up to the next overlay that is sure to be loaded too.
    fn parameters_after(&self, overlay: usize) -> Vec<usize> {
        let section = &self.entries[overlay].section;
        let ends = |entry: &Entry| {
            entry.statement.key == DTOVERLAY
                && (entry.section.covers(section) || self.is_in_scope(entry))
        };
        let scope = (overlay + 1..self.entries.len()).take_while(|at| !ends(&self.entries[*at]));
        scope.filter(|at| self.entries[*at].statement.key == DTPARAM).collect()
    }

    fn change(&mut self, index: usize, subject: Subject, value: Option<&str>) -> Result<()> {
        self.rewrite(index, subject.changed_in(&self.entries[index].statement, value))
    }

    /// Replaces or removes a statement. A comment on its line stays.
    fn rewrite(&mut self, index: usize, new: Option<Statement>) -> Result<()> {
        let entry = &self.entries[index];
        let new = new.map(|new| new.line()).transpose().context(&self.place(entry))?;
        let line = &mut self.edit.files[entry.file].lines[entry.line];
        let rest = split_comment(line).1;
        *line = new.map_or_else(|| rest.trim_ascii_start().to_owned(), |new| new + rest);
        Ok(())
    }

    /// Adds a line to `config.txt` itself, in the section of the scope. At least `after` entries
    /// come before it, and at most `before` if that can be had too.
    fn insert(&mut self, line: String, after: usize, before: usize) {
        let section = self.scope.clone().unwrap_or_default();
        let gaps = self.gaps.iter().enumerate().filter(|(_, gap)| gap.entries >= after);
        let best = gaps.max_by_key(|(_, gap)| {
            let is_in_section = gap.section.is_same(&section);
            (gap.entries <= before, is_in_section, gap.section.is_all(), gap.follows_statement)
        });
        let Some((at, gap)) = best else { return };
        let lines = &mut self.edit.files[0].lines;
        let mut new = gap.section.lines_to(&section);
        new.push(line);
        // The file is left open to all, for whoever appends to it.
        let resumed =
            if at == lines.len() && new.len() > 1 { &Default::default() } else { &gap.section };
        new.extend(section.lines_to(resumed));
        let end = if lines.iter().any(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
        let is_open =
            lines[..at].iter().rfind(|it| !it.is_empty()).is_some_and(|it| !it.ends_with('\n'));
        lines.insert(at, format!("{}{}{end}", if is_open { end } else { "" }, new.join(end)));
    }
}
