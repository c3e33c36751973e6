//! What a package says of itself, and which files it owns.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use pinch_sdk::clock;
use pinch_sdk::fs::if_found;
use pinch_sdk::prelude::*;

use crate::database::{self, Database, Package, Record};
use crate::listing::unwrap_single;
use crate::{apt, ignore};

/// Salt's name for each field that is passed on as it is.
const FIELDS: [(&str, &str); 7] = [
    ("name", "Package"),
    ("architecture", "Architecture"),
    ("packager", "Maintainer"),
    ("version", "Version"),
    ("group", "Section"),
    ("vendor", "Origin"),
    ("url", "Homepage"),
];

fn is_chosen(package: &Package, patterns: &[String]) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| package.matches(pattern))
}

/// What dpkg would say of the patterns that fit nothing.
fn complain_of_unknown(database: &Database, patterns: &[String]) -> Option<String> {
    let lines: Vec<_> = (patterns.iter())
        .filter(|pattern| !database.packages().any(|package| package.matches(pattern)))
        .map(|pattern| format!("dpkg-query: no packages found matching {pattern}"))
        .collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn list_of_files(package: &Package) -> PathBuf {
    format!("/var/lib/dpkg/info/{}.list", package.qualified_if(package.is_multiple)).into()
}

/// Describes installed packages, or all of them. Takes patterns.
#[function(example = "pkg.info_installed bash")]
pub fn info_installed(
    sys: &Inspect,
    #[arg(rest)] names: Vec<String>,
    /// Whether an unknown name is an error, or gives an empty answer.
    #[arg(keyword, default = true)]
    failhard: bool,
) -> Result<Map> {
    let database = Database::load(sys)?;
    match complain_of_unknown(&database, &names) {
        Some(complaint) if failhard => bail!("Error getting packages information: {complaint}"),
        Some(_) => return Ok(Map::new()),
        None => {}
    }
    let mut found = BTreeMap::new();
    database::each_record(|package, record| {
        if is_chosen(package, &names) {
            let info = (package.state == "installed").then(|| describe(package, record));
            found.insert((package.name.to_owned(), package.architecture.to_owned()), info);
        }
    })?;
    Ok(found.into_iter().filter_map(|((name, _), info)| Some((name, info?))).collect())
}

fn describe(package: &Package, record: &Record) -> Map {
    let mut info: Map = FIELDS.iter().map(|(key, field)| (*key, record.field(field))).collect();
    info.insert("source", record.field("Source").split_whitespace().next().unwrap_or(package.name));
    if let Ok(list) = list_of_files(package).metadata() {
        info.insert("install_date", clock::utc_time("%Y-%m-%dT%H:%M:%SZ", list.mtime()));
    }
    info.insert("description", format!("{}\n", record.field("Description")));
    info.insert("license", pinch_packages::licenses(package.name));
    info.retain(|_, value| value.is_truthy());
    info
}

/// Lists the files of installed packages, or of all of them.
#[function(example = "pkg.file_list bash")]
pub fn file_list(
    sys: &Inspect,
    #[arg(rest)] packages: Vec<String>,
    #[arg(keywords)] others: Map,
) -> Result<Value> {
    ignore(sys, &others);
    let mut files = BTreeSet::new();
    let complaint =
        each_list(sys, &packages, &mut |_, list| files.extend(list.lines().map(String::from)))?;
    Ok(complaint
        .unwrap_or_else(|| map! { "errors" => list![], "files" => Value::from_iter(files) }.into()))
}

/// Lists the files of installed packages, or of all of them, by package.
#[function(example = "pkg.file_dict bash dash")]
pub fn file_dict(
    sys: &Inspect,
    #[arg(rest)] packages: Vec<String>,
    #[arg(keywords)] others: Map,
) -> Result<Value> {
    ignore(sys, &others);
    let mut files = Map::new();
    let complaint = each_list(sys, &packages, &mut |name, list| {
        files.insert(name, Value::from_iter(list.lines()));
    })?;
    Ok(complaint.unwrap_or_else(|| map! { "errors" => list![], "packages" => files }.into()))
}

/// Visits the name and the list of files of each package, or else returns a complaint.
fn each_list(
    sys: &Inspect,
    patterns: &[String],
    visit: &mut dyn FnMut(String, &str),
) -> Result<Option<Value>> {
    let database = Database::load(sys)?;
    if let Some(complaint) = complain_of_unknown(&database, patterns) {
        sys.set_retcode(1);
        return Ok(Some(format!("Error:  {complaint}").into()));
    }
    for package in database.packages() {
        if package.state == "installed" && is_chosen(&package, patterns) {
            let path = list_of_files(&package);
            let list = if_found(std::fs::read(&path))
                .with_context(|| format!("cannot read {}", path.display()))?;
            let name = package.dpkg_name(&database.native);
            visit(name, &String::from_utf8_lossy(&list.unwrap_or_default()));
        }
    }
    Ok(None)
}

/// As `pkg.owner` for one path, and `False` if that is relative or does not exist.
#[function(example = "pkg.which /usr/bin/ssh")]
pub fn which(sys: &Inspect, path: String) -> Result<Value> {
    if !path.starts_with('/') || !std::path::Path::new(&path).exists() {
        return Ok(false.into());
    }
    owner(sys, vec![path], Map::new())
}

/// Returns the package that owns a path, or ''. For several paths, returns a mapping.
#[function(example = "pkg.owner /usr/bin/ssh")]
pub fn owner(
    sys: &Inspect,
    #[arg(rest)] paths: Vec<String>,
    #[arg(keywords)] others: Map,
) -> Result<Value> {
    ignore(sys, &others);
    let mut owners = Map::new();
    for path in &paths {
        let found =
            sys.probe(Command::new("dpkg-query").args(["--search", "--", path]))?.stdout.text();
        let is_diversion =
            |line: &&str| line.starts_with("diversion by ") || line.starts_with("local diversion ");
        let line = found.lines().find(|line| !is_diversion(line)).unwrap_or_default();
        if line.is_empty() {
            sys.set_retcode(1);
        }
        owners.insert(path, line.split(':').next());
    }
    Ok(if paths.is_empty() { "".into() } else { unwrap_single(owners) })
}

/// Returns the name, version and architecture of a package file.
#[function(example = "pkg.bin_pkg_info salt://debs/pump.deb")]
pub fn bin_pkg_info(
    sys: &Inspect,
    path: String,
    #[arg(default = "base")] saltenv: String,
    #[arg(keyword, default = true)] verify_ssl: bool,
) -> Result<Map> {
    let Some(file) = fetch(sys, &path, &saltenv, verify_ssl)? else { bail!("file not found") };
    let Archive { name, version, architecture } = Archive::read(sys, &file)?;
    Ok(map! { "name" => name, "version" => version, "arch" => architecture })
}

/// The local copy of a URL or an absolute path, if there is such a file.
pub fn fetch(sys: &Inspect, url: &str, saltenv: &str, verify_ssl: bool) -> Result<Option<String>> {
    if url.starts_with('/') {
        return Ok(std::path::Path::new(url).exists().then(|| url.into()));
    }
    let args = Args::new(list![url, saltenv], map! { "verify_ssl" => verify_ssl });
    sys.support("fileclient.url", args)?.parse()
}

/// The facts of a `.deb` file.
pub struct Archive {
    /// With its architecture, if that is foreign.
    pub name: String,
    pub version: String,
    architecture: String,
}

impl Archive {
    pub fn read(sys: &Inspect, path: &str) -> Result<Self> {
        let output = sys.probe(Command::new("dpkg-deb").args(["--field", "--", path]))?;
        let control = output.stdout.text();
        if let Some(complaint) = apt::complaint(output) {
            bail!("Unable to get info for {path}: {complaint}");
        }
        let [name, version, architecture] =
            ["Package", "Version", "Architecture"].map(|field| Record(&control).field(field));
        let name = Database::load(sys)?.normalize(&format!("{name}:{architecture}")).to_owned();
        Ok(Self { name, version: version.into(), architecture: architecture.into() })
    }
}
