//! Writes the man pages and shell completions below the given `share` folder, from the definition
//! of the command line. A program of its own, so that the agent carries none of this.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use clap_complete::Shell;

const COMPLETIONS: [(Shell, &str, &str); 3] = [
    (Shell::Bash, "bash-completion/completions", "pinch"),
    (Shell::Fish, "fish/vendor_completions.d", "pinch.fish"),
    (Shell::Zsh, "zsh/vendor-completions", "_pinch"),
];

fn main() -> Result<(), Box<dyn Error>> {
    let share = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: pinch-manual FOLDER")?);
    let pages = share.join("man/man1");
    fs::create_dir_all(&pages)?;
    clap_mangen::generate_to(pinch::cli::definition(), pages)?;
    for (shell, folder, name) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut pinch::cli::definition(), "pinch", &mut script);
        fs::create_dir_all(share.join(folder))?;
        fs::write(share.join(folder).join(name), script)?;
    }
    Ok(())
}
