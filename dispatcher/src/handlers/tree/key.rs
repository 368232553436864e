//! An address with its table.

use std::fmt::{self, Debug};
use std::hash::Hash;
use std::marker::PhantomData;

use derive_where::derive_where;

use super::envelope::{Envelope, Payload};
use crate::{Address, Node, Parent, Root};

/// The key of a machine of the table `L`, in a tree whose root key has the type `R`. It is the only
/// way to address an event to that machine, and takes only `L`'s events.
///
/// ```
#[doc = include_str!("doctest_tables.txt")]
/// let pipeline = NodeKey::<u32, Pipeline>::new_root(1);
/// let job: NodeKey<u32, Job> = pipeline.get_child(0);
///
/// // In a sender.
/// let _: (Address<u32>, CiEvent) = job.wrap_event(JobEvent::Passed);
/// // In a service.
/// fn launch((address, command): (Address<u32>, Launch)) -> (Address<u32>, CiEvent) {
///     NodeKey::<_, Job>::from_command(address, &command).wrap_event(JobEvent::Passed)
/// }
/// // In a hook.
/// fn pass_first(_: &mut Pipeline, out: &mut Out<Pipeline>) {
///     out.send_to_child(0, JobEvent::Passed);
///     out.send_to(&out.get_key().get_child::<Job>(0), JobEvent::Passed);
/// }
/// ```
///
/// Another table's event does not compile in a sender,
///
/// ```compile_fail,E0308
#[doc = include_str!("doctest_tables.txt")]
/// let pipeline = NodeKey::<u32, Pipeline>::new_root(1);
/// let _: (Address<u32>, CiEvent) = pipeline.wrap_event(JobEvent::Passed);
/// ```
///
/// in a service,
///
/// ```compile_fail,E0308
#[doc = include_str!("doctest_tables.txt")]
/// fn launch((address, command): (Address<u32>, Launch)) -> (Address<u32>, CiEvent) {
///     NodeKey::<_, Pipeline>::from_command(address, &command).wrap_event(PipelineEvent::Submit)
/// }
/// ```
///
/// or in a hook.
///
/// ```compile_fail,E0308
#[doc = include_str!("doctest_tables.txt")]
/// fn pass_first(_: &mut Pipeline, out: &mut Out<Pipeline>) {
///     out.send_to(&out.get_key(), JobEvent::Passed);
/// }
/// ```
///
/// Nor does an event without a key,
///
/// ```compile_fail,E0277
#[doc = include_str!("doctest_tables.txt")]
/// let _: (Address<u32>, CiEvent) = (Address::new_root(1), JobEvent::Passed.into());
/// ```
///
/// or a root key for a table that has only children.
///
/// ```compile_fail,E0277
#[doc = include_str!("doctest_tables.txt")]
/// NodeKey::<u32, Job>::new_root(1);
/// ```
#[derive_where(Clone, PartialEq, Eq, PartialOrd, Ord, Hash; R)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(transparent, bound(deserialize = "R: serde::Deserialize<'de> + Hash"))
)]
pub struct NodeKey<R, L> {
    address: Address<R>,
    #[cfg_attr(feature = "serde", serde(skip))]
    table: PhantomData<fn() -> L>,
}

impl<R, L: Node> NodeKey<R, L> {
    /// Creates the key of the root `key`.
    pub const fn new_root(key: R) -> Self
    where
        L: Root,
    {
        Self::from_address(Address::new_root(key))
    }

    /// Returns the key of the machine that issued a command, from the two halves of what a service
    /// receives. The type of `_command` proves the table.
    pub fn from_command(address: Address<R>, _command: &L::Command) -> Self {
        Self::from_address(address)
    }

    pub(super) const fn from_address(address: Address<R>) -> Self {
        Self { address, table: PhantomData }
    }

    /// Returns the key of the child `index`, in generation 0. For one that may have been restarted,
    /// use [`Nodes::find_child`](crate::Nodes::find_child).
    pub fn get_child<Child: Node>(&self, index: usize) -> NodeKey<R, Child>
    where
        L: Parent<Child>,
        R: Clone + Hash,
    {
        NodeKey::from_address(self.address.get_child(index))
    }

    /// Returns the machine's location.
    pub fn get_address(&self) -> &Address<R> {
        &self.address
    }

    /// Returns `event` addressed to this machine, as a sender or a responder takes it.
    pub fn wrap_event<E: From<Envelope<L>>>(&self, event: L::Event) -> (Address<R>, E)
    where
        R: Clone,
    {
        (self.address.clone(), Envelope(Payload::Event(event)).into())
    }

    /// Returns the event that removes this machine without running a hook, cancels its commands and
    /// aborts its children. Its parent gets [`Outcome::Cancelled`](crate::Outcome::Cancelled).
    pub fn create_abort<E: From<Envelope<L>>>(&self) -> (Address<R>, E)
    where
        R: Clone,
    {
        (self.address.clone(), Envelope::<L>(Payload::Abort).into())
    }
}

impl<R: Debug, L> Debug for NodeKey<R, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}
