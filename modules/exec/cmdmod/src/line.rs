//! A command as it was given, and its words.

use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;

pub enum Line {
    Text(String),
    Words(Vec<String>),
}

impl FromValue for Line {
    fn from_value(value: Value) -> Result<Self> {
        let line = match value {
            Value::List(_) => Self::Words(value.parse()?),
            text => Self::Text(text.parse()?),
        };
        if line.joined().trim().is_empty() {
            return Err(Error::invalid("the command is empty"));
        }
        Ok(line)
    }
}

impl Line {
    pub fn joined(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Words(words) => words.join(" "),
        }
    }

    /// The first word that is not an assignment. Only this is logged: the rest may be secret.
    pub fn program(&self) -> String {
        let joined = self.joined();
        let words = split_words(&joined).unwrap_or_default();
        words.into_iter().find(|word| !word.contains('=')).unwrap_or_else(|| "...".into())
    }

    /// The program and its arguments, for running without a shell.
    pub fn words(&self) -> Result<Vec<String>> {
        match self {
            Self::Text(text) => split_words(text),
            Self::Words(words) => Ok(words.clone()),
        }
    }

    /// What follows a shell's `-c`. As in Python, later items of a list become `$0` and so on.
    pub fn script(&self) -> &[String] {
        match self {
            Self::Text(text) => std::slice::from_ref(text),
            Self::Words(words) => words,
        }
    }

    /// As Salt's messages show it.
    pub fn shown(&self, through_shell: bool) -> String {
        match self {
            Self::Text(text) if through_shell => text.clone(),
            _ => Value::from(self.words().unwrap_or_default()).to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assignment_is_not_taken_for_the_program() {
        assert_eq!(Line::Text("TOKEN='open sesame' curl -s".into()).program(), "curl");
    }
}
