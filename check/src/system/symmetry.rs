//! Symmetry between machines that differ only in their keys.
//!
//! Each key gets a signature from all that the state holds under it. Reassigning the keys in the
//! order of their signatures gives one state, whichever machine has made which progress.

use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;
use sprag_dispatcher::{MachineId, Simulator, compute_fingerprint};

use super::actor::ActorBehavior;
use super::dispatcher::DispatcherState;
use super::pending::{Origin, PendingCommand, PendingEvent};
use super::process::Process;
use super::{ByKey, Checkable, Situation, System, Value};
use crate::reduction::Symmetry;
use crate::{Checker, Role};

impl<K, E, C, T, H, W> Checker<System<H, W>>
where
    K: Value + Eq,
    E: Value,
    C: Value,
    T: Value,
    H: Checkable<Event = (K, E), Command = (K, C), Timer = (K, T)> + ByKey<K>,
    W: Value + ByKey<K>,
{
    /// The [`symmetry`](Self::symmetry) in which any of `keys` can replace any other.
    ///
    /// No hook, actor or property may treat one of them specially, and no payload and no machine's
    /// data may hold one. The audit reports a violation that it detects.
    ///
    /// # Panics
    /// If a key is given twice, or a client's script or a stray event has no counterpart for
    /// another of the keys.
    pub fn identical_keys(mut self, keys: impl IntoIterator<Item = K>) -> Self {
        let scripts = self.model.actors.iter().map(|actor| match &actor.behavior {
            ActorBehavior::Script(events) => {
                Some((matches!(actor.role, Role::Optional(_)), events.clone()))
            }
            _ => None,
        });
        let is_guarded = |&index: &u16| {
            matches!(self.model.actors[index as usize].behavior, ActorBehavior::Guarded { .. })
        };
        let guarded_actors = (0..self.model.actors.len() as u16).filter(is_guarded).collect();
        let is_sharded = self.model.assumptions.is_sharded();
        let symmetry = KeySymmetry::new(
            keys.into_iter().collect(),
            scripts.collect(),
            guarded_actors,
            is_sharded,
        );
        for (index, key) in symmetry.keys.iter().enumerate().skip(1) {
            assert!(!symmetry.keys[..index].contains(key), "a key is given twice");
            let mut swapped = symmetry.keys.clone();
            swapped.swap(0, index);
            let rename = symmetry.create_renaming(&swapped);
            symmetry.find_counterparts(&rename);
            let strays = &self.model.faults.strays;
            for (key, event) in strays {
                let expected = compute_fingerprint(&(rename(key), event));
                assert!(
                    strays.iter().any(|stray| compute_fingerprint(stray) == expected),
                    "the keys are not identical: give each key the same strays"
                );
            }
        }
        let normalize = Box::new(move |state: &mut _| symmetry.normalize_state(state));
        self.symmetry = Some(Symmetry { normalize, is_canonical: true });
        self
    }
}

/// Whether a client is optional, and its events.
type Script<K, E> = (bool, Vec<(K, E)>);

struct KeySymmetry<K, E> {
    keys: Vec<K>,
    /// One for each actor.
    scripts: Vec<Option<Script<K, E>>>,
    /// For each actor, a number that its counterparts share.
    actor_classes: Vec<u64>,
    /// The actors of `must` and `may`. They have no state, so their pending events identify them.
    guarded_actors: Vec<u16>,
    is_sharded: bool,
}

