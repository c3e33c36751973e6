//! One entry of apt's sources, and its one-line form.

use pinch_sdk::prelude::*;

/// A deb822 stanza may have several types, URIs and suites; a line has one of each.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Source {
    pub disabled: bool,
    pub types: Vec<String>,
    pub uris: Vec<String>,
    pub suites: Vec<String>,
    pub comps: Vec<String>,
    /// As a line spells them, such as `arch` and `armhf,arm64`.
    pub options: Vec<(String, String)>,
    /// What follows the `#`.
    pub comment: String,
}

pub fn same_uri(left: &str, right: &str) -> bool {
    left.trim_end_matches('/') == right.trim_end_matches('/')
}

pub fn same_set<T: PartialEq>(left: &[T], right: &[T]) -> bool {
    left.iter().all(|item| right.contains(item)) && right.iter().all(|item| left.contains(item))
}

impl Source {
    /// `None` for a comment, or whatever else is no entry.
    pub fn parse_line(line: &str) -> Option<Self> {
        let line = line.trim();
        let entry = line.strip_prefix('#').unwrap_or(line);
        let (entry, comment) = entry.split_once('#').unwrap_or((entry, ""));
        let (kind, rest) = entry.trim_start().split_once(char::is_whitespace)?;
        let (options, rest) = match rest.trim_start().strip_prefix('[') {
            Some(bracketed) => bracketed.split_once(']')?,
            None => ("", rest),
        };
        // The label of a `cdrom:[...]/` may hold spaces.
        let mut depth = 0;
        let is_break = |c: char| {
            depth += i32::from(c == '[') - i32::from(c == ']');
            depth == 0 && c.is_whitespace()
        };
        let mut words = rest.split(is_break).filter(|word| !word.is_empty()).map(String::from);
        let option =
            |text: &str| text.split_once('=').map(|(name, value)| (name.into(), value.into()));
        let source = Self {
            disabled: line.starts_with('#'),
            types: vec![kind.into()],
            uris: vec![words.next().filter(|uri| uri.contains(':'))?],
            suites: vec![words.next()?],
            comps: words.collect(),
            options: options.split_whitespace().map(option).collect::<Option<_>>()?,
            comment: comment.into(),
        };
        ["deb", "deb-src"].contains(&kind).then_some(source)
    }

    pub fn line(&self) -> String {
        let options: Vec<_> =
            self.options.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let mut words: Vec<_> = self.disabled.then(|| "#".to_owned()).into_iter().collect();
        words.push(self.types.join(" "));
        words.extend((!options.is_empty()).then(|| format!("[{}]", options.join(" "))));
        words.extend([&self.uris, &self.suites, &self.comps].map(|list| list.join(" ")));
        words.extend(
            (!self.comment.is_empty()).then(|| format!("#{}", self.comment.replace('\n', " "))),
        );
        words.join(" ").trim_end().to_owned()
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// An option that is there keeps its place. An empty value removes it.
    pub fn set_option(&mut self, name: &str, value: &str) {
        match self.options.iter_mut().find(|(key, _)| key == name) {
            Some((_, old)) => value.clone_into(old),
            None => self.options.push((name.into(), value.into())),
        }
        self.options.retain(|(key, value)| key != name || !value.is_empty());
    }

    pub fn architectures(&self) -> Vec<&str> {
        self.option("arch").into_iter().flat_map(|list| list.split(',')).collect()
    }

    /// Whether it has the first type, URI and suite of `other`.
    pub fn covers(&self, other: &Self) -> bool {
        self.types.contains(&other.types[0])
            && self.uris.iter().any(|uri| same_uri(uri, &other.uris[0]))
            && self.suites.contains(&other.suites[0])
    }

    pub fn shares_a_component(&self, other: &Self) -> bool {
        other.comps.iter().any(|comp| self.comps.contains(comp))
    }

    /// Whether apt would make the same of both, and the comments agree.
    pub fn means_the_same(&self, other: &Self) -> bool {
        let other_options = |source: &Self| {
            source.options.iter().filter(|(name, _)| name != "arch").cloned().collect::<Vec<_>>()
        };
        (self.disabled, self.comment.trim()) == (other.disabled, other.comment.trim())
            && (&self.types, &self.uris, &self.suites) == (&other.types, &other.uris, &other.suites)
            && same_set(&self.comps, &other.comps)
            && same_set(&self.architectures(), &other.architectures())
            && same_set(&other_options(self), &other_options(other))
    }

    /// An entry for each type, URI and suite.
    pub fn combinations(&self) -> Vec<Self> {
        let mut all = Vec::new();
        for uri in &self.uris {
            for suite in &self.suites {
                for kind in &self.types {
                    let [types, uris, suites] = [kind, uri, suite].map(|word| vec![word.clone()]);
                    all.push(Self { types, uris, suites, ..self.clone() });
                }
            }
        }
        all
    }

    /// Narrows it to the first type, URI and suite of `part`, and returns entries for the rest.
    pub fn split_off_others(&mut self, part: &Self) -> Vec<Self> {
        type Axis = fn(&mut Source) -> &mut Vec<String>;
        let axes: [(Axis, &str); 3] = [
            (|source| &mut source.suites, &part.suites[0]),
            (|source| &mut source.uris, &part.uris[0]),
            (|source| &mut source.types, &part.types[0]),
        ];
        let mut others = Vec::new();
        for (axis, kept) in axes {
            let mut other = self.clone();
            axis(&mut other).retain(|item| !same_uri(item, kept));
            axis(self).retain(|item| same_uri(item, kept));
            if !axis(&mut other).is_empty() {
                others.push(other);
            }
        }
        others
    }

    /// Refuses a value that would turn into something else in a file.
    pub fn check(&self) -> Result<()> {
        let lists = [&self.types, &self.uris, &self.suites, &self.comps];
        let words = lists.into_iter().flatten().filter(|word| !word.starts_with("cdrom:["));
        let is_odd = |word: &&String| {
            word.is_empty() || word.contains(|c: char| c.is_whitespace() || c == '#')
        };
        match words.chain(self.options.iter().map(|(_, value)| value)).find(is_odd) {
            Some(word) => {
                Err(Error::invalid(format!("{} is not one word", Value::from(word).repr())))
            }
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_survive_a_round_trip() {
        for line in [
            "deb http://a.example/d bookworm main contrib",
            "# deb-src [arch=armhf,arm64 lang=en] http://[::1]/d ./",
            "deb cdrom:[Debian 12 DVD]/ bookworm main # a note",
        ] {
            assert_eq!(Source::parse_line(line).unwrap().line(), line);
        }
    }

    #[test]
    fn other_lines_are_no_entries() {
        for line in
            ["", "# deb lines go here", "## deb http://a b c", "deb [x=y http://a b", "deb x:"]
        {
            assert_eq!(Source::parse_line(line), None, "{line}");
        }
    }

    #[test]
    fn splitting_loses_no_combination() {
        let part = Source::parse_line("deb-src http://a/ old main").unwrap();
        let mut whole = part.clone();
        whole.types.push("deb".into());
        whole.suites.push("new".into());
        let others: Vec<_> = whole.split_off_others(&part).iter().map(Source::line).collect();
        assert_eq!(others, ["deb-src deb http://a/ new main", "deb http://a/ old main"]);
        assert_eq!(whole, part);
    }
}
