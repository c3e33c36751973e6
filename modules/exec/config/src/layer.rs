//! The places where a setting can be.

use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

use crate::defaults;

/// Salt's options hold these two trees as well.
const WITHIN_OPTIONS: [(&str, Tree); 2] = [("grains", Tree::Grains), ("pillar", Tree::Pillar)];

#[derive(Clone, Copy, PartialEq)]
pub enum Layer {
    Options,
    Grains,
    Pillar,
    /// The master's options, which it puts in pillar if `pillar_opts` is on.
    Master,
    Defaults,
}

impl Layer {
    /// The layers in order of precedence, less those of the first four that are omitted.
    pub fn except(omitted: [bool; 4]) -> Vec<Self> {
        let layers = [Self::Options, Self::Grains, Self::Pillar, Self::Master].into_iter();
        let kept = layers.zip(omitted).filter(|(_, omitted)| !omitted);
        kept.map(|(layer, _)| layer).chain([Self::Defaults]).collect()
    }

    /// No steps give the whole layer.
    pub fn find(self, sys: &Inspect, steps: &[String]) -> Result<Option<Value>> {
        match self {
            Self::Options => {
                let is_named = |name| steps.first().is_some_and(|first| first == name);
                match WITHIN_OPTIONS.into_iter().find(|(name, _)| is_named(*name)) {
                    Some((_, tree)) => sys.lookup(tree, &steps[1..]),
                    None => sys.lookup(Tree::Options, steps),
                }
            }
            Self::Grains => sys.lookup(Tree::Grains, steps),
            Self::Pillar => sys.lookup(Tree::Pillar, steps),
            Self::Master => sys.lookup(Tree::Pillar, ["master".to_owned()].iter().chain(steps)),
            Self::Defaults => Ok(Value::from(defaults::all()).traverse(steps).cloned()),
        }
    }
}

pub fn first(sys: &Inspect, layers: &[Layer], steps: &[String]) -> Result<Option<Value>> {
    layers.iter().find_map(|layer| layer.find(sys, steps).transpose()).transpose()
}

/// The top-level entries whose names are wanted, each from the first layer that has it.
pub fn entries(sys: &Inspect, layers: &[Layer], wanted: &dyn Fn(&str) -> bool) -> Result<Map> {
    let mut found = Map::new();
    for layer in layers.iter().rev() {
        if let Some(Value::Map(all)) = layer.find(sys, &[])? {
            found.extend(all.into_iter().filter(|(name, _)| wanted(&name.to_string())));
        }
        if *layer == Layer::Options {
            for (name, tree) in WITHIN_OPTIONS.into_iter().filter(|(name, _)| wanted(name)) {
                found.insert(name, sys.whole(tree)?);
            }
        }
    }
    Ok(found)
}
