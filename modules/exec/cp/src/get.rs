//! Copies to a place that the caller chooses.

use std::path::{Path, PathBuf};

use pinch_sdk::prelude::*;

use crate::cache::cache;
use crate::client::{Client, SourceHash};
use crate::write;

/// The most that is held in memory and returned as text.
const MAX_TEXT: u64 = 16 << 20;

#[derive(ArgumentGroup)]
pub struct Transfer {
    /// `jinja` renders `path` and `dest` first.
    template: Option<String>,
    /// Has no effect but a warning: files travel uncompressed.
    gzip: Option<Value>,
}

impl Transfer {
    fn names(&self, client: &Client, path: String, dest: String) -> Result<(String, String)> {
        if self.gzip.as_ref().is_some_and(Value::is_truthy) {
            client.sys.warn("cp ignores gzip: files travel uncompressed");
        }
        let Some(engine) = &self.template else { return Ok((path, dest)) };
        let render = |text| render(client, engine, text, None, Map::new());
        Ok((render(path)?, render(dest)?))
    }
}

fn render(
    client: &Client,
    engine: &str,
    text: String,
    path: Option<&str>,
    context: Map,
) -> Result<String> {
    if !matches!(engine, "jinja" | "py") {
        bail!("Attempted to render with unavailable engine {engine}");
    }
    let args =
        Args::new(list![text, path, &client.saltenv, (), context], map! { "engine" => engine });
    client.sys.support("jinja.render", args)?.parse()
}

/// Copies a file from the file server and returns where it is, or empty text if there is none.
#[function(example = "cp.get_file salt://motd /etc/motd")]
pub fn get_file(
    sys: &Modify,
    path: String,
    dest: String,
    saltenv: Option<String>,
    #[arg(default = false)] makedirs: bool,
    #[arg(group)] transfer: Transfer,
) -> Result<Value> {
    let (path, dest) = transfer.names(&Client::new(sys, saltenv.clone())?, path, dest)?;
    let (client, path) = Client::served(sys, &path, saltenv)?;
    Ok(copy_served(&client, path, &dest, makedirs)?.unwrap_or_else(|| "".into()))
}

/// `None` if there is no such file, and `False` if there is no folder to put it in.
fn copy_served(client: &Client, path: &str, dest: &str, makedirs: bool) -> Result<Option<Value>> {
    let url = format!("salt://{path}");
    let Some(description) = client.describe(&url)? else { return Ok(None) };
    if dest.is_empty() {
        return cache(client, &url, Map::new()).map(Some);
    }
    let dest = inside_if_folder(dest, path);
    if !write::has_folder(&dest, makedirs)? {
        return Ok(Some(false.into()));
    }
    if !client.fits(&dest, &description)? {
        let Some(local) = client.locate(&url, Map::new())? else { return Ok(None) };
        write::copy(client.sys, &local, &dest)?;
    }
    Ok(Some(dest.into()))
}

fn inside_if_folder(dest: &str, source: &str) -> PathBuf {
    let name = source.rsplit('/').next().filter(|name| !name.is_empty());
    if dest.ends_with('/') || Path::new(dest).is_dir() {
        Path::new(dest).join(name.unwrap_or("index.html"))
    } else {
        dest.into()
    }
}

/// Copies a folder from the file server into `dest`, and returns the paths of what it holds.
#[function(example = "cp.get_dir salt://kiosk /srv")]
pub fn get_dir(
    sys: &Modify,
    path: String,
    dest: String,
    saltenv: Option<String>,
    #[arg(group)] transfer: Transfer,
) -> Result<Vec<String>> {
    let (path, dest) = transfer.names(&Client::new(sys, saltenv.clone())?, path, dest)?;
    if dest.is_empty() {
        return Err(Error::invalid("dest is empty"));
    }
    let (client, folder) = Client::served(sys, &path, saltenv)?;
    let folder = folder.trim_end_matches('/');
    let above = folder.rfind('/').map_or(0, |slash| slash + 1);
    let place = |path: &str| format!("{dest}/{}", path.get(above..).unwrap_or(path));
    let mut copied = Vec::new();
    for file in client.below("files", folder)? {
        copied
            .extend(copy_served(&client, &file, &place(&file), true)?.map(|path| path.to_string()));
    }
    for empty in client.below("empty_dirs", folder)? {
        write::make_folders(Path::new(&place(&empty)), write::FOLDER)?;
        copied.push(place(&empty));
    }
    copied.sort();
    Ok(copied)
}

