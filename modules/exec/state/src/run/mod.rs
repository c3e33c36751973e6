//! Applies the chunks of a graph, in its order.

mod call;
mod conditions;
mod listen;
mod retry;
mod signatures;
mod slots;
mod verdict;

pub use call::Applier;
use pinch_sdk::prelude::*;
use verdict::{Summary, Verdict};

use crate::graph::{Graph, NodeId};
use crate::low::Chunk;
use pinch_requisite::Requisite;

pub struct Report {
    /// Each state's result under its tag.
    pub results: Map,
    pub failed: bool,
}

struct Run<'a, 'g> {
    applier: Applier<'a>,
    graph: &'g Graph,
    /// By node; `None` for one that has not been reached.
    summaries: Vec<Option<Summary>>,
    results: Map,
}

pub fn apply(applier: Applier, graph: &Graph) -> Result<Report> {
    let summaries = vec![None; graph.nodes.len()];
    let mut run = Run { applier, graph, summaries, results: Map::new() };
    for &node in &graph.order {
        // A forecast that was held back has settled the real run too.
        if run.summaries[node].is_none() && run.step(node)? == Flow::Stop {
            break;
        }
    }
    run.notify_listeners()?;
    Ok(Report { failed: run.has_unhandled_failure(), results: run.results })
}

#[derive(PartialEq)]
enum Flow {
    Continue,
    /// `failhard`.
    Stop,
}

impl Run<'_, '_> {
    fn step(&mut self, id: NodeId) -> Result<Flow> {
        let (node, chunk) = (&self.graph.nodes[id], self.graph.chunk_of(id));
        self.applier.announce(chunk, self.results.len(), self.graph.chunks.len())?;
        let requisites: Vec<_> = node
            .needs
            .iter()
            .filter_map(|&(needed, kind)| Some((kind, self.summaries[needed]?)))
            .collect();
        let result = match verdict::decide(&requisites) {
            Verdict::Run | Verdict::RunAndWatch | Verdict::RunUnwatched if node.is_forecast => {
                let forecast = self.applier.forecast(chunk, &|| self.requisites_of(id))?;
                self.summaries[id] = Some(Summary::of(&forecast));
                return Ok(Flow::Continue);
            }
            Verdict::Run => self.applier.apply(chunk, &|| self.requisites_of(id))?,
            Verdict::RunAndWatch => self.apply_and_watch(id)?,
            Verdict::RunUnwatched => self.apply_unwatched(id)?,
            Verdict::RequisiteFailed => self.report_failed_requisites(id),
            Verdict::Skip(comment) => self.applier.not_run(chunk, true, comment),
        };
        self.summaries[id] = Some(Summary::of(&result));
        self.summaries[node.chunk] = self.summaries[id];
        self.record(chunk, result)
    }

    fn apply_and_watch(&self, node: NodeId) -> Result<Map> {
        let (chunk, requisites) = (self.graph.chunk_of(node), || self.requisites_of(node));
        let result = self.applier.apply(chunk, &requisites)?;
        if Summary::of(&result).changed || result.get("skip_watch").is_some_and(Value::is_truthy) {
            return Ok(result);
        }
        self.applier.apply(&chunk.as_watcher(), &requisites)
    }

    fn apply_unwatched(&self, node: NodeId) -> Result<Map> {
        let (chunk, requisites) = (self.graph.chunk_of(node), || self.requisites_of(node));
        let mut result = self.applier.apply(chunk, &requisites)?;
        if let Some(Value::Str(comment)) = result.get_mut("comment") {
            *comment += " mod_watch was not run because requisites were skipped by another state";
        }
        Ok(result)
    }

    fn report_failed_requisites(&self, node: NodeId) -> Map {
        let mut names = Map::new();
        for &(needed, _) in &self.graph.nodes[node].needs {
            let chunk = self.graph.chunk_of(needed);
            let failed = self.summaries[needed].is_some_and(|found| found.failed());
            names
                .extend(failed.then(|| {
                    (format!("{}.{}", chunk.value("__sls__"), chunk.value("__id__")), ())
                }));
        }
        let names: Vec<_> = names.keys().map(Value::to_string).collect();
        let comment = format!("One or more requisite failed: {}", names.join(", "));
        self.applier.not_run(self.graph.chunk_of(node), false, &comment)
    }

    /// Salt's `__reqs__`: the chunks that a node depends on, by the kind of requisite.
    fn requisites_of(&self, node: NodeId) -> Map {
        let mut requisites = Map::new();
        for &(needed, kind) in &self.graph.nodes[node].needs {
            let mut chunk = self.graph.chunk_of(needed).0.clone();
            chunk.insert("__changed__", self.summaries[needed].is_some_and(|found| found.changed));
            if let Value::List(chunks) = requisites.get_or_insert(kind.keyword(), list![]) {
                chunks.push(chunk.into());
            }
        }
        requisites
    }

    fn record(&mut self, chunk: &Chunk, result: Map) -> Result<Flow> {
        let settings = self.applier.settings;
        let failhard = chunk.get("failhard").map_or(settings.failhard, Value::is_truthy);
        let stop = failhard && !settings.test && Summary::of(&result).failed();
        self.applier.fire_event(chunk, &result, self.graph.chunks.len())?;
        self.results.insert(chunk.tag(), result);
        Ok(if stop { Flow::Stop } else { Flow::Continue })
    }

    /// A failure is handled by a state that has `onfail_stop: False`, answers it and succeeds.
    /// As in Salt, a run of no states has failed too.
    fn has_unhandled_failure(&self) -> bool {
        let mut handled = Map::new();
        for (node, chunk) in self.graph.chunks.iter().enumerate() {
            if chunk.get("onfail_stop") == Some(&false.into())
                && self.summaries[node].is_some_and(|found| found.result == Some(true))
            {
                let answered = self.graph.nodes[node]
                    .needs
                    .iter()
                    .filter(|(_, kind)| *kind == Requisite::Onfail);
                handled
                    .extend(answered.map(|(failed, _)| (self.graph.chunk_of(*failed).tag(), ())));
            }
        }
        let failed = |(tag, result): (&Value, &Value)| {
            result.get("result") == Some(&false.into()) && !handled.contains_key(tag)
        };
        self.results.is_empty() || self.results.iter().any(failed)
    }
}
