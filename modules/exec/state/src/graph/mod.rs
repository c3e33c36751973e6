//! The requisites between chunks, and the order that follows from them. No IO, and no recursion.

mod cycle;
mod lookup;
mod order;

use std::collections::HashSet;

use lookup::Lookup;
pub use lookup::split as split_reference;
use pinch_sdk::prelude::*;

use crate::low::Chunk;
use crate::unless_faults;
use pinch_requisite::Requisite;

/// Globs and `sls:` can multiply requisites, and a failed allocation would end the agent.
const MAX_EDGES: usize = 1_000_000;

pub type NodeId = usize;

/// One thing that a run does.
pub struct Node {
    pub chunk: usize,
    /// The dry run that a `prereq` asks for, ahead of the chunk's real run.
    pub is_forecast: bool,
    pub needs: Vec<(NodeId, Requisite)>,
    needed_by: Vec<(NodeId, Requisite)>,
}

/// Node `n` is the real run of chunk `n`; forecasts come after those.
pub struct Graph {
    pub chunks: Vec<Chunk>,
    pub nodes: Vec<Node>,
    /// Every node, after all that it needs.
    pub order: Vec<NodeId>,
    pub lookup: Lookup,
    forecasts: Vec<Option<NodeId>>,
    edges: HashSet<(NodeId, NodeId, Requisite)>,
}

impl Node {
    fn new(chunk: usize, is_forecast: bool) -> Self {
        Self { chunk, is_forecast, needs: Vec::new(), needed_by: Vec::new() }
    }
}

impl Graph {
    /// `can_watch` says whether a state module has a `mod_watch`.
    pub fn new(
        mut chunks: Vec<Chunk>,
        disabled: &[String],
        can_watch: &mut dyn FnMut(&str) -> bool,
    ) -> Result<Self, Vec<String>> {
        chunks.iter_mut().for_each(|chunk| demote_watches(chunk, can_watch));
        let mut graph = Self {
            nodes: (0..chunks.len()).map(|chunk| Node::new(chunk, false)).collect(),
            order: Vec::new(),
            lookup: Lookup::new(&chunks),
            forecasts: vec![None; chunks.len()],
            edges: HashSet::new(),
            chunks,
        };
        let mut faults = Vec::new();
        for chunk in 0..graph.chunks.len() {
            faults.extend(graph.link(chunk, disabled).err());
            if graph.edges.len() > MAX_EDGES {
                return Err(vec![format!(
                    "The states have more than {MAX_EDGES} requisites between them"
                )]);
            }
        }
        graph.edges = HashSet::new();
        graph.sort();
        if graph.order.len() < graph.nodes.len() {
            faults.push(format!("Recursive requisites were found: {}", graph.describe_a_cycle()));
        }
        unless_faults(faults, graph)
    }

    pub fn chunk_of(&self, node: NodeId) -> &Chunk {
        &self.chunks[self.nodes[node].chunk]
    }

    /// Drops from the order all but the chunks with this ID and what they need.
    pub fn keep_only(&mut self, id: &str) {
        let mut wanted = vec![false; self.nodes.len()];
        for &node in self.order.iter().rev() {
            if wanted[node] || self.chunk_of(node).0.get_str("__id__") == Some(id) {
                wanted[node] = true;
                self.nodes[node].needs.iter().for_each(|(needed, _)| wanted[*needed] = true);
            }
        }
        self.order.retain(|node| wanted[*node]);
    }

    fn link(&mut self, chunk: usize, disabled: &[String]) -> Result<(), String> {
        for kind in Requisite::ALL
            .into_iter()
            .filter(|kind| !disabled.iter().any(|name| name == kind.keyword()))
        {
            let references = self.chunks[chunk].value(kind.keyword()).as_list().unwrap_or_default();
            let targets = references
                .iter()
                .map(|reference| self.targets(&self.chunks[chunk], kind, reference));
            for target in targets.collect::<Result<Vec<_>, _>>()?.concat() {
                if kind == Requisite::Prereq {
                    self.add_prereq(chunk, target);
                    continue;
                }
                if let Some(forecast) = self.forecasts[chunk] {
                    self.add_edge(target, forecast, kind);
                }
                self.add_edge(target, chunk, kind);
            }
        }
        Ok(())
    }

