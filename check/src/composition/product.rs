//! The interfaces of all parts together, as a [`Model`].

use std::collections::BTreeSet;
use std::sync::Arc;

use derive_where::derive_where;
use hashbrown::HashMap;
use itertools::Itertools;
use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;

use super::interface::{Class, Transition};
use super::symmetry::ProductSymmetry;
use super::{
    Groups, Interface, Label, Labels, Message, Observation, Part, Quiescence, REMOTE_FAULT,
};
use crate::property::{Liveness, Mark, StateProperty, TemporalOperator};
use crate::result::{AUDIT, SearchResult};
use crate::{Checker, Halt, Model, Role};

/// One value for each part.
type PerPart = SmallVec<u32, 8>;
type Evaluate<'a> = &'a (dyn Fn(&[u32]) -> Result<Valuation, Halt> + Sync);

/// The values of a checker's properties in one state.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Valuation {
    values: SmallVec<bool, 8>,
    marks: SmallVec<Mark, 8>,
    is_end: bool,
}

impl Valuation {
    pub fn evaluate_state<M: Model>(checker: &Checker<M>, state: &M::State) -> Self {
        Self {
            values: checker.properties.iter().map(|it| (it.predicate)(state)).collect(),
            marks: checker.liveness.iter().map(|it| it.compute_mark(state)).collect(),
            is_end: checker.model.is_end(state),
        }
    }
}

/// A message for which the recipient's interface has no transition from `class` yet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MissingInput {
    pub message: Message,
    pub class: u32,
}

#[derive(Clone)]
#[derive_where(Hash)]
pub(crate) struct ProductState {
    classes: PerPart,
    #[derive_where(skip)]
    valuation: Valuation,
    /// Whether the step to it met a [`MissingInput`].
    #[derive_where(skip)]
    is_blocked: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ProductAction {
    part: Part,
    /// The index among the part's transitions.
    transition: usize,
    /// For a shared fault, the index among the combinations of the other parts' transitions.
    combination: usize,
    role: Role,
}

pub(crate) struct Product<'a> {
    interfaces: Vec<Interface>,
    labels: &'a Labels,
    groups: Groups,
    symmetry: Option<ProductSymmetry>,
    /// Receives the index of each part's view.
    evaluate: Evaluate<'a>,
    initial_valuation: Valuation,
    /// By the views of every state that has been reached.
    valuations: RwLock<HashMap<PerPart, Valuation>>,
    missing_inputs: Mutex<BTreeSet<MissingInput>>,
}

impl<'a> Product<'a> {
    pub fn new(
        interfaces: Vec<Interface>,
        labels: &'a Labels,
        groups: Groups,
        evaluate: Evaluate<'a>,
    ) -> Result<Self, Halt> {
        let symmetry = ProductSymmetry::find(groups, &interfaces, labels);
        let (initial_valuation, valuations, missing_inputs) = Default::default();
        let mut product = Self {
            interfaces,
            labels,
            groups,
            symmetry,
            evaluate,
            initial_valuation,
            valuations,
            missing_inputs,
        };
        product.initial_valuation = product.evaluate_views(product.create_zeros())?;
        Ok(product)
    }

    /// Returns a checker of the product, with the properties and limits of `original`.
    pub fn into_checker<M: Model>(self, original: &Checker<M>) -> Checker<Self> {
        let mut checker = Checker::new(self);
        (checker.limits, checker.keeps_going) = (original.limits, original.keeps_going);
        checker.is_abstraction = true;
        for (index, StateProperty { deciding_value, result, .. }) in
            original.properties.iter().enumerate()
        {
            checker.properties.push(StateProperty {
                predicate: Arc::new(move |state| state.valuation.values[index]),
                deciding_value: *deciding_value,
                result: result.clone(),
            });
        }
        for (index, Liveness { name, operator, .. }) in original.liveness.iter().enumerate() {
            let test_mark =
                |mark| Arc::new(move |it: &ProductState| it.valuation.marks[index] == mark);
            let operator = match operator {
                TemporalOperator::Eventually => TemporalOperator::Eventually,
                TemporalOperator::LeadsTo(_) => TemporalOperator::LeadsTo(test_mark(Mark::Trigger)),
                TemporalOperator::EventuallyAlways => TemporalOperator::EventuallyAlways,
            };
            checker.liveness.push(Liveness {
                name: name.clone(),
                operator,
                goal: test_mark(Mark::Goal),
            });
        }
        checker
    }

    fn is_symmetric(&self) -> bool {
        self.symmetry.is_some()
    }

    /// Returns the inputs that a search has met, and that the interfaces lack.
    pub fn take_missing_inputs(&self) -> BTreeSet<MissingInput> {
        let mut inputs = std::mem::take(&mut *self.missing_inputs.lock());
        self.symmetry.iter().for_each(|symmetry| symmetry.add_symmetric_inputs(&mut inputs));
        inputs
    }

