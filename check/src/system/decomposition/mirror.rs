//! A part that is declared identical to an explored one.
//!
//! It repeats some paths of its template. That gives it a real state for each view, from which the
//! states for the properties are assembled, and it audits the declaration.

use hashbrown::HashMap;
use itertools::Itertools;

use super::explorer::Explorer;
use super::part::{Outcome, PartSystem};
use super::partition::Partition;
use super::{Inconclusive, KeyedHandler, KeyedWorld};
use crate::composition::{Label, Move, Part};
use crate::limits::Deadline;
use crate::model::StepCache;
use crate::{Situation, SystemAction};

/// The first nodes of the template, and a sample of the rest, are audited.
const AUDITED_PREFIX_LENGTH: u32 = 1024;
const AUDITED_INTERVAL: u32 = 256;

pub(super) struct Mirror<H: KeyedHandler, W> {
    system: PartSystem<H, W>,
    /// The counterparts of some of the template's nodes.
    states: HashMap<u32, Situation<H, W>>,
    /// The index of the template's view, by the fingerprint of its counterpart.
    pub view_indices: HashMap<u64, u32>,
    /// The number of the template's nodes at the last copy.
    node_count: u32,
}

impl<H: KeyedHandler, W: KeyedWorld<H>> Mirror<H, W> {
    pub fn new(partition: &Partition<'_, H, W>, part: Part) -> Self {
        let system = PartSystem::new(partition, part);
        let states = HashMap::from([(0, system.system.create_initial_state(false))]);
        Self { system, states, view_indices: HashMap::new(), node_count: 0 }
    }

    /// Returns the counterpart of a `node` that is the first with its view.
    pub fn get_state(&self, node: u32) -> &Situation<H, W> {
        &self.states[&node]
    }

    /// Finds the counterparts of the template's new views and of a sample of its other new nodes, and
    /// compares their actions.
    pub fn copy_nodes(
        &mut self,
        partition: &mut Partition<'_, H, W>,
        template: &Explorer<H, W>,
        deadline: Deadline,
    ) -> Result<(), Inconclusive> {
        let node_count = template.graph.nodes.len() as u32;
        let is_selected = |&node: &u32| {
            let has_new_view = template.views[template.graph.get_node(node).view as usize] == node;
            has_new_view || node < AUDITED_PREFIX_LENGTH || node.is_multiple_of(AUDITED_INTERVAL)
        };
        for node in
            (std::mem::replace(&mut self.node_count, node_count)..node_count).filter(is_selected)
        {
            deadline.check_time()?;
            self.copy_node(partition, template, node)?;
            let list_signatures = |system: &PartSystem<H, W>, state| {
                let rename = partition.groups.create_template_swap(system.part);
                let sign_action = |action: SystemAction| {
                    let signature = partition.compute_signature(&system.system, state, &action);
                    (
                        signature.map(|it| it.rename_parts(rename)),
                        action.role.get_fair_actor().map(|it| it.is_strong),
                    )
                };
                system.list_actions(state).into_iter().map(sign_action).sorted()
            };
            let expected = list_signatures(&template.system, template.get_state(node));
            if !expected.eq(list_signatures(&self.system, &self.states[&node])) {
                return Err(self.report_difference(partition, "can take other steps"));
            }
        }
        Ok(())
    }

    fn copy_node(
        &mut self,
        partition: &mut Partition<'_, H, W>,
        template: &Explorer<H, W>,
        node: u32,
    ) -> Result<(), Inconclusive> {
        let get_origin = |node| {
            template.graph.get_node(node).origin.filter(|_| !self.states.contains_key(&node))
        };
        let path =
            Vec::from_iter(std::iter::successors(get_origin(node), |it| get_origin(it.source)));
        for step in path.into_iter().rev() {
            let state = self.repeat_move(partition, template, step)?;
            let state =
                state.ok_or_else(|| self.report_difference(partition, "reacts differently"))?;
            self.states.insert(step.target, state);
        }
        let (expected, view_count) =
            (template.graph.get_node(node).view, self.view_indices.len() as u32);
        let view = self.system.compute_view(partition, &self.states[&node])?;
        match *self.view_indices.entry(view).or_insert(view_count) == expected {
            true => Ok(()),
            false => Err(self.report_difference(partition, "has other views")),
        }
    }

    /// Returns the counterpart of the target of `step`, if this part has such a move.
    fn repeat_move(
        &self,
        partition: &mut Partition<'_, H, W>,
        template: &Explorer<H, W>,
        step: Move,
    ) -> Result<Option<Situation<H, W>>, Inconclusive> {
        let (system, source) = (&self.system, &self.states[&step.source]);
        let rename = partition.groups.create_template_swap(system.part);
        let expected_label = match partition.labels[step.label].rename_parts(rename) {
            Label::Receive(message) => return system.receive_message(partition, source, message),
            Label::RemoteFault => return Ok(system.apply_remote_fault(source)),
            label => label,
        };
        let Some((signature, earlier_count)) = template.compute_signature(partition, step) else {
            return Ok(None);
        };
        let expected = Some(signature.rename_parts(rename));
        let is_counterpart =
            |it: &_| partition.compute_signature(&system.system, source, it) == expected;
        let Some(action) =
            system.list_actions(source).into_iter().filter(is_counterpart).nth(earlier_count)
        else {
            return Ok(None);
        };
        let mut successor = source.clone();
        let outcome =
            system.take_action(source, &action, &mut successor, &mut StepCache::default())?;
        let Outcome::Moved(_, sent) = outcome else { return Ok(None) };
        Ok((system.create_label(partition, &action, sent)? == expected_label).then_some(successor))
    }

    fn report_difference(&self, partition: &Partition<'_, H, W>, difference: &str) -> Inconclusive {
        let part = self.system.part;
        let [key, template] =
            [part, partition.groups.find_template(part)].map(|it| partition.get_key(it));
        Inconclusive(format!("{key:?} is declared identical to {template:?}, but {difference}"))
    }
}
