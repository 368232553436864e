//! Divides a [`System`] into one part for each key, for a [compositional search](crate::composition).
//!
//! A part runs the same handler, actors and core as the whole system, as if its key had a shard and
//! a clock of its own. That allows every order of the whole system, and some more. So a pass holds
//! for the whole, and a finding counts only once a run of the whole has reproduced it.

mod audit;
mod budget;
mod confirm;
mod explorer;
mod mirror;
mod part;
mod partition;
mod search;
mod separable;
mod signature;

use std::fmt::Debug;
use std::hash::Hash;

use sprag_dispatcher::compute_fingerprint;

pub use self::separable::Separable;
use super::{Checkable, System, Value};
use crate::{Bound, Checker};

type View<K, H, W> = Box<dyn Fn(&H, &W, &K) -> u64 + Send + Sync>;

/// Declares that the keys of a [`System`] interact only through the events that their machines send
/// each other. A check then explores each key alone, so its cost is nearly the sum of the keys'
/// states, and not their product.
///
/// Each service, actor and hook must read and change only the data of one key in a step, and a
/// service must respond only to the key of its command. Properties may read
/// [`handler`](crate::Situation::handler) and [`world`](crate::Situation::world).
///
/// ```
/// use std::collections::BTreeMap;
/// use sprag_check::{Checker, Decomposition, Fault, System};
/// use sprag_dispatcher::{Keyed, KeyedOutbox};
/// use sprag_fsm::{Event, State, table};
///
/// #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
/// enum Stage { New, Paying, Paid }
/// #[derive(Clone, Debug, Hash, Event)]
/// enum Input { Place, Charged }
/// #[derive(Clone, Default, Hash)]
/// struct Order;
///
/// table! {
///     static ORDER: Table<Order>;
///     type State = Stage;
///     type Event = Input;
///     type Context<'a> = KeyedOutbox<'a, u32, Input, ()>;
///     initial New;
///     final Paid;
///
///     New    + Place   => Paying : cx.command(());
///     Paying + Charged => Paid;
///     _      + _       => ignore;
/// }
///
/// let system = System::new(Keyed::new(&ORDER).keep_finished(), BTreeMap::<u32, u8>::new())
///     .must_send("customers", (0..20).map(|order| (order, Input::Place)))
///     .service("bank", |_| true, |charges, (order, ()), turn| {
///         *charges.entry(order).or_default() += 1;
///         turn.answer((order, Input::Charged));
///     })
///     .faults(1, [Fault::Duplicate]);
///
/// let report = Checker::new(system)
///     .always("charged at most once", |state| state.world().values().all(|&count| count == 1))
///     .eventually("all are charged", |state| state.world().len() == 20)
///     .decompose(Decomposition::new().with_identical_keys(0..20))
///     .check();
/// report.assert_passed();
/// assert!(report.notes.is_empty());
/// ```
#[must_use = "pass it to `Checker::decompose`"]
pub struct Decomposition<K, H, W> {
    groups: Vec<Vec<K>>,
    /// The name of each `must` or `may` actor, with its key.
    actor_keys: Vec<(String, K)>,
    view: Option<View<K, H, W>>,
    max_copies: Option<usize>,
}

impl<K, H, W> Decomposition<K, H, W> {
    /// Creates a decomposition without identical keys. The keys are found from the events.
    pub fn new() -> Self {
        Self { groups: Vec::new(), actor_keys: Vec::new(), view: None, max_copies: None }
    }

    /// Assigns the `must` and `may` actors called `name` to `key`. Every such actor needs a key.
    pub fn with_actor(mut self, name: &str, key: K) -> Self {
        self.actor_keys.push((name.to_owned(), key));
        self
    }

    /// Declares that `keys`, with their clients and actors, behave alike, and that no property
    /// distinguishes them. Only the first is explored, and states that differ only in their order
    /// are merged. No event or command may hold one of them in its payload.
    pub fn with_identical_keys(self, keys: impl IntoIterator<Item = K>) -> Self {
        self.with_identical_groups(keys.into_iter().map(|key| [key]))
    }

