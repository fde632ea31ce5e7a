//! Draws a graph in Graphviz's language.

use std::fmt::{self, Display, Formatter};

use super::{Action, Graph, Node};
use crate::base::cuda::*;
use crate::work::Work;

/// A graph, and the `CUgraphDebugDot_flags` that say which details to show.
pub struct Drawing<'a>(pub &'a Graph, pub u32);

impl Display for Drawing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "digraph dot {{")?;
        self.cluster(self.0, f)?;
        writeln!(f, "}}")
    }
}

impl Drawing<'_> {
    fn cluster(&self, graph: &Graph, f: &mut Formatter<'_>) -> fmt::Result {
        let (state, number) = (graph.lock(), graph.id);
        writeln!(f, "subgraph cluster_{number} {{\nlabel=\"graph_{number}\";")?;
        for (id, node) in &state.nodes {
            let label =
                self.label(node).replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            writeln!(f, "\"graph_{number}_node_{id}\" [shape=box, label=\"{id}: {label}\"];")?;
            for parent in node.parents.iter().map(|edge| edge.node) {
                writeln!(f, "\"graph_{number}_node_{parent}\" -> \"graph_{number}_node_{id}\";")?;
            }
        }
        writeln!(f, "}}")?;
        let mut inner = state.nodes.values().flat_map(|node| node.action.graphs());
        inner.try_for_each(|inner| self.cluster(inner, f))
    }

    fn label(&self, node: &Node) -> String {
        let shows = |flag| self.1 & (flag | CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE) != 0;
        let (mut label, flag, details) = describe(&node.action);
        if shows(flag) && !details.is_empty() {
            label = format!("{label}\n{details}");
        }
        if shows(CU_GRAPH_DEBUG_DOT_FLAGS_HANDLES) {
            label = format!("{label}\nhandle {:?}", node.handle);
        }
        label
    }
}

/// A node's title, the flag that asks for its details, and those.
fn describe(action: &Action) -> (String, u32, String) {
    let (title, flag, details) = match (action, action.work()) {
        (Action::Child(child), _) => return (format!("graph_{}", child.id), 0, String::new()),
        (Action::Conditional(node), _) => {
            let bodies: Vec<_> = node.bodies.iter().map(|it| format!("graph_{}", it.id)).collect();
            let details = format!("type {}: {}", node.kind, bodies.join(", "));
            ("CONDITIONAL", CU_GRAPH_DEBUG_DOT_FLAGS_CONDITIONAL_NODE_PARAMS, details)
        }
        (Action::Allocate(made), _) => {
            let details = format!("{} bytes at {:#x}", made.size, made.address());
            ("MEM_ALLOC", CU_GRAPH_DEBUG_DOT_FLAGS_MEM_ALLOC_NODE_PARAMS, details)
        }
        (Action::Free(freed), _) => (
            "MEM_FREE",
            CU_GRAPH_DEBUG_DOT_FLAGS_MEM_FREE_NODE_PARAMS,
            format!("{:#x}", freed.address()),
        ),
        (_, Some(Work::Launch(launch))) => {
            let (name, shape) =
                (ptx_translate::error::demangle(&launch.function.kernel.info.name), launch.shape);
            let details =
                format!("<<<{:?}, {:?}, {}>>>", shape.grid, shape.block, shape.dynamic_shared);
            return (
                format!("KERNEL {name}"),
                CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_PARAMS,
                details,
            );
        }
        (_, Some(Work::Copy(copy))) => {
            let [width, height, depth] = copy.description.extent;
            (
                "MEMCPY",
                CU_GRAPH_DEBUG_DOT_FLAGS_MEMCPY_NODE_PARAMS,
                format!("{width} x {height} x {depth} bytes"),
            )
        }
        (_, Some(Work::Fill(fill))) => {
            let details = format!(
                "{} x {} of {:#x} at {:#x}",
                fill.width, fill.height, fill.value, fill.target
            );
            ("MEMSET", CU_GRAPH_DEBUG_DOT_FLAGS_MEMSET_NODE_PARAMS, details)
        }
        (_, Some(Work::HostFunction(host))) => (
            "HOST",
            CU_GRAPH_DEBUG_DOT_FLAGS_HOST_NODE_PARAMS,
            format!("{:p}({:#x})", host.function, host.data),
        ),
        (_, Some(Work::MemoryOperations(all))) => (
            "BATCH_MEM_OP",
            CU_GRAPH_DEBUG_DOT_FLAGS_BATCH_MEM_OP_NODE_PARAMS,
            format!("{} operations", all.len()),
        ),
        (_, Some(Work::RecordEvent { event, .. })) => (
            "EVENT_RECORD",
            CU_GRAPH_DEBUG_DOT_FLAGS_EVENT_NODE_PARAMS,
            format!("event {:?}", event.handle),
        ),
        (_, Some(Work::WaitEvent { event, .. })) => (
            "EVENT_WAIT",
            CU_GRAPH_DEBUG_DOT_FLAGS_EVENT_NODE_PARAMS,
            format!("event {:?}", event.handle),
        ),
        (_, Some(Work::Job(_))) => ("KERNEL NCCL", 0, String::new()),
        _ => ("EMPTY", 0, String::new()),
    };
    (title.into(), flag, details)
}
