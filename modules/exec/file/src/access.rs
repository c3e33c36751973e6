//! Who should own a file, and its mode.

use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, lchown};
use std::path::Path;
use std::{fmt, io};

use pinch_sdk::prelude::*;
use pinch_sdk::users::{Group, User};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    pub fn of(metadata: &Metadata) -> Self {
        Self(metadata.mode() & 0o7777)
    }

    /// For the folders above a file: whoever may use the file may pass through them.
    pub fn searchable(self) -> Self {
        let classes = [0, 3, 6].into_iter().filter(|shift| (self.0 >> shift) & 7 != 0);
        Self(classes.fold(self.0 & 0o777, |mode, shift| mode | 1 << shift))
    }

    /// What the umask of the job, or else of the agent, leaves of this mode.
    pub fn masked(self, sys: &Inspect) -> Result<Self> {
        // The system call that reads the umask also sets it, for every thread.
        let agents = || {
            let status = fs::read_to_string("/proc/self/status").ok()?;
            let digits = status.lines().find_map(|line| line.strip_prefix("Umask:"))?;
            u32::from_str_radix(digits.trim(), 8).ok()
        };
        Ok(Self(self.0 & !sys.child_defaults()?.umask.or_else(agents).unwrap_or(0o022)))
    }
}

impl FromValue for Mode {
    /// Salt's YAML reads `0644` as six hundred and forty-four, so a number's digits are octal.
    fn from_value(value: Value) -> Result<Self> {
        let text = value.to_string();
        let digits = text.trim_matches(['"', '\'']).trim_start_matches("0o");
        match u32::from_str_radix(digits, 8) {
            Ok(mode @ ..=0o7777) => Ok(Self(mode)),
            _ => Err(Error::invalid(format!("'{text}' is not an octal mode such as 0644"))),
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04o}", self.0)
    }
}

impl From<Mode> for Value {
    fn from(mode: Mode) -> Self {
        mode.to_string().into()
    }
}

/// A user or a group, by name or by number.
#[derive(Debug, Clone)]
pub struct Account {
    pub given: Value,
    /// `None` if nobody has that name.
    pub id: Option<u32>,
}

impl Account {
    pub fn user(given: Option<Value>) -> Result<Option<Self>> {
        Self::find(given, |name| Ok(User::by_name(name)?.map(|user| user.uid)))
    }

    pub fn group(given: Option<Value>) -> Result<Option<Self>> {
        Self::find(given, |name| Ok(Group::by_name(name)?.map(|group| group.gid)))
    }

    fn find(given: Option<Value>, find: fn(&str) -> Result<Option<u32>>) -> Result<Option<Self>> {
        let Some(given) = given else { return Ok(None) };
        let id = match &given {
            Value::Int(_) => Some(given.clone().parse()?),
            _ if !given.is_truthy() => return Ok(None),
            name => find(&name.to_string())?,
        };
        Ok(Some(Self { given, id }))
    }
}

/// The name of a user, or the number if it has none.
pub fn user_name(uid: u32) -> Result<Value> {
    Ok(User::by_id(uid)?.map_or(uid.into(), |user| user.name.into()))
}

pub fn group_name(gid: u32) -> Result<Value> {
    Ok(Group::by_id(gid)?.map_or(gid.into(), |group| group.name.into()))
}

/// What is wanted of a file. Whatever is `None` is left alone.
#[derive(Debug, Clone, Default)]
pub struct Access {
    pub user: Option<Account>,
    pub group: Option<Account>,
    pub mode: Option<Mode>,
}

impl Access {
    pub fn new(user: Option<Value>, group: Option<Value>, mode: Option<Mode>) -> Result<Self> {
        Ok(Self { user: Account::user(user)?, group: Account::group(group)?, mode })
    }

    /// As [`Access::new`], but by default the agent's user, and the user's primary group.
    pub fn with_owner(
        user: Option<Value>,
        group: Option<Value>,
        mode: Option<Mode>,
    ) -> Result<Self> {
        let mut access = Self::new(user, group, mode)?;
        if access.user.is_none() {
            access.user = Account::user(Some(user_name(rustix::process::geteuid().as_raw())?))?;
        }
        if access.group.is_none() {
            let user = access.uid().map(User::by_id).transpose()?.flatten();
            access.group = Account::group(Some(group_name(user.map_or(0, |user| user.gid))?))?;
        }
        Ok(access)
    }

    /// The owner and mode that another file has.
    pub fn like(other: &Metadata) -> Self {
        let account = |id: u32| Some(Account { given: id.into(), id: Some(id) });
        Self {
            user: account(other.uid()),
            group: account(other.gid()),
            mode: Some(Mode::of(other)),
        }
    }

    pub fn with_mode(&self, mode: Option<Mode>) -> Self {
        Self { mode, ..self.clone() }
    }

    pub fn uid(&self) -> Option<u32> {
        self.user.as_ref()?.id
    }

    pub fn gid(&self) -> Option<u32> {
        self.group.as_ref()?.id
    }

