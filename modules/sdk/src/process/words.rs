//! A command line that no shell reads.

use crate::{Error, Result};

/// Splits as Python's `shlex.split` does: quotes and backslashes count, and nothing is expanded.
pub fn split_words(text: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if quote.is_none() && matches!(character, ' ' | '\t' | '\r' | '\n') {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None | Some('"'), '\\') => {
                let Some(escaped) = characters.next() else {
                    return Err(Error::invalid("No escaped character at the end of the command"));
                };
                if quote.is_some() && !matches!(escaped, '"' | '\\') {
                    word.push('\\');
                }
                word.push(escaped);
            }
            _ => word.push(character),
        }
    }
    if quote.is_some() {
        return Err(Error::invalid("No closing quotation in the command"));
    }
    words.extend(word);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_backslashes_group_words() {
        let words = split_words(r##" a\ b '' "c\"\$"'\d' #e|f "##).unwrap();
        assert_eq!(words, ["a b", "", r#"c"\$\d"#, "#e|f"]);
        assert!(split_words("a 'b").is_err() && split_words("a\\").is_err());
    }
}