    /// As [`with_identical_keys`](Self::with_identical_keys), for groups such as a child and its own
    /// children. Keys at the same index of their groups behave alike. It replaces an earlier call.
    ///
    /// # Panics
    /// If the groups differ in length.
    #[track_caller]
    pub fn with_identical_groups(
        mut self,
        groups: impl IntoIterator<Item: IntoIterator<Item = K>>,
    ) -> Self {
        self.groups = groups.into_iter().map(Vec::from_iter).collect();
        assert!(
            self.groups.iter().all(|group| group.len() == self.groups[0].len()),
            "`groups` differ in length: give each the same number of keys"
        );
        self
    }

    /// Declares that the properties and [`ends_when`](System::ends_when) read nothing of a key but
    /// what `view` returns for it. Steps that change no view are then not interleaved between keys.
    /// By default the view is all of the key's machines and world.
    pub fn with_view<V: Hash>(
        mut self,
        view: impl Fn(&H, &W, &K) -> V + Send + Sync + 'static,
    ) -> Self {
        self.view = Some(Box::new(move |handler, world, key| {
            compute_fingerprint(&view(handler, world, key))
        }));
        self
    }

    /// Assumes that at most `copy_count` copies of an event wait between two keys. A key that sends
    /// without limit and gets no reply, such as a child that reports its progress, needs this bound.
    ///
    /// # Panics
    /// If `copy_count` is zero.
    #[track_caller]
    pub fn with_max_copies(self, copy_count: usize) -> Self {
        assert!(copy_count > 0, "`copy_count` must be at least 1");
        Self { max_copies: Some(copy_count), ..self }
    }
}

impl<K, H, W> Default for Decomposition<K, H, W> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K, E, C, H, W> Checker<System<H, W>>
where
    K: Value + Eq + Debug,
    E: Value,
    C: Value,
    H: Checkable<Event = (K, E), Command = (K, C)> + Separable<K>,
    W: Value + Separable<K>,
{
    /// Makes [`check`](Self::check) explore each key alone. [`Decomposition`] has an example.
    ///
    /// Every trace is a run of the whole system, though not always a shortest one. If the parts cannot
    /// answer the check, or the audit contradicts `decomposition`, the whole system is searched, and
    /// [`Report::notes`](crate::Report::notes) says why.
    pub fn decompose(mut self, decomposition: Decomposition<K, H, W>) -> Self {
        self.abstract_search = Some(Box::new(move |checker, deadline| {
            search::search_parts(checker, &decomposition, deadline).map_err(
                |Inconclusive(cause)| format!("the keys were searched together, because {cause}"),
            )
        }));
        self
    }
}

/// The bounds of [`Checker::decompose`] on a handler, under one name.
trait KeyedHandler:
    Checkable<Event = (Self::Key, Self::Payload), Command = (Self::Key, Self::CommandPayload)>
    + Separable<Self::Key>
{
    type Key: Value + Eq + Debug;
    type Payload: Value;
    type CommandPayload: Value;
}

impl<K: Value + Eq + Debug, E: Value, C: Value, H> KeyedHandler for H
where
    H: Checkable<Event = (K, E), Command = (K, C)> + Separable<K>,
{
    type Key = K;
    type Payload = E;
    type CommandPayload = C;
}

/// The bounds of [`Checker::decompose`] on a world, under one name.
trait KeyedWorld<H: KeyedHandler>: Value + Separable<H::Key> {}

impl<H: KeyedHandler, W: Value + Separable<H::Key>> KeyedWorld<H> for W {}

/// Why the parts cannot answer the check, as a clause.
struct Inconclusive(String);

impl From<Bound> for Inconclusive {
    fn from(bound: Bound) -> Self {
        Self(format!("searching them separately reached {bound}"))
    }
}
