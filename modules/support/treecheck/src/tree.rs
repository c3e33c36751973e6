//! One environment's files: which of them to read, and as what.

use std::path::PathBuf;

use pinch_sdk::glob;
use pinch_sdk::prelude::*;

use crate::catalogue::Catalogue;
use crate::report::{Page, Report, Verdict};
use crate::sketch::{self, COMPUTED};
use crate::{custom, states};

const MAX_FILE_BYTES: u64 = 4 << 20;
const TEMPLATE_SUFFIXES: [&str; 4] = [".jinja", ".jinja2", ".j2", ".tmpl"];

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    /// An SLS file, or a template that one includes.
    States,
    /// Its macros may hold states.
    Import,
    Template,
    /// It fits a source whose name is computed, so it may be no template at all.
    PossibleTemplate,
}

pub struct Tree<'a> {
    sys: &'a Inspect<'a>,
    saltenv: String,
    pub files: Vec<String>,
}

/// Patterns for further files to read.
type Leads = Vec<(String, Reading)>;

impl<'a> Tree<'a> {
    pub fn list(sys: &'a Inspect<'a>, saltenv: String) -> Result<Self> {
        let mut files: Vec<String> = sys.support("fileclient.files", list![&saltenv])?.parse()?;
        files.retain(|path| !path.starts_with('.') && !path.contains("/.git/"));
        Ok(Self { sys, saltenv, files })
    }

    pub fn label(&self, path: &str) -> String {
        if self.saltenv == "base" {
            path.into()
        } else {
            format!("{path}?saltenv={}", self.saltenv)
        }
    }

    /// `None`, with a finding, if it cannot be read.
    pub fn read(&self, path: &str, page: &mut Page) -> Result<Option<String>> {
        self.sys.check_cancelled()?;
        let local = self.sys.support("fileclient.fetch", list![path, &self.saltenv])?;
        let Some(local) = local.parse::<Option<PathBuf>>()? else { return Ok(None) };
        if local.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES) {
            page.add(1, Verdict::Unchecked, format!("a file over {} MiB", MAX_FILE_BYTES >> 20));
            return Ok(None);
        }
        match std::fs::read(&local) {
            Ok(bytes) => {
                Ok(Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()))
            }
            Err(error) => {
                page.add(1, Verdict::Broken, format!("cannot read it: {error}"));
                Ok(None)
            }
        }
    }

    pub fn check(&self, catalogue: &Catalogue, report: &mut Report) -> Result<()> {
        let mut queue = Vec::new();
        for path in &self.files {
            if let Some(folder) = pillar_folder(path).filter(|_| path.ends_with(".sls")) {
                let what = "a folder that is taken for pillar data".into();
                report.page(self.label(folder)).add(1, Verdict::Unchecked, what);
            } else if path.ends_with(".sls") || custom::is_python_that_runs(path) {
                let is_top = path.rsplit(['/', '-', '_']).next() == Some("top.sls");
                queue.push((path, if is_top { Reading::Template } else { Reading::States }));
            } else if TEMPLATE_SUFFIXES.iter().any(|suffix| path.ends_with(suffix)) {
                queue.push((path, Reading::Template));
            }
        }
        let mut done = 0;
        while let Some(&(path, reading)) = queue.get(done) {
            report.files_read += usize::from(queue[..done].iter().all(|read| read.0 != path));
            done += 1;
            let page = &mut report.page(self.label(path));
            let Some(text) = self.read(path, page)? else { continue };
            let mut file = File { tree: self, catalogue, path, page, leads: Vec::new() };
            file.check(&text, reading)?;
            for (pattern, reading) in file.leads {
                for path in self.files.iter().filter(|path| fits(&pattern, path)) {
                    if !queue.contains(&(path, reading)) {
                        queue.push((path, reading));
                    }
                }
            }
        }
        Ok(())
    }
}

/// People keep pillar beside their states, and its files would read as states that nobody has.
fn pillar_folder(path: &str) -> Option<&str> {
    let mut folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
    folders
        .find(|folder| matches!(folder.rsplit('/').next(), Some("pillar" | "pillars" | "_pillar")))
}

/// The tree may lie in a folder below the one that is checked.
fn fits(pattern: &str, path: &str) -> bool {
    glob::matches(pattern, path) || glob::matches(&format!("*/{pattern}"), path)
}

struct File<'a, 'b> {
    tree: &'a Tree<'a>,
    catalogue: &'a Catalogue,
    path: &'a str,
    page: &'a mut Page<'b>,
    leads: Leads,
}

