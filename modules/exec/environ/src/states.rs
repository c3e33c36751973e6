//! The `environ` state.

use pinch_sdk::prelude::*;

use crate::{Manner, checked, items};

/// Sets variables for the rest of the run.
#[state(example = "http_proxy: {environ.setenv: [value: 'http://proxy:3128']}")]
pub fn setenv(
    sys: &Inspect,
    name: String,
    /// Text or `False` for the variable `name`, or a mapping of several.
    value: Value,
    #[arg(group)] manner: Manner,
) -> Result<Plan> {
    let environ = match value {
        Value::Str(_) | Value::Bool(false) => map! { name => value },
        Value::Map(several) => several,
        _ => return Ok(Plan::fail("Environ value must be string, dict or False")),
    };
    let (current, values) = (items(sys)?, manner.resolve(sys, &environ)?);
    let mut expected = values.clone();
    expected.retain(|name, value| match (current.get(name), environ.get(name)) {
        // As in Salt, what `clear_all` empties always counts as a change.
        (_, None) => true,
        (None, Some(Value::Str(text))) => !text.is_empty(),
        (None, _) => !value.is_null(),
        (Some(old), _) => old != value,
    });
    let forecast = match expected.is_empty() {
        true => Done::new("Environ values are already set with the correct values"),
        false => Done::new("Environ values will be changed").with_changes(expected),
    };
    let is_settled = forecast.changes.is_empty();
    Ok(Plan::with_forecast(forecast, move |sys| {
        if let Err(error) = checked(environ) {
            return Ok(Done::failed("Failed to set environ variables").warn(error.message));
        }
        // What this job has may be news to the agent.
        sys.change_environment(values.clone(), manner.update_minion)?;
        Ok(match is_settled {
            true => Done::new("Environ values were already set with the correct values"),
            false => Done::new("Environ values were set").with_changes(values),
        })
    }))
}
