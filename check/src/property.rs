//! The user's properties, and the built-in ones that look at a single state.

use std::sync::Arc;

use sprag_dispatcher::compute_fingerprint;

use crate::result::{Class, NONDETERMINISM, SearchResult};
use crate::{Model, Role, panics};

pub(crate) type Predicate<S> = Arc<dyn Fn(&S) -> bool + Send + Sync>;

/// An *always* or a *sometimes*: one state decides it.
pub(crate) struct StateProperty<S> {
    pub predicate: Predicate<S>,
    /// The value of `predicate` that decides the property.
    pub deciding_value: bool,
    pub result: SearchResult,
}

/// A property of infinite runs.
pub(crate) struct Liveness<S> {
    pub name: String,
    pub operator: TemporalOperator<S>,
    pub goal: Predicate<S>,
}

pub(crate) enum TemporalOperator<S> {
    Eventually,
    LeadsTo(Predicate<S>),
    EventuallyAlways,
}

/// The value of a [`Liveness`] property's predicates in one state.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Mark {
    Goal,
    Trigger,
    Neither,
}

impl Mark {
    /// Whether the goal is pending after a state with this mark.
    pub fn is_goal_pending(self, was_pending: bool) -> bool {
        self == Self::Trigger || (self == Self::Neither && was_pending)
    }
}

impl<S> Liveness<S> {
    pub fn is_pending_initially(&self) -> bool {
        matches!(self.operator, TemporalOperator::Eventually)
    }

    /// Whether a cycle that violates it may contain goal states.
    pub fn is_persistence(&self) -> bool {
        matches!(self.operator, TemporalOperator::EventuallyAlways)
    }

    pub fn compute_mark(&self, state: &S) -> Mark {
        match &self.operator {
            _ if (self.goal)(state) => Mark::Goal,
            TemporalOperator::LeadsTo(trigger) if trigger(state) => Mark::Trigger,
            TemporalOperator::EventuallyAlways => Mark::Trigger,
            _ => Mark::Neither,
        }
    }

    pub fn create_violation(&self) -> SearchResult {
        SearchResult::new(Class::Finding("eventually"), &self.name)
    }
}

/// Reports each property that `state` decides, unless `is_decided` shows that another state has.
#[inline]
pub(crate) fn check_properties<S>(
    properties: &[StateProperty<S>],
    is_decided: &mut [bool],
    state: &S,
    mut report: impl FnMut(SearchResult),
) {
    for (property, is_decided) in properties.iter().zip(is_decided) {
        if !*is_decided && (property.predicate)(state) == property.deciding_value {
            *is_decided = true;
            report(property.result.clone());
        }
    }
}

/// Whether a fair run may stay in `state` for ever, because no fair actor is enabled or blocked.
#[inline]
pub(crate) fn can_stutter<M: Model>(model: &M, state: &M::State, actions: &[M::Action]) -> bool {
    let mut blocked = Vec::new();
    actions.iter().all(|action| !model.role(state, action).is_fair()) && {
        model.list_blocked_actors(state, &mut blocked);
        blocked.is_empty()
    }
}

/// Returns the deadlock in a state that can stutter, unless it is a proper end.
pub(crate) fn detect_deadlock<M: Model>(model: &M, state: &M::State) -> Option<SearchResult> {
    (!model.is_end(state))
        .then(|| SearchResult::new(Class::Finding("deadlock"), model.get_deadlock_location(state)))
}

/// Takes `action` twice from `state`, and returns a finding if the results differ.
pub(crate) fn detect_nondeterminism<M: Model>(
    model: &M,
    state: &M::State,
    action: &M::Action,
) -> Option<SearchResult> {
    let compute_outcome = || {
        let mut successor = state.clone();
        let outcome = panics::step_guarded(model, &mut successor, action);
        outcome.map(|()| compute_fingerprint(&successor)).map_err(|halt| halt.0.key)
    };
    (compute_outcome() != compute_outcome()).then(|| {
        let detail = "the last step gave two results from one state; look for a clock, a random \
                      number, shared data or the order of a hash map";
        SearchResult::new_finding(NONDETERMINISM, "", detail)
    })
}

/// The kinds of fault that have fired, among those that the model lists.
#[derive(Clone)]
pub(crate) struct FaultCoverage(Vec<u32>);

impl FaultCoverage {
    /// Starts with every listed kind unfired.
    pub fn new(model: &impl Model) -> Self {
        Self(model.list_faults().into_iter().map(|(kind, _)| kind).collect())
    }

    #[inline]
    pub fn is_complete(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn record_role(&mut self, role: Role) {
        if let Role::Fault(kind) = role {
            self.0.retain(|&unfired| unfired != kind);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.retain(|kind| other.0.contains(kind));
    }

    pub fn list_unfired(&self, model: &impl Model) -> Vec<String> {
        let faults = model.list_faults().into_iter();
        faults.filter(|(kind, _)| self.0.contains(kind)).map(|(_, name)| name).collect()
    }
}
