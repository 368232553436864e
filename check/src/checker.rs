//! The entry point: a model, its properties and the limits of a search.

use std::sync::Arc;
use std::time::Duration;

use crate::limits::{Deadline, Limits, ProgressCallback};
use crate::property::{Liveness, Predicate, StateProperty, TemporalOperator};
use crate::reduction::Symmetry;
use crate::result::{Class, SearchResult};
use crate::{Model, Progress, ReplayError, Report, SavedTrace, panics, search, walk};

pub(crate) type Equality<S> = fn(&S, &S) -> bool;
/// A search of an abstraction of the model. An error says why it cannot answer the check.
pub(crate) type AbstractSearch<M> =
    Box<dyn Fn(&Checker<M>, Deadline) -> Result<Report<M>, String> + Send + Sync>;

/// As much stack as a main thread has, so that code which runs there also runs here.
const STACK_BYTES: usize = 8 << 20;

/// Checks a [`Model`], by searching all of its states or by walking through some.
///
/// Deadlocks, panics, steps that are not deterministic and the model's own findings are always
/// looked for. [`Model`] has an example.
#[must_use = "a checker does nothing until `check`, `walk` or `replay` is called"]
pub struct Checker<M: Model> {
    pub(crate) model: M,
    pub(crate) properties: Vec<StateProperty<M::State>>,
    pub(crate) liveness: Vec<Liveness<M::State>>,
    pub(crate) limits: Limits,
    pub(crate) keeps_going: bool,
    pub(crate) is_for_examples: bool,
    pub(crate) on_progress: Option<ProgressCallback>,
    pub(crate) symmetry: Option<Symmetry<M::State>>,
    pub(crate) equality: Option<Equality<M::State>>,
    pub(crate) abstract_search: Option<AbstractSearch<M>>,
    /// Whether the model is such an abstraction, whose caller audits it and takes the walks.
    pub(crate) is_abstraction: bool,
    thread_count: usize,
}

impl<M: Model> Checker<M> {
    /// A checker that uses every core and stops at the first finding.
    pub fn new(model: M) -> Self {
        Self {
            model,
            properties: Vec::new(),
            liveness: Vec::new(),
            limits: Limits::default(),
            keeps_going: false,
            is_for_examples: false,
            on_progress: None,
            symmetry: None,
            equality: None,
            abstract_search: None,
            is_abstraction: false,
            thread_count: 0,
        }
    }

    /// The model under check.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// `holds` must be true of every reachable state.
    pub fn always(
        mut self,
        name: impl Into<String>,
        holds: impl Fn(&M::State) -> bool + Send + Sync + 'static,
    ) -> Self {
        let (predicate, result) =
            (Arc::new(holds), SearchResult::new(Class::Finding("always"), name));
        self.properties.push(StateProperty { predicate, deciding_value: false, result });
        self
    }

    /// `holds` must be true of some reachable state. It shows that a pass is not vacuous.
    ///
    /// # Panics
    /// If another *sometimes* has this name, since an example of either would satisfy both.
    pub fn sometimes(
        mut self,
        name: impl Into<String>,
        holds: impl Fn(&M::State) -> bool + Send + Sync + 'static,
    ) -> Self {
        let (predicate, result) = (Arc::new(holds), SearchResult::new(Class::Example, name));
        assert!(
            self.properties.iter().all(|earlier| earlier.result != result),
            "two properties are called `{}`: give each its own name",
            result.key.location
        );
        self.properties.push(StateProperty { predicate, deciding_value: true, result });
        self
    }

    /// Every fair run must reach a state where `goal` is true. See [`Role`](crate::Role).
    ///
    /// A search then keeps the graph, at two to five bytes a step.
    pub fn eventually(
        self,
        name: impl Into<String>,
        goal: impl Fn(&M::State) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.add_liveness(name.into(), TemporalOperator::Eventually, Arc::new(goal))
    }

    /// Like [`eventually`](Self::eventually), but from each state where `trigger` is true.
    pub fn leads_to(
        self,
        name: impl Into<String>,
        trigger: impl Fn(&M::State) -> bool + Send + Sync + 'static,
        goal: impl Fn(&M::State) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.add_liveness(name.into(), TemporalOperator::LeadsTo(Arc::new(trigger)), Arc::new(goal))
    }

    /// Every fair run must reach a state from which `goal` stays true.
    pub fn eventually_always(
        self,
        name: impl Into<String>,
        goal: impl Fn(&M::State) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.add_liveness(name.into(), TemporalOperator::EventuallyAlways, Arc::new(goal))
    }

