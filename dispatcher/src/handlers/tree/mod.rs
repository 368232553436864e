//! Trees of machines: parents that spawn children of other tables, or of their own.

mod address;
mod envelope;
mod error;
mod handler;
mod journal;
mod key;
mod node;
mod outbox;
mod protocol;
mod record;
mod requests;
mod scope;
mod status;
mod step;
#[cfg(feature = "serde")]
mod stored;
mod tables;

use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use derive_where::derive_where;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use sprag_fsm::{StateTimeout, Table};

pub use self::address::{Address, MAX_TREE_DEPTH};
pub use self::envelope::Envelope;
pub use self::error::{NodeError, RequestError};
pub use self::key::NodeKey;
pub use self::node::{Node, Parent, Root};
pub use self::outbox::NodeOutbox;
use self::record::ChildRecord;
pub use self::status::{ChildCounts, ChildStatus, Outcome};
pub use self::tables::ChildTables;
use self::tables::TableList;
use super::copy_entry;
use super::keyed::{CreateData, MachineConfig, MachineMap};
use crate::Keyed;
use crate::fingerprint::hash_unordered;

/// A handler that holds the machines of one table, in any number of trees. A [`Router`](crate::Router)
/// combines one for each table. `R` is the type of root key, and `T` of timer key.
///
/// The machines' context is a [`NodeOutbox`], and their data implements [`Node`]. A root is created
/// by its first event, as in a [`Keyed`], and a child only by its parent. `docs/children.md` is the
/// manual.
///
/// ```
#[doc = include_str!("doctest_tables.txt")]
/// // `New + Submit => Running : cx.spawn_children([Job, Job]);`
/// let handler = Router((Nodes::new(&PIPELINE), Nodes::for_children(&JOB)));
/// let mut simulator = Simulator::new(handler);
/// let pipeline = NodeKey::new_root(1);
/// simulator.send(pipeline.wrap_event(PipelineEvent::Submit));
/// simulator.drain()?;
/// simulator.send(pipeline.get_child(0).wrap_event(JobEvent::Passed));
/// simulator.drain()?;
///
/// let Router((pipelines, jobs)) = simulator.handler();
/// let counts = pipelines.count_children(&pipeline);
/// assert_eq!((counts.succeeded, counts.running), (1, 1));
/// assert_eq!(jobs.get_state(&pipeline.get_child(1)), Some(Stage::Running));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive_where(Clone; R, L, L::Event, T)]
pub struct Nodes<R, L: Node, T = StateTimeout> {
    /// The machines that have started.
    keyed: Keyed<Address<R>, L, T>,
    /// The children that wait for their parent's limit.
    waiting: MachineMap<Address<R>, L>,
    /// The events that have arrived for them.
    held_events: IndexMap<Address<R>, Vec<L::Event>, RandomState>,
    /// By the parent's address.
    records: IndexMap<Address<R>, ChildRecord<R>, RandomState>,
    /// An empty record, for the hooks of a machine that has none.
    spare_record: ChildRecord<R>,
    /// The indices in `records` and in `keyed` of the parent that got the last report.
    parent_hints: (usize, usize),
    retains_children: bool,
    late_count: u64,
    /// `Restore::restore` cannot fail, so `reconcile_timers` returns this.
    restore_error: Option<String>,
}