impl<K: Value + Eq, E: Value> KeySymmetry<K, E> {
    fn new(
        keys: Vec<K>,
        scripts: Vec<Option<Script<K, E>>>,
        guarded_actors: Vec<u16>,
        is_sharded: bool,
    ) -> Self {
        let classify = |(actor, script): (usize, &Option<Script<K, E>>)| {
            let Some((is_optional, events)) = script else {
                return if guarded_actors.contains(&(actor as u16)) {
                    u64::MAX
                } else {
                    actor as u64
                };
            };
            let is_equal =
                |earlier: &&Option<_>| compute_fingerprint(earlier) == compute_fingerprint(script);
            let events =
                events.iter().map(|(key, event)| ((!keys.contains(key)).then_some(key), event));
            compute_fingerprint(&(
                is_optional,
                Vec::from_iter(events),
                scripts[..actor].iter().filter(is_equal).count(),
            ))
        };
        Self {
            actor_classes: scripts.iter().enumerate().map(classify).collect(),
            keys,
            scripts,
            guarded_actors,
            is_sharded,
        }
    }

    fn normalize_state<C: Value, T: Value, H, W>(&self, state: &mut Situation<H, W>)
    where
        H: Checkable<Event = (K, E), Command = (K, C), Timer = (K, T)> + ByKey<K>,
        W: Value + ByKey<K>,
    {
        let sign_key = |key: &K| {
            ((self.is_related(state, key), self.compute_signature(state, key)), key.clone())
        };
        let mut signed = Vec::from_iter(self.keys.iter().map(sign_key));
        signed.sort_by_key(|&(signature, _)| signature);
        // Keys with equal signatures are interchangeable, unless they are related to other keys.
        let ties = signed.chunk_by(|left, right| left.0 == right.0).map(|tie| {
            let (is_related, _) = tie[0].0;
            let keys = tie.iter().map(|(_, key)| key.clone());
            keys.permutations(tie.len()).take(if is_related { usize::MAX } else { 1 })
        });
        let mut orders =
            Vec::from_iter(ties.multi_cartesian_product().map(|groups| groups.concat()));
        if orders.len() > 1 {
            orders.sort_by_cached_key(|order| {
                let mut renamed = state.clone();
                self.rename_state(&mut renamed, order);
                compute_fingerprint(&renamed)
            });
        }
        self.rename_state(state, &orders[0]);
    }

    /// Whether a script or a pending event connects `key` to another key.
    fn is_related<C: Value, H, W>(&self, state: &Situation<H, W>, key: &K) -> bool
    where
        H: Checkable<Event = (K, E), Command = (K, C)>,
    {
        let mut events = list_processes(state).flat_map(|process| &process.events);
        let is_in_event =
            events.any(|pending @ PendingEvent { channel, event, command, .. }| match command {
                Some(it) => it.command.0 != event.0 && [&it.command.0, &event.0].contains(&key),
                None => {
                    pending.is_forwarded()
                        && (event.0 == *key || channel.source == compute_fingerprint(key))
                }
            });
        let mut scripts =
            self.scripts.iter().flatten().map(|(_, events)| events.iter().map(|it| &it.0));
        is_in_event || scripts.any(|mut keys| !keys.clone().all_equal() && keys.contains(key))
    }

    fn compute_signature<C: Value, T: Value, H, W>(&self, state: &Situation<H, W>, key: &K) -> u64
    where
        H: Checkable<Event = (K, E), Command = (K, C), Timer = (K, T)> + ByKey<K>,
        W: ByKey<K>,
    {
        let scripts = self.scripts.iter().zip(&self.actor_classes).zip(&state.script_positions);
        let scripts = scripts.filter_map(|((script, class), position)| {
            let first_index = script.as_ref()?.1.iter().position(|(it, _)| it == key)?;
            Some(compute_fingerprint(&(class, first_index, position)))
        });
        let processes =
            SmallVec::<_, 2>::from_iter(list_processes(state).map(|it| self.sign_process(it, key)));
        compute_fingerprint(&(
            state.world.get_by_key(key),
            scripts.fold(0, u64::wrapping_add),
            processes,
        ))
    }

