//! The `alternatives` states, as Salt 3006 has them.

use pinch_sdk::prelude::*;

use crate::{command, current, is_choice, query};

/// Runs an action that must succeed, and returns what it printed.
fn run(sys: &Modify, words: &[&str]) -> Result<String> {
    Ok(sys.run(command(words)?)?.checked()?.stdout.text())
}

/// Keeps a path among the choices for a name.
#[state(
    example = "editor: {alternatives.install: [link: /usr/bin/editor, path: /usr/bin/vi, priority: 50]}"
)]
pub fn install(
    sys: &Inspect,
    name: String,
    /// The link that leads to the chosen path.
    link: String,
    path: String,
    /// In automatic mode, the highest is chosen. A choice that exists keeps the one it has.
    priority: Value,
) -> Result<Plan> {
    let rank: String = priority.clone().parse().context("priority")?;
    if let Some(place) = query(sys, &name, "Alternative")?.iter().position(|other| *other == path) {
        let mut done = Done::new(format!("Alternative {path} for {name} is already registered"));
        let ranks = query(sys, &name, "Priority")?;
        if let Some(kept) = ranks.get(place).filter(|kept| **kept != rank) {
            done = done.warn(format!("Its priority stays {kept}: remove it first to change that"));
        }
        return Ok(done.into());
    }
    let forecast = format!("Alternative will be set for {name} to {path} with priority {rank}");
    Ok(Plan::change(forecast, move |sys| {
        let said = crate::install(sys, name.clone(), link.clone(), path.clone(), rank.clone())?;
        if !is_choice(sys, &name, &path)? {
            bail!("Alternative for {name} not installed: {said}");
        }
        let comment = if current(&name)?.as_ref() == Some(&path) {
            format!("Alternative for {name} set to path {path} with priority {rank}")
        } else {
            format!(
                "Alternative {path} for {name} registered with priority {rank} and not set to default"
            )
        };
        let changes =
            map! { "name" => name, "link" => link, "path" => path, "priority" => priority };
        Ok(Done::new(comment).with_changes(changes))
    }))
}

/// Keeps a path out of the choices for a name. It fails if the name has no choices at all.
#[state(example = "editor: {alternatives.remove: [path: /usr/bin/vi]}")]
pub fn remove(sys: &Inspect, name: String, path: String) -> Result<Plan> {
    if !is_choice(sys, &name, &path)? {
        return Ok(match current(&name)? {
            Some(path) => {
                Plan::keep(format!("Alternative for {name} is set to it's default path {path}"))
            }
            None => Plan::fail(format!("Alternative for {name} doesn't exist")),
        });
    }
    Ok(Plan::change(format!("Alternative for {name} will be removed"), move |sys| {
        run(sys, &["--remove", &name, &path])?;
        let removed = format!("Alternative for {name} removed");
        Ok(match current(&name)? {
            Some(path) => Done::new(format!("{removed}. Falling back to path {path}"))
                .with_changes(map! { "path" => path }),
            None => Done::new(removed),
        })
    }))
}

/// Keeps a name in automatic mode, where priority chooses.
#[state(example = "editor: alternatives.auto")]
pub fn auto(sys: &Inspect, name: String) -> Result<Plan> {
    if query(sys, &name, "Status")? == ["auto"] {
        return Ok(Plan::keep(format!("{name} already in auto mode")));
    }
    Ok(Plan::change(format!("{name} will be put in auto mode"), move |sys| {
        Ok(Done::new("").with_changes(map! { "result" => run(sys, &["--auto", &name])? }))
    }))
}

/// Keeps a path chosen for a name. It must be among the choices.
#[state(example = "editor: {alternatives.set: [path: /bin/nano]}")]
pub fn set(sys: &Inspect, name: String, path: String) -> Result<Plan> {
    if current(&name)?.as_ref() == Some(&path) {
        return Ok(Plan::keep(format!("Alternative for {name} already set to {path}")));
    }
    if !is_choice(sys, &name, &path)? {
        return Ok(Plan::fail(format!("Alternative {path} for {name} doesn't exist")));
    }
    Ok(Plan::change(format!("Alternative for {name} will be set to path {path}"), move |sys| {
        run(sys, &["--set", &name, &path])?;
        let done = Done::new(format!("Alternative for {name} set to path {path}"));
        Ok(done.with_changes(map! { "path" => path }))
    }))
}