impl<R, L, E, C, T> Nodes<R, L, T>
where
    R: Clone + Eq + Hash + 'static,
    L: for<'a> Node<Context<'a> = NodeOutbox<'a, L, R, E, C, T>>,
    E: 'static,
    C: 'static,
    T: Clone + Eq + Hash + 'static,
{
    /// Creates an empty collection, whose roots start with default data. It can hold children too.
    pub fn new(table: &'static Table<L>) -> Self
    where
        L: Root + Default,
    {
        Self::with_root_data(table, |_| L::default())
    }

    /// As [`new`](Self::new). A root starts with the data that `create` returns for its key.
    pub fn with_root_data(
        table: &'static Table<L>,
        create: impl Fn(&R) -> L + Send + Sync + 'static,
    ) -> Self
    where
        L: Root,
    {
        Self::from_table(table, Some(Arc::new(move |address| create(address.get_root()))))
    }

    /// Creates an empty collection that holds only children.
    pub fn for_children(table: &'static Table<L>) -> Self {
        Self::from_table(table, None)
    }

    fn from_table(
        table: &'static Table<L>,
        create_data: Option<CreateData<Address<R>, L>>,
    ) -> Self {
        Self::from_keyed(Keyed::from_config(MachineConfig::new(table, create_data), 0), false)
    }
}

impl<R: Clone + Eq + Hash, L: Node, T: Clone + Eq + Hash> Nodes<R, L, T> {
    fn from_keyed(keyed: Keyed<Address<R>, L, T>, retains_children: bool) -> Self {
        Self {
            keyed,
            waiting: MachineMap::default(),
            held_events: IndexMap::default(),
            records: IndexMap::default(),
            spare_record: ChildRecord::default(),
            parent_hints: (0, 0),
            retains_children,
            late_count: 0,
            restore_error: None,
        }
    }

    /// As [`Keyed::keep_finished`]. A finished machine also keeps the statuses of its children.
    #[must_use]
    pub fn keep_finished(self) -> Self {
        Self { keyed: self.keyed.keep_finished(), ..self }
    }

    /// As [`Keyed::retain_finished`]. By default a root is retained for 10 minutes, and a child
    /// not at all.
    #[must_use]
    pub fn retain_finished(self, retention: Duration) -> Self {
        Self { keyed: self.keyed.retain_finished(retention), retains_children: true, ..self }
    }

    /// Returns the table that the machines follow.
    pub fn get_table(&self) -> &'static Table<L> {
        self.keyed.table()
    }

    /// Returns the number of machines, not counting waiting, quarantined or retained ones.
    pub fn len(&self) -> usize {
        self.keyed.len()
    }

    /// Whether it holds nothing at all: no machine of any kind, and no record of children.
    pub fn is_empty(&self) -> bool {
        self.keyed.is_empty()
            && self.keyed.count_finished() + self.keyed.set_aside().len() == 0
            && self.waiting.len() + self.records.len() == 0
    }

    /// Returns the state of the machine `key`. A waiting child has none.
    pub fn get_state(&self, key: &NodeKey<R, L>) -> Option<L::State> {
        self.keyed.state(key.get_address())
    }

    /// Returns the data of the machine `key`, which may be waiting.
    pub fn get_data(&self, key: &NodeKey<R, L>) -> Option<&L> {
        let address = key.get_address();
        self.keyed.data(address).or_else(|| self.waiting.get(address).map(|it| &it.data))
    }

    /// As [`Keyed::get_finished`].
    pub fn get_finished(&self, key: &NodeKey<R, L>) -> Option<(L::State, &L)> {
        self.keyed.get_finished(key.get_address())
    }

    /// Returns the key, state and data of each machine that [`len`](Self::len) counts.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (NodeKey<R, L>, L::State, &L)> {
        self.keyed.iter().map(Self::convert_entry)
    }

    /// Returns the roots whose hooks panicked. Each refuses its events until it is
    /// [aborted](NodeKey::create_abort).
    pub fn iter_quarantined(&self) -> impl ExactSizeIterator<Item = (NodeKey<R, L>, L::State, &L)> {
        self.keyed.set_aside().map(Self::convert_entry)
    }

    /// Returns the number of children of `parent` in each status.
    pub fn count_children(&self, parent: &NodeKey<R, L>) -> ChildCounts {
        self.records.get(parent.get_address()).map_or_default(|record| *record.get_counts())
    }

    /// Returns the key and the status of each child of `parent` that has the table `Child`, in the
    /// order of their indices. It takes time in the number of that parent's children.
    pub fn list_children<Child: Node>(
        &self,
        parent: &NodeKey<R, L>,
    ) -> Vec<(NodeKey<R, Child>, ChildStatus)>
    where
        L: Parent<Child>,
    {
        let child_count = self.records.get(parent.get_address()).map_or(0, ChildRecord::len);
        (0..child_count).filter_map(|index| self.find_child(parent, index)).collect()
    }

    /// Returns the current key and the status of the child `index` of `parent`, if it has the table
    /// `Child`.
    pub fn find_child<Child: Node>(
        &self,
        parent: &NodeKey<R, L>,
        index: usize,
    ) -> Option<(NodeKey<R, Child>, ChildStatus)>
    where
        L: Parent<Child>,
    {
        let record = self.records.get(parent.get_address())?;
        let slot = record.get_slot(index)?;
        (L::Children::find_table::<Child>()? == slot.1).then(|| {
            let generation = record.get_generation(index as u32);
            let address = parent.get_address().get_child(index).with_generation(generation);
            (NodeKey::from_address(address), slot.0)
        })
    }

    /// Returns the number of events that were dropped because their machine had ended or never
    /// existed. It is not part of the state: it is neither compared, hashed nor stored.
    pub fn count_late_events(&self) -> u64 {
        self.late_count
    }

    /// As [`Keyed::copy_key`]. It includes a waiting child with its events, and the machine's record
    /// of its children, but not those children.
    pub fn copy_key(&mut self, source: &Self, key: &Address<R>)
    where
        L: Clone,
        L::Event: Clone,
    {
        self.keyed.copy_key(&source.keyed, key);
        self.waiting.copy_key(&source.waiting, key);
        copy_entry(&mut self.held_events, &source.held_events, key);
        copy_entry(&mut self.records, &source.records, key);
    }

    fn convert_entry<'a>(
        (address, state, data): (&Address<R>, L::State, &'a L),
    ) -> (NodeKey<R, L>, L::State, &'a L) {
        (NodeKey::from_address(address.clone()), state, data)
    }
}

impl<R: Eq + Hash, L: Node<Event: PartialEq> + PartialEq, T> PartialEq for Nodes<R, L, T> {
    fn eq(&self, other: &Self) -> bool {
        (&self.keyed, &self.waiting, &self.held_events, &self.records)
            == (&other.keyed, &other.waiting, &other.held_events, &other.records)
    }
}

impl<R: Eq + Hash, L: Node<Event: Eq> + Eq, T> Eq for Nodes<R, L, T> {}

impl<R: Hash, L: Node<Event: Hash> + Hash, T> Hash for Nodes<R, L, T> {
    fn hash<S: Hasher>(&self, hasher: &mut S) {
        self.keyed.hash(hasher);
        hash_unordered(self.waiting.iter(), hasher);
        hash_unordered(self.held_events.iter(), hasher);
        hash_unordered(self.records.iter(), hasher);
    }
}

impl<R: Debug, L: Node<Event: Debug> + Debug, T> Debug for Nodes<R, L, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Nodes")
            .field("started", &self.keyed)
            .field("waiting", &self.waiting)
            .field("held_events", &self.held_events)
            .field("records", &self.records)
            .finish()
    }
}
