//! A user's `authorized_keys` file. An edit touches only the lines of its own keys.

use std::path::PathBuf;

use pinch_sdk::prelude::*;
use pinch_sdk::users::User;
use pinch_textfile::{Workroom, join_lines, read_lines, split_lines};

use crate::key::Key;
use crate::place::Place;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Exists,
    Add,
    Update,
}

impl Status {
    pub fn of(wanted: &Key, current: &[Key]) -> Self {
        if !holds(current, wanted) {
            return Self::Add;
        }
        let is_outdated = |old: &Key| old.key == wanted.key && !old.is_same(wanted);
        if current.iter().any(is_outdated) { Self::Update } else { Self::Exists }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Exists => "exists",
            Self::Add => "add",
            Self::Update => "update",
        }
    }

    /// The one that stands for several keys.
    pub fn overall(wanted: &[Key], current: &[Key]) -> Self {
        let has = |status: &Self| wanted.iter().any(|key| Self::of(key, current) == *status);
        [Self::Update, Self::Add].into_iter().find(has).unwrap_or(Self::Exists)
    }
}

pub struct Authorized {
    /// `None` for one who does not exist, and so has no keys.
    user: Option<User>,
    path: PathBuf,
}

impl Authorized {
    pub fn of(user: &str, config: &str) -> Result<Self> {
        let user = User::by_name(user)?;
        let path = user.as_ref().map(|user| expand(config, user)).transpose()?.unwrap_or_default();
        Ok(Self { user, path })
    }

    /// `None` if there is no such file.
    pub fn keys_if_exists(&self) -> Result<Option<Vec<Key>>> {
        let place = self.user.as_ref().map(|_| Place::find(&self.path)).transpose()?;
        let Some(place) = place.filter(Place::exists) else { return Ok(None) };
        Ok(Some(Key::all(&split_lines(&place.read()?))))
    }

    pub fn keys(&self) -> Result<Vec<Key>> {
        self.keys_if_exists().map(Option::unwrap_or_default)
    }

    /// Adds, updates and removes keys in one write. `false` if the user or the home is missing.
    pub fn edit(&self, sys: &Modify, wanted: &[Key], unwanted: &[Key]) -> Result<bool> {
        let is_homeless = |user: &&User| self.path.starts_with(&user.home) && !user.home.is_dir();
        let Some(user) = self.user.as_ref().filter(|user| !is_homeless(user)) else {
            return Ok(false);
        };
        let _turn = Workroom::wait_for_turn(sys, "authorized_keys");
        let mut place = Place::find(&self.path)?;
        let before = split_lines(&place.read()?);
        let mut lines = before.clone();
        lines.retain(|line| Key::parse(line).is_none_or(|old| !holds(unwanted, &old)));
        wanted.iter().for_each(|key| put(&mut lines, key));
        if lines != before {
            place.write(sys, &join_lines(&lines), Some(user))?;
        }
        Ok(true)
    }
}

pub fn holds(keys: &[Key], key: &Key) -> bool {
    keys.iter().any(|other| other.key == key.key)
}

fn put(lines: &mut Vec<String>, wanted: &Key) {
    let mut is_there = false;
    for line in lines.iter_mut() {
        if let Some(old) = Key::parse(line).filter(|old| old.key == wanted.key) {
            is_there = true;
            if !old.is_same(wanted) {
                *line = wanted.render();
            }
        }
    }
    if !is_there {
        lines.push(wanted.render());
    }
}

/// The rules of `AuthorizedKeysFile` in `sshd_config`.
fn expand(config: &str, user: &User) -> Result<PathBuf> {
    let (mut path, mut characters) = (String::new(), config.chars());
    while let Some(character) = characters.next() {
        if character != '%' {
            path.push(character);
            continue;
        }
        match characters.next() {
            Some('%') => path.push('%'),
            Some('u') => path += &user.name,
            Some('h') => path += &user.home.to_string_lossy(),
            Some(other) => bail!("AuthorizedKeysFile path: unknown token character \"%{other}\""),
            None => bail!("AuthorizedKeysFile path: Last character can't be escape character"),
        }
    }
    Ok(user.home.join(path))
}

/// The keys in a file at a URL or path, with `options` in place of their own if there are any.
/// `None` if there is no such file.
pub fn fetch(
    sys: &Inspect,
    source: &str,
    saltenv: &str,
    options: &str,
) -> Result<Option<Vec<Key>>> {
    let path: Option<PathBuf> = sys.support("fileclient.url", list![source, saltenv])?.parse()?;
    let Some(path) = path.filter(|path| path.is_file()) else { return Ok(None) };
    let mut keys = Vec::<Key>::new();
    for mut key in Key::all(&read_lines(&path)?) {
        if !options.is_empty() {
            key.options = options.into();
        }
        keys.retain(|earlier| earlier.key != key.key);
        keys.push(key);
    }
    Ok(Some(keys))
}

pub fn checked(keys: Vec<Key>) -> Result<Vec<Key>> {
    keys.into_iter().map(Key::checked).collect()
}

pub fn no_keys_in(source: &str) -> String {
    format!("No keys detected in {source}. Is file properly formatted?")
}
