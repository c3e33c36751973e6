//! `file.serialize`.

use pinch_sdk::prelude::*;

use super::install::{Install, Manner, Wanted};
use super::with_warnings;
use crate::access::{Access, Mode};
use crate::content::{self, Content};
use crate::diff;
use crate::encoding::Encoding;
use crate::format::Format;
use crate::leeway::Leeway;
use crate::path::Name;

#[derive(ArgumentGroup)]
pub struct Serialize {
    name: Name,
    dataset: Option<Value>,
    /// The path of the data in pillar.
    dataset_pillar: Option<String>,
    user: Option<Value>,
    group: Option<Value>,
    mode: Option<Mode>,
    /// Lays the data over what the file holds.
    #[arg(keyword, default = false)]
    merge_if_exists: bool,
    /// `yaml`, `json` or `configparser`.
    #[arg(keyword)]
    serializer: Option<String>,
    #[arg(keyword)]
    formatter: Option<String>,
    /// Such as `indent` and `sort_keys`.
    #[arg(keyword)]
    serializer_opts: Option<OneOrMany<Map>>,
    /// For `merge_if_exists`. With `strict: False`, a JSON string may hold control characters.
    #[arg(keyword)]
    deserializer_opts: Option<OneOrMany<Map>>,
    #[arg(group)]
    encoding: Encoding,
    #[arg(group)]
    manner: Manner,
}

/// Writes data to a file as YAML, JSON or INI.
#[state(example = "/etc/app.json: {file.serialize: [dataset_pillar: app, serializer: json]}")]
pub fn serialize(sys: &Inspect, #[arg(group)] args: Serialize) -> Result<Plan> {
    if let Some(plan) = args.manner.leave_missing(&args.name) {
        return Ok(plan);
    }
    let mut warnings = Vec::from_iter(args.manner.warning());
    if !args.merge_if_exists && !joined(&args.deserializer_opts).is_empty() {
        warnings.push(
            "The 'deserializer_opts' option is ignored unless merge_if_exists is set to True."
                .into(),
        );
    }
    let access = Access::new(args.user.clone(), args.group.clone(), args.mode)?;
    Ok(with_warnings(access.guard(args.plan(sys, access.clone()))?, warnings))
}

impl Serialize {
    fn plan(self, sys: &Inspect, access: Access) -> Result<Plan> {
        let format = match (&self.serializer, &self.formatter) {
            (Some(_), Some(_)) => bail!("Only one of serializer and formatter are allowed"),
            (one, other) => Format::named(one.as_deref().or(other.as_deref()).unwrap_or("yaml"))?,
        };
        let (name, mut data) = (self.name.clone(), self.data(sys)?);
        name.require_absolute()?;
        let (old, mut merged_changes) = (self.existing(format)?, None);
        if let (Value::Map(old), Value::Map(given)) = (&old, &mut data) {
            let mut merged = old.clone();
            pinch_merge::update(&mut merged, std::mem::take(given), false);
            merged_changes = Some(changes(old, &merged)).filter(|_| self.manner.show_changes);
            *given = merged;
        } else if !old.is_null() {
            bail!("merge_if_exists needs a mapping both in the file and as the data");
        }
        let is_same = !old.is_null() && old.python_eq(&data);
        let wanted =
            if is_same { Wanted::WhatItHas } else { Wanted::Given(self.content(format, &data)?) };
        let show_changes = self.manner.show_changes;
        let plan = Install {
            name: name.clone(),
            wanted,
            access,
            manner: self.manner,
            leeway: Leeway::default(),
        }
        .plan(sys)?;
        let with_merged = move |mut done: Done| {
            if let (Some(diff), Some(merged)) = (done.changes.get_mut("diff"), &merged_changes) {
                *diff = merged.clone().into();
            }
            done
        };
        let mut forecast = with_merged(plan.forecast().clone());
        if forecast.result.is_none() {
            forecast.comment = format!("Dataset will be serialized and stored into {name}");
            forecast.changes.extend((!show_changes).then_some(("diff", diff::HIDDEN)));
        } else if is_same {
            return Ok(forecast.into());
        }
        Ok(Plan::with_forecast(forecast, move |sys| plan.apply(sys).map(with_merged)))
    }

    fn data(&self, sys: &Inspect) -> Result<Value> {
        match (&self.dataset, &self.dataset_pillar) {
            (Some(data), Some(_)) if data.is_truthy() => {
                bail!("Only one of 'dataset' and 'dataset_pillar' is permitted")
            }
            (_, Some(path)) => sys
                .pillar(path)?
                .ok_or_else(|| Error::failed(format!("Pillar {path} does not exist"))),
            (Some(data), None) => Ok(data.clone()),
            (None, None) => bail!("Neither 'dataset' nor 'dataset_pillar' was defined"),
        }
    }

    /// What there is to merge with.
    fn existing(&self, format: Format) -> Result<Value> {
        if !self.merge_if_exists || !self.name.is_file() {
            return Ok(Value::Null);
        }
        let text = String::from_utf8(content::read_whole(&self.name)?);
        let text = text.with_context(|| format!("cannot read {}", self.name))?;
        format.load(&text, joined(&self.deserializer_opts))
    }

    fn content(&self, format: Format, data: &Value) -> Result<Content> {
        let mut options = Map::new();
        if self.encoding.is_given() && matches!(format, Format::Yaml) {
            options.insert("allow_unicode", true);
        }
        options.extend(joined(&self.serializer_opts));
        self.encoding.encode(format.dump(data, options)?).map(Content::Bytes)
    }
}

fn joined(options: &Option<OneOrMany<Map>>) -> Map {
    options.iter().flat_map(|all| all.iter()).flatten().collect()
}

/// What a merge changed, as `{old, new}` at each place. A merge removes no key.
fn changes(old: &Map, new: &Map) -> Map {
    let change = |(key, new): (&Value, &Value)| match (old.get(key), new) {
        (Some(old), _) if old.python_eq(new) => None,
        (Some(Value::Map(old)), Value::Map(new)) => Some((key.clone(), changes(old, new))),
        (old, _) => {
            Some((key.clone(), map! { "old" => old.unwrap_or(&"<_null_>".into()), "new" => new }))
        }
    };
    new.iter().filter_map(change).collect()
}