    fn sign_process<C: Value, T: Value, H>(&self, process: &Process<H>, key: &K) -> u64
    where
        H: Checkable<Event = (K, E), Command = (K, C), Timer = (K, T)> + ByKey<K>,
    {
        let Process { dispatcher, commands, events, keeps_send_order } = process;
        // The shards' queues have no order among each other.
        let follow_ups = dispatcher.iter_follow_ups().enumerate().filter(|(_, it)| it.0 == *key);
        let follow_ups = Vec::from_iter(
            follow_ups.map(|(index, it)| ((!self.is_sharded).then_some(index), &it.1)),
        );
        let first_timer = dispatcher.timers.timers.iter().position(|timer| timer.key.0 == *key);
        let sign_command = |it: &PendingCommand<(K, C)>| {
            let flags = (it.service, it.order, it.stage, it.is_started);
            compute_fingerprint(&(&it.command.1, it.issuer.map(|id| id.incarnation), flags))
        };
        let own_commands = commands.iter().enumerate().filter(|(_, it)| it.command.0 == *key);
        let own_commands = own_commands.map(|(index, it)| {
            let earlier =
                commands[..index].iter().filter(|other| other.get_queue_id() == it.get_queue_id());
            compute_fingerprint(&(earlier.count(), sign_command(it)))
        });
        let own_events =
            events.iter().enumerate().filter(|(_, it)| it.event.0 == *key).map(|(index, it)| {
                let earlier = events[..index]
                    .iter()
                    .filter(|other| *keeps_send_order || other.channel == it.channel);
                let sender = match it.channel.origin {
                    Origin::Actor(actor) => self.actor_classes[actor as usize],
                    origin => compute_fingerprint(&origin),
                };
                let earlier = Vec::from_iter(earlier.map(|other| &other.event.1));
                let binding =
                    (it.issuer.map(|id| id.incarnation), it.command.as_ref().map(sign_command));
                compute_fingerprint(&(
                    sender,
                    it.channel.is_private,
                    earlier,
                    &it.event.1,
                    binding,
                    it.status,
                ))
            });
        let pending = own_commands.chain(own_events).fold(0, u64::wrapping_add);
        compute_fingerprint(&(
            dispatcher.simulator.handler().get_by_key(key),
            follow_ups,
            first_timer,
            pending,
        ))
    }

    /// Gives the keys in `order` the names that the keys have in their given order.
    fn rename_state<C: Value, T: Value, H, W>(&self, state: &mut Situation<H, W>, order: &[K])
    where
        H: Checkable<Event = (K, E), Command = (K, C), Timer = (K, T)> + ByKey<K>,
        W: Value + ByKey<K>,
    {
        let rename = self.create_renaming(order);
        let counterparts = self.find_counterparts(&rename);
        let rename_fingerprint = |fingerprint| {
            let index = order.iter().position(|key| compute_fingerprint(key) == fingerprint);
            index.map_or(fingerprint, |index| compute_fingerprint(&self.keys[index]))
        };
        for process in [&mut state.process].into_iter().chain(state.saved.as_deref_mut()) {
            if order != self.keys {
                process.dispatcher = Arc::new(rename_dispatcher(
                    &process.dispatcher,
                    &rename,
                    &rename_fingerprint,
                    self.is_sharded,
                ));
            }
            let rename_command = |it: PendingCommand<(K, C)>| {
                it.update_fields(|it| it.command.0 = rename(&it.command.0))
            };
            process.edit_commands(|command| Some(rename_command(command)));
            process.map_issuers(|id| MachineId {
                key_fingerprint: rename_fingerprint(id.key_fingerprint),
                ..id
            });
            for PendingEvent { channel, event, command, .. } in &mut process.events {
                (event.0, *command) = (rename(&event.0), command.take().map(rename_command));
                (channel.source, channel.target) =
                    (rename_fingerprint(channel.source), rename_fingerprint(channel.target));
                if let Origin::Actor(actor) = &mut channel.origin {
                    *actor = counterparts[*actor as usize] as u16;
                }
            }
        }
        let sign_actor = |&actor: &u16| {
            let sign_process = |process: &Process<H>| {
                let events =
                    process.events.iter().filter(|it| it.channel.origin == Origin::Actor(actor));
                let events = events.sorted_by_key(|it| (it.channel.is_private, it.channel.target));
                compute_fingerprint(&Vec::from_iter(events.map(|it| (&it.event, it.status))))
            };
            Vec::from_iter(list_processes(state).map(sign_process))
        };
        let actor_order =
            Vec::from_iter(self.guarded_actors.iter().copied().sorted_by_cached_key(sign_actor));
        for process in [&mut state.process].into_iter().chain(state.saved.as_deref_mut()) {
            for event in &mut process.events {
                if let Origin::Actor(actor) = &mut event.channel.origin {
                    *actor = actor_order
                        .iter()
                        .position(|it| it == actor)
                        .map_or(*actor, |it| self.guarded_actors[it]);
                }
            }
            process.reassign_channels();
        }
        for (actor, position) in state.script_positions.clone().into_iter().enumerate() {
            state.script_positions[counterparts[actor]] = position;
        }
        state.world = state.world.clone().map_keys(&rename);
    }