/// Copies a `salt://`, `http://`, `https://` or `file://` URL and returns where it is.
#[function(example = "cp.get_url https://example.org/logo.png /srv/kiosk/")]
pub fn get_url(
    sys: &Modify,
    path: String,
    /// Empty for the cache. With `None` the text itself is returned.
    #[arg(default = "")]
    dest: Value,
    saltenv: Option<String>,
    #[arg(default = false)] makedirs: bool,
    /// The checksum that a download must have.
    source_hash: Option<SourceHash>,
) -> Result<Value> {
    let client = Client::new(sys, saltenv.clone())?;
    let wishes = map! { "source_hash" => source_hash };
    let Value::Str(dest) = dest else { return text_of(&client, &path, wishes) };
    if path.starts_with("salt://") {
        let (client, path) = Client::served(sys, &path, saltenv)?;
        return Ok(copy_served(&client, path, &dest, makedirs)?.unwrap_or(false.into()));
    }
    // As in Salt, a file that is on this device already is not copied.
    if dest.is_empty() || path.starts_with('/') || path.starts_with("file:") {
        return cache(&client, &path, wishes);
    }
    let after_host = path.splitn(4, '/').nth(3).unwrap_or_default();
    let dest = inside_if_folder(&dest, after_host);
    if !write::has_folder(&dest, makedirs)? {
        return Ok("".into());
    }
    let Some(local) = client.locate(&path, wishes)? else { return Ok(false.into()) };
    if !client.fits(&dest, &client.describe(&local.to_string_lossy())?.unwrap_or_default())? {
        write::copy(client.sys, &local, &dest)?;
    }
    Ok(dest.into())
}

/// Returns the text of a file or URL, or `False` if there is no such file.
#[function(example = "cp.get_file_str salt://motd")]
pub fn get_file_str(sys: &Inspect, path: String, saltenv: Option<String>) -> Result<Value> {
    text_of(&Client::new(sys, saltenv)?, &path, Map::new())
}

fn text_of(client: &Client, url: &str, wishes: Map) -> Result<Value> {
    let Some(local) = client.locate(url, wishes)?.filter(|local| local.is_file()) else {
        return Ok(false.into());
    };
    if local.metadata().is_ok_and(|metadata| metadata.len() > MAX_TEXT) {
        bail!("{} is larger than the {MAX_TEXT} bytes that are read as text", local.display());
    }
    client.sys.read_text(local).map(Value::from)
}

/// Renders a template into `dest` and returns that path, or empty text if there is no template.
#[function(example = "cp.get_template salt://motd.j2 /etc/motd site=north")]
pub fn get_template(
    sys: &Modify,
    path: String,
    dest: PathBuf,
    #[arg(default = "jinja")] template: String,
    saltenv: Option<String>,
    #[arg(default = false)] makedirs: bool,
    /// Variables for the template.
    #[arg(keywords)]
    mut variables: Map,
) -> Result<PathBuf> {
    let (client, name) = match Client::served(sys, &path, saltenv.clone()) {
        Ok((client, name)) => (client, Some(name)),
        Err(_) => (Client::new(sys, saltenv)?, None),
    };
    let Value::Str(text) = text_of(&client, &path, Map::new())? else { return Ok(PathBuf::new()) };
    if let Some(Value::Map(context)) = variables.remove("context") {
        variables.extend(context);
    }
    let text = render(&client, &template, text, name, variables)?;
    let dest = if dest.as_os_str().is_empty() { place_for_rendered(&client, &path)? } else { dest };
    if !write::has_folder(&dest, makedirs)? {
        return Ok(PathBuf::new());
    }
    // As in Salt, it is for its owner alone: it may hold pillar.
    write::replace(client.sys, &dest, text.as_bytes(), Some(0o600))?;
    Ok(dest)
}

/// Among the downloads, where it does not take the template's own place.
fn place_for_rendered(client: &Client, url: &str) -> Result<PathBuf> {
    let cachedir: PathBuf = client.sys.option("cachedir")?;
    let own = client.cache_path(url)?;
    let Ok(served) = own.strip_prefix(cachedir.join("files")) else {
        return Err(Error::invalid("dest may be empty only for a salt:// template"));
    };
    let place = cachedir.join("extrn_files").join(served);
    client.sys.keep(&place)?;
    write::make_folders(place.parent().unwrap_or(&cachedir), write::PRIVATE_FOLDER)?;
    Ok(place)
}
