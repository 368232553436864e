//! Finds a fair run that violates a liveness property.
//!
//! Such a run ends inside a *fair component*: a strongly connected set of states in which every
//! weakly fair actor is somewhere disabled or has an edge, and every strongly fair actor is nowhere
//! enabled or has an edge. A state where no fair actor is enabled is the smallest such set.

use std::collections::{BTreeSet, VecDeque};

use itertools::Itertools;

use super::graph::{Edge, Graph};
use super::scc::ComponentFinder;
use crate::Bound;
use crate::limits::Deadline;
use crate::model::FairActor;
use crate::property::{Liveness, Mark};
use crate::result::{Link, Path};

/// The most that a search holds at once: a component number, and a route with two nodes a state.
pub(super) const BYTES_PER_STATE: usize = 4 + 2 * (size_of::<Link>() + 4);
const NO_COMPONENT: u32 = u32::MAX;

pub(super) struct LivenessSearch<'a, S> {
    pub graph: &'a Graph,
    pub property: &'a Liveness<S>,
    pub marks: &'a [Mark],
}

impl<S> LivenessSearch<'_, S> {
    /// Returns a shortest path into a fair component with the goal pending, and then a fair cycle
    /// unless the run can stutter there.
    ///
    /// The first states of the graph are the initial ones. `initial_indices` has the model's index
    /// of each.
    pub fn find_counterexample(
        &self,
        initial_indices: &[usize],
        deadline: Deadline,
    ) -> Result<Option<Path>, Bound> {
        let Self { graph, property, marks } = *self;
        let misses_goal = |&state: &u32| marks[state as usize] != Mark::Goal;
        let is_included = |state: &u32| property.is_persistence() || misses_goal(state);
        let components = find_fair_components(graph, is_included, misses_goal, deadline)?;
        let is_target = |state: u32| components.ids[state as usize] != NO_COMPONENT;
        if !(0..graph.len() as u32).any(|it| is_target(it) && misses_goal(&it)) {
            return Ok(None);
        }
        // Node 2n is state n with no goal pending, and node 2n + 1 is the same with it pending.
        let get_node = |state: u32, was_pending| {
            let mark = marks.get(state as usize)?;
            Some(2 * state + u32::from(mark.is_goal_pending(was_pending)))
        };
        let initial_states = 0..initial_indices.len() as u32;
        let stem = find_shortest_route(
            2 * graph.len(),
            initial_states.filter_map(|state| get_node(state, property.is_pending_initially())),
            |node| graph.iter_edges(node / 2).map(move |edge| get_node(edge.target, node % 2 == 1)),
            |node| node % 2 == 1 && is_target(node / 2),
        );
        Ok(stem.map(|stem| {
            let cycle = components.build_fair_cycle(stem.end / 2);
            Path {
                initial: initial_indices[stem.start as usize / 2],
                cycle_start: (!cycle.is_empty()).then_some(stem.choices.len()),
                choices: [stem.choices, cycle].concat(),
            }
        }))
    }
}

/// Returns for each state the id of its fair component, if it is in one.
pub(crate) fn list_component_ids(
    graph: &Graph,
    deadline: Deadline,
) -> Result<Vec<Option<u32>>, Bound> {
    let components = find_fair_components(graph, |_| true, |_| true, deadline)?;
    Ok(components.ids.into_iter().map(|id| (id != NO_COMPONENT).then_some(id)).collect())
}

/// Finds those that consist of states with `is_included`, and have one with `is_required`.
fn find_fair_components(
    graph: &Graph,
    is_included: impl Fn(&u32) -> bool + Clone,
    is_required: impl Fn(&u32) -> bool,
    deadline: Deadline,
) -> Result<Components<'_>, Bound> {
    let mut components = Components { graph, ids: vec![NO_COMPONENT; graph.len()] };
    let mut finder = ComponentFinder::new(graph, deadline);
    let mut insert_component = |members: &[u32]| {
        members.iter().any(&is_required).then(|| components.insert_if_fair(members)).flatten()
    };
    let mut subsets = Vec::new();
    finder.visit_components((0..graph.len() as u32).filter(is_included), |members| {
        subsets.extend(insert_component(members));
    })?;
    while let Some(subset) = subsets.pop() {
        finder.visit_components(subset.iter().copied(), |members| {
            subsets.extend(insert_component(members));
        })?;
    }
    Ok(components)
}

struct Components<'a> {
    graph: &'a Graph,
    /// For each state, the first member of its fair component, or `NO_COMPONENT`.
    ids: Vec<u32>,
}

