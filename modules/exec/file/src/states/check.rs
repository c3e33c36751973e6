//! `check_cmd`: a program judges new content before it goes in place.

use std::fs;
use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_sdk::process::split_words;

use crate::access::{Access, Mode};
use crate::content::Content;
use crate::{tree, write};

#[derive(ArgumentGroup, Clone)]
pub struct Check {
    /// A command that gets a copy of the new file as its last argument, and must accept it.
    #[arg(keyword)]
    check_cmd: Option<OneOrMany<String>>,
    #[arg(keyword)]
    tmp_dir: Option<PathBuf>,
    #[arg(keyword, default = "")]
    tmp_ext: String,
}

impl Check {
    /// The outcome of the state, if the content is rejected.
    pub fn objection(
        &self,
        sys: &Modify,
        content: &Content,
        access: &Access,
    ) -> Result<Option<Done>> {
        let commands = self.check_cmd.iter().flat_map(|commands| commands.iter());
        for command in commands {
            let words = split_words(command)?;
            let Some((program, arguments)) = words.split_first() else { continue };
            let folder = self.tmp_dir.clone().unwrap_or_else(std::env::temp_dir);
            let copy = folder.join(tree::temporary_name() + &self.tmp_ext);
            // No one else may read it: the real file may owe its secrecy to its folder.
            let mode = Mode(access.mode.map_or(0o600, |mode| mode.0 & 0o700));
            write::put(sys, &copy, content, &access.with_mode(Some(mode)))?;
            let output = sys.run(Command::new(program).args(arguments).arg(&copy));
            let _ = fs::remove_file(&copy);
            let output = output?;
            if !output.success() {
                let said = [output.stdout.text(), output.stderr.text()];
                let said = said.iter().map(|text| text.trim_end()).filter(|text| !text.is_empty());
                let lines: Vec<_> =
                    ["check_cmd execution failed"].into_iter().chain(said).collect();
                let mut done = Done::failed(lines.join("\n"));
                done.extra.insert("skip_watch", true);
                return Ok(Some(done));
            }
        }
        Ok(None)
    }
}