    /// Continues after a finding, and reports each distinct one.
    pub fn keep_going(mut self) -> Self {
        self.keeps_going = true;
        self
    }

    /// Searches only one of the states that `normalize` makes equal, as by sorting identical
    /// machines. Neither the model nor a property may distinguish those states; the audit tests that.
    ///
    /// Traces hold real states, never normalized ones. A check with a liveness property
    /// searches every state anyway, because fairness does distinguish identical machines.
    pub fn symmetry(mut self, normalize: impl Fn(&mut M::State) + Send + Sync + 'static) -> Self {
        self.symmetry = Some(Symmetry { normalize: Box::new(normalize), is_canonical: false });
        self
    }

    /// Keeps every state, and compares states with `==`. Neither a fingerprint collision nor a
    /// field that `Hash` omits can then hide a state. It takes far more memory and time.
    pub fn compare_states(mut self) -> Self
    where
        M::State: PartialEq,
    {
        self.equality = Some(M::State::eq);
        self
    }

    /// Follows no path beyond `steps`. By default a search has no limit, and a walk has 10,000.
    pub fn max_depth(mut self, steps: usize) -> Self {
        self.limits.depth = Some(steps);
        self
    }

    /// Searches no more than `states`. The default, and the most, is 2³¹ − 1.
    pub fn max_states(mut self, states: usize) -> Self {
        self.limits.states = Some(states);
        self
    }

    /// Returns within a second of `time`, unless a step itself takes longer. By default there is no limit.
    pub fn max_time(mut self, time: Duration) -> Self {
        self.limits.time = Some(time);
        self
    }

    /// Stops before the whole process holds `bytes`. By default a search may take three quarters
    /// of the memory that is available when it starts. The limits of a cgroup and of `ulimit -v`
    /// apply in either case.
    pub fn max_memory(mut self, bytes: u64) -> Self {
        self.limits.memory = Some(bytes);
        self
    }

    /// Uses this many threads, or every core if it is 0. The result does not depend on it.
    pub fn threads(mut self, thread_count: usize) -> Self {
        self.thread_count = thread_count;
        self
    }

    /// Calls `report` about ten times a second, and once at the end.
    pub fn on_progress(mut self, report: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        self.on_progress = Some(Box::new(report));
        self
    }

    /// Searches every reachable state, breadth first, so that each trace is a shortest one.
    ///
    /// If a limit of states, time or memory stops it, it takes random walks before it answers.
    pub fn check(&self) -> Report<M> {
        self.run_in_pool(|| {
            let deadline = Deadline::start(self.limits.time);
            match self.abstract_search.as_ref().map(|search| search(self, deadline)).transpose() {
                Ok(report) => report.unwrap_or_else(|| search::run_search(self, deadline)),
                Err(note) => Report { notes: vec![note], ..search::run_search(self, deadline) },
            }
        })
    }

    /// Takes `walks` random walks, and shrinks the trace of each finding.
    ///
    /// Each walk draws its own kinds of fault, rate of faults and speed for each actor. The same
    /// `seed` gives the same report. Walks see only some states, so they never pass a model.
    pub fn walk(&self, walks: u64, seed: u64) -> Report<M> {
        self.run_in_pool(|| walk::run_walks(self, walks, seed))
    }

    /// Takes the steps of a saved trace again, and reports what they lead to now.
    ///
    /// # Errors
    /// If the model no longer offers one of the steps.
    pub fn replay(&self, saved: &SavedTrace) -> Result<Report<M>, ReplayError> {
        panics::install_hook();
        saved.replay(self)
    }

    /// Drops the properties. A search then ends when each *sometimes* added later has come true.
    pub(crate) fn into_example_search(self) -> Self {
        let (properties, liveness) = Default::default();
        Self { properties, liveness, is_for_examples: true, abstract_search: None, ..self }
    }

    /// Returns the symmetry that a search applies.
    pub(crate) fn get_symmetry(&self) -> Option<&Symmetry<M::State>> {
        self.symmetry.as_ref().filter(|_| self.liveness.is_empty())
    }

    fn add_liveness(
        mut self,
        name: String,
        operator: TemporalOperator<M::State>,
        goal: Predicate<M::State>,
    ) -> Self {
        self.liveness.push(Liveness { name, operator, goal });
        self
    }

    fn run_in_pool(&self, check: impl FnOnce() -> Report<M> + Send) -> Report<M> {
        panics::install_hook();
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(self.thread_count).stack_size(STACK_BYTES);
        pool.build().expect("the system refused to start the checker's threads").install(check)
    }
}
