//! Commands in another root, such as an image that is being prepared.

use std::path::PathBuf;

use pinch_sdk::fs::which;
use pinch_sdk::prelude::*;

use crate::options::CommaList;

/// The first process of namespaces of its own. The mounts, and whatever the command has left
/// running, end with it, even if it is killed.
const ENTER: &str = r#"
mount=$1 chroot=$2 root=$3 user=$4 shell=$5 line=$6
shift 6
for folder in /dev /sys; do
    [ ! -d "$root$folder" ] || "$mount" --rbind $folder "$root$folder" || exit 125
done
[ ! -d "$root/proc" ] || "$mount" -t proc proc "$root/proc" || exit 125
for folder; do
    "$mount" --bind "$folder" "$root$folder" || exit 125
done
"$chroot" ${user:+"--userspec=$user"} "$root" "$shell" -c "$line"
exit $?
"#;

pub struct Chroot {
    root: PathBuf,
    binds: Vec<PathBuf>,
}

impl Chroot {
    /// Takes `root` and `binds` out of a call's keywords.
    pub fn take(keywords: &mut Map) -> Result<Self> {
        let mut take = |name| keywords.remove(name).unwrap_or_default();
        let root: PathBuf = take("root").parse().context("root")?;
        let binds: Option<CommaList<PathBuf>> = take("binds").parse().context("binds")?;
        let binds = binds.map(|list| list.0).unwrap_or_default();
        if let Some(path) = binds.iter().chain([&root]).find(|path| path.is_relative()) {
            return Err(Error::invalid(format!("'{}' is not an absolute path", path.display())));
        }
        Ok(Self { root, binds })
    }

    /// `user` and `group` are those of the other root.
    pub fn command(
        &self,
        line: &str,
        user: Option<String>,
        group: Option<String>,
    ) -> Result<Command> {
        if !self.root.is_dir() {
            bail!("The root {} is not a folder", self.root.display());
        }
        let find =
            |name| which(name).ok_or_else(|| Error::failed(format!("{name} is not installed")));
        let owner = match (user, group) {
            (None, None) => String::new(),
            (user, group) => format!("{}:{}", user.unwrap_or_default(), group.unwrap_or_default()),
        };
        let shell = if self.root.join("bin/bash").is_file() { "/bin/bash" } else { "/bin/sh" };
        Ok(Command::new(find("unshare")?)
            .args(["--mount", "--pid", "--kill-child", "/bin/sh", "-c", ENTER, "sh"])
            .args([&find("mount")?, &find("chroot")?, &self.root])
            .args([&owner, shell, line])
            .args(&self.binds))
    }
}
