//! The plain interface of states and actions that every search runs on.

use std::any::Any;
use std::fmt::Debug;
use std::hash::Hash;

use parking_lot::Mutex;

use crate::result::{Class, SearchResult};

/// A system to check, as states and the actions that lead from one to the next.
///
/// Every method must give the same answer for the same arguments. A search keeps the hash of a
/// state, not the state, so two states that hash alike must behave alike, and list the same actions
/// in the same order.
///
/// ```
/// use sprag_check::{Checker, Halt, Model};
///
/// /// Two jugs, of three and five litres.
/// struct Jugs;
///
/// #[derive(Clone, Debug, PartialEq)]
/// enum JugAction { Fill, Pour, Empty }
///
/// impl Model for Jugs {
///     type State = (u8, u8);
///     type Action = JugAction;
///
///     fn initial_states(&self) -> Vec<(u8, u8)> {
///         vec![(0, 0)]
///     }
///
///     fn actions(&self, _: &(u8, u8), actions: &mut Vec<JugAction>) {
///         actions.extend([JugAction::Fill, JugAction::Pour, JugAction::Empty]);
///     }
///
///     fn step(&self, (small, big): &mut (u8, u8), action: &JugAction) -> Result<(), Halt> {
///         let poured = (3 - *small).min(*big);
///         match action {
///             JugAction::Fill => *big = 5,
///             JugAction::Pour => (*small, *big) = (*small + poured, *big - poured),
///             JugAction::Empty => *small = 0,
///         }
///         Ok(())
///     }
/// }
///
/// let report = Checker::new(Jugs).always("never four litres", |&(_, big)| big != 4).check();
/// assert_eq!(report.findings[0].trace.as_ref().unwrap().steps.len(), 6);
/// ```
pub trait Model: Sync {
    /// Everything that the future depends on. A search refills its spare states with `clone_from`.
    type State: Clone + Hash + Send;
    /// One thing that can happen. Shrinking compares actions, to find the same one in another run.
    type Action: Clone + Debug + PartialEq + Send;

    /// The states that a run can start in.
    fn initial_states(&self) -> Vec<Self::State>;

    /// Appends the actions that are enabled in `state` to the empty list `actions`.
    fn actions(&self, state: &Self::State, actions: &mut Vec<Self::Action>);

    /// Takes one of the actions of `state`. A panic is a finding of kind `panic`.
    ///
    /// # Errors
    /// A [`Halt`] ends the path, with a finding or at a bound of the model's.
    fn step(&self, state: &mut Self::State, action: &Self::Action) -> Result<(), Halt>;

    /// Returns the fairness of `action`, and who takes it.
    fn role(&self, _state: &Self::State, _action: &Self::Action) -> Role {
        Role::Fair(0)
    }

    /// Appends the [weakly fair](Role::Fair) actors that count as enabled in `state`, although
    /// they have no action there. A run in which one is always enabled or blocked, and never steps,
    /// is unfair.
    fn list_blocked_actors(&self, _state: &Self::State, _actors: &mut Vec<u32>) {}

    /// Whether a run may stop in `state`. It is called only when no fair actor is enabled, and
    /// `false` means a deadlock.
    fn is_end(&self, _state: &Self::State) -> bool {
        false
    }

    /// Whether `state` violates a state constraint, so that a search neither counts nor expands it.
    /// The check can still pass: name the constraint in [`list_assumptions`](Self::list_assumptions).
    #[inline]
    fn is_excluded(&self, _state: &Self::State) -> bool {
        false
    }

    /// Names a bound, if the model omits some of the real runs through `state`. The search
    /// continues, unlike at a [`Halt::bound`], but it is incomplete.
    fn omission(&self, _state: &Self::State) -> Option<&'static str> {
        None
    }

    /// Returns what the model assumes of the real system. Every report lists it.
    fn list_assumptions(&self) -> Vec<String> {
        Vec::new()
    }

    /// Returns the number and the name of each enabled kind of [fault](Role::Fault). A report lists
    /// those that never fired.
    fn list_faults(&self) -> Vec<(u32, String)> {
        Vec::new()
    }

    /// Returns the location of a deadlock in `state`. Each location is reported once.
    fn get_deadlock_location(&self, _state: &Self::State) -> String {
        String::new()
    }

    /// Describes `action` in one line. Saved traces store this text.
    fn describe(&self, _state: &Self::State, action: &Self::Action) -> String {
        format!("{action:?}")
    }

    /// Describes the result of `action`. A trace shows it, and a saved one does not depend on it.
    fn describe_effect(&self, _state: &Self::State, _action: &Self::Action) -> String {
        String::new()
    }

    /// Returns the name and the value of each part of `state`. A report shows the parts that each
    /// step changed, and all of them at the end.
    fn describe_state(&self, _state: &Self::State) -> Vec<(String, String)> {
        Vec::new()
    }

    /// Names what has not finished in `state`, for a deadlock or a liveness finding.
    fn describe_unfinished(&self, _state: &Self::State) -> String {
        String::new()
    }

    /// Returns the messages that `action` passes. Without any, a sequence diagram shows a note.
    fn list_messages(&self, _state: &Self::State, _action: &Self::Action) -> Vec<SequenceMessage> {
        Vec::new()
    }

    /// Appends actions that a saved trace may contain, although no search takes them in `state`.
    #[doc(hidden)]
    fn list_replay_actions(&self, _state: &Self::State, _actions: &mut Vec<Self::Action>) {}

    /// As [`step`](Self::step), with a cache of earlier steps. If there is a `source`, the step
    /// starts from it, and `state` only provides the memory for the result.
    #[doc(hidden)]
    #[inline]
    fn step_with_cache(
        &self,
        state: &mut Self::State,
        source: Option<&Self::State>,
        action: &Self::Action,
        _: &mut StepCache,
    ) -> Result<(), Halt> {
        if let Some(source) = source {
            state.clone_from(source);
        }
        self.step(state, action)
    }

    /// Prefetches the heap memory of `state`, which a search is about to expand.
    #[doc(hidden)]
    fn prefetch_state(&self, _state: &Self::State) {}
}

