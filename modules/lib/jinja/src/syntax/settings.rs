//! The delimiters and whitespace rules that `jinja_env` and its kin can change.

use pinch_sdk::{Map, Result, Value, bail};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Syntax {
    pub(crate) block: [String; 2],
    pub(crate) variable: [String; 2],
    pub(crate) comment: [String; 2],
    pub(crate) line_statement: Option<String>,
    pub(crate) line_comment: Option<String>,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub(crate) newline: String,
    pub(crate) keep_trailing_newline: bool,
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            block: ["{%".into(), "%}".into()],
            variable: ["{{".into(), "}}".into()],
            comment: ["{#".into(), "#}".into()],
            line_statement: None,
            line_comment: None,
            trim_blocks: false,
            lstrip_blocks: false,
            newline: "\n".into(),
            keep_trailing_newline: false,
        }
    }
}

impl Syntax {
    /// Applies settings that have the names of Jinja's `Environment` arguments.
    pub fn configure(&mut self, settings: &Map, warn: &dyn Fn(&str)) -> Result<()> {
        for (name, value) in settings {
            let name = name.to_string().to_lowercase();
            let text = || match value {
                Value::Str(text) if !text.is_empty() => Ok(text.clone()),
                _ => bail!("the Jinja setting '{name}' must be a string that is not empty"),
            };
            let prefix = || (!value.is_null()).then(text).transpose();
            match name.as_str() {
                "block_start_string" => self.block[0] = text()?,
                "block_end_string" => self.block[1] = text()?,
                "variable_start_string" => self.variable[0] = text()?,
                "variable_end_string" => self.variable[1] = text()?,
                "comment_start_string" => self.comment[0] = text()?,
                "comment_end_string" => self.comment[1] = text()?,
                "line_statement_prefix" => self.line_statement = prefix()?,
                "line_comment_prefix" => self.line_comment = prefix()?,
                "trim_blocks" => self.trim_blocks = value.is_truthy(),
                "lstrip_blocks" => self.lstrip_blocks = value.is_truthy(),
                "keep_trailing_newline" => self.keep_trailing_newline = value.is_truthy(),
                "newline_sequence" => match value.as_str() {
                    Some(newline @ ("\n" | "\r" | "\r\n")) => self.newline = newline.into(),
                    _ => bail!(r"the Jinja setting '{name}' must be \n, \r or \r\n"),
                },
                _ => warn(&format!("Jinja2 environment {name} is not recognized")),
            }
        }
        let [block, variable, comment] = [&self.block[0], &self.variable[0], &self.comment[0]];
        if block == variable || block == comment || variable == comment {
            bail!("Jinja's block, variable and comment start strings must be different");
        }
        Ok(())
    }

    /// Applies a `#jinja2: {...}` line at the top of a template, or below its shebang. Returns
    /// the line's number and the template without it.
    pub(crate) fn take_header(
        &mut self,
        source: &str,
        warn: &dyn Fn(&str),
    ) -> Result<Option<(u32, String)>> {
        let mut lines = source.split_inclusive('\n');
        let has_shebang = source.starts_with("#!") && !source.starts_with("#!/");
        let shebang = if has_shebang { lines.next().unwrap_or_default() } else { "" };
        let header = lines.next().unwrap_or_default();
        let Some(json) = header.strip_prefix("#jinja2:").filter(|json| !json.trim().is_empty())
        else {
            return Ok(None);
        };
        let Ok(Value::Map(settings)) = pinch_json::load(json) else {
            warn(&format!("Ignoring a header that is not a JSON object: {}", header.trim_end()));
            return Ok(None);
        };
        self.configure(&settings, warn)?;
        let rest = &source[shebang.len() + header.len()..];
        Ok(Some((1 + u32::from(has_shebang), format!("{shebang}{rest}"))))
    }
}
