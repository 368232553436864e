//! The temporal operators under weak and strong fairness, against their definitions.

use std::collections::BTreeSet;

use proptest::prelude::*;
use sprag_check::{Checker, Role, Trace, Verdict};

use crate::graphs::{FAIR_ROLES, Graph, create_seeded_config, get_first_trace, summarize_findings};

/// A bit for each state of a graph.
type StateSet = u8;

fn contains_state(set: StateSet, state: usize) -> bool {
    set >> state & 1 == 1
}

#[derive(Clone, Copy, Debug)]
enum Operator {
    Eventually,
    LeadsTo(StateSet),
    EventuallyAlways,
}

#[derive(Clone, Copy, Debug)]
struct Property {
    operator: Operator,
    goals: StateSet,
}

impl Property {
    fn is_goal(self, state: usize) -> bool {
        contains_state(self.goals, state)
    }

    /// Whether a violating cycle can start in `state`. `was_pending` is initially `None`.
    fn is_pending(self, state: usize, was_pending: Option<bool>) -> bool {
        match self.operator {
            Operator::Eventually => !self.is_goal(state) && was_pending != Some(false),
            Operator::LeadsTo(triggers) => {
                !self.is_goal(state)
                    && (was_pending == Some(true) || contains_state(triggers, state))
            }
            Operator::EventuallyAlways => !self.is_goal(state),
        }
    }

    fn allows_in_cycle(self, state: usize) -> bool {
        matches!(self.operator, Operator::EventuallyAlways) || !self.is_goal(state)
    }

    fn create_checker(self, graph: &Graph) -> Checker<Graph> {
        let checker = Checker::new(graph.clone()).threads(1).max_depth(40);
        let is_goal = move |&state: &usize| self.is_goal(state);
        match self.operator {
            Operator::Eventually => checker.eventually("goal", is_goal),
            Operator::LeadsTo(triggers) => {
                checker.leads_to("goal", move |&state| contains_state(triggers, state), is_goal)
            }
            Operator::EventuallyAlways => checker.eventually_always("goal", is_goal),
        }
    }
}

/// What a cycle does to each of `FAIR_ROLES`, as bit sets.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct CycleSummary {
    /// The actors that step, and the weakly fair ones that are disabled somewhere.
    satisfied: u8,
    /// The weakly fair actors, and the strongly fair ones that are enabled somewhere.
    required: u8,
}

impl CycleSummary {
    /// Adds a step from `state` by `role`, or with `None` a stuttering step.
    fn add_step(mut self, graph: &Graph, state: usize, role: Option<Role>) -> Self {
        for (index, actor) in FAIR_ROLES.into_iter().enumerate() {
            let is_enabled = graph.0[state].iter().any(|&(_, role)| role == actor);
            let is_weak = matches!(actor, Role::Fair(_));
            self.satisfied |= u8::from(role == Some(actor) || (is_weak && !is_enabled)) << index;
            self.required |= u8::from(is_weak || is_enabled) << index;
        }
        self
    }

    fn is_fair(self) -> bool {
        self.required != 0 && self.required & !self.satisfied == 0
    }
}

fn compute_closure<T: Ord + Copy>(start: T, list_successors: impl Fn(T) -> Vec<T>) -> BTreeSet<T> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(item) = pending.pop() {
        if reached.insert(item) {
            pending.extend(list_successors(item));
        }
    }
    reached
}

/// Tries every cycle through every state that is reachable with the goal pending.
fn has_fair_violation(graph: &Graph, property: Property) -> bool {
    let reached = compute_closure((0, property.is_pending(0, None)), |(state, is_pending)| {
        let targets = graph.0[state].iter().map(|&(target, _)| target);
        targets.map(|target| (target, property.is_pending(target, Some(is_pending)))).collect()
    });
    reached.into_iter().filter(|&(_, is_pending)| is_pending).any(|(start, _)| {
        let paths = compute_closure((start, CycleSummary::default()), |(state, summary)| {
            let steps = graph.0[state].iter().map(|&(target, role)| (target, Some(role)));
            let steps = steps.chain([(state, None)]).filter(|it| property.allows_in_cycle(it.0));
            steps.map(|(target, role)| (target, summary.add_step(graph, state, role))).collect()
        });
        paths.iter().any(|&(state, summary)| state == start && summary.is_fair())
    })
}

fn assert_is_fair_violation(graph: &Graph, property: Property, trace: &Trace<Graph>) {
    let states: Vec<usize> = [0].into_iter().chain(trace.actions().map(|step| step.0)).collect();
    let start = trace.cycle_start.unwrap_or(trace.steps.len());
    assert_eq!(states[start], trace.last);
    assert!(states[start..].iter().all(|&state| property.allows_in_cycle(state)), "{trace}");
    let is_pending = states.iter().fold(None, |it, &state| Some(property.is_pending(state, it)));
    match property.operator {
        Operator::EventuallyAlways => {
            assert!(states[start..].iter().any(|&state| !property.is_goal(state)), "{trace}");
        }
        _ => assert_eq!(is_pending, Some(true), "{trace}"),
    }
    let summary = (start..trace.steps.len())
        .fold(CycleSummary::default().add_step(graph, trace.last, None), |summary, index| {
            summary.add_step(graph, states[index], Some(trace.steps[index].role))
        });
    assert!(summary.is_fair(), "{trace}");
}

