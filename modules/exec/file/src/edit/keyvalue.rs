//! `file.keyvalue`.

use pinch_sdk::prelude::*;

use super::{close_last_line, lines};

#[derive(ArgumentGroup)]
pub struct Settings {
    key: Option<String>,
    value: Option<Value>,
    key_values: Option<Value>,
    #[arg(default = "=")]
    separator: String,
    #[arg(default = false)]
    pub append_if_not_found: bool,
    #[arg(default = false)]
    prepend_if_not_found: bool,
    /// How many lines may set a key. Further ones are removed, unless this is -1.
    #[arg(keyword, default = 1)]
    count: i64,
    /// The characters that start a comment, if a commented key is to be switched on.
    #[arg(keyword)]
    uncomment: Option<String>,
    #[arg(keyword, default = false)]
    key_ignore_case: bool,
    #[arg(keyword, default = false)]
    value_ignore_case: bool,
    /// Removes every line that starts with none of the keys.
    #[arg(keyword, default = false)]
    prune: bool,
}

pub struct Setting {
    key: String,
    value: Value,
    /// How many more lines may set it.
    allowance: i64,
}

#[derive(Default)]
pub struct Edited {
    pub text: String,
    /// The lines of Salt's own kind of diff.
    pub diff: Vec<String>,
    pub changed: usize,
    pub deleted: usize,
}

fn folded(text: &str, ignore_case: bool) -> String {
    if ignore_case { text.to_lowercase() } else { text.into() }
}

impl Settings {
    pub fn wanted(&self) -> Result<Vec<Setting>> {
        const NONE_GIVEN: &str = "file.keyvalue key and value not supplied and key_values";
        let pairs = match (self.key.as_ref().zip(self.value.as_ref()), &self.key_values) {
            (Some(_), Some(Value::Map(_))) => {
                bail!("file.keyvalue can not combine key_values with key and value")
            }
            (Some((key, value)), _) => map! { key => value },
            (None, Some(Value::Map(pairs))) if !pairs.is_empty() => pairs.clone(),
            (None, Some(other)) if other.is_truthy() => bail!("{NONE_GIVEN} is not a dictionary"),
            (None, _) => bail!("{NONE_GIVEN} is empty"),
        };
        let setting = |(key, value): (Value, Value)| Setting {
            key: key.to_string(),
            value,
            allowance: self.count,
        };
        Ok(pairs.into_iter().map(setting).collect())
    }

    pub fn apply(&self, text: &str, mut wanted: Vec<Setting>) -> Edited {
        let (mut edited, mut pruned) = (Edited::default(), Vec::new());
        let fold = |key: &str| folded(key, self.key_ignore_case);
        for line in lines(text) {
            let bare = match &self.uncomment {
                Some(signs) => line.trim_start_matches(|c| signs.contains(c)),
                None => line.trim_start(),
            };
            if self.prune
                && !wanted.iter().any(|setting| fold(bare).starts_with(&fold(&setting.key)))
            {
                pruned.push(format!("- {line}"));
                continue;
            }
            let found = bare.split_once(&self.separator).and_then(|(key, value)| {
                Some((
                    wanted.iter_mut().find(|setting| fold(&setting.key) == fold(key))?,
                    key,
                    value,
                ))
            });
            let Some((setting, key, value)) = found else {
                edited.text += line;
                continue;
            };
            let is_needed = if bare.len() < line.len() {
                setting.allowance > 0
            } else {
                let [old, new] = [value, &setting.value.to_string()]
                    .map(|value| folded(value.trim(), self.value_ignore_case));
                setting.allowance == 0 || old != new
            };
            if is_needed {
                self.rewrite(&mut edited, line, key, setting);
            } else {
                edited.text += line;
            }
            setting.allowance -= i64::from(setting.allowance > 0);
        }
        self.add_missing(&mut edited, &wanted);
        edited.deleted = pruned.len();
        for line in pruned {
            edited.diff.insert(edited.diff.len().min(1), line);
        }
        edited
    }

    fn rewrite(&self, edited: &mut Edited, old: &str, key: &str, setting: &Setting) {
        edited.changed += 1;
        edited.diff.push(format!("- {old}"));
        if setting.allowance == 0 {
            return;
        }
        let new = format!("{key}{}{}\n", self.separator, setting.value);
        edited.diff.push(match &setting.value {
            Value::Str(_) => format!("+ {new}"),
            other => format!("+ {} (from {} type)\n", new.trim_end(), other.type_name()),
        });
        edited.text += &new;
    }

    fn add_missing(&self, edited: &mut Edited, wanted: &[Setting]) {
        let missing = wanted.iter().filter(|setting| setting.allowance > 0);
        let mut missing: Vec<_> = missing
            .map(|Setting { key, value, .. }| format!("{key}{}{value}\n", self.separator))
            .collect();
        if missing.is_empty() || !self.append_if_not_found && !self.prepend_if_not_found {
            return;
        }
        edited.changed += missing.len();
        let added = |line: &String| format!("+ {line}");
        if self.append_if_not_found {
            close_last_line(&mut edited.text, "\n");
            edited.text += &missing.concat();
            edited.diff.push("- <EOF>\n".into());
            edited.diff.extend(missing.iter().map(added));
            edited.diff.push("+ <EOF>\n".into());
        } else {
            missing.reverse();
            edited.text.insert_str(0, &missing.concat());
            edited
                .diff
                .splice(..0, ["  <SOF>\n".into()].into_iter().chain(missing.iter().map(added)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::bound;

    fn edit(text: &str, mut arguments: Map) -> String {
        arguments.extend([("key", "a"), ("value", "1")]);
        let settings: Settings = bound(arguments);
        settings.apply(text, settings.wanted().unwrap()).text
    }

    #[test]
    fn a_key_is_set_once_and_its_repeats_go() {
        assert_eq!(
            edit("#a=0\nab=2\na=3\n#a=4\n", map! { "uncomment" => "#" }),
            "a=1\nab=2\n#a=4\n"
        );
    }

    #[test]
    fn a_new_key_starts_on_a_line_of_its_own() {
        assert_eq!(edit("b=2", map! { "append_if_not_found" => true }), "b=2\na=1\n");
    }
}