/// The fairness of an action, and who takes it. The model chooses the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A step of the numbered actor, under weak fairness: if it is enabled in every state from some
    /// point on, it steps. A walk gives each actor a speed.
    Fair(u32),
    /// A step of the numbered actor, under strong fairness: if it is enabled infinitely often, it
    /// steps infinitely often.
    StronglyFair(u32),
    /// A step that the numbered actor may never take, such as a client's request.
    Optional(u32),
    /// A fault of the numbered kind. It may never happen, and a walk uses only some of the kinds.
    Fault(u32),
    /// A step that only prepares a fault of the numbered kind. A trace does not count it as one.
    FaultSetup(u32),
}

/// An actor with a fairness constraint.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FairActor {
    pub number: u32,
    pub is_strong: bool,
}

impl FairActor {
    pub fn new_weak(number: u32) -> Self {
        Self { number, is_strong: false }
    }
}

impl Role {
    #[inline]
    pub(crate) fn get_fair_actor(self) -> Option<FairActor> {
        match self {
            Self::Fair(number) => Some(FairActor::new_weak(number)),
            Self::StronglyFair(number) => Some(FairActor { number, is_strong: true }),
            Self::Optional(_) | Self::Fault(_) | Self::FaultSetup(_) => None,
        }
    }

    #[inline]
    pub(crate) fn is_fair(self) -> bool {
        self.get_fair_actor().is_some()
    }

    pub(crate) fn is_fault(self) -> bool {
        matches!(self, Self::Fault(_))
    }
}

/// The reason why a path ends in the middle of a step.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Halt(pub(crate) Box<SearchResult>);

impl Halt {
    /// Reports a finding. Each pair of `kind` and `location` is reported once.
    pub fn finding(kind: &'static str, location: impl Into<String>) -> Self {
        Self(Box::new(SearchResult::new(Class::Finding(kind), location)))
    }

    /// Reports that the model does not go past the bound `name`, so the check is incomplete.
    pub fn bound(name: impl Into<String>) -> Self {
        Self(Box::new(SearchResult::new(Class::ModelBound, name)))
    }

    /// Adds an explanation, which does not distinguish findings.
    #[must_use]
    pub fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = detail.into();
        self
    }
}

/// One message of a sequence diagram.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SequenceMessage {
    /// The participant that sends.
    pub from: String,
    /// The participant that receives.
    pub to: String,
    /// What is sent.
    pub label: String,
}

impl SequenceMessage {
    /// Creates a message from one participant to another, or to itself.
    pub fn new(from: impl Into<String>, to: impl Into<String>, label: impl Into<String>) -> Self {
        Self { from: from.into(), to: to.into(), label: label.into() }
    }
}

/// A value of the model's, which one thread keeps for the duration of a search.
#[derive(Default)]
pub struct StepCache {
    /// A cache relies on fingerprints, so a search that compares states has none.
    is_enabled: bool,
    value: Option<Box<dyn Any + Send>>,
}

impl StepCache {
    #[inline]
    pub(crate) fn get_or_insert_with<T: Any + Send>(
        &mut self,
        create: fn() -> T,
    ) -> Option<&mut T> {
        self.is_enabled
            .then(|| self.value.get_or_insert_with(|| Box::new(create())))?
            .downcast_mut()
    }
}

/// One [`StepCache`] for each thread of the current pool.
pub(crate) struct StepCaches(Vec<Mutex<StepCache>>);

impl StepCaches {
    pub fn new(is_enabled: bool) -> Self {
        let create_cache = |_| Mutex::new(StepCache { is_enabled, value: None });
        Self((0..rayon::current_num_threads()).map(create_cache).collect())
    }

    pub fn with_cache<R>(&self, work: impl FnOnce(&mut StepCache) -> R) -> R {
        // Taken out of its lock, because a model that uses rayon itself can nest two calls.
        let slot = &self.0[rayon::current_thread_index().unwrap_or(0)];
        let mut cache = std::mem::take(&mut *slot.lock());
        let result = work(&mut cache);
        *slot.lock() = cache;
        result
    }
}

/// Returns the action at index `choice`. Indices past the enabled actions select replay actions.
pub(crate) fn find_action<M: Model>(model: &M, state: &M::State, choice: u32) -> Option<M::Action> {
    let mut actions = Vec::new();
    model.actions(state, &mut actions);
    if choice as usize >= actions.len() {
        model.list_replay_actions(state, &mut actions);
    }
    actions.into_iter().nth(choice as usize)
}