fn create_property_strategy() -> impl Strategy<Value = Property> {
    let operator = prop_oneof![
        Just(Operator::Eventually),
        any::<StateSet>().prop_map(Operator::LeadsTo),
        Just(Operator::EventuallyAlways),
    ];
    (operator, any::<StateSet>()).prop_map(|(operator, goals)| Property { operator, goals })
}

proptest! {
    #![proptest_config(create_seeded_config(1500))]

    #[test]
    fn a_search_agrees_with_brute_force(
        graph in Graph::create_strategy(7),
        property in create_property_strategy(),
    ) {
        let checker = property.create_checker(&graph);
        let report = checker.check();
        if has_fair_violation(&graph, property) {
            prop_assert_eq!(report.verdict(), Verdict::Failed);
            prop_assert_eq!(report.findings[0].kind, "eventually");
            assert_is_fair_violation(&graph, property, get_first_trace(&report));
            let replayed = checker.replay(&get_first_trace(&report).save()).unwrap();
            prop_assert_eq!(replayed.verdict(), Verdict::Failed, "{}", report);
        } else {
            report.assert_passed();
        }
    }

    #[test]
    fn walks_agree_with_brute_force(
        graph in Graph::create_strategy(7),
        property in create_property_strategy(),
    ) {
        // A walk looks for cycles only at its depth limit, and a long one leaves most cycles.
        let walk_to_depth = |depth, walk_count| {
            property.create_checker(&graph).max_depth(depth).walk(walk_count, 0)
        };
        if has_fair_violation(&graph, property) {
            let mut reports = [40, 8, 4].into_iter().map(|depth| walk_to_depth(depth, 2000));
            let report = reports.find(|it| it.verdict() == Verdict::Failed).expect("a finding");
            prop_assert_eq!(report.findings[0].kind, "eventually");
            assert_is_fair_violation(&graph, property, get_first_trace(&report));
        } else {
            walk_to_depth(40, 10).assert_no_findings();
        }
    }
}

#[test]
fn only_strong_fairness_forces_an_intermittently_enabled_actor() {
    let create_checker = |role| {
        let edges = vec![vec![(1, Role::Fair(0)), (2, role)], vec![(0, Role::Fair(0))], vec![]];
        Checker::new(Graph(edges)).eventually("2", |&state| state == 2)
    };
    assert_eq!(
        summarize_findings(&create_checker(Role::Fair(1)).check()),
        [("eventually", "2", 2)]
    );
    create_checker(Role::StronglyFair(1)).check().assert_passed();
}

#[test]
fn a_cycle_that_never_enables_the_strongly_fair_actor_is_fair() {
    let weak = Role::Fair(0);
    let graph = Graph(vec![
        vec![(1, weak), (3, Role::StronglyFair(1))],
        vec![(0, weak), (2, weak)],
        vec![(1, weak)],
        vec![],
    ]);
    let report = Checker::new(graph).eventually("3", |&state| state == 3).check();
    let expected = "  1. 0 to 1\n     and then, for ever:\n  2. 1 to 2\n  3. 2 to 1\n";
    assert_eq!(get_first_trace(&report).to_string(), expected);
}

#[test]
fn a_cycle_without_the_goal_is_printed_as_a_cycle() {
    let checker =
        Checker::new(Graph::from_targets(&[&[1], &[0], &[]])).eventually("2", |&state| state == 2);
    for report in [checker.check(), checker.walk(1, 0)] {
        let text = get_first_trace(&report).to_string();
        assert_eq!(text, "     and then, for ever:\n  1. 0 to 1\n  2. 1 to 0\n");
    }
}

#[test]
fn a_diamond_with_the_goal_on_one_branch_fails_in_either_order() {
    for branches in [[1, 2], [2, 1]] {
        let diamond = Graph::from_targets(&[&branches, &[3], &[3], &[]]);
        let report = Checker::new(diamond).eventually("1", |&state| state == 1).check();
        assert_eq!(summarize_findings(&report), [("eventually", "1", 2)]);
        assert_eq!(get_first_trace(&report).steps[0].text, "0 to 2");
    }
}

#[test]
fn a_deep_graph_needs_no_deep_stack() {
    let length = 100_000;
    let ring = Graph((1..=length).map(|next| vec![(next % length, Role::Fair(0))]).collect());
    let report = Checker::new(ring).eventually("never", |_| false).check();
    assert_eq!(summarize_findings(&report), [("eventually", "never", length)]);
}
