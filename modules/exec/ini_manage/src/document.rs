//! The lines of an INI file, and edits to them. No IO.

use std::ops::Range;

use pinch_sdk::prelude::*;

#[derive(Debug, PartialEq)]
enum Kind {
    Blank,
    Comment,
    Header(String),
    Option {
        key: String,
        value: String,
    },
    /// Indented below an option, with other lines between, as in a `Match` block of sshd.
    Nested,
    Unknown,
}

/// A line with its end. An option includes the more indented lines that continue its value.
struct Item {
    kind: Kind,
    raw: Vec<u8>,
}

pub struct Document {
    items: Vec<Item>,
    separator: String,
    line_end: &'static str,
    /// Whether options are written without spaces round the separator.
    pub is_tight: bool,
}

/// `None` is what comes before the first section.
pub type Section<'a> = Option<&'a str>;

impl Document {
    pub fn parse(text: &[u8], separator: &str) -> Self {
        let first = text.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        let line_end = if first.ends_with(b"\r\n") { "\r\n" } else { "\n" };
        let mut document =
            Self { items: Vec::new(), separator: separator.into(), line_end, is_tight: false };
        document.items = document.read(text);
        document
    }

    pub fn render(&self) -> Vec<u8> {
        self.items.iter().flat_map(|item| &item.raw).copied().collect()
    }

    fn read(&self, text: &[u8]) -> Vec<Item> {
        let (mut items, mut option_indent) = (Vec::<Item>::new(), None);
        for raw in text.split_inclusive(|byte| *byte == b'\n') {
            let line = String::from_utf8_lossy(raw);
            let line = line.trim_end_matches(['\r', '\n']);
            let indent = &line[..line.len() - line.trim_start().len()];
            let (mut kind, indent) = (self.classify(line), indent.replace('\t', "    ").len());
            if matches!(kind, Kind::Option { .. } | Kind::Unknown)
                && option_indent.is_some_and(|outer| indent > outer)
            {
                if let Some(Item { kind: Kind::Option { value, .. }, raw: lines }) =
                    items.last_mut()
                {
                    value.extend(["\n", line]);
                    lines.extend(raw);
                    continue;
                }
                kind = Kind::Nested;
            }
            match kind {
                Kind::Option { .. } => option_indent = Some(indent),
                Kind::Header(_) => option_indent = None,
                _ => {}
            }
            items.push(Item { kind, raw: raw.into() });
        }
        items
    }

    fn classify(&self, line: &str) -> Kind {
        let bare = line.trim();
        let header = bare.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        if bare.is_empty() {
            Kind::Blank
        } else if bare.starts_with(['#', ';']) {
            Kind::Comment
        } else if let Some(name) = header.filter(|name| !name.is_empty()) {
            Kind::Header(name.into())
        } else if let Some((key, value)) = self.split(line) {
            Kind::Option { key: key.into(), value: value.into() }
        } else {
            Kind::Unknown
        }
    }

