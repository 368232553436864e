//! Data in which one key's share can be replaced, so that a state can be assembled from parts.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use sprag_dispatcher::{Address, Keyed, Node, Nodes, Router};
use sprag_fsm::Lifecycle;

/// A handler or a world that keeps its data by key, for a [`Decomposition`](super::Decomposition).
///
/// ```
/// use std::collections::{BTreeMap, BTreeSet};
/// use sprag_check::Separable;
///
/// #[derive(Default)]
/// struct Partners { charges: BTreeMap<u32, u8>, shipped: BTreeSet<u32> }
///
/// impl Separable<u32> for Partners {
///     fn copy_key(&mut self, source: &Self, order: &u32) {
///         self.charges.copy_key(&source.charges, order);
///         self.shipped.copy_key(&source.shipped, order);
///     }
/// }
///
/// let mut partners = Partners::default();
/// partners.copy_key(&Partners { charges: [(1, 1), (2, 1)].into(), shipped: [2].into() }, &1);
/// assert_eq!((partners.charges.len(), partners.shipped.len()), (1, 0));
/// ```
pub trait Separable<K> {
    /// Makes all that is kept under `key` equal to that in `source`, and changes nothing else.
    fn copy_key(&mut self, source: &Self, key: &K);
}

impl<K> Separable<K> for () {
    fn copy_key(&mut self, _: &Self, _: &K) {}
}

impl<K: Clone + Ord, V: Clone> Separable<K> for BTreeMap<K, V> {
    fn copy_key(&mut self, source: &Self, key: &K) {
        self.remove(key);
        self.extend(source.get(key).map(|value| (key.clone(), value.clone())));
    }
}

impl<K: Clone + Ord> Separable<K> for BTreeSet<K> {
    fn copy_key(&mut self, source: &Self, key: &K) {
        self.remove(key);
        self.extend(source.get(key).cloned());
    }
}

impl<K: Clone + Eq + Hash, L: Lifecycle + Clone, T: Clone + Eq + Hash> Separable<K>
    for Keyed<K, L, T>
{
    fn copy_key(&mut self, source: &Self, key: &K) {
        Keyed::copy_key(self, source, key);
    }
}

impl<R, L, T> Separable<Address<R>> for Nodes<R, L, T>
where
    R: Clone + Eq + Hash,
    L: Node<Event: Clone> + Clone,
    T: Clone + Eq + Hash,
{
    fn copy_key(&mut self, source: &Self, key: &Address<R>) {
        Nodes::copy_key(self, source, key);
    }
}

macro_rules! impl_separable_for_routers {
    ($(($($handler:ident $index:tt),+))+) => {$(
        impl<K, $($handler: Separable<K>),+> Separable<K> for Router<($($handler),+)> {
            fn copy_key(&mut self, source: &Self, key: &K) {
                $(self.0.$index.copy_key(&source.0.$index, key);)+
            }
        }
    )+};
}

impl_separable_for_routers! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
