//! The minimal automaton of one part: all that the other parts and the properties can observe of it.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use sprag_dispatcher::compute_fingerprint;

use super::{LabelId, Labels, Observation, Part, Quiescence};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Transition {
    pub observation: Observation,
    pub target: u32,
    /// Whether a fair run of the part can take it infinitely often.
    pub is_recurrent: bool,
}

/// A state of an automaton or of an interface.
#[derive(Clone, Hash)]
pub(super) struct Class {
    pub view: u32,
    /// The greatest among its nodes.
    pub quiescence: Quiescence,
    /// Identifies the set of the messages that it has received. States that differ in it get other
    /// messages next, so merging them would make the part explore inputs that it never gets.
    pub input_set: u32,
    /// Sorted.
    pub transitions: Vec<Transition>,
}

impl Class {
    /// Returns the transitions with `label`: one for each view that it can lead to.
    #[inline]
    pub fn list_transitions(&self, label: LabelId) -> &[Transition] {
        let rest = &self.transitions
            [self.transitions.partition_point(|it| it.observation.label < label)..];
        &rest[..rest.iter().take_while(|it| it.observation.label == label).count()]
    }

    fn map_targets(&self, convert: impl Fn(u32) -> u32) -> Self {
        let transitions =
            self.transitions.iter().map(|&it| Transition { target: convert(it.target), ..it });
        Self { transitions: transitions.collect(), ..*self }
    }
}

/// Class 0 is the initial one.
#[derive(Clone)]
pub(crate) struct Interface {
    pub(super) classes: Vec<Class>,
}

impl Interface {
    /// Merges the `states` that no sequence of observations distinguishes, by Moore's algorithm.
    /// Also returns the states of each class.
    pub(super) fn merge_equivalent(states: &[Class]) -> (Self, Vec<Vec<u32>>) {
        let (mut class_indices, mut class_count) = (vec![0; states.len()], 0);
        let convert_state = |state: &Class, class_indices: &[u32]| {
            state.map_targets(|target| class_indices[target as usize])
        };
        loop {
            let mut signatures = IndexSet::<u64, RandomState>::default();
            let classify_state = |state| {
                let signature = compute_fingerprint(&convert_state(state, &class_indices));
                signatures.insert_full(signature).0 as u32
            };
            class_indices = states.iter().map(classify_state).collect();
            if std::mem::replace(&mut class_count, signatures.len()) == signatures.len() {
                break;
            }
        }
        let mut members = vec![Vec::new(); class_count];
        (0..).zip(&class_indices).for_each(|(state, &class)| members[class as usize].push(state));
        let classes =
            members.iter().map(|it| convert_state(&states[it[0] as usize], &class_indices));
        (Self { classes: classes.collect() }, members)
    }

    /// Returns the interface of an identical part. Its classes keep their indices.
    pub fn rename_parts(&self, labels: &mut Labels, rename: impl Fn(Part) -> Part) -> Self {
        let mut renamed = self.clone();
        for Class { transitions, .. } in &mut renamed.classes {
            for label in transitions.iter_mut().map(|it| &mut it.observation.label) {
                *label = labels.intern_label(labels[*label].rename_parts(&rename));
            }
            transitions.sort_unstable();
        }
        renamed
    }

    /// Returns for each class the one that it becomes under `rename`, or `None` if the interface
    /// treats the renamed parts differently.
    pub(super) fn find_automorphism(
        &self,
        labels: &Labels,
        rename: impl Fn(Part) -> Part,
    ) -> Option<Vec<u32>> {
        let (mut images, mut pending) = (vec![None; self.classes.len()], vec![(0, 0)]);
        while let Some((index, image_index)) = pending.pop() {
            match images[index as usize].replace(image_index) {
                Some(known) if known == image_index => continue,
                Some(_) => return None,
                None => {}
            }
            let [class, image] = [index, image_index].map(|it| &self.classes[it as usize]);
            if class.quiescence != image.quiescence
                || class.transitions.len() != image.transitions.len()
            {
                return None;
            }
            for &Transition { observation, target, is_recurrent } in &class.transitions {
                let label = labels.find_id(&labels[observation.label].rename_parts(&rename))?;
                let is_counterpart = |it: &&Transition| {
                    it.observation.view == observation.view && it.is_recurrent == is_recurrent
                };
                pending.push((
                    target,
                    image.list_transitions(label).iter().find(is_counterpart)?.target,
                ));
            }
        }
        images.into_iter().collect()
    }
}
