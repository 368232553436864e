//! Identifies the same step in a part, in an identical part and in the whole system.

use std::hash::Hash;

use sprag_dispatcher::compute_fingerprint;

use super::super::action::{ActionKind, SnapshotMark};
use super::super::actor::ActorBehavior;
use super::super::pending::{Origin, PendingCommand, PendingEvent};
use super::partition::{Partition, identify_recipient};
use super::{KeyedHandler, KeyedWorld};
use crate::composition::Part;
use crate::{Situation, System, SystemAction};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Signature {
    /// The part that takes the step, and that of the key in its event. A crash has neither.
    pub parts: Option<[Part; 2]>,
    /// The fingerprint of all else.
    content: u64,
    /// Whether it is a crash or prepares one, which pauses every part.
    pub is_barrier: bool,
}

impl Signature {
    pub fn rename_parts(self, rename: impl Fn(Part) -> Part) -> Self {
        Self { parts: self.parts.map(|parts| parts.map(rename)), ..self }
    }
}

impl<H: KeyedHandler, W: KeyedWorld<H>> Partition<'_, H, W> {
    /// `system` is the whole or a part. Returns `None` for an action that no part has.
    pub fn compute_signature(
        &self,
        system: &System<H, W>,
        state: &Situation<H, W>,
        action: &SystemAction,
    ) -> Option<Signature> {
        let (process, index) = (&state.process, action.index as usize);
        let (parts, content) = match action.kind {
            // The whole system has an event from another key as a follow-up.
            ActionKind::DeliverFollowUp { .. } => {
                let event = process.dispatcher.iter_follow_ups().nth(index)?;
                let details = (ActionKind::DeliverEvent(action.fault()), false, None::<u64>);
                self.sign_event(event, Origin::Handler, details)?
            }
            ActionKind::DeliverEvent(_)
            | ActionKind::Overtake
            | ActionKind::DiscardEvent
            | ActionKind::ReleaseEvent
            | ActionKind::Mark(SnapshotMark::Unsent | SnapshotMark::Arrived(_)) => {
                let PendingEvent { event, channel, command, .. } = &process.events[index];
                let details = (action.kind, channel.is_private, command.as_ref().map(sign_command));
                self.sign_event(event, channel.origin, details)?
            }
            ActionKind::FireTimer(_)
            | ActionKind::SkipPeriod
            | ActionKind::Mark(SnapshotMark::Overdue) => self.sign_event(
                &process.dispatcher.timers.timers[index].event,
                Origin::Timer,
                action.kind,
            )?,
            ActionKind::SendStray => {
                self.sign_event(&system.faults.strays[index], Origin::Outside, action.kind)?
            }
            ActionKind::Send => {
                let ActorBehavior::Script(events) = &system.actors[index].behavior else {
                    return None;
                };
                let event = &events[state.script_positions[index] as usize];
                self.sign_event(event, Origin::Actor(index as u16), action.kind)?
            }
            ActionKind::Act => {
                let part = (0..self.count_parts())
                    .find(|&it| self.has_actor(it, &system.actors[index]))?;
                (
                    [part; 2],
                    compute_fingerprint(&(
                        action.kind,
                        self.rank_actor(part, index),
                        action.outcome,
                    )),
                )
            }
            ActionKind::Perform
            | ActionKind::AbandonCommand
            | ActionKind::InjectIntoCommand(_)
            | ActionKind::Mark(SnapshotMark::Started) => {
                let pending = &process.commands[index];
                let content =
                    compute_fingerprint(&(action.kind, sign_command(pending), action.outcome));
                ([self.find_part(compute_fingerprint(&pending.command.0))?; 2], content)
            }
            ActionKind::ExpireMachine => {
                let id = process.dispatcher.machines[index].0;
                let content = compute_fingerprint(&(action.kind, id.incarnation.erase_serial()));
                ([self.find_part(id.key_fingerprint)?; 2], content)
            }
            ActionKind::Crash | ActionKind::Save | ActionKind::RollBack { .. } => {
                let content = compute_fingerprint(&(action.kind, action.outcome));
                return Some(Signature { parts: None, content, is_barrier: true });
            }
            ActionKind::EndRound => return None,
        };
        Some(Signature {
            parts: Some(parts),
            content,
            is_barrier: matches!(action.kind, ActionKind::Mark(_)),
        })
    }

    fn sign_event(
        &self,
        event: &H::Event,
        origin: Origin,
        details: impl Hash,
    ) -> Option<([Part; 2], u64)> {
        let part = self.find_part(identify_recipient::<H>(event))?;
        let sender = match origin {
            Origin::Actor(actor) => Ok(self.rank_actor(part, actor.into())),
            _ => Err(origin),
        };
        let content = compute_fingerprint(&(&event.1, sender, details));
        Some(([part, self.find_part(compute_fingerprint(&event.0))?], content))
    }

    /// Returns the kind of the actor at `index`, and the number of earlier ones of that kind in `part`.
    fn rank_actor(&self, part: Part, index: usize) -> (impl Hash, usize) {
        let get_kind = |index: usize| std::mem::discriminant(&self.system.actors[index].behavior);
        let is_counted = |&it: &usize| {
            get_kind(it) == get_kind(index) && self.has_actor(part, &self.system.actors[it])
        };
        (get_kind(index), (0..index).filter(is_counted).count())
    }
}

/// Returns the fingerprint of all but the key of a command.
fn sign_command<K, C: Hash>(pending: &PendingCommand<(K, C)>) -> u64 {
    let PendingCommand { command: (_, command), service, stage, issuer, .. } = pending;
    compute_fingerprint(&(
        command,
        service,
        stage,
        pending.is_ordered(),
        issuer.map(|id| id.incarnation),
    ))
}
