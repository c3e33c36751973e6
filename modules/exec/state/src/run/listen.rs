//! `listen`: calls `mod_watch` once at the end of the run, for states whose subjects changed.

use pinch_sdk::prelude::*;

use super::{Flow, Run};
use crate::graph::split_reference;
use pinch_requisite as requisite;

impl Run<'_, '_> {
    pub(super) fn notify_listeners(&mut self) -> Result<()> {
        let (listeners, dangling) = self.listeners();
        for listener in listeners {
            let mut chunk = self.graph.chunks[listener].as_watcher();
            chunk.0.insert("__id__", format!("listener_{}", chunk.value("__id__")));
            chunk.0.retain(|keyword, _| !keyword.as_str().is_some_and(requisite::lists_states));
            if self.results.contains_key(&chunk.tag()) {
                continue;
            }
            let result = self.applier.apply(&chunk, &Map::new)?;
            if self.record(&chunk, result)? == Flow::Stop {
                break;
            }
        }
        for reference in dangling {
            let (state, name) = split_reference(reference);
            let tag = format!("Listen_Error_|-listen_{name}_|-listen_{state}_|-Listen_Error");
            let comment = format!("Referenced state {state}: {name} does not exist");
            self.results.insert(
                tag,
                self.applier.refusal(format!("listen_{state}:{name}").into(), comment),
            );
        }
        Ok(())
    }
}

impl<'g> Run<'_, 'g> {
    /// The chunks to notify, in run order, and the references that lead nowhere.
    fn listeners(&self) -> (Vec<usize>, Vec<&'g Value>) {
        let graph = self.graph;
        let (mut listeners, mut dangling) = (Vec::new(), Vec::new());
        let changed = |chunk: &usize| self.summaries[*chunk].is_some_and(|found| found.changed);
        let mut resolve = |reference: &'g Value| {
            graph.lookup.find_reference(reference).unwrap_or_else(|| {
                match reference {
                    Value::Map(_) => dangling.push(reference),
                    // Salt lets this form pass, so working trees may have it.
                    _ => self.applier.sys.warn(format!("A listen names no state: {reference}")),
                }
                Vec::new()
            })
        };
        for &node in graph.order.iter().filter(|node| !graph.nodes[**node].is_forecast) {
            let references =
                |keyword| graph.chunks[node].value(keyword).as_list().unwrap_or_default();
            let subjects: Vec<_> = references("listen").iter().flat_map(&mut resolve).collect();
            listeners.extend(subjects.iter().any(changed).then_some(node));
            if changed(&node) {
                listeners.extend(references("listen_in").iter().flat_map(&mut resolve));
            }
        }
        (listeners, dangling)
    }
}