    fn create_renaming(&self, order: &[K]) -> impl Fn(&K) -> K {
        move |key| {
            order.iter().position(|it| it == key).map_or(key, |index| &self.keys[index]).clone()
        }
    }

    /// Returns for each actor the one that has its script once the keys are renamed.
    fn find_counterparts(&self, rename: &impl Fn(&K) -> K) -> Vec<usize> {
        let mut unassigned =
            Vec::from_iter(self.scripts.iter().map(|it| it.as_ref().map(compute_fingerprint)));
        let find_counterpart = |(actor, script): (usize, &Option<Script<K, E>>)| {
            let Some((is_optional, events)) = script else { return actor };
            let events = Vec::from_iter(events.iter().map(|(key, event)| (rename(key), event)));
            let expected = compute_fingerprint(&(is_optional, events));
            let found =
                unassigned.iter_mut().position(|it| it.take_if(|it| *it == expected).is_some());
            found.expect("the keys are not identical: give each key clients with the same scripts")
        };
        self.scripts.iter().enumerate().map(find_counterpart).collect()
    }
}

fn list_processes<H: Checkable, W>(state: &Situation<H, W>) -> impl Iterator<Item = &Process<H>> {
    [&state.process].into_iter().chain(state.saved.as_deref())
}

/// The result is only hashed and shown to properties, and never stepped by the checker.
fn rename_dispatcher<K: Value, E: Value, T, H>(
    original: &DispatcherState<H>,
    rename: &impl Fn(&K) -> K,
    rename_shard: &impl Fn(u64) -> u64,
    is_sharded: bool,
) -> DispatcherState<H>
where
    H: Checkable<Event = (K, E), Timer = (K, T)> + ByKey<K>,
{
    let mut dispatcher = original.clone();
    let mut snapshot = dispatcher.simulator.into_snapshot();
    snapshot.handler = snapshot.handler.map_keys(rename);
    for timer in &mut snapshot.timers {
        (timer.key.0, timer.event.0) = (rename(&timer.key.0), rename(&timer.event.0));
    }
    for timer in &mut dispatcher.timers.timers {
        (timer.key.0, timer.event.0, timer.shard) =
            (rename(&timer.key.0), rename(&timer.event.0), rename_shard(timer.shard));
    }
    snapshot.queue.iter_mut().for_each(|(key, _)| *key = rename(key));
    if is_sharded {
        snapshot.queue.sort_by_key(|(key, _)| compute_fingerprint(key));
    }
    let follow_ups = snapshot.queue.split_off(original.get_round_events().len());
    dispatcher.simulator = Simulator::restore(snapshot);
    let core = dispatcher.simulator.get_core_mut();
    core.begin_round(|_| {});
    core.get_follow_ups_mut().extend(follow_ups);
    if original.simulator.is_stopped() {
        core.request_stop();
    }
    dispatcher
}
