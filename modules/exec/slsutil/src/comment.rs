//! The comment at the top of a managed file.

use pinch_jinja::Wrapping;
use pinch_sdk::prelude::*;

const MAX_WIDTH: usize = 1000;
// Salt's own words, so that a device that changes over rewrites no file.
const TITLE: &str = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT";
const TEXT: &str = "The contents of this file are managed by Salt. Any changes to this file may be \
    overwritten automatically and without warning.";

#[derive(ArgumentGroup)]
pub struct Layout {
    #[arg(default = 72)]
    width: usize,
    /// Starts and ends each line.
    #[arg(default = "#")]
    commentchar: String,
    /// Fills the first and the last line.
    #[arg(default = "#")]
    borderchar: String,
    /// A line above the box, such as `/*`.
    blockstart: Option<String>,
    /// A line below it.
    blockend: Option<String>,
    title: Option<String>,
    text: Option<String>,
    /// Ends the last line too.
    #[arg(default = false)]
    newline: bool,
}

/// Returns a box of comments that warns against editing the file.
#[function(example = "slsutil.banner commentchar=// width=60")]
pub fn banner(#[arg(group)] layout: Layout) -> Result<String> {
    let Layout { width, commentchar: comment, .. } = layout;
    let (left, right) = (comment.trim_end(), comment.trim());
    let length = |text: &str| text.chars().count();
    let inside = width.saturating_sub(length(left) + length(right));
    if inside <= 2 {
        return Err(Error::invalid("Width is too small to render banner"));
    }
    if width > MAX_WIDTH {
        return Err(Error::invalid(format!("a banner cannot be wider than {MAX_WIDTH}")));
    }
    let room = inside - 2;
    let fill: String = layout.borderchar.chars().take(1).collect();
    let border = format!("{comment}{}{right}", fill.repeat(inside));
    let spacer =
        format!("{comment}{}{comment}", " ".repeat(width.saturating_sub(2 * length(&comment))));
    let wrapping = Wrapping { width: room, break_long_words: true, break_on_hyphens: true };
    let boxed = |text: &str, centred: bool| {
        let lines = wrapping.lines(&with_plain_spaces(text)).into_iter();
        lines.map(move |line| {
            let spare = room.saturating_sub(length(&line));
            let before = if centred { spare / 2 + (spare & room & 1) } else { 0 };
            format!("{left} {}{line}{} {right}", " ".repeat(before), " ".repeat(spare - before))
        })
    };
    let mut lines = Vec::from_iter(layout.blockstart);
    lines.extend([border.clone(), spacer.clone()]);
    lines.extend(boxed(layout.title.as_deref().unwrap_or(TITLE), true));
    lines.push(spacer);
    lines.extend(boxed(layout.text.as_deref().unwrap_or(TEXT), false));
    lines.push(border);
    lines.extend(layout.blockend);
    Ok(lines.join("\n") + if layout.newline { "\n" } else { "" })
}

/// Tabs become spaces up to the next eighth column, and other white space one space.
fn with_plain_spaces(text: &str) -> String {
    let (mut plain, mut column) = (String::new(), 0);
    for c in text.chars() {
        let width = if c == '\t' { 8 - column % 8 } else { 1 };
        plain.extend(std::iter::repeat_n(if matches!(c, '\t'..='\r') { ' ' } else { c }, width));
        column = if matches!(c, '\n' | '\r') { 0 } else { column + width };
    }
    plain
}