    /// Returns the valuation that a search has used for `views`, if it has reached them.
    pub fn find_valuation(&self, views: &[u32]) -> Option<Valuation> {
        self.valuations.read().get(&self.normalize_views(views.into())).cloned()
    }

    /// Returns what each part does in each of `actions`, as if the groups were never sorted.
    pub fn list_observations<'b>(
        &self,
        actions: impl IntoIterator<Item = &'b ProductAction>,
    ) -> Vec<Vec<(Part, Label, u32)>> {
        let mut classes = self.create_zeros();
        let mut original_parts = Vec::from_iter(0..classes.len());
        let observe_action = |action| {
            let mut observations = Vec::new();
            let observe = |part: Part, Observation { label, view }| {
                let label = self.labels[label].rename_parts(|it| original_parts[it]);
                observations.push((original_parts[part], label, view));
            };
            self.move_parts(&mut classes, action, observe).ok();
            if let Some(symmetry) = &self.symmetry {
                let width = self.groups.width;
                symmetry.sort_groups(&mut classes, |left| {
                    original_parts[left * width..][..2 * width].rotate_left(width);
                });
            }
            observations
        };
        actions.into_iter().map(observe_action).collect()
    }

    /// Returns the initial class, or the initial view, of each part.
    fn create_zeros(&self) -> PerPart {
        std::iter::repeat_n(0, self.interfaces.len()).collect()
    }

    #[inline]
    fn get_class(&self, classes: &[u32], part: Part) -> &Class {
        &self.interfaces[part].classes[classes[part] as usize]
    }

    fn iter_classes(&self, classes: &[u32]) -> impl Iterator<Item = &Class> + Clone {
        (0..classes.len()).map(|part| self.get_class(classes, part))
    }

    /// Takes the transition of `action`, and those with which the other parts follow it.
    #[inline]
    fn move_parts(
        &self,
        classes: &mut [u32],
        &ProductAction { part, transition, mut combination, .. }: &ProductAction,
        mut observe: impl FnMut(Part, Observation),
    ) -> Result<(), MissingInput> {
        let mut move_part = |classes: &mut [u32], part: Part, transition: Transition| {
            observe(part, transition.observation);
            classes[part] = transition.target;
        };
        let own = self.get_class(classes, part).transitions[transition];
        move_part(classes, part, own);
        let label = &self.labels[own.observation.label];
        let shared_label = match label {
            Label::Step { is_fault: true, .. } => Some(REMOTE_FAULT),
            Label::SharedFault(_) => Some(own.observation.label),
            _ => None,
        };
        if let Some(shared_label) = shared_label {
            for other in (0..classes.len()).filter(|&other| other != part) {
                // All parts have the same fault budget, so each has such a transition.
                let options = self.get_class(classes, other).list_transitions(shared_label);
                move_part(classes, other, options[combination % options.len()]);
                combination /= options.len();
            }
        }
        for &message in label.list_messages() {
            let missing = MissingInput { message, class: classes[message.recipient] };
            let receipt = self.find_receipt(classes, message).ok_or(missing)?;
            move_part(classes, message.recipient, receipt);
        }
        Ok(())
    }

    #[inline]
    fn find_receipt(&self, classes: &[u32], message: Message) -> Option<Transition> {
        let label = self.labels.find_id(&Label::Receive(message))?;
        self.get_class(classes, message.recipient).list_transitions(label).first().copied()
    }

    /// Returns the fairness ids for which a step of `part` counts. A message may restart a timer, so
    /// it counts for its recipient too. A step that no fair run repeats for ever counts for none.
    fn list_stepping_actors(
        &self,
        classes: &[u32],
        part: Part,
        transition: &Transition,
    ) -> PerPart {
        let sent = self.labels[transition.observation.label].list_messages();
        let first_messages =
            sent.chunk_by(|left, right| left.recipient == right.recipient).map(|it| it[0]);
        let is_recurrent = transition.is_recurrent
            && first_messages
                .clone()
                .all(|it| self.find_receipt(classes, it).is_some_and(|it| it.is_recurrent));
        let parts = first_messages.map(|it| it.recipient).chain([part]).filter(|_| is_recurrent);
        parts.map(|it| self.get_fairness_id(it)).dedup().collect()
    }

    fn normalize_views(&self, mut views: PerPart) -> PerPart {
        self.symmetry.iter().for_each(|symmetry| symmetry.sort_views(&mut views));
        views
    }

    fn evaluate_views(&self, views: PerPart) -> Result<Valuation, Halt> {
        if let Some(valuation) = self.valuations.read().get(&views) {
            return Ok(valuation.clone());
        }
        let normalized = self.normalize_views(views.clone());
        let valuation = match normalized == views {
            true => self.evaluate_rotations(views.clone())?,
            false => self.evaluate_views(normalized)?,
        };
        self.valuations.write().insert(views, valuation.clone());
        Ok(valuation)
    }

    /// Evaluates `views` with each group in each position, which must not change the result.
    fn evaluate_rotations(&self, mut views: PerPart) -> Result<Valuation, Halt> {
        let evaluate = |views: &[u32]| {
            (self.evaluate)(views)
                .map_err(|halt| Halt::finding(AUDIT, format!("a property gave `{halt}`")))
        };
        let (valuation, Groups { count, width }) = (evaluate(&views)?, self.groups);
        for _ in (1..count).filter(|_| self.is_symmetric()) {
            views[..count * width].rotate_left(width);
            if evaluate(&views)? != valuation {
                return Err(Halt::finding(AUDIT, "a property distinguishes identical keys"));
            }
        }
        Ok(valuation)
    }

    /// Sorting moves a part to another index, so identical parts then share a fairness id. That
    /// makes more runs fair, and so hides no violation.
    fn get_fairness_id(&self, part: Part) -> u32 {
        (if self.is_symmetric() { self.groups.find_template(part) } else { part }) as u32
    }

    /// Returns the fairness ids of the parts whose fair runs must take another visible step.
    fn iter_obliged_actors(&self, classes: &[u32]) -> impl Iterator<Item = u32> {
        let parts = self.iter_classes(classes).positions(|it| it.quiescence == Quiescence::None);
        parts.map(|part| self.get_fairness_id(part))
    }
}