impl File<'_, '_> {
    fn check(&mut self, text: &str, reading: Reading) -> Result<()> {
        let renderers = match text.lines().next().and_then(|line| line.strip_prefix("#!")) {
            _ if custom::is_python_that_runs(self.path) => "py".into(),
            Some(pipe) if self.path.ends_with(".sls") && !pipe.starts_with('/') => pipe.into(),
            _ if reading == Reading::States => self.tree.sys.option::<String>("renderer")?,
            _ => "jinja".into(),
        };
        let mut sketches = vec![(1..).zip(text.lines().map(String::from)).collect()];
        let renderers =
            renderers.replace("yaml_jinja", "jinja|yaml").replace("json_jinja", "jinja|json");
        for renderer in renderers.split('|').map(str::trim) {
            let verdict = match renderer {
                "jinja" => {
                    sketches = self.outline(text, reading)?;
                    continue;
                }
                "yaml" | "text" => continue,
                "json" => Verdict::Unchecked,
                "py" => {
                    custom::check_calls(text, self.catalogue, self.page);
                    Verdict::NeedsPython
                }
                _ => Verdict::Lacking,
            };
            if self.path.ends_with(".sls") {
                self.page.add(1, verdict, format!("the renderer {renderer}"));
            }
            if !renderers.ends_with("yaml") {
                return Ok(());
            }
        }
        if matches!(reading, Reading::States | Reading::Import) {
            self.states(&sketches, reading == Reading::States);
        }
        Ok(())
    }

    fn states(&mut self, sketches: &[Vec<(u32, String)>], is_sls: bool) {
        let mut reader =
            states::Reader { catalogue: self.catalogue, page: self.page, templates: Vec::new() };
        for (index, lines) in sketches.iter().enumerate() {
            match index {
                0 if is_sls => reader.file(&sketch::read(lines)),
                0 => {}
                _ => reader.fragment(&sketch::read(lines)),
            }
        }
        for source in reader.templates {
            let source = source.split('?').next().unwrap_or_default();
            match source.strip_prefix("salt://") {
                Some(path) if !path.contains(COMPUTED) => {
                    // The source of `file.recurse` is a folder.
                    self.follow(&format!("{}/*", path.trim_end_matches('/')), Reading::Template);
                    self.follow(path, Reading::Template);
                }
                Some(pattern) => self.follow(pattern, Reading::PossibleTemplate),
                // By custom, such a source is one of the formula's own files.
                None if source.starts_with(COMPUTED) => {
                    let formula = self.path.split('/').next().unwrap_or_default();
                    self.follow(&format!("{formula}/*files/*"), Reading::PossibleTemplate);
                }
                None => {}
            }
        }
    }

    fn follow(&mut self, pattern: &str, reading: Reading) {
        let pattern = pattern.trim_start_matches(['.', '/']);
        if pattern.contains(|c| c != COMPUTED && c != '/') {
            self.leads.push((pattern.into(), reading));
        }
    }

    /// Judges what a template uses, and returns its sketches.
    fn outline(&mut self, text: &str, reading: Reading) -> Result<Vec<Vec<(u32, String)>>> {
        let for_sls = matches!(reading, Reading::States | Reading::Import);
        let source = map! { "text" => text, "path" => self.path, "for_sls" => for_sls };
        let outline = self.tree.sys.support("jinja.outline", source)?;
        let rows = |key| outline.get(key).and_then(Value::as_list).unwrap_or_default();
        for row in rows("uses") {
            let Some([line, kind, name, keywords]) = row.as_list() else { continue };
            let (line, name) = (line.clone().parse()?, name.to_string());
            match kind.as_str().unwrap_or_default() {
                "function" => {
                    let keywords: Vec<String> = keywords.clone().parse()?;
                    self.catalogue.judge_call(&name, &keywords, line, self.page);
                }
                "include" if !name.contains(COMPUTED) => self.follow(&name, reading),
                "include" | "import" if name.contains(COMPUTED) && !name.ends_with(".jinja") => {
                    self.follow(&name, Reading::PossibleTemplate);
                }
                "include" | "import" => self.follow(&name, Reading::Import),
                _ if reading == Reading::PossibleTemplate => {}
                "error" => self.page.add(line, Verdict::Broken, format!("Jinja syntax: {name}")),
                kind => self.page.add(line, Verdict::Lacking, format!("the {kind} {name}")),
            }
        }
        let line = |row: &Value| match row.as_list()? {
            [line, text] => Some((line.clone().parse().ok()?, text.to_string())),
            _ => None,
        };
        let lines =
            |sketch: &Value| sketch.as_list().into_iter().flatten().filter_map(line).collect();
        Ok(rows("sketches").iter().map(lines).collect())
    }
}
