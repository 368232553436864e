//! Many machines of one table, each under its own key.

mod config;
mod error;
mod finished;
mod handler;
mod index;
mod machines;
mod outbox;
mod own_timers;
mod scope;
mod shared;
mod step;
#[cfg(feature = "serde")]
mod stored;

use std::borrow::BorrowMut;
use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use sprag_fsm::{Lifecycle, StateTimeout, Table};

pub(super) use self::config::{CreateData, MachineConfig};
pub use self::error::KeyedError;
use self::finished::FinishedMachines;
pub(super) use self::machines::{Instance, MachineMap};
pub use self::outbox::KeyedOutbox;
pub(super) use self::outbox::SharedOutbox;
use self::own_timers::OwnTimers;
pub(super) use self::scope::StepScope;
#[cfg(feature = "serde")]
pub(super) use self::stored::{SavedMachines, Sequence, borrow_saved};
use crate::fingerprint::hash_unordered;

/// A handler that holds a machine for each key. It creates one on its first event and retires it
/// at a final state.
///
/// Its events are `(key, event)` and its commands `(key, command)`. The machines' context is a
/// [`KeyedOutbox`], through which they send to each other. `T` is that outbox's type of timer key.
///
/// ```
/// use sprag_dispatcher::{Keyed, KeyedOutbox, Simulator};
/// use sprag_fsm::{Event, State, table};
///
/// #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
/// enum Stage { New, Running, Done }
/// #[derive(Debug, Event)]
/// enum Leg { Baton, Arrived }
/// #[derive(Default)]
/// struct Runner;
///
/// table! {
///     static RELAY: Table<Runner>;
///     type State = Stage;
///     type Event = Leg;
///     type Context<'a> = KeyedOutbox<'a, u32, Leg, &'static str>;
///
///     initial New;
///     final Done;
///
///     New     + Baton   => Running : cx.command("cheer");
///     Running + Arrived => Done    : hand_over;
/// }
///
/// fn hand_over(_: &mut Runner, out: &mut KeyedOutbox<u32, Leg, &str>) {
///     out.send_to(out.key() + 1, Leg::Baton);
/// }
///
/// let mut simulator = Simulator::new(Keyed::new(&RELAY));
/// simulator.send((1, Leg::Baton));
/// simulator.send((1, Leg::Arrived));
/// simulator.drain().unwrap();
///
/// assert_eq!(simulator.commands(), [(1, "cheer"), (2, "cheer")]);
/// assert_eq!(simulator.handler().state(&1), None);
/// assert_eq!(simulator.handler().state(&2), Some(Stage::Running));
/// ```
///
/// A machine whose first event is refused or ignored is not kept, so stray events, and late ones
/// for machines that have retired, leave nothing behind. If a final state has rows, a machine that
/// reaches it is [retained](Self::retain_finished) for a time, so that they handle its late events.
#[derive(Clone)]
pub struct Keyed<K, L: Lifecycle, T = StateTimeout> {
    pub(super) config: MachineConfig<K, L>,
    pub(super) machines: MachineMap<K, L>,
    quarantined: MachineMap<K, L>,
    finished: FinishedMachines<K, L>,
    own_timers: OwnTimers<K, T>,
    /// The number of machines created, whose low bits are the next machine's serial number.
    created_count: u64,
}

