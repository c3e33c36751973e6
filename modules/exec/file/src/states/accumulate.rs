//! `file.accumulated`: text that states collect for a file during a job.

use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

use crate::path::Name;

/// A file's accumulators by name, each with its `texts` and the IDs of its `readers`.
pub struct Accumulators(Map);

fn scratch_key(file: &str) -> String {
    format!("file.accumulated {file}")
}

fn items<'a>(accumulator: &'a Value, part: &str) -> &'a [Value] {
    accumulator.get(part).and_then(Value::as_list).unwrap_or_default()
}

impl Accumulators {
    pub fn of(sys: &Inspect, file: &Name) -> Result<Self> {
        let stored = sys.lookup(Tree::Scratch, [scratch_key(file.as_str())])?;
        stored.map_or(Ok(Map::new()), Value::parse).map(Self)
    }

    /// What a template sees as `accumulator`, if there is any.
    pub fn variable(&self) -> Option<Map> {
        let texts = self.0.iter().map(|(name, one)| (name, items(one, "texts").to_vec()));
        (!self.0.is_empty()).then(|| texts.collect())
    }

    /// Adds the lines of those that name the state `id`, or if none does of all.
    pub fn add_lines(&self, id: &Value, content: &mut String) {
        let names_it = |one: &&Value| items(one, "readers").contains(id);
        let is_named = self.0.values().any(|one| names_it(&one));
        for one in self.0.values().filter(|one| !is_named || names_it(one)) {
            for line in items(one, "texts") {
                content.extend([if content.is_empty() { "" } else { "\n" }, &line.to_string()]);
            }
        }
    }
}

/// Collects text for a later `file.managed`, whose template sees it in `accumulator[name]`, or
/// for a `file.blockreplace`, which adds it to its block.
#[state(
    example = "pump: {file.accumulated: [filename: /etc/hosts, text: 192.0.2.7 pump, require_in: [file: /etc/hosts]]}"
)]
pub fn accumulated(
    sys: &Inspect,
    name: String,
    /// The file that is to get the text.
    filename: Name,
    /// A text or a list. Repeats are dropped.
    text: Value,
    /// This or `watch_in` must name the file's state.
    #[arg(keyword)]
    require_in: Option<OneOrMany<Value>>,
    #[arg(keyword)] watch_in: Option<OneOrMany<Value>>,
    #[arg(name = "__sls__", keyword)] sls: Option<Value>,
    #[arg(name = "__id__", keyword)] id: Option<Value>,
) -> Result<Plan> {
    if text.is_null() {
        bail!("No text supplied for accumulator");
    }
    let requisites = [require_in, watch_in].into_iter().flatten().flat_map(|list| list.0);
    let reader = |requisite: Value| match requisite {
        Value::Map(mut typed) => typed.remove("file"),
        id => Some(id),
    };
    let mut readers: Vec<_> = requisites.filter_map(reader).collect();
    if readers.is_empty() {
        let (sls, id) = (sls.unwrap_or_default(), id.unwrap_or_default());
        bail!("Orphaned accumulator {name} in {sls}:{id}");
    }
    let Accumulators(mut all) = Accumulators::of(sys, &filename)?;
    let accumulator = all.get_or_insert(&name, Map::new());
    let (mut texts, mut comment) = (items(accumulator, "texts").to_vec(), String::new());
    for text in text.parse::<OneOrMany<Value>>()?.0 {
        if !texts.contains(&text) {
            texts.push(text);
            comment = format!("Accumulator {name} for file {filename} was charged by text");
        }
    }
    readers.extend_from_slice(items(accumulator, "readers"));
    *accumulator = map! { "texts" => texts, "readers" => readers }.into();
    sys.overlay(Tree::Scratch, map! { scratch_key(filename.as_str()) => all })?;
    Ok(Plan::keep(comment))
}
