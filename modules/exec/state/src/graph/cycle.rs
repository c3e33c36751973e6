//! Names the states in a cycle of requisites.

use pinch_sdk::prelude::*;

use super::{Graph, NodeId};
use pinch_requisite::Requisite;

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    OnPath,
    Done,
}

impl Graph {
    /// Each link as `(state, 'requisite', what it needs)`.
    pub(super) fn describe_a_cycle(&self) -> String {
        let link = |(needed, edge): (NodeId, usize)| {
            let (node, kind) = self.nodes[needed].needed_by[edge];
            let implied =
                kind == Requisite::Require && self.chunk_of(node).get("require").is_none();
            let kind = if implied { Requisite::Prereq } else { kind };
            format!("({}, '{}', {})", self.describe(node), kind.keyword(), self.describe(needed))
        };
        self.find_a_cycle().into_iter().map(link).collect::<Vec<_>>().join(", ")
    }

    fn describe(&self, node: NodeId) -> Value {
        let chunk = self.chunk_of(node);
        let (id, name) = (chunk.value("__id__"), chunk.value("name"));
        let mut description = map! { "SLS" => chunk.value("__sls__"), "ID" => id };
        description.extend((id != name).then_some(("NAME", name)));
        description.into()
    }

    /// Each node of the cycle, with the index of the edge that leads on from it.
    fn find_a_cycle(&self) -> Vec<(NodeId, usize)> {
        let mut visits = vec![Visit::New; self.nodes.len()];
        for start in 0..self.nodes.len() {
            let mut path = Vec::from_iter((visits[start] == Visit::New).then_some((start, 0)));
            while let Some((node, edge)) = path.last_mut() {
                visits[*node] = Visit::OnPath;
                let Some(&(next, _)) = self.nodes[*node].needed_by.get(*edge) else {
                    visits[*node] = Visit::Done;
                    path.pop();
                    continue;
                };
                match visits[next] {
                    Visit::New => path.push((next, 0)),
                    Visit::Done => *edge += 1,
                    Visit::OnPath => {
                        return path.into_iter().skip_while(|(node, _)| *node != next).collect();
                    }
                }
            }
        }
        Vec::new()
    }
}
