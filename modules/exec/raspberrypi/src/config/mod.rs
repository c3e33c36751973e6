//! `config.txt` and the files that it includes, as the firmware reads them.

mod edits;
mod section;
mod statement;
pub mod states;

use pinch_raspberrypi::boot_folder;
use pinch_sdk::prelude::*;
use section::{Board, Section};
pub use statement::is_same_value;
use statement::{DTPARAM, INCLUDE, Statement, assignment, parameters, split_comment};

use crate::boot_file::{BootFile, Edit, on_partition};

const MAX_INCLUDES: usize = 32;
/// The bootloader, which reads these, does not follow `include`.
const BOOTLOADER_SETTINGS: &str = "bootcode_delay gpu_mem gpu_mem_256 gpu_mem_512 gpu_mem_1024 \
    total_mem sdram_freq start_x start_debug start_file fixup_file uart_2ndstage";

/// A statement, and where it stands.
struct Entry {
    statement: Statement,
    section: Section,
    file: usize,
    line: usize,
}

/// A place for a new line: before a line of `config.txt` itself, or at its end.
struct Gap {
    /// How many entries come before it.
    entries: usize,
    section: Section,
    /// A line put here would not part a comment from what it is about.
    follows_statement: bool,
}

/// It takes one edit: the entries describe the files as they were read.
pub struct Config {
    pub folder: &'static str,
    /// Its first file is `config.txt`.
    pub edit: Edit,
    board: Board,
    /// The section to work on. Without one, that is every line which this board sees.
    scope: Option<Section>,
    entries: Vec<Entry>,
    gaps: Vec<Gap>,
    includes: usize,
}

impl Config {
    pub fn for_this_board() -> Result<Self> {
        Self::read(None)
    }

    fn read(scope: Option<Section>) -> Result<Self> {
        let mut config = Self {
            folder: boot_folder()?,
            edit: Edit::default(),
            board: Board::this(),
            scope,
            entries: Vec::new(),
            gaps: Vec::new(),
            includes: 0,
        };
        config.follow("config.txt", &mut Section::default())?;
        Ok(config)
    }

    fn follow(&mut self, name: &str, section: &mut Section) -> Result<()> {
        let path = on_partition(self.folder, name)?;
        let files = &mut self.edit.files;
        // FAT ignores case.
        let known = files.iter().position(|file| file.path.eq_ignore_ascii_case(&path));
        let file = known.unwrap_or(files.len());
        if known.is_none() {
            files.push(BootFile::read(path)?);
        }
        let mut follows_statement = false;
        for (line, text) in self.edit.files[file].lines.clone().iter().enumerate() {
            self.note_gap(file, section, follows_statement);
            let text = split_comment(text).0.trim_ascii_start();
            follows_statement = !text.is_empty();
            if let Some(filter) = text.strip_prefix('[') {
                section.enter(filter.split(']').next().unwrap_or(filter));
            } else if follows_statement {
                let statement = Statement::parse(text);
                self.note(Entry { statement, section: section.clone(), file, line }, section)?;
            }
        }
        self.note_gap(file, section, follows_statement);
        Ok(())
    }

    fn note_gap(&mut self, file: usize, section: &Section, follows_statement: bool) {
        if file == 0 {
            let entries = self.entries.len();
            self.gaps.push(Gap { entries, section: section.clone(), follows_statement });
        }
    }

    fn note(&mut self, entry: Entry, section: &mut Section) -> Result<()> {
        let Statement { key, value } = entry.statement.clone();
        if entry.file != 0 && BOOTLOADER_SETTINGS.split(' ').any(|setting| setting == key) {
            return Ok(());
        }
        let place = self.place(&entry);
        self.entries.push(entry);
        if key != INCLUDE || value.is_empty() {
            return Ok(());
        }
        self.includes += 1;
        if self.includes > MAX_INCLUDES {
            bail!("{place}: more than {MAX_INCLUDES} includes: do the files include each other?");
        }
        // The firmware opens no file for a line that it skips, so that file's filters do not count.
        match self.board.sees(section) {
            Some(true) => self.follow(&value, section),
            None => self.follow(&value, &mut section.clone()),
            Some(false) => Ok(()),
        }
    }

    fn place(&self, entry: &Entry) -> String {
        format!("{}:{}", self.edit.files[entry.file].path, entry.line + 1)
    }

    fn is_in_scope(&self, entry: &Entry) -> bool {
        match &self.scope {
            Some(section) => section.is_same(&entry.section),
            None => self.board.sees(&entry.section) == Some(true),
        }
    }

    fn statements(&self) -> impl DoubleEndedIterator<Item = &Statement> {
        self.entries.iter().filter(|entry| self.is_in_scope(entry)).map(|entry| &entry.statement)
    }

    /// Whether this board passes a filter such as `pi5`.
    pub fn is_on(&self, filter: &str) -> bool {
        self.board.passes(filter) == Some(true)
    }

    pub fn setting(&self, key: &str) -> Option<&str> {
        self.statements().rfind(|it| it.key == key).map(|it| it.value.as_str())
    }

    pub fn dtparam(&self, name: &str) -> Option<&str> {
        self.statements().rev().find_map(|statement| Subject::Parameter(name).value_in(statement))
    }

    pub fn has_overlay(&self, name: &str) -> bool {
        self.statements().any(|it| it.overlay().is_some_and(|(overlay, _)| overlay == name))
    }

    /// Where a setting is made under a filter that only the firmware can test.
    pub fn doubt_about(&self, key: &str) -> Option<String> {
        let is_doubtful = |entry: &&Entry| {
            entry.statement.key == key && self.board.sees(&entry.section).is_none()
        };
        self.entries.iter().find(is_doubtful).map(|entry| self.place(entry))
    }

    /// Where the firmware looks for a file of the operating system, such as the kernel.
    pub fn os_file(&self, name: &str) -> Result<String> {
        let prefix = self.setting("os_prefix").filter(|_| !name.starts_with('/')).unwrap_or("");
        let prefixed = on_partition(self.folder, &format!("{prefix}{name}"))?;
        if pinch_collect::exists(&prefixed) {
            Ok(prefixed)
        } else {
            on_partition(self.folder, name)
        }
    }
}

/// Something with one value, which the last line that gives it decides.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Setting(&'a str),
    Parameter(&'a str),
}

impl Subject<'_> {
    fn value_in(self, statement: &Statement) -> Option<&str> {
        match self {
            Self::Setting(key) => (statement.key == key).then_some(&statement.value),
            Self::Parameter(_) if statement.key != DTPARAM => None,
            Self::Parameter(name) => {
                let mut all = parameters(&statement.value).into_iter().map(assignment);
                all.rfind(|(theirs, _)| *theirs == assignment(name).0).map(|(_, value)| value)
            }
        }
    }
}