impl Components<'_> {
    /// Records the strongly connected `members` if they are fair. If only strong fairness fails, it
    /// returns the subset in which a smaller fair component may lie.
    fn insert_if_fair(&mut self, members: &[u32]) -> Option<Vec<u32>> {
        members.iter().for_each(|&member| self.ids[member as usize] = members[0]);
        let is_weakly_fair =
            self.iter_actors(members[0]).filter(|it| !it.is_strong).dedup().all(|actor| {
                members
                    .iter()
                    .any(|&it| !self.is_enabled(it, actor) || self.find_step(it, actor).is_some())
            });
        let mut starved = BTreeSet::new();
        if is_weakly_fair {
            starved = self.list_strong_actors(members.iter().copied());
            starved.retain(|&actor| members.iter().all(|&it| self.find_step(it, actor).is_none()));
            if starved.is_empty() {
                return None;
            }
        }
        members.iter().for_each(|&member| self.ids[member as usize] = NO_COMPONENT);
        let is_kept = |&it: &u32| self.iter_actors(it).all(|actor| !starved.contains(&actor));
        is_weakly_fair.then(|| members.iter().copied().filter(is_kept).collect())
    }

    /// Returns the choices of a fair cycle through `entry`, or none if a run can stutter there.
    fn build_fair_cycle(&self, entry: u32) -> Vec<u32> {
        let mut actors = BTreeSet::from_iter(self.iter_actors(entry));
        if !actors.is_empty() {
            let states = 0..self.graph.len() as u32;
            actors.extend(self.list_strong_actors(states.filter(|&it| self.is_inside(entry, it))));
        }
        let (mut state, mut choices) = (entry, Vec::new());
        for actor in actors {
            let route = self.find_route(state, |it| {
                self.find_step(it, actor).is_some()
                    || !(actor.is_strong || self.is_enabled(it, actor))
            });
            choices.extend(route.choices);
            state = route.end;
            if let Some((choice, edge)) = self.find_step(state, actor) {
                choices.push(choice);
                state = edge.target;
            }
        }
        choices.extend(self.find_route(state, |it| it == entry).choices);
        choices
    }

    fn find_route(&self, start: u32, is_target: impl Fn(u32) -> bool) -> Route {
        let get_target = |edge: Edge| self.is_inside(start, edge.target).then_some(edge.target);
        let list_targets = |state| self.graph.iter_edges(state).map(get_target);
        find_shortest_route(self.graph.len(), [start], list_targets, is_target)
            .expect("a fair component is strongly connected, and fair to each actor")
    }

    fn is_inside(&self, member: u32, state: u32) -> bool {
        self.ids.get(state as usize) == Some(&self.ids[member as usize])
    }

    fn iter_actors(&self, state: u32) -> impl Iterator<Item = FairActor> {
        self.graph.iter_edges(state).filter_map(|edge| edge.actor)
    }

    fn list_strong_actors(&self, states: impl Iterator<Item = u32>) -> BTreeSet<FairActor> {
        let mut actors = BTreeSet::new();
        actors.extend(states.flat_map(|state| self.iter_actors(state)).filter(|it| it.is_strong));
        actors
    }

    fn is_enabled(&self, state: u32, actor: FairActor) -> bool {
        self.iter_actors(state).any(|enabled| enabled == actor)
    }

    /// Returns an edge of `actor` that stays in the component of `state`, with its choice.
    fn find_step(&self, state: u32, actor: FairActor) -> Option<(u32, Edge)> {
        let mut edges = (0..).zip(self.graph.iter_edges(state));
        edges.find(|(_, edge)| edge.actor == Some(actor) && self.is_inside(state, edge.target))
    }
}

struct Route {
    start: u32,
    choices: Vec<u32>,
    end: u32,
}

/// Breadth-first search. `list_targets` gives the node behind each choice, if it may be taken.
fn find_shortest_route<I: Iterator<Item = Option<u32>>>(
    node_count: usize,
    starts: impl IntoIterator<Item = u32>,
    list_targets: impl Fn(u32) -> I,
    is_target: impl Fn(u32) -> bool,
) -> Option<Route> {
    // No node is an initial one with this index.
    const UNVISITED: usize = u32::MAX as usize;
    let mut links = vec![Link::new_initial(UNVISITED); node_count];
    let mut queue = VecDeque::from_iter(starts);
    queue.iter().for_each(|&start| links[start as usize] = Link::new_initial(start as usize));
    let end = loop {
        let parent = queue.pop_front()?;
        if is_target(parent) {
            break parent;
        }
        for (choice, node) in (0..).zip(list_targets(parent)) {
            if let Some(node) = node.filter(|&it| links[it as usize].choice as usize == UNVISITED) {
                links[node as usize] = Link { parent, choice };
                queue.push_back(node);
            }
        }
    };
    let Path { initial, choices, .. } = links[end as usize].build_path(&links);
    Some(Route { start: initial as u32, choices, end })
}
