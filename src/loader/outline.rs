//! What a Python file shows of its names without being run. That decides only whether Python is
//! asked about a name, so a run that calls nothing in the file starts none.

/// The names that the module may be called by, and those of the functions that it may have.
pub fn of<'a>(file_name: &'a str, text: &'a str) -> (Vec<&'a str>, Vec<&'a str>) {
    let (mut returned, mut further, mut functions) = (Vec::new(), Vec::new(), Vec::new());
    let (mut statement, mut has_virtual) = ("", false);
    for line in text.lines() {
        let code = line.trim_start();
        if line.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            statement = word(line.strip_prefix("def ").unwrap_or(line));
            has_virtual |= statement == "__virtual__";
            functions.extend(assigned(line, statement).map(|_| statement));
        }
        functions.extend(code.strip_prefix("def ").map(word));
        match statement {
            "__virtual__" => returned.extend(results(code).filter_map(|it| constant(text, it))),
            "__virtual_aliases__" => further.extend(quoted(code)),
            "__func_alias__" => functions.extend(quoted(code)),
            _ => {}
        }
    }
    let mut aliases = match constant(text, "__virtualname__").filter(|_| has_virtual) {
        Some(name) => vec![name],
        None if returned.is_empty() => vec![file_name],
        None => [returned, vec![file_name]].concat(),
    };
    aliases.extend(further);
    aliases.dedup();
    functions.retain(|name| !name.starts_with('_'));
    (aliases, functions)
}

fn word(text: &str) -> &str {
    let text = text.trim_start();
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// What a line assigns to `name`, which may have a type.
fn assigned<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let (between, value) = line.strip_prefix(name)?.split_once('=')?;
    (between.trim().is_empty() || between.starts_with(':')).then_some(value)
}

/// The expressions that a line may return.
fn results(code: &str) -> impl Iterator<Item = &str> {
    let returned = code.split_once("return ").map(|(_, rest)| rest).into_iter();
    returned.flat_map(|rest| rest.split(" else ")).flat_map(|rest| rest.split(" and "))
}

fn quoted(code: &str) -> impl Iterator<Item = &str> {
    code.split(['"', '\''])
        .skip(1)
        .step_by(2)
        .filter(|text| !text.is_empty() && word(text) == *text)
}

/// The name that an expression starts with: in quotes, or in a variable of the module.
fn constant<'a>(text: &'a str, expression: &'a str) -> Option<&'a str> {
    let mut expression = expression;
    for _ in 0..3 {
        expression = expression.trim_start_matches([' ', '(']);
        if let Some(rest) =
            expression.strip_prefix('u').unwrap_or(expression).strip_prefix(['"', '\''])
        {
            return rest.split(['"', '\'']).next().filter(|name| !name.is_empty());
        }
        let name = Some(word(expression)).filter(|name| !name.is_empty())?;
        expression = text.lines().find_map(|line| assigned(line, name))?;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::of;

    #[test]
    fn aliases_follow_salts_rules() {
        for (text, aliases) in [
            ("__virtualname__ = 'pump'\n", vec!["file"]),
            (
                "__virtualname__: str = \"pump\"\ndef __virtual__():\n    return True\n",
                vec!["pump"],
            ),
            ("N = 'pump'\n__virtualname__ = N\ndef __virtual__(): return N\n", vec!["pump"]),
            ("def __virtual__():\n\treturn (False, 'no')\ndef f():\n\treturn 'x'\n", vec!["file"]),
            ("def __virtual__():\n    return 'a' if OK else 'b'\n", vec!["a", "b", "file"]),
            ("__virtual_aliases__ = (\n    'old',\n)\n", vec!["file", "old"]),
        ] {
            assert_eq!(of("file", text).0, aliases, "{text}");
        }
    }

    #[test]
    fn functions_are_defined_assigned_or_renamed() {
        let text =
            "__func_alias__ = {'list_': 'list'}\nif X:\n    def a(): pass\nb = a\ndef _c(): pass\n";
        assert_eq!(of("file", text).1, ["list_", "list", "a", "b"]);
    }
}