    pub fn unknown_user(&self) -> Option<&Value> {
        self.user.as_ref().filter(|user| user.id.is_none()).map(|user| &user.given)
    }

    pub fn unknown_group(&self) -> Option<&Value> {
        self.group.as_ref().filter(|group| group.id.is_none()).map(|group| &group.given)
    }

    pub fn require_known(&self) -> Result<()> {
        let user = self.unknown_user().map(|user| format!("User {user} is not available "));
        let group = self.unknown_group().map(|group| format!("Group {group} is not available"));
        match user.into_iter().chain(group).collect::<String>() {
            complaint if complaint.is_empty() => Ok(()),
            complaint => Err(Error::failed(complaint)),
        }
    }

    /// Makes a plan fail for an unknown account, but not in a dry run: an earlier state may add it.
    pub fn guard(&self, plan: Result<Plan>) -> Result<Plan> {
        let Err(unknown) = self.require_known() else { return plan };
        let forecast =
            plan.map_or_else(|error| Done::failed(error.message), |plan| plan.forecast().clone());
        Ok(Plan::with_forecast(forecast, |_| Err(unknown)))
    }

    /// Salt's `changes` for a file that is like this now. A link has no mode of its own.
    pub fn differences(&self, current: &Metadata) -> Map {
        let mut changes = Map::new();
        let accounts = [("user", &self.user, current.uid()), ("group", &self.group, current.gid())];
        for (key, wanted, id) in accounts {
            let differing = wanted.as_ref().filter(|wanted| wanted.id != Some(id));
            changes.extend(differing.map(|wanted| (key, &wanted.given)));
        }
        let mode = self.mode.filter(|mode| *mode != Mode::of(current) && !current.is_symlink());
        changes.extend(mode.map(|mode| ("mode", mode)));
        changes
    }

    /// Brings a file into line, and tells in `done` what changed and what would not.
    pub fn enforce(&self, _: &Modify, path: &Path, follow: bool, done: &mut Done) -> Result<()> {
        let before = metadata(path, follow)?;
        let needed = self.differences(&before);
        if needed.is_empty() {
            return Ok(());
        }
        // FAT lets a change of mode succeed without effect, so the outcome is read back.
        let cause = self.set(path, &before).err().map(|error| format!(": {error}"));
        let left = self.differences(&metadata(path, follow)?);
        for (key, wanted) in needed {
            if left.contains_key(&key) {
                let cause = cause.as_deref().unwrap_or_default();
                add_failure(done, &format!("Failed to change {key} to {wanted}{cause}"));
            } else {
                done.changes.insert(key, wanted);
            }
        }
        Ok(())
    }

    /// As [`Access::enforce`], for a caller that reports no changes.
    pub fn impose(&self, sys: &Modify, path: &Path, follow: bool) -> Result<()> {
        let mut done = Done::new("");
        self.enforce(sys, path, follow, &mut done)?;
        if done.result == Some(false) {
            bail!("{}: {}", path.display(), done.comment);
        }
        Ok(())
    }

    fn set(&self, path: &Path, current: &Metadata) -> io::Result<()> {
        let uid = self.uid().filter(|uid| *uid != current.uid());
        let gid = self.gid().filter(|gid| *gid != current.gid());
        if current.is_symlink() {
            return lchown(path, uid, gid);
        }
        let chmod = |mode| fs::set_permissions(path, Permissions::from_mode(mode));
        let (Mode(old), Mode(new)) = (Mode::of(current), self.mode.unwrap_or(Mode::of(current)));
        if uid.is_some() || gid.is_some() {
            // The new owners must not get, for a moment, what only the old ones were meant to have.
            if old & new != old {
                chmod(old & new)?;
            }
            chown(path, uid, gid)?;
        }
        // Last, since a change of owner clears the set-id bits.
        chmod(new)
    }
}

/// What `stat` says, or `lstat` where links are not followed or the link is broken.
pub fn metadata(path: &Path, follow: bool) -> Result<Metadata> {
    match follow.then(|| path.metadata().ok()).flatten().map_or_else(|| path.symlink_metadata(), Ok)
    {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!("Path not found: {}", path.display())
        }
        other => other.with_context(|| format!("cannot inspect {}", path.display())),
    }
}

/// Fails a state, keeping its changes and what its comment says so far.
pub fn add_failure(done: &mut Done, complaint: &str) {
    done.result = Some(false);
    if !done.comment.is_empty() {
        done.comment.push_str("; ");
    }
    done.comment.push_str(complaint);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mode_is_octal_however_it_is_written() {
        for value in list![644, "644", "0644", "00644", "0o644", "'0644'"] {
            assert_eq!(value.parse::<Mode>().unwrap(), Mode(0o644));
        }
        for value in list![888, 17777, "", "u+x", true, -1] {
            assert!(value.parse::<Mode>().is_err());
        }
    }

    #[test]
    fn folders_open_to_those_who_may_use_the_file() {
        assert_eq!(Mode(0o4640).searchable(), Mode(0o750));
    }
}