    fn targets(
        &self,
        chunk: &Chunk,
        kind: Requisite,
        reference: &Value,
    ) -> Result<Vec<usize>, String> {
        let (state, name) = lookup::split(reference);
        let (kind, place) = (kind.keyword(), || {
            format!("in state [{}] in SLS [{}]", chunk.value("name"), chunk.value("__sls__"))
        });
        match name {
            Value::Null => Ok(Vec::new()),
            Value::Str(name) => self.lookup.find(state, name).ok_or_else(|| {
                format!(
                    "Referenced state does not exist for requisite [{kind}: ({state}: {name})] {}",
                    place()
                )
            }),
            _ => Err(format!(
                "Requisite [{kind}: {state}] {} must have a string as the value",
                place()
            )),
        }
    }

    /// `chunk` runs before `target`, and only if a dry run says that `target` will change.
    fn add_prereq(&mut self, chunk: usize, target: usize) {
        self.chunks[chunk].0.insert("__prerequiring__", true);
        self.chunks[target].0.insert("__prereq__", true);
        let forecast = self.forecasts[target].unwrap_or_else(|| {
            let forecast = self.nodes.len();
            self.nodes.push(Node::new(target, true));
            for (needed, kind) in self.nodes[target].needs.clone() {
                self.add_edge(needed, forecast, kind);
            }
            forecast
        });
        self.forecasts[target] = Some(forecast);
        self.add_edge(forecast, chunk, Requisite::Prereq);
        self.add_edge(chunk, target, Requisite::Require);
        if let Some(own_forecast) = self.forecasts[chunk] {
            self.add_edge(forecast, own_forecast, Requisite::Prereq);
        }
    }

    fn add_edge(&mut self, needed: NodeId, node: NodeId, kind: Requisite) {
        if self.edges.len() <= MAX_EDGES && self.edges.insert((needed, node, kind)) {
            self.nodes[node].needs.push((needed, kind));
            self.nodes[needed].needed_by.push((node, kind));
        }
    }
}

/// Without a `mod_watch` to call, to watch is only to require.
fn demote_watches(chunk: &mut Chunk, can_watch: &mut dyn FnMut(&str) -> bool) {
    for (watch, require) in [("watch", "require"), ("watch_any", "require_any")] {
        if chunk.get(watch).is_some()
            && !can_watch(chunk.state())
            && let Some(Value::List(watched)) = chunk.0.remove(watch)
            && let Value::List(required) = chunk.0.get_or_insert(require, list![])
        {
            required.extend(watched);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunk(id: &str, order: usize, requisites: Map) -> Chunk {
        let mut data = map! { "state" => "test", "fun" => "nop", "name" => id, "__id__" => id, "__sls__" => "s", "order" => order };
        data.extend(requisites);
        Chunk(data)
    }

    fn order_of(chunks: Vec<Chunk>) -> Result<Vec<String>, Vec<String>> {
        let graph = Graph::new(chunks, &[], &mut |_| true)?;
        let name = |node: &NodeId| {
            format!(
                "{}{}",
                graph.chunk_of(*node).value("name"),
                if graph.nodes[*node].is_forecast { "?" } else { "" }
            )
        };
        Ok(graph.order.iter().map(name).collect())
    }

    #[test]
    fn a_requisite_is_pulled_forward_and_a_prereq_is_forecast_first() {
        let chunks = vec![
            chunk("a", 1, map! { "require" => list!["c"] }),
            chunk("b", 2, map! {}),
            chunk("c", 3, map! {}),
            chunk("d", 4, map! { "prereq" => list!["b"] }),
        ];
        assert_eq!(order_of(chunks).unwrap(), ["c", "a", "b?", "d", "b"]);
    }

    #[test]
    fn a_long_chain_and_a_long_cycle_need_no_stack() {
        let chain = |last: usize| {
            let link = |n: usize| {
                chunk(
                    &n.to_string(),
                    n,
                    map! { "require" => Vec::from_iter((n < last).then(|| ((n + 1) % 20_000).to_string())) },
                )
            };
            (0..20_000).map(link).collect()
        };
        assert_eq!(order_of(chain(19_999)).unwrap()[..2], ["19999", "19998"]);
        assert!(
            order_of(chain(20_000)).unwrap_err()[0]
                .starts_with("Recursive requisites were found: ({'SLS': 's'")
        );
    }
}