impl Model for Product<'_> {
    type State = ProductState;
    type Action = ProductAction;

    fn initial_states(&self) -> Vec<ProductState> {
        let classes = self.create_zeros();
        vec![ProductState { classes, valuation: self.initial_valuation.clone(), is_blocked: false }]
    }

    fn actions(
        &self,
        ProductState { classes, .. }: &ProductState,
        actions: &mut Vec<ProductAction>,
    ) {
        let obliged = PerPart::from_iter(self.iter_obliged_actors(classes));
        for (part, class) in self.iter_classes(classes).enumerate() {
            for (transition, own) in class.transitions.iter().enumerate() {
                let label = own.observation.label;
                let action =
                    ProductAction { part, transition, combination: 0, role: Role::Optional(0) };
                match &self.labels[label] {
                    Label::Step { .. } | Label::Halt(_) => {
                        let ids = self.list_stepping_actors(classes, part, own).into_iter();
                        let roles = ids.filter(|id| obliged.contains(id)).map(Role::Fair);
                        let roles = roles.pad_using(1, |_| action.role);
                        actions.extend(roles.map(|role| ProductAction { role, ..action }));
                    }
                    Label::SharedFault(_) if part == 0 => {
                        let others = self.iter_classes(classes).skip(1);
                        let count = others.map(|it| it.list_transitions(label).len()).product();
                        actions.extend(
                            (0..count).map(|combination| ProductAction { combination, ..action }),
                        );
                    }
                    Label::SharedFault(_) | Label::Receive(_) | Label::RemoteFault => {}
                }
            }
        }
    }

    fn step(&self, state: &mut ProductState, action: &ProductAction) -> Result<(), Halt> {
        let classes = &mut state.classes;
        let label =
            self.get_class(classes, action.part).transitions[action.transition].observation.label;
        if let Label::Halt(key) = &self.labels[label] {
            return Err(Halt(Box::new(SearchResult::new(key.class, &key.location))));
        }
        let old_views = PerPart::from_iter(self.iter_classes(classes).map(|class| class.view));
        let mut changes_view = false;
        let observe = |part: Part, it: Observation| changes_view |= it.view != old_views[part];
        if let Err(input) = self.move_parts(classes, action, observe) {
            self.missing_inputs.lock().insert(input);
            state.is_blocked = true;
            return Ok(());
        }
        self.symmetry.iter().for_each(|symmetry| symmetry.sort_groups(classes, |_| {}));
        if changes_view {
            state.valuation =
                self.evaluate_views(self.iter_classes(classes).map(|it| it.view).collect())?;
        }
        Ok(())
    }

    fn role(&self, _: &ProductState, action: &ProductAction) -> Role {
        action.role
    }

    fn list_blocked_actors(&self, state: &ProductState, actors: &mut Vec<u32>) {
        actors.extend(self.iter_obliged_actors(&state.classes).dedup());
    }

    /// A part that can only diverge is no deadlock.
    fn is_end(&self, state: &ProductState) -> bool {
        state.valuation.is_end
            || self.iter_classes(&state.classes).any(|it| it.quiescence != Quiescence::Stuttering)
    }

    fn is_excluded(&self, state: &ProductState) -> bool {
        state.is_blocked
    }
}
