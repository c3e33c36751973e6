//! A module as the agent sees it: two symbols, three C structs and a manifest.
#![allow(unsafe_code)]

use std::ffi::c_void;

use pinch_sdk::manifest;
use pinch_sdk::prelude::*;

use crate::Transcript;

pinch_sdk::module! {
    needs: [program("pumpctl"), path("/dev/pump"), text("/proc/cpuinfo", "ARM")],
    functions "pump" | "valve": [rate, everything],
    states "pump": [running],
    grains "pump": [fitted],
    beacons "pump": [],
    support "pump": [],
}

/// Reads a grain.
#[function(example = "pump.rate", outputter = "txt")]
fn rate(sys: &Inspect, changed: &mut Value) -> Result<Option<Value>> {
    *changed = true.into();
    sys.set_retcode(3);
    sys.grain("rate")
}

#[function(name = "all")]
fn everything(
    /// Required.
    plain: Value,
    optional: Option<Value>,
    #[arg(rest)] rest: Vec<Value>,
    #[arg(keyword, default = "x")] keyword: Value,
    #[arg(keywords)] keywords: Map,
) -> Vec<Value> {
    list![plain, optional, rest, keyword, keywords]
}

#[state]
fn running(name: String) -> Result<Plan> {
    Ok(Plan::change("would", |_| Ok(Done::new("did").changed(name, 0, 1))))
}

#[collector(provides = "pump pump_*", slow)]
fn fitted() -> Map {
    map! { "pump" => true }
}

// These repeat the SDK's definitions on purpose: they stand for an agent that was built long ago.
#[repr(C)]
struct Bytes {
    data: *const u8,
    length: usize,
}

#[repr(C)]
struct Sink {
    buffer: *mut c_void,
    append: unsafe extern "C" fn(*mut c_void, Bytes),
}

#[repr(C)]
struct Exchange {
    server: *mut c_void,
    serve: unsafe extern "C" fn(*mut c_void, Bytes, Sink),
}

unsafe extern "C" {
    fn pinch_module_call(invocation: Bytes, host: Exchange, reply: Sink);
}

fn lend(bytes: &[u8]) -> Bytes {
    Bytes { data: bytes.as_ptr(), length: bytes.len() }
}

unsafe extern "C" fn append(buffer: *mut c_void, bytes: Bytes) {
    // SAFETY: `call` passes a vector, and the module lends a slice.
    unsafe {
        (*buffer.cast::<Vec<u8>>()).extend(std::slice::from_raw_parts(bytes.data, bytes.length))
    }
}

/// Keeps the request, and answers that 7 was found.
unsafe extern "C" fn serve(requests: *mut c_void, request: Bytes, answer: Sink) {
    // SAFETY: `call` passes a vector, and the sink's function gets the sink's buffer.
    unsafe {
        append(requests, request);
        (answer.append)(answer.buffer, lend(b"\x81\xa2Ok\x91\x07"));
    }
}

/// Returns what the module asked, and its reply.
fn call(invocation: &[u8]) -> [Vec<u8>; 2] {
    let mut written = [Vec::new(), Vec::new()];
    let [server, buffer] = written.each_mut().map(|bytes| std::ptr::from_mut(bytes).cast());
    // SAFETY: this is the ABI, and all that is lent outlives the call.
    unsafe {
        pinch_module_call(lend(invocation), Exchange { server, serve }, Sink { buffer, append })
    };
    written
}

fn invocation(entry: usize, intent: &str, positional: Vec<Value>) -> Vec<u8> {
    let args = map! { "positional" => positional, "keywords" => map! {} };
    let call = map! {
        "role" => "Function", "name" => "a.b", "args" => args, "caller" => "Operator", "intent" => intent,
    };
    pinch_sdk::msgpack::encode(&map! { "entry" => entry, "call" => call, "stack_floor" => 0 })
}

#[test]
fn the_names_and_the_layout_are_frozen() {
    use pinch_sdk::abi;
    assert_eq!(abi::VERSION, "1");
    assert_eq!(
        (abi::ENTRY_SYMBOL, abi::MANIFEST_SECTION),
        ("pinch_module_call", ".pinch_manifest")
    );
    let sizes = [size_of::<abi::Bytes>(), size_of::<abi::Sink>(), size_of::<abi::Exchange>()];
    assert_eq!(sizes, [2 * size_of::<usize>(); 3]);
}

#[test]
fn the_manifest_and_calls_through_the_entry_point_are_frozen() {
    let mut transcript = Transcript::default();
    for record in PINCH_MODULE.manifest.split_inclusive(|byte| *byte == 0x1e) {
        // The summary is this package's description, which may change.
        let summary = env!("CARGO_PKG_DESCRIPTION");
        transcript
            .add("record", str::from_utf8(record).unwrap().replace(summary, "SUMMARY").as_bytes());
    }
    for (entry, intent, args) in [
        (0, "Modify", list![false]),
        (1, "Modify", list![1, 2, 3]),
        (2, "Inspect", list!["well"]),
        (2, "Modify", list!["well"]),
        (3, "Inspect", list![]),
    ] {
        let invocation = invocation(entry, intent, args);
        let [requests, reply] = call(&invocation);
        transcript.add("invocation", &invocation);
        transcript.add("requests", &requests);
        transcript.add("reply", &reply);
    }
    // Calling a module installs a hook that keeps panics from being printed.
    drop(std::panic::take_hook());
    transcript.assert_is(include_str!("entry_point.txt"));
}

#[test]
fn every_record_is_still_understood() {
    let parsed = manifest::parse(PINCH_MODULE.manifest).unwrap();
    assert_eq!((parsed.doc.as_str(), parsed.needs.len()), (env!("CARGO_PKG_DESCRIPTION"), 3));
    let roles: Vec<_> = parsed.tables.iter().map(|table| format!("{:?}", table.role)).collect();
    assert_eq!(roles, ["Function", "State", "Collector", "Beacon", "Support"]);
    assert_eq!(parsed.tables[0].aliases, ["pump", "valve"]);
    let [rate, all] = &parsed.tables[0].entries[..] else { panic!("{parsed:?}") };
    assert_eq!(
        (rate.doc.as_str(), rate.example.as_str()),
        ("Reads a grain.", "salt '*' pump.rate")
    );
    assert_eq!(rate.outputter.as_deref(), Some("txt"));
    let kinds: Vec<_> = all.parameters.iter().map(|it| format!("{:?}", it.kind)).collect();
    assert_eq!(kinds, ["Plain", "Plain", "Rest", "Keyword", "Keywords"]);
    let fitted = &parsed.tables[2].entries[0];
    assert_eq!((fitted.provides.join(" ").as_str(), fitted.slow), ("pump pump_*", true));
}
