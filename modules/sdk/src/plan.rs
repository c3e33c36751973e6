//! A state inspects and returns a plan; only applying the plan changes the system.

use crate::{Inspect, Map, Modify, Result, Value, map};

type Apply = Box<dyn FnOnce(&Modify) -> Result<Done>>;
type Predict = Box<dyn FnOnce(&Inspect) -> Result<Map>>;

/// What a state found. A dry run reports it and drops the closure uncalled.
pub struct Plan {
    forecast: Done,
    predict: Option<Predict>,
    apply: Option<Apply>,
}

impl Plan {
    /// Nothing needs to change.
    pub fn keep(comment: impl Into<String>) -> Self {
        Done::new(comment).into()
    }

    /// The state cannot be reached, in a dry run or a real one.
    pub fn fail(comment: impl Into<String>) -> Self {
        Done::failed(comment).into()
    }

    /// Something needs to change. `comment` is what a dry run says.
    pub fn change(
        comment: impl Into<String>,
        apply: impl FnOnce(&Modify) -> Result<Done> + 'static,
    ) -> Self {
        Self::with_forecast(Done { result: None, ..Done::new(comment) }, apply)
    }

    /// As [`Plan::change`], for a state whose dry run reports something other than "would change".
    pub fn with_forecast(
        forecast: Done,
        apply: impl FnOnce(&Modify) -> Result<Done> + 'static,
    ) -> Self {
        Self { forecast, predict: None, apply: Some(Box::new(apply)) }
    }

    /// The `changes` that a dry run reports.
    pub fn predicting(mut self, changes: Map) -> Self {
        self.forecast.changes = changes;
        self
    }

    /// As [`Plan::predicting`], for changes that cost too much to work out in a real run.
    pub fn predicting_with(
        mut self,
        predict: impl FnOnce(&Inspect) -> Result<Map> + 'static,
    ) -> Self {
        self.predict = Some(Box::new(predict));
        self
    }

    pub(crate) fn dry_run(self, sys: &Inspect) -> Result<Done> {
        let changes = self.predict.map(|predict| predict(sys)).transpose()?;
        Ok(self.forecast.with_changes(changes.unwrap_or_default()))
    }

    /// Whether applying this plan would do anything.
    pub fn is_change(&self) -> bool {
        self.apply.is_some()
    }

    /// What a dry run reports.
    pub fn forecast(&self) -> &Done {
        &self.forecast
    }

    pub fn apply(self, sys: &Modify) -> Result<Done> {
        self.apply.map_or(Ok(self.forecast), |apply| apply(sys))
    }
}

/// A plan with nothing to apply.
impl From<Done> for Plan {
    fn from(outcome: Done) -> Self {
        Self { forecast: outcome, predict: None, apply: None }
    }
}

/// The outcome of a state, in Salt's terms.
#[derive(Debug, Clone, PartialEq)]
pub struct Done {
    /// `None` in a dry run that would change something.
    pub result: Option<bool>,
    pub comment: String,
    pub changes: Map,
    /// Further keys of the result, such as `warnings` or another `name`.
    pub extra: Map,
}

impl Done {
    pub fn new(comment: impl Into<String>) -> Self {
        Self { result: Some(true), comment: comment.into(), changes: Map::new(), extra: Map::new() }
    }

    pub fn failed(comment: impl Into<String>) -> Self {
        Self { result: Some(false), ..Self::new(comment) }
    }

    /// Records `key: {old, new}` under `changes`.
    pub fn changed(
        mut self,
        key: impl Into<Value>,
        old: impl Into<Value>,
        new: impl Into<Value>,
    ) -> Self {
        self.changes.insert(key, map! { "old" => old.into(), "new" => new.into() });
        self
    }

    pub fn with_changes(mut self, changes: Map) -> Self {
        self.changes.extend(changes);
        self
    }

    /// Adds a line that the highstate outputter shows under the state.
    pub fn warn(mut self, warning: impl Into<String>) -> Self {
        if let Value::List(warnings) = self.extra.get_or_insert("warnings", Value::List(Vec::new()))
        {
            warnings.push(warning.into().into());
        }
        self
    }

    /// The map that Salt returns for a state.
    pub fn into_result(self, name: Value) -> Map {
        let Self { result, comment, changes, extra } = self;
        let mut all =
            map! { "name" => name, "changes" => changes, "result" => result, "comment" => comment };
        all.extend(extra);
        all
    }
}
