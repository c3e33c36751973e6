//! `file.managed`.

use pinch_sdk::prelude::*;

use super::accumulate::Accumulators;
use super::contents::Contents;
use super::install::{Install, Manner, Wanted};
use super::origin::Origin;
use super::{failure, prefixed, with_warnings};
use crate::access::{Access, Mode};
use crate::content::Content;
use crate::digest::Digest;
use crate::leeway::Leeway;
use crate::path::Name;
use crate::source::Template;

const UNABLE: &str = "Unable to manage file";

#[derive(Clone, Copy)]
pub enum WantedMode {
    Exactly(Mode),
    OfSource,
}

impl FromValue for WantedMode {
    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            Some(word) if word.eq_ignore_ascii_case("keep") => Ok(Self::OfSource),
            _ => value.parse().map(Self::Exactly),
        }
    }
}

#[derive(ArgumentGroup)]
pub struct Managed {
    name: Name,
    #[arg(group)]
    origin: Origin,
    user: Option<Value>,
    group: Option<Value>,
    /// In octal, or `keep` for that of the source.
    mode: Option<WantedMode>,
    /// `jinja` or `py`.
    #[arg(keyword)]
    template: Option<Value>,
    #[arg(keyword)]
    context: Option<Value>,
    #[arg(keyword)]
    defaults: Option<Value>,
    /// If not, an existing file keeps its content.
    #[arg(keyword, default = true)]
    replace: bool,
    #[arg(group)]
    contents: Contents,
    #[arg(group)]
    manner: Manner,
    #[arg(group)]
    pub leeway: Leeway,
    #[arg(keyword)]
    owner: Option<Value>,
    // Going on without these would install a file that is unverified or wrongly labelled.
    #[arg(keyword)]
    _signature: Unsupported,
    #[arg(keyword)]
    _source_hash_sig: Unsupported,
    #[arg(keyword)]
    _selinux: Unsupported,
    /// Further variables for the template.
    #[arg(keywords)]
    kwargs: Map,
}

/// Gives a file its content, owner and mode.
#[state(example = "/etc/motd: {file.managed: [source: salt://motd, mode: 0644]}")]
pub fn managed(sys: &Inspect, #[arg(group)] args: Managed) -> Result<Plan> {
    let warnings = args.warnings("file.managed");
    Ok(with_warnings(args.plan(sys)?, warnings))
}

impl Managed {
    pub fn warnings(&self, state: &str) -> Vec<String> {
        // Any unknown name but Salt's own `file_mode` may be meant for the template.
        let is_template = self.template.as_ref().is_some_and(Value::is_truthy);
        let names = self.kwargs.keys().filter_map(Value::as_str);
        let ignored =
            names.filter(|name| !name.starts_with("__") && (!is_template || *name == "file_mode"));
        let ignored =
            ignored.map(|name| format!("'{name}' is not an argument of {state} and was ignored"));
        ignored.chain(self.manner.warning()).collect()
    }

    pub fn plan(self, sys: &Inspect) -> Result<Plan> {
        self.validate()?;
        let template = self.template()?;
        let given = self.contents.bytes(sys, template.as_ref())?;
        if let Some(plan) = self.manner.leave_missing(&self.name) {
            return Ok(plan);
        }
        let access = self.access()?;
        access.guard(self.plan_for(sys, access.clone(), given, template))
    }

    /// The source's content, rendered, and its checksum, as far as [`Origin::obtain`] has them.
    pub fn obtain(&self, sys: &Inspect) -> Result<(Option<Content>, Option<Digest>)> {
        if !self.origin.is_given() {
            return Ok((None, None));
        }
        let chosen = self.origin.choose(sys, &self.name)?;
        let variables = self.variables(sys, chosen.source.url(), &self.access()?)?;
        let template = self.template()?.map(|template| template.over(variables));
        self.origin.obtain(sys, &chosen, &self.name, template.as_ref())
    }

    fn template(&self) -> Result<Option<Template>> {
        Template::new(self.template.as_ref(), self.defaults.as_ref(), self.context.as_ref())
    }

    fn access(&self) -> Result<Access> {
        let mode = self.mode.and_then(|mode| match mode {
            WantedMode::Exactly(mode) => Some(mode),
            WantedMode::OfSource => None,
        });
        Access::new(self.user.clone().or(self.owner.clone()), self.group.clone(), mode)
    }

    fn validate(&self) -> Result<()> {
        const WAYS: &str = "'contents', 'contents_pillar', or 'contents_grains'";
        if self.name.as_str().is_empty() {
            bail!("Destination file name is required");
        }
        match self.contents.count() {
            1.. if self.origin.is_given() => {
                bail!("'source' cannot be used in combination with {WAYS}")
            }
            1.. if matches!(self.mode, Some(WantedMode::OfSource)) => {
                bail!("Mode preservation cannot be used in combination with {WAYS}")
            }
            2.. => bail!(
                "Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted"
            ),
            _ => Ok(()),
        }
    }

    fn plan_for(
        self,
        sys: &Inspect,
        mut access: Access,
        given: Option<Vec<u8>>,
        template: Option<Template>,
    ) -> Result<Plan> {
        let name = &self.name;
        name.require_absolute()?;
        if name.is_dir() {
            bail!("Specified target {name} is a directory");
        }
        let wanted = if !self.replace && name.exists() {
            Wanted::Anything
        } else if let Some(bytes) = given {
            Wanted::Given(Content::Bytes(bytes))
        } else if self.origin.is_given() {
            let chosen = self.origin.choose(sys, name).map_err(|error| prefixed(UNABLE, error))?;
            let template = template
                .map(|template| {
                    Ok(template.over(self.variables(sys, chosen.source.url(), &access)?))
                })
                .transpose()?;
            if matches!(self.mode, Some(WantedMode::OfSource)) {
                access.mode = chosen.source.mode(sys)?;
            }
            match self.origin.wanted(
                sys,
                chosen,
                name,
                template.as_ref(),
                self.manner.follow_symlinks,
            ) {
                Ok(wanted) => wanted,
                Err(error) => {
                    return Ok(Plan::with_forecast(failure(error.clone())?, |_| {
                        Err(prefixed(UNABLE, error))
                    }));
                }
            }
        } else if self.contents.count() > 0 && name.exists() {
            Wanted::WhatItHas
        } else {
            Wanted::Anything
        };
        Install { name: self.name, wanted, access, manner: self.manner, leeway: self.leeway }
            .plan(sys)
    }

    /// What the template of a source sees of the state.
    fn variables(&self, sys: &Inspect, source: &str, access: &Access) -> Result<Map> {
        let mut variables = map! {
            "name" => &self.name,
            "source" => source,
            "user" => access.user.as_ref().map(|user| &user.given),
            "group" => self.group.as_ref(),
            "mode" => access.mode,
            "attrs" => self.manner.attrs.as_ref().map(ToString::to_string),
        };
        variables.extend(&self.kwargs);
        let accumulated = Accumulators::of(sys, &self.name)?.variable();
        variables.extend(accumulated.map(|texts| ("accumulator", texts)));
        Ok(variables)
    }
}
