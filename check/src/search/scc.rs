//! Strongly connected components, by Tarjan's algorithm with an explicit stack: a graph of states
//! is far too deep for recursion.

use super::graph::Graph;
use crate::Bound;
use crate::limits::Deadline;

const UNVISITED: u32 = 0;
/// Above every rank, so that a state whose component is known lowers no other state's.
const FINISHED: u32 = u32::MAX;
/// The deadline is checked once for this many states.
const DEADLINE_INTERVAL: u32 = 4096;

struct Frame {
    state: u32,
    edge_offset: u32,
    /// The lowest rank that can be reached from the state.
    low_link: u32,
}

pub(super) struct ComponentFinder<'a> {
    graph: &'a Graph,
    deadline: Deadline,
    /// The rank of a state on `stack` is its index there, counted from 1.
    ranks: Vec<u32>,
    stack: Vec<u32>,
    frames: Vec<Frame>,
}

impl<'a> ComponentFinder<'a> {
    pub fn new(graph: &'a Graph, deadline: Deadline) -> Self {
        let ranks = vec![FINISHED; graph.len()];
        Self { graph, deadline, ranks, stack: Vec::new(), frames: Vec::new() }
    }

    /// Calls `visit` with the members of each component of the subgraph of `states`.
    pub fn visit_components(
        &mut self,
        states: impl Iterator<Item = u32> + Clone,
        mut visit: impl FnMut(&[u32]),
    ) -> Result<(), Bound> {
        states.clone().for_each(|state| self.ranks[state as usize] = UNVISITED);
        for root in states {
            if self.ranks[root as usize] == UNVISITED {
                self.push_frame(root)?;
            }
            while let Some(frame) = self.frames.last_mut() {
                if let Some(edge) = self.graph.read_edge(frame.state, &mut frame.edge_offset) {
                    match self.ranks.get(edge.target as usize) {
                        Some(&UNVISITED) => self.push_frame(edge.target)?,
                        Some(&rank) => frame.low_link = frame.low_link.min(rank),
                        None => {}
                    }
                    continue;
                }
                let Frame { state, low_link, .. } = *frame;
                self.frames.pop();
                if low_link == self.ranks[state as usize] {
                    let start = low_link as usize - 1;
                    visit(&self.stack[start..]);
                    self.stack.drain(start..).for_each(|it| self.ranks[it as usize] = FINISHED);
                } else if let Some(caller) = self.frames.last_mut() {
                    caller.low_link = caller.low_link.min(low_link);
                }
            }
        }
        Ok(())
    }

    fn push_frame(&mut self, state: u32) -> Result<(), Bound> {
        self.stack.push(state);
        let rank = self.stack.len() as u32;
        self.ranks[state as usize] = rank;
        self.frames.push(Frame { state, edge_offset: 0, low_link: rank });
        if state.is_multiple_of(DEADLINE_INTERVAL) { self.deadline.check_time() } else { Ok(()) }
    }
}
