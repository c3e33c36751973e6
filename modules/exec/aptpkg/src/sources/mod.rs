//! apt's source files. Whatever an edit does not concern keeps its bytes and its place.

mod source;
mod stanza;

use std::fs;
use std::path::{Path, PathBuf};

use pinch_sdk::fs::{if_found, read_if_exists};
use pinch_sdk::prelude::*;
pub use source::{Source, same_set};

pub const MAIN_FILE: &str = "/etc/apt/sources.list";
pub const FOLDER: &str = "/etc/apt/sources.list.d";

/// A line or a paragraph, with its line ends.
#[derive(Clone)]
pub struct Piece {
    pub text: String,
    pub source: Option<Source>,
}

impl Piece {
    fn blank() -> Self {
        Self { text: "\n".into(), source: None }
    }

    fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// Whether apt would read anything in it.
    pub fn has_effect(&self) -> bool {
        self.text.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#'))
    }
}

pub struct SourceFile {
    pub path: PathBuf,
    pub pieces: Vec<Piece>,
    /// What the pieces made when they were read.
    original: String,
}

impl SourceFile {
    fn read(path: PathBuf) -> Result<Self> {
        let mut original = read_if_exists(&path)?.unwrap_or_default();
        if !original.is_empty() && !original.ends_with('\n') {
            original.push('\n');
        }
        let (is_deb822, mut pieces) = (is_deb822(&path), Vec::<Piece>::new());
        for line in original.split_inclusive('\n') {
            match pieces.last_mut() {
                Some(last) if is_deb822 && !last.is_blank() && !line.trim().is_empty() => {
                    last.text += line
                }
                _ => pieces.push(Piece { text: line.into(), source: None }),
            }
        }
        let parse = if is_deb822 { stanza::parse } else { Source::parse_line };
        pieces.iter_mut().for_each(|piece| piece.source = parse(&piece.text));
        Ok(Self { path, pieces, original })
    }

    pub fn is_deb822(&self) -> bool {
        is_deb822(&self.path)
    }

    /// A piece that says `source`, in the style of `model`.
    fn rewrite(&self, model: &Piece, source: Source) -> Piece {
        let text = match &model.source {
            Some(old) if old.means_the_same(&source) => return model.clone(),
            old if self.is_deb822() => {
                stanza::edit(&model.text, &old.clone().unwrap_or_default(), &source)
            }
            _ => source.line() + "\n",
        };
        Piece { text, source: Some(source) }
    }

    /// Puts any number of entries in the place of one.
    pub fn replace(&mut self, index: usize, sources: Vec<Source>) {
        let mut pieces = Vec::new();
        for source in sources {
            pieces.extend((self.is_deb822() && !pieces.is_empty()).then(Piece::blank));
            pieces.push(self.rewrite(&self.pieces[index], source));
        }
        let is_blank = |index| self.pieces.get(index).is_some_and(Piece::is_blank);
        let range = match pieces.is_empty() && self.is_deb822() {
            true if is_blank(index + 1) => index..=index + 1,
            true if index > 0 => index - 1..=index,
            _ => index..=index,
        };
        self.pieces.splice(range, pieces);
    }

    pub fn append(&mut self, source: Source) {
        if self.is_deb822() && self.pieces.last().is_some_and(|last| !last.is_blank()) {
            self.pieces.push(Piece::blank());
        }
        self.pieces.push(self.rewrite(&Piece { text: String::new(), source: None }, source));
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, &Source)> {
        self.pieces
            .iter()
            .enumerate()
            .filter_map(|(index, piece)| Some((index, piece.source.as_ref()?)))
    }

    fn text(&self) -> String {
        self.pieces.iter().map(|piece| piece.text.as_str()).collect()
    }

    pub fn is_changed(&self) -> bool {
        self.text() != self.original
    }

    pub fn save(&self, sys: &Modify) -> Result<()> {
        if self.is_changed() { sys.replace_file(&self.path, self.text()) } else { Ok(()) }
    }
}

fn is_deb822(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "sources")
}

/// The files that apt reads, in its order.
pub struct Sources(pub Vec<SourceFile>);

impl Sources {
    pub fn load(sys: &Inspect) -> Result<Self> {
        let entries =
            if_found(fs::read_dir(FOLDER)).with_context(|| format!("cannot read {FOLDER}"))?;
        let mut paths: Vec<_> = (entries.into_iter().flatten().flatten().map(|entry| entry.path()))
            .filter(|path| path.is_file())
            .filter(|path| {
                is_deb822(path) || path.extension().is_some_and(|ending| ending == "list")
            })
            .collect();
        paths.sort();
        paths.insert(0, MAIN_FILE.into());
        let read = |path| SourceFile::read(path).map_err(|error| sys.warn(error.message)).ok();
        Ok(Self(paths.into_iter().filter_map(read).collect()))
    }

    /// The index of a file, which need not exist yet. One that cannot be read is an error here.
    pub fn open(&mut self, path: &Path) -> Result<usize> {
        if let Some(index) = self.0.iter().position(|file| file.path == path) {
            return Ok(index);
        }
        self.0.push(SourceFile::read(path.into())?);
        Ok(self.0.len() - 1)
    }

    /// The file and the piece of the entry that `wanted` refers to. Of several, the closest.
    pub fn find(&self, wanted: &Source) -> Option<(usize, usize, &Source)> {
        let files = self.0.iter().enumerate();
        files
            .flat_map(|(index, file)| {
                file.entries().map(move |(piece, source)| (index, piece, source))
            })
            .filter(|(.., source)| source.covers(wanted))
            .filter(|(.., source)| wanted.comps.is_empty() || source.shares_a_component(wanted))
            .min_by_key(|(.., source)| {
                (!same_set(&source.architectures(), &wanted.architectures()), source.disabled)
            })
    }
}
