//! `debconf.set` and `debconf.set_file`.

use pinch_sdk::prelude::*;

struct Answer {
    question: String,
    kind: String,
    value: String,
}

impl Answer {
    fn new(question: String, given: &Value) -> Result<Self> {
        let (Some(Value::Str(kind)), Some(value)) = (given.get("type"), given.get("value")) else {
            bail!("The answer to {question} needs a type and a value");
        };
        let value = match value {
            _ if kind == "boolean" => value.clone().parse().map(|flag: bool| flag.to_string()),
            Value::Null => Ok(String::new()),
            _ => value.clone().parse(),
        };
        let value = value.with_context(|| format!("The answer to {question}"))?;
        Ok(Self { question, kind: kind.clone(), value })
    }

    fn shown(&self) -> &str {
        if self.kind == "password" { "(password hidden)" } else { &self.value }
    }
}

/// Keeps a package's questions answered. It needs the package `debconf-utils`.
#[state(example = "tzdata: {debconf.set: [data: {tzdata/Areas: {type: select, value: Europe}}]}")]
pub fn set(
    sys: &Inspect,
    /// The package.
    name: String,
    /// For each question, its `type` and its `value`.
    data: Map,
) -> Result<Plan> {
    let current = crate::show(sys, name.clone())?.unwrap_or_default();
    let (mut unchanged, mut answers, mut forecast) = (String::new(), Vec::new(), Map::new());
    for (question, given) in &data {
        let answer = Answer::new(question.to_string(), given)?;
        let listed = list![&answer.question, &answer.kind, answer.value.trim_start()].into();
        if current.as_list().is_some_and(|current| current.contains(&listed)) {
            unchanged += &format!("{question} ");
        } else {
            forecast.insert(question, format!("New value: {}", answer.shown()));
            answers.push(answer);
        }
    }
    if answers.is_empty() {
        return Ok(Plan::keep("All specified answers are already set"));
    }
    if !unchanged.is_empty() {
        unchanged.insert_str(0, "Unchanged answers: ");
    }
    let plan = Plan::change(unchanged.clone(), move |sys| {
        let mut done = Done::new(unchanged);
        for answer in answers {
            match crate::answer(sys, &name, &answer.question, &answer.kind, &answer.value) {
                Ok(()) => done.changes.insert(&answer.question, answer.shown()),
                Err(error) => {
                    let failure = format!("Some settings failed to be applied: {error}");
                    return Ok(Done::failed(failure).with_changes(done.changes));
                }
            };
        }
        Ok(done)
    });
    Ok(plan.predicting(forecast))
}

/// Loads the answers in a file. It does so in every run, and never reports a change.
#[state(example = "answers: {debconf.set_file: [source: salt://answers]}")]
pub fn set_file(
    _name: Value,
    /// A path or URL, with lines as `debconf-set-selections` takes them.
    source: String,
    /// `jinja` renders it first.
    template: Option<String>,
    /// Variables for the template.
    context: Option<Map>,
    /// Variables that `context` overrides.
    defaults: Option<Map>,
    #[arg(keyword, default = "base")] saltenv: String,
    /// More variables.
    #[arg(keywords)]
    variables: Map,
) -> Result<Plan> {
    Ok(Plan::change("Debconf selections would have been set.", move |sys| {
        let is_found = match template.filter(|engine| !engine.is_empty()) {
            Some(engine) => crate::set_template(
                sys,
                source.clone(),
                engine,
                context,
                defaults,
                saltenv,
                variables,
            ),
            None => crate::set_file(sys, source.clone(), saltenv),
        };
        Ok(match is_found? {
            true => Done::new("Debconf selections were set."),
            false => Done::failed("Unable to set debconf selections from file.")
                .warn(format!("{source} was not found")),
        })
    }))
}
