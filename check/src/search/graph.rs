//! The steps between numbered states, which liveness needs after the states themselves are freed.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use integer_encoding::VarInt;

use crate::model::FairActor;
use crate::property::Mark;
use crate::{Checker, Model};

/// The target of a step that halted or was excluded, and of a blocked actor's edge.
pub(crate) const NO_TARGET: u32 = u32::MAX;
/// Added to a target that is still an index into the new states of one chunk.
pub(super) const UNNUMBERED: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub target: u32,
    pub actor: Option<FairActor>,
}

/// The edges and marks of one chunk, before they are compressed.
#[derive(Default)]
pub(super) struct ChunkGraph {
    edges: Vec<Edge>,
    /// The range of each state's edges.
    ranges: Vec<std::ops::Range<usize>>,
    /// For each state, one for each property.
    marks: Vec<Mark>,
    blocked_actors: Vec<u32>,
}

impl ChunkGraph {
    /// Adds a state with an edge for each action, in order, and then one for each blocked actor.
    pub fn push_state<M: Model>(
        &mut self,
        Checker { model, liveness, .. }: &Checker<M>,
        state: &M::State,
        actions: &[M::Action],
    ) {
        let (first_mark, first_edge) = (self.marks.len(), self.edges.len());
        self.marks.extend(liveness.iter().map(|property| property.compute_mark(state)));
        // No counterexample to a plain *eventually* passes through its goal.
        let mut marks = liveness.iter().zip(&self.marks[first_mark..]);
        if marks.any(|(property, &mark)| mark != Mark::Goal || !property.is_pending_initially()) {
            model.list_blocked_actors(state, &mut self.blocked_actors);
            let actors = actions.iter().map(|action| model.role(state, action).get_fair_actor());
            let blocked = self.blocked_actors.drain(..).map(|it| Some(FairActor::new_weak(it)));
            self.edges.extend(actors.chain(blocked).map(|actor| Edge { target: NO_TARGET, actor }));
        }
        self.ranges.push(first_edge..self.edges.len());
    }

    pub fn set_target(&mut self, state: u32, choice: u32, target: u32) {
        let edges = &mut self.edges[self.ranges[state as usize].clone()];
        if let Some(edge) = edges.get_mut(choice as usize) {
            edge.target = target;
        }
    }
}

/// The edges and marks of every expanded state.
///
/// An edge is a varint with the index of its actor in `actors` and a bit for a self-loop. Any other
/// edge has a second one, the difference between its target and its source. Breadth-first numbering
/// keeps that small.
pub(crate) struct Graph {
    bytes: Vec<u8>,
    /// Where the edges of each state end in `bytes`.
    ends: Vec<usize>,
    actors: IndexSet<Option<FairActor>, RandomState>,
    /// For each property, one for each state.
    pub marks: Vec<Vec<Mark>>,
}

impl Graph {
    pub fn new(property_count: usize) -> Self {
        let marks = vec![Vec::new(); property_count];
        Self { bytes: Vec::new(), ends: Vec::new(), actors: IndexSet::default(), marks }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get_capacity_bytes(&self) -> usize {
        self.bytes.capacity() + self.ends.capacity() * (size_of::<usize>() + self.marks.len())
    }

    /// Appends a chunk, whose new states were given `indices`.
    pub(super) fn append_chunk(&mut self, chunk: ChunkGraph, indices: &[u32]) {
        let property_count = self.marks.len();
        for (offset, marks) in self.marks.iter_mut().enumerate() {
            marks.extend(chunk.marks.iter().skip(offset).step_by(property_count));
        }
        let number_target = |&edge: &Edge| match edge.target {
            NO_TARGET | ..UNNUMBERED => edge,
            target => Edge { target: indices[(target - UNNUMBERED) as usize], ..edge },
        };
        for range in chunk.ranges {
            self.push_state(chunk.edges[range].iter().map(number_target));
        }
    }

    /// Appends a state, without its marks.
    #[inline]
    pub fn push_state(&mut self, edges: impl Iterator<Item = Edge>) {
        let (source, mut buffer) = (self.len() as u32, [0; 10]);
        for Edge { target, actor } in edges {
            let header = 2 * self.actors.insert_full(actor).0 as u32 + u32::from(target == source);
            let mut length = header.encode_var(&mut buffer);
            if target != source {
                length +=
                    target.wrapping_sub(source).cast_signed().encode_var(&mut buffer[length..]);
            }
            self.bytes.extend_from_slice(&buffer[..length]);
        }
        self.ends.push(self.bytes.len());
    }

    /// Returns the edge of `source` at byte `offset` of its edges, and advances `offset`.
    #[inline]
    pub fn read_edge(&self, source: u32, offset: &mut u32) -> Option<Edge> {
        let start = source.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        let bytes = &self.bytes[start + *offset as usize..self.ends[source as usize]];
        let (header, header_length) = u32::decode_var(bytes)?;
        let (difference, target_length) =
            if header % 2 == 1 { (0, 0) } else { i32::decode_var(&bytes[header_length..])? };
        *offset += (header_length + target_length) as u32;
        let actor = self.actors[header as usize / 2];
        Some(Edge { target: source.wrapping_add_signed(difference), actor })
    }

    pub fn iter_edges(&self, source: u32) -> impl Iterator<Item = Edge> {
        let mut offset = 0;
        std::iter::from_fn(move || self.read_edge(source, &mut offset))
    }
}
