//! A module while it is mapped.

use std::path::Path;
use std::sync::Arc;

use pinch_sdk::abi::{Bytes, EntryPoint, Exchange, Sink};
use pinch_sdk::message::{Invocation, Reply};
use pinch_sdk::{Context, Result, bail, msgpack};

use super::embedded;
use super::file::{ModuleFile, Source};
use super::mapping::Mapping;
use super::runtime::Runtime;

pub struct Library {
    pub module: Arc<ModuleFile>,
    /// The entries that name an outputter, by their place.
    outputters: Vec<(usize, String)>,
    entry: EntryPoint,
    // Dropped in this order.
    _mapping: Mapping,
    _runtime: Option<Arc<Mapping>>,
}

impl Library {
    pub fn open(module: &Arc<ModuleFile>, cache: &Path, runtime: Option<&Runtime>) -> Result<Self> {
        let manifest = module.outline()?;
        let entries = manifest.tables.into_iter().flat_map(|table| table.entries).enumerate();
        let outputters =
            entries.filter_map(|(place, entry)| Some((place, entry.outputter?))).collect();
        let (file, path) = match module.source.as_ref().map_err(Clone::clone)? {
            Source::Disk(file) => {
                (file.try_clone().context("cannot open it")?, module.path.clone())
            }
            Source::Embedded(object) => embedded::unpack(module, object, cache)?,
            Source::Script(_) | Source::Program => bail!("it is not a shared object"),
        };
        let _runtime = runtime.map(Runtime::map).transpose()?;
        let mapping = Mapping::open(module.to_string(), file, path)?;
        let entry = mapping.entry_point()?;
        Ok(Self { module: module.clone(), outputters, entry, _mapping: mapping, _runtime })
    }

    /// Runs module code on this thread, which must be joined before the library is dropped.
    pub fn call(&self, invocation: Invocation, serve: &impl Fn(&[u8]) -> Vec<u8>) -> Result<Reply> {
        let (request, mut reply) = (msgpack::encode(&invocation), Vec::new());
        drop(invocation);
        (self.entry)(Bytes::new(&request), Exchange::new(serve), Sink::new(&mut reply));
        msgpack::decode(&reply)?
    }

    pub fn outputter(&self, entry: usize) -> Option<&str> {
        self.outputters.iter().find(|(place, _)| *place == entry).map(|(_, name)| name.as_str())
    }
}
