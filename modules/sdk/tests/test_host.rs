//! The test host, as a module's author uses it.

use pinch_sdk::ErrorKind;
use pinch_sdk::message::{Intent, Level, Role, Tree};
use pinch_sdk::prelude::*;
use pinch_sdk_testing::TestHost;

pinch_sdk::module! {
    functions "pump" | "valve": [facts, relay, count, pressure, alarm, descend, ask_master],
    states "pump": [running],
    grains "pump": [fitted],
}

#[function]
fn facts(sys: &Inspect) -> Result<Vec<Value>> {
    let inner = sys.scoped(|| {
        sys.overlay(Tree::Options, map! { "id" => "inner" })?;
        sys.option::<String>("id")
    })?;
    Ok(list![sys.grain("pins:1")?, sys.pillar("rate")?, inner, sys.option::<String>("id")?])
}

#[function]
fn relay(sys: &Inspect, function: String, #[arg(rest)] args: Vec<Value>) -> Result<Value> {
    sys.query(&function, args)
}

#[function]
fn count(sys: &Inspect) -> Result<Vec<Value>> {
    let before = sys.lookup(Tree::Scratch, ["seen"])?;
    sys.overlay(Tree::Scratch, map! { "seen" => true })?;
    Ok(list![before, sys.lookup(Tree::Scratch, ["seen"])?])
}

#[function]
fn pressure(sys: &Inspect) -> Result<String> {
    Ok(sys.probe(Command::new("pumpctl").arg("bar"))?.checked()?.stdout.text())
}

#[function]
fn alarm(sys: &Modify) -> Result<bool> {
    sys.warn("dry");
    sys.set_retcode(3);
    sys.send_event("pump/dry", 7.into(), map! {})
}

#[function]
fn descend(sys: &Inspect) -> Result<Value> {
    sys.query("pump.descend", list![])
}

#[function]
fn ask_master(sys: &Inspect) -> bool {
    sys.ask_master("_file_list", map! {}).is_ok()
}

#[state]
fn running(sys: &Inspect, name: String) -> Result<Plan> {
    if !sys.exists(Role::State, "service.running")? {
        bail!("no services");
    }
    let forecast = sys.forecast_state("service.running", list![&name])?;
    Ok(Plan::change(forecast.get("comment").cloned().unwrap_or_default().to_string(), move |sys| {
        let result = sys.apply_state("service.running", list![&name])?;
        Ok(Done::new("Started").changed(name, (), result.get("comment").cloned()))
    }))
}

#[collector(provides = "pump")]
fn fitted() -> Map {
    map! { "pump" => true }
}

fn host() -> TestHost {
    TestHost::new(PINCH_MODULE)
}

#[test]
fn a_function_sees_what_the_test_gives_under_each_alias() {
    let host = host()
        .grains(map! { "pins" => list![4, 17] })
        .pillar(map! { "rate" => 3 })
        .options(map! { "id" => "shed" });
    for name in ["pump.facts", "valve.facts"] {
        assert_eq!(host.call(name, list![]), Ok(list![17, 3, "inner", "shed"].into()));
    }
    assert_eq!(host.collect("pump.fitted"), Ok(map! { "pump" => true }));
}

#[test]
fn each_call_is_a_job_of_its_own() {
    let host = host();
    for _ in 0..2 {
        assert_eq!(host.call("pump.count", list![]), Ok(list![(), true].into()));
    }
}

#[test]
fn other_modules_give_the_last_answer_that_was_set() {
    let host = host()
        .answer("pkg.version", "1")
        .answer_with("pkg.version", |args| Ok(args.positional.len().into()));
    assert_eq!(host.call("pump.relay", list!["pkg.version", "a", "b"]), Ok(2.into()));
    assert_eq!(host.calls_to("pkg.version"), [list!["a", "b"].into()]);
    let error = host.call("pump.relay", list!["pkg.list"]).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Unavailable);
    assert!(error.message.starts_with("'pkg.list' is not available."), "{error}");
}

#[test]
fn the_guards_of_a_job_hold() {
    let failure = |function, args: Vec<Value>| host().call(function, args).unwrap_err().message;
    assert!(failure("pump.relay", list![]).contains("missing 1 required positional argument"));
    assert!(failure("pump.relay", list!["pump.alarm"]).contains("cannot be a query"));
    assert!(failure("pump.descend", list![]).contains("recursion is too deep"));
}

#[test]
fn a_script_stands_in_for_a_program() {
    let host = host().program("pumpctl", "echo \"2 $1\"");
    assert_eq!(host.call("pump.pressure", list![]), Ok("2 bar".into()));
}

#[test]
fn events_the_log_and_the_return_code_are_kept() {
    let host = host();
    assert_eq!(host.call("pump.alarm", list![]), Ok(true.into()));
    assert_eq!(host.events(), [("pump/dry".into(), 7.into())]);
    assert_eq!(host.log(), [(Level::Warning, "dry".into())]);
    assert_eq!(host.retcode(), 3);
}

#[test]
fn a_dry_run_stops_at_the_plan() {
    assert_eq!(host().apply("pump.running", list!["well"]).result, Some(false));
    let host = host().answer_state("service.running", |_, intent| {
        Done::new(if intent == Intent::Inspect { "would start" } else { "up" })
    });
    let forecast = host.dry_run("pump.running", map! { "name" => "well" });
    assert_eq!((forecast.result, forecast.comment.as_str()), (None, "would start"));
    assert_eq!(host.calls_to("service.running").len(), 1);
    let expected = Done::new("Started").changed("well", (), "up");
    let done = host.apply("pump.running", list!["well"]);
    assert_eq!(done, Done { extra: map! { "name" => "well" }, ..expected });
}

#[test]
#[should_panic(expected = "only a real agent can answer Master")]
fn what_cannot_be_imitated_fails_the_test() {
    let _ = host().call("pump.ask_master", list![]);
}
