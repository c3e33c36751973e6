//! The mine of a minion without a master, kept where Salt keeps it.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;
use pinch_sdk::{fs, msgpack};

use crate::definition::data_of;

const FILE: &str = "datastore";
const KEY: &str = "mine_cache";

pub fn get(sys: &Inspect, id: &str, names: Value) -> Result<Map> {
    let store = read(&sys.option::<PathBuf>("cachedir")?.join(FILE))?;
    let own = |name: &str| Some(map! { id => data_of(store.get(KEY)?.get(name)?) });
    let names: Vec<String> = match names {
        Value::Str(name) if !name.contains(',') => return Ok(own(&name).unwrap_or_default()),
        Value::Str(joined) => joined.split(',').map(String::from).collect(),
        list => list.parse()?,
    };
    Ok(names.iter().filter_map(|name| Some((name, own(name)?))).collect())
}

pub fn change(sys: &Modify, edit: impl FnOnce(&mut Map)) -> Result<bool> {
    let folder: PathBuf = sys.option("cachedir")?;
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot make {}", folder.display()))?;
    let (_lock, file) = (fs::lock(&folder)?, folder.join(FILE));
    let mut store = read(&file)?;
    let before = store.get(KEY).and_then(Value::as_map).cloned().unwrap_or_default();
    let mut mine = before.clone();
    edit(&mut mine);
    if mine != before {
        store.insert(KEY, mine);
        fs::replace(&file, &msgpack::encode(&store), 0o600)?;
    }
    Ok(true)
}

fn read(file: &Path) -> Result<Map> {
    let reading = || format!("cannot read {}", file.display());
    let bytes = fs::if_found(std::fs::read(file)).with_context(reading)?;
    bytes.map_or(Ok(Map::new()), |bytes| msgpack::decode(&bytes).with_context(reading))
}
