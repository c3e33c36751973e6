//! Salt's run order: of the nodes whose needs are met, the one with the lowest `order` goes next,
//! and a node borrows the order of what needs it directly.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use pinch_sdk::Value;

use super::{Graph, NodeId};
use crate::low::Chunk;

/// How far `last` and negative orders lie beyond all others.
const FAR: i64 = 1_000_000;
/// The chunks of one `names` list are this many to a step.
const NAMES_PER_STEP: f64 = 10_000.0;

/// A float that sorts as an integer.
fn sortable(order: f64) -> i64 {
    let bits = order.to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// The order of chunks that have none, beyond the numbered ones.
fn default_order(chunks: &[Chunk]) -> i64 {
    let orders = chunks.iter().filter_map(|chunk| chunk.value("order").as_int());
    orders.fold(
        1,
        |default, order| if order >= default { order.saturating_add(100) } else { default },
    )
}

fn numeric_order(chunk: &Chunk, default: i64) -> Value {
    match chunk.value("order") {
        number @ (Value::Int(_) | Value::Float(_)) => number.clone(),
        word if word.as_str() == Some("first") => 0.into(),
        word if word.as_str() == Some("last") => default.saturating_add(FAR).into(),
        _ => default.into(),
    }
}

/// With its place among `names` added, and a negative order counted from the end.
fn final_order(chunk: &mut Chunk, default: i64) -> Value {
    let order = numeric_order(chunk, default);
    let place = chunk.0.remove("name_order").and_then(|place| place.as_float());
    match (order.as_int(), place) {
        (Some(order), None) => {
            (if order < 0 { order.saturating_add(default).saturating_add(FAR) } else { order })
                .into()
        }
        _ => {
            let order =
                order.as_float().unwrap_or_default() + place.unwrap_or_default() / NAMES_PER_STEP;
            (if order < 0.0 { order + default as f64 + FAR as f64 } else { order }).into()
        }
    }
}

impl Graph {
    /// Fills `order`, which stays short of the nodes that are in or behind a cycle.
    pub(super) fn sort(&mut self) {
        let default = default_order(&self.chunks);
        let declared: Vec<_> = self
            .chunks
            .iter()
            .map(|chunk| numeric_order(chunk, default).as_float().unwrap_or_default())
            .collect();
        for chunk in &mut self.chunks {
            let order = final_order(chunk, default);
            chunk.0.insert("order", order);
        }

        let entry = |node: NodeId| {
            let chunk = self.chunk_of(node);
            let own = chunk.value("order").as_float().unwrap_or_default();
            let label = format!("{}{}{}", chunk.state(), chunk.value("name"), chunk.value("fun"));
            let borrowed = own.min(self.pull(node, &declared));
            Reverse((sortable(borrowed), sortable(own), label, chunk.tag(), node))
        };
        let mut unmet: Vec<_> = self.nodes.iter().map(|node| node.needs.len()).collect();
        let mut ready: BinaryHeap<_> =
            (0..unmet.len()).filter(|node| unmet[*node] == 0).map(entry).collect();
        let mut order = Vec::with_capacity(unmet.len());
        while let Some(Reverse((.., node))) = ready.pop() {
            order.push(node);
            for &(next, _) in &self.nodes[node].needed_by {
                unmet[next] -= 1;
                if unmet[next] == 0 {
                    ready.push(entry(next));
                }
            }
        }
        self.order = order;
    }

    /// The lowest order among those that need `node`. One counts only if no stronger kind of
    /// requisite came before it.
    fn pull(&self, node: NodeId, declared: &[f64]) -> f64 {
        let (mut strongest, mut lowest) = (None, f64::INFINITY);
        for &(other, kind) in &self.nodes[node].needed_by {
            if Some(kind) >= strongest {
                strongest = Some(kind);
                lowest = lowest.min(declared[self.nodes[other].chunk]);
            }
        }
        lowest
    }
}