    fn split<'a>(&self, line: &'a str) -> Option<(&'a str, &'a str)> {
        let (key, value) = match self.separator.trim() {
            "" => line.trim_start().split_once([' ', '\t'])?,
            separator => line.split_once(separator)?,
        };
        Some((key.trim(), value.trim_start())).filter(|(key, _)| !key.is_empty())
    }

    /// The items below each header of this name.
    fn bodies(&self, section: Section) -> Vec<Range<usize>> {
        let (mut bodies, mut start) = (Vec::new(), section.is_none().then_some(0));
        for (place, item) in self.items.iter().enumerate() {
            if let Kind::Header(name) = &item.kind {
                bodies.extend(start.map(|start| start..place));
                start = (section == Some(name)).then_some(place + 1);
            }
        }
        bodies.extend(start.map(|start| start..self.items.len()));
        bodies
    }

    /// Each with its place.
    fn entries(&self, section: Section) -> Vec<(usize, &str, &str)> {
        let entry = |place: usize| match &self.items[place].kind {
            Kind::Option { key, value } => Some((place, key.as_str(), value.as_str())),
            _ => None,
        };
        self.bodies(section).into_iter().flatten().filter_map(entry).collect()
    }

    /// Of a repeated option, the last counts.
    pub fn options(&self, section: Section) -> Map {
        self.entries(section).into_iter().map(|(_, key, value)| (key, value)).collect()
    }

    pub fn has_section(&self, name: &str) -> bool {
        !self.bodies(Some(name)).is_empty()
    }

    /// Each with its options.
    pub fn sections(&self) -> Map {
        let (mut sections, mut current) = (Map::new(), None);
        for item in &self.items {
            match (&item.kind, &mut current) {
                (Kind::Header(name), _) => {
                    current = sections.get_or_insert(name, Map::new()).as_map_mut()
                }
                (Kind::Option { key, value }, Some(options)) => drop(options.insert(key, value)),
                _ => {}
            }
        }
        sections
    }

    /// Makes an item of `text`, which must read back as `kind` and as nothing more.
    fn item(&self, text: &str, kind: Kind) -> Option<Item> {
        let raw = (text.to_owned() + "\n").replace('\n', self.line_end);
        let mut items = self.read(raw.as_bytes());
        let is_plain = !text.contains(['\r', '\0']);
        items.pop().filter(|item| is_plain && items.is_empty() && item.kind == kind)
    }

    fn insert(&mut self, place: usize, item: Item) {
        if let Some(before) =
            self.items[..place].last_mut().filter(|last| !last.raw.ends_with(b"\n"))
        {
            before.raw.extend(self.line_end.as_bytes());
        }
        self.items.insert(place, item);
    }

    fn insert_blank(&mut self, place: usize) {
        self.insert(place, Item { kind: Kind::Blank, raw: self.line_end.into() });
    }

    /// Where `range` ends, not counting the items of a kind at its end.
    fn end_without(&self, range: Range<usize>, kind: &Kind) -> usize {
        let last = self.items[range.clone()].iter().rposition(|item| item.kind != *kind);
        range.start + last.map_or(0, |last| last + 1)
    }

    /// Adds it at the end, unless it exists.
    pub fn add_section(&mut self, name: &str) -> Result<()> {
        if self.has_section(name) {
            return Ok(());
        }
        let Some(header) = self.item(&format!("[{name}]"), Kind::Header(name.into())) else {
            bail!("{name:?} cannot be the name of a section")
        };
        if self.items.last().is_some_and(|last| last.kind != Kind::Blank) {
            self.insert_blank(self.items.len());
        }
        self.insert(self.items.len(), header);
        Ok(())
    }

    /// Sets an option of a section that exists: in the last line that has it, else in place of a
    /// line that has it commented out, else at the end.
    pub fn set(&mut self, section: Section, key: &str, value: &str) -> Result<()> {
        let (bodies, entries) = (self.bodies(section), self.entries(section));
        let current = entries.iter().rfind(|(_, known, _)| *known == key).map(|(place, ..)| *place);
        let comments_it = |place: &usize| {
            let line = self.first_line(*place);
            let parts =
                line.strip_prefix('#').and_then(|line| self.split(line.trim_start_matches('#')));
            // Such a line would become a part of the new value.
            let next = self.items.get(place + 1);
            parts.is_some_and(|(known, _)| known == key)
                && next.is_none_or(|next| next.kind != Kind::Nested)
        };
        let replaced = current.or_else(|| bodies.iter().cloned().flatten().find(comments_it));
        // Indented as its neighbour, or one of the two would continue the other's value.
        let next = entries.iter().find(|(place, ..)| replaced.is_some_and(|own| *place >= own));
        let model = next.or(entries.last()).map(|(place, ..)| self.first_line(*place));
        let lead = self.lead(key, &model.unwrap_or_default(), current.is_some());
        let kind = Kind::Option { key: key.into(), value: value.into() };
        let Some(item) = self.item(&(lead + value), kind) else {
            bail!(
                "The option {key:?} would not read back as it is given. A key holds no separator or \
                 line break, and the further lines of a value are indented."
            )
        };
        match (replaced, bodies.last()) {
            (Some(place), _) => self.items[place] = item,
            (None, Some(body)) => {
                self.insert(self.end_without(body.clone(), &Kind::Blank), item);
                if section.is_none() && body.is_empty() && self.items.len() > 1 {
                    self.insert_blank(1);
                }
            }
            (None, None) => bail!("there is no section for the option {key:?}"),
        }
        Ok(())
    }

    fn first_line(&self, place: usize) -> String {
        String::from_utf8_lossy(&self.items[place].raw).lines().next().unwrap_or_default().into()
    }

    /// What goes before a value. An option's own line keeps its spacing.
    fn lead(&self, key: &str, model: &str, is_own: bool) -> String {
        let old_value = self.split(model).map_or("", |(_, value)| value);
        if is_own && !self.is_tight && !old_value.is_empty() {
            return model[..model.len() - old_value.len()].into();
        }
        let indent = &model[..model.len() - model.trim_start().len()];
        match self.separator.trim() {
            "" => {
                format!("{indent}{key}{}", if self.separator.contains('\t') { '\t' } else { ' ' })
            }
            separator if self.is_tight => format!("{indent}{key}{separator}"),
            separator => format!("{indent}{key} {separator} "),
        }
    }

    /// Removes every line that sets an option, and returns the value that counted.
    pub fn remove(&mut self, section: Section, key: &str) -> Option<Value> {
        let old = self.options(section).remove(key);
        let entries = self.entries(section).into_iter().filter(|(_, known, _)| *known == key);
        for place in entries.map(|(place, ..)| place).rev().collect::<Vec<_>>() {
            self.items.remove(place);
        }
        old
    }

    /// Returns the options that it had. Comments right above the next header belong to that one.
    pub fn remove_section(&mut self, name: &str) -> Option<Map> {
        let old = self.has_section(name).then(|| self.options(Some(name)));
        for body in self.bodies(Some(name)).into_iter().rev() {
            let header = body.start - 1;
            self.items.drain(match body.end >= self.items.len() {
                true => self.end_without(0..header, &Kind::Blank)..self.items.len(),
                false => header..self.end_without(body, &Kind::Comment),
            });
        }
        old
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, edit: impl Fn(&mut Document)) -> String {
        let mut document = Document::parse(text.as_bytes(), "=");
        edit(&mut document);
        String::from_utf8(document.render()).unwrap()
    }

    #[test]
    fn an_option_is_indented_as_its_neighbours() {
        let set = |ini: &mut Document| ini.set(Some("s"), "b", "2").unwrap();
        assert_eq!(edited("[s]\n\ta=1", set), "[s]\n\ta=1\n\tb = 2\n");
        assert_eq!(edited("[s]\n#b=0\n  c=3\n", set), "[s]\n  b = 2\n  c=3\n");
    }

    #[test]
    fn a_value_goes_with_its_further_lines() {
        let remove =
            |ini: &mut Document| assert_eq!(ini.remove(None, "a"), Some("1\n  x=2".into()));
        assert_eq!(edited("a=1\r\n  x=2\r\nb=3\r\n", remove), "b=3\r\n");
    }

    #[test]
    fn a_repeated_section_goes_wholly() {
        let remove = |ini: &mut Document| drop(ini.remove_section("s"));
        assert_eq!(edited("[s]\na=1\n\n# on t\n[t]\n\n[s]\n\n[s]\nb=2", remove), "# on t\n[t]\n");
    }

    #[test]
    fn no_text_adds_a_line_of_its_own() {
        let mut ini = Document::parse(b"", "=");
        for (key, value) in
            [("a", "1\nb=2"), ("a", "1\n [s]"), ("a=b", "1"), ("#a", "1"), ("", "1")]
        {
            assert!(ini.set(None, key, value).is_err(), "{key} {value}");
        }
        assert!(ini.add_section("a]\n[b").is_err() && ini.render().is_empty());
    }
}
