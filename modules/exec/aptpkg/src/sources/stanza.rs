//! The deb822 form of a source. An edit touches only the fields that change.

use super::Source;

/// The options that a stanza spells differently, and as lists with spaces.
const LISTS: [(&str, &str); 3] =
    [("arch", "Architectures"), ("lang", "Languages"), ("target", "Targets")];

/// Each field with its continuation lines, and each comment line, as written.
fn items(text: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    for line in text.split_inclusive('\n') {
        let field = items.iter().rposition(|item| !item.starts_with('#'));
        match field.filter(|_| line.starts_with([' ', '\t'])) {
            Some(field) => {
                let comments: String = items.drain(field + 1..).collect();
                items[field].extend([&comments, line]);
            }
            None => items.push(line.into()),
        }
    }
    items
}

/// The name in lower case, and the value.
fn field(item: &str) -> Option<(String, String)> {
    let (name, value) = item.split_once(':').filter(|_| !item.starts_with('#'))?;
    let lines: Vec<_> = value.lines().filter(|line| !line.starts_with('#')).collect();
    Some((name.to_ascii_lowercase(), lines.join("\n").trim().to_owned()))
}

pub fn parse(text: &str) -> Option<Source> {
    let mut source = Source::default();
    let header: Vec<_> = text.lines().map_while(|line| line.strip_prefix('#')).collect();
    source.comment = header.join("\n");
    for (name, value) in items(text).iter().filter_map(|item| field(item)) {
        let words: Vec<_> = value.split_whitespace().map(String::from).collect();
        match name.as_str() {
            "types" => source.types = words,
            "uris" => source.uris = words,
            "suites" => source.suites = words,
            "components" => source.comps = words,
            "enabled" => {
                let noes = ["no", "false", "without", "off", "disable", "0"];
                source.disabled = noes.contains(&value.to_ascii_lowercase().as_str());
            }
            _ => match LISTS.iter().find(|(_, field)| field.eq_ignore_ascii_case(&name)) {
                Some((option, _)) => source.set_option(option, &words.join(",")),
                None => source.set_option(&name, &value),
            },
        }
    }
    [&source.types, &source.uris, &source.suites]
        .iter()
        .all(|list| !list.is_empty())
        .then_some(source)
}

/// In the order in which Salt writes a new stanza.
fn fields(source: &Source) -> Vec<(String, String)> {
    let mut fields = vec![
        ("Types".into(), source.types.join(" ")),
        ("URIs".into(), source.uris.join(" ")),
        ("Suites".into(), source.suites.join(" ")),
        ("Components".into(), source.comps.join(" ")),
        ("Trusted".into(), source.option("trusted").unwrap_or("").into()),
        ("Enabled".into(), if source.disabled { "no" } else { "" }.into()),
        ("Signed-By".into(), source.option("signed-by").unwrap_or("").into()),
    ];
    for (name, value) in &source.options {
        match LISTS.iter().find(|(option, _)| option == name) {
            Some((_, field)) => fields.push(((*field).into(), value.replace(',', " "))),
            None if name == "trusted" || name == "signed-by" => {}
            None => fields.push((name.clone(), value.clone())),
        }
    }
    fields.retain(|(_, value)| !value.is_empty());
    fields
}

/// Turns `text`, which says `old`, into a stanza that says `new`.
pub fn edit(text: &str, old: &Source, new: &Source) -> String {
    let mut items = items(text);
    let place = |items: &[String], name: &str| {
        items
            .iter()
            .position(|item| field(item).is_some_and(|(key, _)| key.eq_ignore_ascii_case(name)))
    };
    let (before, after) = (fields(old), fields(new));
    for (name, _) in before.iter().filter(|(name, _)| after.iter().all(|(kept, _)| kept != name)) {
        place(&items, name).map(|index| items.remove(index));
    }
    for (name, value) in after.iter().filter(|field| !before.contains(field)) {
        let item = format!("{name}: {value}\n");
        match place(&items, name) {
            Some(index) => items[index] = item,
            None => items.push(item),
        }
    }
    if old.comment != new.comment {
        let header = items.iter().take_while(|item| item.starts_with('#')).count();
        items.splice(..header, new.comment.lines().map(|line| format!("#{line}\n")));
    }
    items.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_leaves_other_fields_and_comments_alone() {
        let text = "# Ours\ntypes:  deb\nURIs: http://a\n# http://b\n http://c\nSuites: s\n\
            Enabled: no\nComponents: main\nSigned-By:\n -----BEGIN\n .\n -----END\n";
        let old = parse(text).unwrap();
        assert_eq!(old.uris, ["http://a", "http://c"]);
        let mut new = Source { disabled: false, comps: vec!["x".into()], ..old.clone() };
        new.set_option("arch", "armhf,arm64");
        let edited = edit(text, &old, &new);
        let expected = text.replace("Enabled: no\nComponents: main", "Components: x");
        assert_eq!(edited, expected + "Architectures: armhf arm64\n");
        assert_eq!(parse(&edited), Some(new));
    }
}
