//! One module file, as the index knows it without mapping it.

use std::fmt::{self, Display};
use std::fs::{File, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinch_sdk::manifest::{self, Manifest, Need};
use pinch_sdk::message::Role;
use pinch_sdk::{Context, Result, abi, bail, fs, trust};

use super::elf::{self, Extent};
use super::script::Memory;

/// The folder that a module lives in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Exec,
    States,
    Grains,
    /// An executable, which lies beside the configuration and not with the other kinds.
    GrainScript,
    Beacons,
    Support,
}

impl Kind {
    /// Those that a shared object can be.
    pub const ALL: [Self; 5] =
        [Self::Exec, Self::States, Self::Grains, Self::Beacons, Self::Support];

    pub fn folder(self) -> &'static str {
        match self {
            Self::Exec => "exec",
            Self::States => "states",
            Self::Grains => "grains",
            Self::GrainScript => "grains.d",
            Self::Beacons => "beacons",
            Self::Support => "support",
        }
    }

    /// The role whose aliases name a file of this kind in a disable list.
    pub fn main_role(self) -> Role {
        match self {
            Self::Exec => Role::Function,
            Self::States => Role::State,
            Self::Grains | Self::GrainScript => Role::Collector,
            Self::Beacons => Role::Beacon,
            Self::Support => Role::Support,
        }
    }

    /// Keeps a file from escaping its disable list by lying in another folder.
    pub fn may_serve(self, role: Role) -> bool {
        role == self.main_role() || (self, role) == (Self::Exec, Role::State)
    }
}

pub enum Source {
    /// Held open from the start, so that an upgrade cannot change what a running agent loads.
    Disk(Arc<File>),
    Embedded(Extent),
    /// A Python file.
    Script(Memory),
    /// An executable, which is run by its path.
    Program,
}

pub fn open_trusted(path: &Path) -> Result<Arc<File>> {
    trust::check(path)?;
    open(path)
}

fn open(path: &Path) -> Result<Arc<File>> {
    // Not blocking, in case it is a pipe.
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path);
    file.map(Arc::new).context("cannot open it")
}

impl Source {
    pub fn open(path: &Path, in_trusted_folder: bool) -> Result<Self> {
        if in_trusted_folder { trust::check_entry(path) } else { trust::check(path) }?;
        open(path).map(Self::Disk)
    }

    fn manifest_text(&self) -> Result<Vec<u8>> {
        let object = match self {
            Self::Disk(file) => &Extent::whole(file.clone())?,
            Self::Embedded(extent) => extent,
            Self::Script(_) | Self::Program => bail!("it is not a shared object"),
        };
        elf::section(object, abi::MANIFEST_SECTION)?.read()
    }
}

/// What the index keeps of a manifest's table. Docs are read again when they are wanted.
#[derive(PartialEq)]
pub struct Table {
    pub role: Role,
    pub aliases: Vec<String>,
    /// One string, as hundreds of small ones would cost more than their text.
    names: Box<str>,
    pub count: usize,
}

impl Table {
    pub fn new(role: Role, aliases: Vec<String>, names: &[&str]) -> Self {
        Self { role, aliases, names: names.join(" ").into(), count: names.len() }
    }

    pub fn all_of(manifest: &Manifest) -> Vec<Self> {
        let summarise = |table: &manifest::Table| {
            let names: Vec<_> = table.entries.iter().map(|entry| entry.name.as_str()).collect();
            Self::new(table.role, table.aliases.clone(), &names)
        };
        manifest.tables.iter().map(summarise).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.split_terminator(' ')
    }

    pub fn place_of(&self, name: &str) -> Option<usize> {
        let names = self.names.as_bytes().split(|byte| *byte == b' ');
        names.take(self.count).position(|known| known == name.as_bytes())
    }
}

pub struct ModuleFile {
    pub kind: Kind,
    pub name: String,
    /// `None` for a module inside the executable.
    pub path: Option<PathBuf>,
    /// An error says why the file cannot be used at all.
    pub source: Result<Source>,
    pub tables: Vec<Table>,
    pub needs: Vec<Need>,
}

impl ModuleFile {
    pub fn read(kind: Kind, name: String, path: Option<PathBuf>, source: Result<Source>) -> Self {
        let read = source.and_then(|it| Ok((manifest::parse_outline(&it.manifest_text()?)?, it)));
        let (tables, needs, source) = match read {
            Ok((manifest, source)) => (Table::all_of(&manifest), manifest.needs, Ok(source)),
            Err(error) => (Vec::new(), Vec::new(), Err(error)),
        };
        Self { kind, name, path, source, tables, needs }
    }

    /// Reads the whole manifest again, which also shows that the file is still intact.
    pub fn manifest(&self) -> Result<Manifest> {
        self.read_again(manifest::parse)
    }

    /// As [`ModuleFile::manifest`], without docs and parameters.
    pub fn outline(&self) -> Result<Manifest> {
        self.read_again(manifest::parse_outline)
    }

    fn read_again(&self, parse: fn(&[u8]) -> Result<Manifest>) -> Result<Manifest> {
        let manifest = parse(&self.source.as_ref().map_err(Clone::clone)?.manifest_text()?)?;
        if Table::all_of(&manifest) != self.tables {
            bail!("it was overwritten after it was indexed; run saltutil.refresh_modules");
        }
        Ok(manifest)
    }

    pub fn aliases(&self, role: Role) -> impl Iterator<Item = &str> {
        let tables = self.tables.iter().filter(move |table| table.role == role);
        tables.flat_map(|table| &table.aliases).map(String::as_str)
    }

    /// The first thing that this host lacks, if the module does not apply to it.
    pub fn unmet_need(&self) -> Option<String> {
        self.needs.iter().find_map(|need| match need {
            Need::Program(name) => {
                fs::which(name).is_none().then(|| format!("it needs the program {name}"))
            }
            Need::Path(path) => (!Path::new(path).exists()).then(|| format!("it needs {path}")),
            Need::Text { path, text } => {
                let found = std::fs::read(path)
                    .is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text));
                (!found).then(|| format!("it needs '{text}' in {path}"))
            }
        })
    }

    /// Whether both stand for the same bytes, so that one mapping serves them.
    pub fn is_same(&self, other: &Self) -> bool {
        let inode = |file: &File| file.metadata().ok().map(|found| (found.dev(), found.ino()));
        let same_source = match (&self.source, &other.source) {
            (Ok(Source::Disk(ours)), Ok(Source::Disk(theirs))) => inode(ours) == inode(theirs),
            (Ok(Source::Embedded(_)), Ok(Source::Embedded(_))) => true,
            _ => false,
        };
        (self.kind, &self.name, &self.tables) == (other.kind, &other.name, &other.tables)
            && same_source
    }

    /// Where the file is, for messages.
    pub fn location(&self) -> String {
        self.path
            .as_ref()
            .map_or_else(|| format!("{self} (embedded)"), |path| path.display().to_string())
    }
}

impl Display for ModuleFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.folder(), self.name)
    }
}
