//! The part of a system that a crash affects: the dispatcher, its input and its commands.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use derive_where::derive_where;
use prefetch_index::prefetch_index;
use smallvec::SmallVec;
use sprag_dispatcher::{Cancellation, Handler, MachineId, compute_fingerprint};

use super::Checkable;
use super::dispatcher::DispatcherState;
use super::pending::{Channel, PendingCommand, PendingEvent, Stage};

pub(super) type EventOf<H> = PendingEvent<<H as Handler>::Event, <H as Handler>::Command>;

#[derive_where(Clone; H: Checkable)]
pub(super) struct Process<H: Handler> {
    /// Shared by the many states that differ only outside it.
    pub dispatcher: Arc<DispatcherState<H>>,
    /// By queue id, and then by age.
    pub commands: Vec<PendingCommand<H::Command>>,
    /// By channel unless `keeps_send_order`, and then by age.
    pub events: Vec<EventOf<H>>,
    /// Whether the order of sends from different senders matters, as it does to `run_to_idle`.
    pub keeps_send_order: bool,
}

impl<H: Checkable> Process<H> {
    pub fn prefetch_memory(&self) {
        prefetch_index(std::slice::from_ref(&*self.dispatcher), 0);
        let per_cache_line = (64 / size_of::<PendingCommand<H::Command>>()).max(1);
        for index in (0..=self.commands.len()).step_by(per_cache_line) {
            prefetch_index(&self.commands, index);
        }
    }

    #[inline]
    pub fn insert_command(&mut self, command: PendingCommand<H::Command>) {
        let index = self.commands.partition_point(|it| it.get_queue_id() <= command.get_queue_id());
        self.commands.insert(index, command);
    }

    /// Replaces each command by the result of `edit`, or removes it.
    pub fn edit_commands(
        &mut self,
        edit: impl FnMut(PendingCommand<H::Command>) -> Option<PendingCommand<H::Command>>,
    ) {
        self.commands = std::mem::take(&mut self.commands).into_iter().filter_map(edit).collect();
        self.commands.sort_by_key(PendingCommand::get_queue_id);
    }

    /// Whether the command at `index` is the first of its queue.
    #[inline]
    pub fn is_next_command(&self, index: usize) -> bool {
        index == 0 || self.commands[index - 1].get_queue_id() != self.commands[index].get_queue_id()
    }

    pub fn insert_event(&mut self, event: EventOf<H>) {
        let precedes = |it: &EventOf<H>| self.keeps_send_order || it.channel <= event.channel;
        self.events.insert(self.events.partition_point(precedes), event);
    }

    /// Inserts the events of one turn into channels that no other event shares.
    pub fn insert_private_events(&mut self, events: SmallVec<EventOf<H>, 2>) {
        let contents = SmallVec::<_, 2>::from_iter(
            events
                .iter()
                .map(|it| (&it.event, it.command.as_ref().map(|pending| &pending.command))),
        );
        let mut source = compute_fingerprint(contents.as_slice());
        drop(contents);
        // Equal single events are interchangeable, but two equal sequences can interleave.
        while events.len() > 1 && self.events.iter().any(|it| it.channel.source == source) {
            source = source.wrapping_add(1);
        }
        for event in events {
            self.insert_event(PendingEvent {
                channel: Channel { source, is_private: true, ..event.channel },
                ..event
            });
        }
    }

    /// Derives the id of each private channel from the events that remain in it, and sorts again.
    pub fn reassign_channels(&mut self) {
        let mut events = std::mem::take(&mut self.events);
        while let Some(&PendingEvent { channel, .. }) = events.first() {
            let is_member =
                |it: &mut EventOf<H>| Channel { target: channel.target, ..it.channel } == channel;
            match channel.is_private {
                true => self.insert_private_events(events.extract_if(.., is_member).collect()),
                false => self.insert_event(events.remove(0)),
            }
        }
    }

    /// Whether no earlier event of its channel or of a restored queue precedes the one at `index`.
    pub fn is_next_event(&self, index: usize) -> bool {
        let PendingEvent { channel, status, .. } = &self.events[index];
        status.hold.is_none()
            && self.events[..index].iter().rev().all(|earlier| earlier.channel != *channel)
            && self.events.iter().all(|other| !other.precedes(channel.target, status.rank))
    }

    pub fn has_restored_events(&self) -> bool {
        self.events.iter().any(|event| event.status.rank.is_some())
    }

    /// Marks the commands that `cancellation` selects, and drops their responses.
    pub fn apply_cancellation(
        &mut self,
        cancellation: &Cancellation<H::Command>,
        is_sharded: bool,
    ) {
        let is_selected = |it: &PendingCommand<_>| {
            cancellation.selects_command(&it.command, it.issuer.map(|id| id.incarnation))
        };
        self.edit_commands(|command| match command.stage {
            _ if !is_selected(&command) => Some(command),
            Stage::Performed => None,
            _ => Some(command.update_fields(|it| it.stage = Stage::Cancelled)),
        });
        self.events.retain_mut(|event| {
            let Some(command) = event.command.take_if(|it| is_selected(it)) else { return true };
            event.command = Some(command.update_fields(|it| it.stage = Stage::Cancelled));
            // A response that has already been passed to another shard is not dropped.
            is_sharded && event.issuer.is_none()
        });
    }

    /// Removes the cancelled commands that cannot have started, because others precede them.
    pub fn remove_unstarted_cancelled(&mut self) {
        for index in (0..self.commands.len()).rev() {
            let command = &self.commands[index];
            if command.stage == Stage::Cancelled
                && command.is_ordered()
                && !self.is_next_command(index)
            {
                self.commands.remove(index);
            }
        }
    }

    /// Replaces the id of each issuer by the result of `convert`.
    pub fn map_issuers(&mut self, convert: impl Fn(MachineId) -> MachineId) {
        let convert_command = |command: PendingCommand<_>| {
            command.update_fields(|it| it.issuer = it.issuer.map(&convert))
        };
        self.edit_commands(|command| Some(convert_command(command)));
        for event in &mut self.events {
            event.issuer = event.issuer.map(&convert);
            event.command = event.command.take().map(convert_command);
        }
    }
}

impl<H: Checkable> Hash for Process<H> {
    #[inline(always)]
    fn hash<S: Hasher>(&self, hasher: &mut S) {
        // These are fingerprints already, so any step that depends on their order mixes them.
        let mix = |sum: u64, command: &PendingCommand<_>| {
            sum.rotate_left(23).wrapping_mul(5).wrapping_add(command.get_fingerprint())
        };
        hasher.write_u64(
            self.commands.iter().fold(self.dispatcher.get_fingerprints().behaviour, mix),
        );
        hasher.write_u64(if self.events.is_empty() {
            0
        } else {
            compute_fingerprint(&self.events)
        });
    }
}

impl<H: Checkable<Event: PartialEq, Command: PartialEq> + PartialEq> PartialEq for Process<H> {
    fn eq(&self, other: &Self) -> bool {
        self.dispatcher == other.dispatcher
            && self.commands == other.commands
            && self.events == other.events
    }
}
