//! Pillar from `pillar_roots`. The agent calls this in a session that ends with the call.
#![forbid(unsafe_code)]

mod files;
mod sls;
mod top;

use files::Files;
use pinch_merge::Strategy;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;
use sls::Renderer;
use top::Top;

pinch_sdk::module! { support "localpillar": [compile] }

/// Compiles pillar. What goes wrong in a file is listed under `_errors`.
#[function]
fn compile(
    sys: &Inspect,
    /// `pillar_roots`, with `__env__` settled.
    roots: Map,
    top_file: String,
    saltenv: Option<String>,
    pillarenv: Option<String>,
    pillar_override: Option<Map>,
) -> Result<Map> {
    let merger = Merger::new(sys)?;
    let files = Files::new(sys, roots)?;
    sys.overlay(Tree::Options, map! { "saltenv" => saltenv.clone() })?;
    sys.overlay(Tree::Options, map! { "pillarenv" => pillarenv.clone() })?;
    let with_tops = match &pillarenv {
        Some(only) => vec![only.clone()],
        None if merger.strategy == Strategy::None => vec![saltenv.unwrap_or("base".into())],
        None => files.environments(),
    };
    let top = Top::read(&files, &top_file, &with_tops)?;

    let overrides = pillar_override.unwrap_or_default();
    let (mut rendered, mut errors) = (overrides.clone(), Vec::new());
    for (saltenv, patterns) in top.matches(sys, pillarenv.as_deref())? {
        let mut renderer = Renderer::new(&files, &merger, &saltenv, top.optional(&saltenv))?;
        rendered = renderer.lay_over(rendered, &patterns)?;
        errors.append(&mut renderer.errors);
    }
    errors.extend(top.errors);

    let mut pillar = sys.whole(Tree::Pillar)?;
    let configured = pillar.clone();
    pillar.extend(rendered);
    if !configured.is_empty() {
        pillar = merger.merge(configured, pillar);
    }
    if !errors.is_empty() {
        pillar.insert("_errors", errors);
    }
    Ok(merger.merge(pillar, overrides))
}

struct Merger {
    strategy: Strategy,
    merge_lists: bool,
}

impl Merger {
    fn new(sys: &Inspect) -> Result<Self> {
        let name: String = sys.option("pillar_source_merging_strategy")?;
        let strategy = Strategy::from_name(&name).unwrap_or_else(|| {
            sys.warn(format!("Pillar is merged by 'recurse', since Pinch has no '{name}'"));
            Strategy::Recurse
        });
        Ok(Self { strategy, merge_lists: sys.option("pillar_merge_lists")? })
    }

    fn merge(&self, base: Map, overlay: Map) -> Map {
        pinch_merge::merge(base, overlay, self.strategy, self.merge_lists)
    }
}
