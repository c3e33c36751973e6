//! Shows arguments as they arrived.

use pinch_sdk::message::Tree;
use pinch_sdk::prelude::*;

/// Adds the `__pub_*` keywords that Salt hands to a function that the operator calls.
fn with_publish(sys: &Inspect, mut keywords: Map) -> Result<Map> {
    if sys.caller() == Caller::Operator {
        for (name, value) in sys.whole(Tree::Publish)? {
            keywords.insert(format!("__pub_{name}"), value);
        }
    }
    Ok(keywords)
}

/// Returns its keywords, and the fields of the publish as `__pub_*`.
#[function(example = "test.kwarg colour=red count=3")]
pub fn kwarg(sys: &Inspect, #[arg(keywords)] kwargs: Map) -> Result<Map> {
    with_publish(sys, kwargs)
}

/// Returns its arguments as they arrived, and the fields of the publish as `__pub_*`.
#[function(example = "test.arg 1 two three=[3]")]
pub fn arg(
    sys: &Inspect,
    #[arg(rest)] args: Vec<Value>,
    #[arg(keywords)] kwargs: Map,
) -> Result<Map> {
    Ok(map! { "args" => args, "kwargs" => with_publish(sys, kwargs)? })
}

/// Returns its arguments, less the keywords that begin with two underscores.
#[function(example = "test.arg_clean 1 two three=[3]")]
pub fn arg_clean(#[arg(rest)] args: Vec<Value>, #[arg(keywords)] mut kwargs: Map) -> Map {
    kwargs.retain(|name, _| !name.as_str().is_some_and(|name| name.starts_with("__")));
    map! { "args" => args, "kwargs" => kwargs }
}

/// Returns its arguments as Python would write them.
#[function(example = "test.arg_repr 1 two three=[3]")]
pub fn arg_repr(
    sys: &Inspect,
    #[arg(rest)] args: Vec<Value>,
    #[arg(keywords)] kwargs: Map,
) -> Result<Map> {
    let items: Vec<_> = args.iter().map(|item| item.repr().to_string()).collect();
    let tuple = format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" });
    let kwargs = Value::from(with_publish(sys, kwargs)?);
    Ok(map! { "args" => tuple, "kwargs" => kwargs.repr().to_string() })
}

/// Returns the Python type of each argument.
#[function(example = "test.arg_type 1 two three=[3]")]
pub fn arg_type(
    sys: &Inspect,
    #[arg(rest)] args: Vec<Value>,
    #[arg(keywords)] kwargs: Map,
) -> Result<Map> {
    let class = |value: &Value| Value::from(format!("<class '{}'>", value.type_name()));
    let kwargs = with_publish(sys, kwargs)?.into_iter().map(|(name, value)| (name, class(&value)));
    let args: Value = args.iter().map(class).collect();
    Ok(map! { "args" => args, "kwargs" => kwargs.collect::<Map>() })
}
