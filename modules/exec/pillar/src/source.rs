//! Which pillar a call reads: the one in use, or one compiled for it.

use pinch_merge::key_steps;
use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

#[derive(ArgumentGroup)]
pub struct Environments {
    /// The environment to compile pillar from.
    #[arg(keyword)]
    pub pillarenv: Option<String>,
    /// Stands in for `pillarenv` if `pillarenv_from_saltenv` is on.
    #[arg(keyword)]
    pub saltenv: Option<String>,
}

pub enum Source<'a> {
    InUse(&'a Inspect<'a>),
    Compiled(Map),
}

impl<'a> Source<'a> {
    pub fn choose(sys: &'a Inspect, wanted: Environments, overlay: Option<Map>) -> Result<Self> {
        if wanted.pillarenv.is_none() && wanted.saltenv.is_none() && overlay.is_none() {
            return Ok(Self::InUse(sys));
        }
        compile(sys, wanted, overlay).map(Self::Compiled)
    }

    pub fn find(&self, key: &Value, delimiter: &str) -> Result<Option<Value>> {
        let steps = key_steps(key, delimiter)?;
        match self {
            Self::InUse(sys) => sys.lookup(Tree::Pillar, steps),
            Self::Compiled(pillar) => Ok(pillar.traverse(steps).cloned()),
        }
    }

    /// Each key with its value. One that is missing gets `default`, or else empty text.
    pub fn pick(&self, keys: Vec<Value>, delimiter: &str, default: Option<Value>) -> Result<Map> {
        let default = default.unwrap_or_else(|| "".into());
        let entry = |key| {
            let found = self.find(&key, delimiter)?;
            Ok((key, found.unwrap_or_else(|| default.clone())))
        };
        keys.into_iter().map(entry).collect()
    }
}

pub fn compile(sys: &Inspect, wanted: Environments, overlay: Option<Map>) -> Result<Map> {
    let pillarenv = match wanted.pillarenv {
        None if sys.option("pillarenv_from_saltenv")? => wanted.saltenv.or(sys.option("saltenv")?),
        None => sys.option("pillarenv")?,
        named => named,
    };
    let mut fields = map! { "pillarenv" => pillarenv };
    fields.extend(overlay.map(|overlay| ("pillar_override", overlay)));
    sys.compile_pillar(fields)
}