impl<K, L, E, C, T> Keyed<K, L, T>
where
    K: Clone + Eq + Hash + 'static,
    L: for<'a> Lifecycle<Context<'a> = KeyedOutbox<'a, K, E, C, T>>,
    E: 'static,
    C: 'static,
    T: Clone + Eq + Hash + 'static,
{
    /// Creates an empty collection, whose machines start with default data.
    pub fn new(table: &'static Table<L>) -> Self
    where
        L: Default,
    {
        Self::with(table, |_| L::default())
    }

    /// Creates an empty collection, whose machines start with the data that `create` returns for
    /// their key.
    pub fn with(
        table: &'static Table<L>,
        create: impl Fn(&K) -> L + Send + Sync + 'static,
    ) -> Self {
        Self::from_config(MachineConfig::new(table, Some(Arc::new(create))), 0)
    }
}

impl<K: Clone + Eq + Hash, L: Lifecycle, T: Clone + Eq + Hash> Keyed<K, L, T> {
    pub(super) fn from_config(config: MachineConfig<K, L>, created_count: u64) -> Self {
        Self {
            config,
            machines: MachineMap::default(),
            quarantined: MachineMap::default(),
            finished: FinishedMachines::new(),
            own_timers: OwnTimers::new(),
            created_count,
        }
    }

    /// Keeps machines in their final states, where they can be read and get late events. The
    /// collection then only grows.
    #[must_use]
    pub fn keep_finished(mut self) -> Self {
        self.config.retention = None;
        self
    }

    /// Sets how long after it finishes a machine still receives the events for which its final
    /// state has a row. The default is 10 minutes.
    #[must_use]
    pub fn retain_finished(mut self, retention: Duration) -> Self {
        self.config.retention = Some(retention);
        self
    }

    /// When a hook panics, quarantines its machine and continues with the others. The panic, and
    /// each later event for that key, is a [warning](crate::Handler::format_warning).
    #[must_use]
    pub fn set_aside_on_panic(mut self) -> Self {
        self.config.quarantines_on_panic = true;
        self.config.catches_panics = true;
        self
    }

    /// The table that the machines follow.
    pub fn table(&self) -> &'static Table<L> {
        self.config.table
    }

    /// The number of machines, not counting quarantined or retained ones.
    pub fn len(&self) -> usize {
        self.machines.len()
    }

    /// Whether [`len`](Self::len) is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The state of the machine `key`.
    pub fn state(&self, key: &K) -> Option<L::State> {
        self.machines.get(key).map(|machine| machine.state)
    }

    /// The data of the machine `key`.
    pub fn data(&self, key: &K) -> Option<&L> {
        self.machines.get(key).map(|machine| &machine.data)
    }

    /// Each machine's key, state and data.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, L::State, &L)> {
        self.machines.iter().map(|(key, machine)| (key, machine.state, &machine.data))
    }

    /// Returns the final state and the data of the machine `key`, if it is
    /// [retained](Self::retain_finished). An expired machine stays until another is created or
    /// finishes.
    pub fn get_finished(&self, key: &K) -> Option<(L::State, &L)> {
        self.finished.get(key).map(|(machine, _)| (machine.state, &machine.data))
    }

    /// Returns the number of [retained](Self::retain_finished) machines.
    pub fn count_finished(&self) -> usize {
        self.finished.len()
    }

    /// The quarantined machines, as their panics left them.
    pub fn set_aside(&self) -> impl ExactSizeIterator<Item = (&K, L::State, &L)> {
        self.quarantined.iter().map(|(key, machine)| (key, machine.state, &machine.data))
    }

    /// Removes a quarantined machine, which frees its key.
    pub fn take_set_aside(&mut self, key: &K) -> Option<(L::State, L)> {
        self.quarantined.remove(key).map(Instance::into_parts)
    }

    /// Inserts a machine, and returns the one that had its key. No hook runs and no timeout starts.
    /// If it replaces an active machine, it receives that one's timers and responses.
    pub fn insert(&mut self, key: K, state: L::State, data: L) -> Option<(L::State, L)> {
        self.finished.remove(&key);
        let replaced = self.machines.get(&key).or(self.quarantined.get(&key));
        let serial = replaced.map(|it| it.serial).unwrap_or_else(|| self.allocate_serial());
        let quarantined = self.take_set_aside(&key);
        let replaced = self.machines.insert(key, Instance { state, serial, data });
        replaced.map(Instance::into_parts).or(quarantined)
    }

    /// Makes everything that is stored under `key` equal to what `source` has: the active, retained
    /// or quarantined machine, and the list of its own timers. No hook runs.
    pub fn copy_key(&mut self, source: &Self, key: &K)
    where
        L: Clone,
    {
        self.machines.copy_key(&source.machines, key);
        self.quarantined.copy_key(&source.quarantined, key);
        self.finished.copy_key(&source.finished, key);
        self.own_timers.copy_key(&source.own_timers, key);
        self.created_count = self.created_count.max(source.created_count);
    }

    /// Returns the same machines under other keys, which must be distinct. The caller changes the
    /// keys inside their data, and those of queued events and pending timers.
    #[must_use]
    pub fn rename_keys(self, rename: impl Fn(&K) -> K) -> Self {
        let mut renamed = [self.clone_empty()];
        self.partition_machines(&mut renamed, |key| (0, rename(&key)));
        let [renamed] = renamed;
        renamed
    }

    pub(super) fn clone_empty(&self) -> Self {
        Self::from_config(self.config.clone(), self.created_count)
    }

    /// Returns a machine in the initial state, with a new serial number.
    #[inline]
    pub(super) fn create_instance(&mut self, data: L) -> Instance<L> {
        Instance { state: self.config.table.initial(), serial: self.allocate_serial(), data }
    }

    /// Removes the quarantined or retained machine `key`, and returns whether there was one.
    #[inline]
    pub(super) fn remove_inactive(&mut self, key: &K) -> bool {
        (self.quarantined.len() > 0 && self.quarantined.remove(key).is_some())
            || (self.finished.len() > 0 && self.finished.remove(key).is_some())
    }

    fn allocate_serial(&mut self) -> u32 {
        self.created_count = self.created_count.wrapping_add(1);
        self.created_count as u32
    }

    /// Moves each machine into `shards[index]` under `new_key`, where `assign_shard(key)` returns
    /// `(index, new_key)`.
    pub(super) fn partition_machines(
        self,
        shards: &mut [impl BorrowMut<Self>],
        assign_shard: impl Fn(K) -> (usize, K),
    ) {
        for (key, machine) in self.machines.into_entries() {
            let (index, new_key) = assign_shard(key);
            shards[index].borrow_mut().machines.insert(new_key, machine);
        }
        for (key, machine) in self.quarantined.into_entries() {
            let (index, new_key) = assign_shard(key);
            shards[index].borrow_mut().quarantined.insert(new_key, machine);
        }
        for (key, (machine, expiry)) in self.finished.into_entries() {
            let (index, new_key) = assign_shard(key);
            shards[index].borrow_mut().finished.insert(new_key, machine, expiry);
        }
        for (key, timer) in self.own_timers.iter() {
            let (index, new_key) = assign_shard(key.clone());
            shards[index].borrow_mut().own_timers.insert(new_key, timer.clone());
        }
        for shard in shards.iter_mut().map(BorrowMut::borrow_mut) {
            shard.created_count = shard.created_count.max(self.created_count);
        }
    }
}

