//! `pinch call`: one function, with the output and exit codes of `salt-call`.

use std::sync::Arc;

use async_signal::{Signal, Signals};
use pinch_sdk::message::Role;
use pinch_sdk::{Args, Caller, Context, Error, ErrorKind, Map, Result, Value, clock, map};
use smol::stream::StreamExt;

use super::display::complain;
use super::options::Call;
use super::{FAILURE, load};
use crate::facts::pillar_cache;
use crate::job::{self, Job, Outcome, Session, View};
use crate::minion::{Audience, Minion, Mode};
use crate::outbox::Report;
use crate::output::{Format, progress};
use crate::{arguments, process, runtime, stores};

const UNAVAILABLE: i32 = 255;

pub fn run(call: Call) -> Result<i32> {
    let config = load(&call.common, call.overrides())?;
    // A bad `output` option is better found before the function has run.
    call.output.style(&config, None)?;
    let minion = Minion::new(Mode::Call, config)?;
    if call.doc {
        return show_documentation(minion, &call);
    }
    let function = match &call.function {
        _ if call.grains => "grains.items",
        _ if call.versions_report => "test.versions_report",
        function => function.as_deref().unwrap_or_default(),
    };
    runtime::block_on(async {
        sign_in(minion, function).await?;
        let mut fields = map! { "jid" => clock::new_jid(), "fun" => function };
        fields.extend(
            call.set_metadata.as_deref().map(|yaml| ("metadata", arguments::parse_word(yaml))),
        );
        let mut publish = fields.clone();
        publish.insert("tgt", "salt-call");
        let job = Arc::new(Job::new(&publish));
        let status = match execute(minion, &call, job.clone(), function.into()).await {
            Ok(outcome) => conclude(minion, &call, fields, outcome).await,
            Err(error) => Ok(report(function, &error)),
        };
        job::sequel::run(minion, job.jid.clone(), job.take_sequel()).await.and(status)
    })
}

/// Before anything else, since people use `test.ping` to try the way to the master.
async fn sign_in(minion: &'static Minion, function: &str) -> Result<()> {
    let Some(link) = minion.link() else { return Ok(()) };
    link.set_autosign_grains(
        crate::worker::run("start", || minion.grains_named_by("autosign_grains")).await?,
    );
    let has_copy = match function.split('.').next() {
        Some("state") => minion.config.get("offline_states"),
        Some("pillar") => pillar_cache::is_wanted(&minion.config),
        _ => false,
    };
    match link.ensure_signed_in().await {
        Err(error) if has_copy => log::warn!("{error}"),
        outcome => outcome?,
    }
    Ok(())
}

fn parse_arguments(call: &Call) -> Args {
    let mut verbatim = Map::new();
    let mut words = call.arguments.clone();
    words.retain(|word| match word.split_once('=') {
        Some((name, text)) if call.no_parse.iter().any(|listed| listed == name) => {
            verbatim.insert(name, text);
            false
        }
        _ => true,
    });
    let (positional, mut keywords) = arguments::parse_command_line(&words);
    keywords.extend(verbatim);
    Args::new(positional, keywords)
}

async fn execute(
    minion: &'static Minion,
    call: &Call,
    job: Arc<Job>,
    function: String,
) -> Result<Outcome> {
    let args = parse_arguments(call);
    let signals = Signals::new([Signal::Int, Signal::Term, Signal::Hup])
        .context("cannot watch for signals")?;
    let _relaying = runtime::spawn(relay_signals(signals, job.clone()));
    let work = move |session: &Session| {
        job::call_for_operator(session, &function, args).map_err(|mut error| {
            if error.kind == ErrorKind::Signature {
                let usage = session.names().documentation(&function).unwrap_or_default();
                error.message = format!("{error}.\n\nUsage:\n{usage}");
            }
            error
        })
    };
    progress::enable();
    let outcome = Session::run(minion, "job", job, View::default(), work).await;
    progress::clear();
    outcome?
}

/// The job's programs are in process groups of their own, which Ctrl-C would not reach.
async fn relay_signals(mut signals: Signals, job: Arc<Job>) {
    while let Some(Ok(signal)) = signals.next().await {
        let again = job.is_cancelled();
        let relayed = rustix::process::Signal::from_named_raw(signal as i32).filter(|_| !again);
        job.signal(relayed.unwrap_or(rustix::process::Signal::KILL));
        if again {
            process::exit(128 + signal as i32);
        }
    }
}

async fn conclude(
    minion: &'static Minion,
    call: &Call,
    mut fields: Map,
    outcome: Outcome,
) -> Result<i32> {
    let Outcome { value, retcode, outputter } = outcome;
    let mut style =
        call.output.style(&minion.config, outputter.as_deref().filter(|_| !call.metadata))?;
    style.failed = retcode != 0;
    let shown = if call.metadata { Ok(()) } else { call.output.show(&value, &style) };

    let words = call.arguments.clone();
    fields.extend(map! { "id" => &minion.config.id, "fun_args" => words, "return" => value, "retcode" => retcode });
    fields.extend(outputter.map(|outputter| ("out", outputter)));
    let shown =
        if call.metadata { call.output.show(&fields.clone().into(), &style) } else { shown };
    job::cut_return(minion, &mut fields);
    stores::record_job(&minion.config, &fields);
    if !call.no_return_event {
        // This has the master file it under an id of its own.
        fields.insert("jid", "req");
        if let Err(error) = minion.report(Report::Return(fields), Audience::All).await {
            log::warn!("The master did not get the return: {error}");
        }
    }
    shown.map(|()| if call.retcode_passthrough { retcode } else { (retcode != 0).into() })
}

/// Returns the exit status.
fn report(function: &str, error: &Error) -> i32 {
    complain(&match error.kind {
        ErrorKind::Unavailable | ErrorKind::Invalid => error.message.clone(),
        ErrorKind::Failed | ErrorKind::Cancelled => format!("Error running '{function}': {error}"),
        ErrorKind::Crashed => format!("The minion function caused an exception: {error}"),
        ErrorKind::Signature => format!("\nPassed invalid arguments: {error}"),
    });
    if error.kind == ErrorKind::Unavailable { UNAVAILABLE } else { FAILURE }
}

fn show_documentation(minion: &'static Minion, call: &Call) -> Result<i32> {
    let prefix = call.function.clone().unwrap_or_default();
    let read = move |session: &Session| -> Map {
        let names = session.names();
        let fitting = names.list(Role::Function, Caller::Operator, &prefix).into_iter();
        fitting.map(|name| (name.clone(), names.documentation(&name))).collect()
    };
    let docs =
        runtime::block_on(Session::run(minion, "job", Arc::default(), View::default(), read))?;
    match call.output.style(&minion.config, None)? {
        style if style.format != Format::Nested => call.output.show(&Value::Map(docs), &style)?,
        _ => call.output.write(
            &docs.iter().map(|(name, doc)| format!("{name}:\n{doc}\n")).collect::<String>(),
        )?,
    }
    Ok(0)
}
