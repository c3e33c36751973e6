//! The shape of text that would be YAML once rendered, told from its indentation alone.
//!
//! With every branch of a template taken at once, keys repeat and values are missing, so no YAML
//! parser would have it.

/// Stands for what a template computes.
pub const COMPUTED: char = '*';
/// A state's arguments lie well above this, and it bounds the recursion.
const MAX_DEPTH: usize = 16;

/// `key: value` or a bare `key`, perhaps after a dash.
#[derive(Debug, Default)]
pub struct Node {
    pub line: u32,
    pub is_item: bool,
    pub key: String,
    /// `None` without a colon.
    pub value: Option<String>,
    pub children: Vec<Node>,
    /// Twice the indentation, and one more for an item, which may be level with its parent.
    rank: usize,
}

impl Node {
    fn parse(line: u32, text: &str) -> Option<Self> {
        let content = text.trim_start();
        let content = content.split(" #").next().filter(|content| !content.starts_with('#'))?;
        let item =
            content.strip_prefix("- ").or(content.strip_prefix('-').filter(|rest| rest.is_empty()));
        let content = item.unwrap_or(content).trim();
        let after_quotes = content
            .strip_prefix(['"', '\''])
            .and_then(|rest| rest.find(&content[..1]))
            .map_or(0, |end| end + 2);
        let colon = content[after_quotes..].find(": ").map(|colon| colon + after_quotes);
        let colon = colon.or_else(|| content.strip_suffix(':').map(str::len));
        let value = colon.map(|colon| without_anchor(content[colon + 1..].trim()));
        Some(Self {
            line,
            is_item: item.is_some(),
            key: unquoted(&content[..colon.unwrap_or(content.len())]),
            value: value.map(unquoted),
            children: Vec::new(),
            rank: 2 * (text.len() - text.trim_start().len()) + usize::from(item.is_some()),
        })
    }

    pub fn text(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }

    /// Its value, or else the items below it.
    pub fn scalars(&self) -> Vec<&str> {
        match self.text() {
            "" => self.children.iter().map(|child| child.key.as_str()).collect(),
            text => vec![text],
        }
    }

    pub fn is_switched_on(&self) -> bool {
        let off = ["false", "no", "off", "null", "~", "0", "[]", "{}"];
        self.scalars().iter().any(|text| !off.iter().any(|off| text.eq_ignore_ascii_case(off)))
    }
}

fn without_anchor(value: &str) -> &str {
    match value.strip_prefix('&') {
        Some(anchored) => anchored.split_once(' ').unwrap_or_default().1.trim(),
        None => value,
    }
}

fn unquoted(text: &str) -> String {
    text.trim().trim_matches(['"', '\'']).into()
}

/// The nodes at the top. What a block scalar holds is left out.
pub fn read(lines: &[(u32, String)]) -> Vec<Node> {
    let mut top = Vec::new();
    for (line, text) in lines.iter().filter(|(_, text)| !text.trim().is_empty()) {
        if let Some(node) = Node::parse(*line, text) {
            place(&mut top, node, 0);
        }
    }
    top
}

fn place(siblings: &mut Vec<Node>, node: Node, depth: usize) {
    match siblings.last_mut().filter(|last| last.rank < node.rank) {
        None => siblings.push(node),
        Some(parent) => {
            let scalar = parent.value.as_ref().unwrap_or(&parent.key);
            if depth < MAX_DEPTH && !scalar.starts_with(['|', '>']) {
                place(&mut parent.children, node, depth + 1);
            }
        }
    }
}