/// Collections are equal when their machines are, regardless of the order of creation and of when
/// retained machines expire.
impl<K: Eq + Hash, L: Lifecycle + PartialEq, T> PartialEq for Keyed<K, L, T> {
    fn eq(&self, other: &Self) -> bool {
        self.machines == other.machines
            && self.quarantined == other.quarantined
            && self.finished.len() == other.finished.len()
            && self.finished.iter().all(|(key, machine, _)| {
                other.finished.get(key).is_some_and(|(other_machine, _)| machine == other_machine)
            })
    }
}

impl<K: Eq + Hash, L: Lifecycle + Eq, T> Eq for Keyed<K, L, T> {}

impl<K: Hash, L: Lifecycle + Hash, T> Hash for Keyed<K, L, T> {
    fn hash<S: Hasher>(&self, hasher: &mut S) {
        hash_unordered(self.machines.iter(), hasher);
        hash_unordered(self.quarantined.iter(), hasher);
        hash_unordered(self.finished.iter().map(|(key, machine, _)| (key, machine)), hasher);
    }
}

impl<K: Debug, L: Lifecycle + Debug, T> Debug for Keyed<K, L, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let finished = self.finished.iter().map(|(key, machine, _)| (key, machine));
        f.debug_struct("Keyed")
            .field("machines", &self.machines)
            .field("set_aside", &self.quarantined)
            .field("finished", &Vec::from_iter(finished))
            .finish()
    }
}
