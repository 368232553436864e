//! Data that is kept by key, so that a symmetry can exchange the keys.

use std::collections::BTreeMap;
use std::hash::Hash;

use sprag_dispatcher::{Keyed, Router};
use sprag_fsm::Lifecycle;

/// A handler or a world that keeps its data by key, for [`identical_keys`](crate::Checker::identical_keys).
pub trait ByKey<K> {
    /// Returns all that is kept under `key`, but not the key itself.
    fn get_by_key(&self, key: &K) -> impl Hash;

    /// Returns the same data, with what was under each key now under `rename` of it.
    #[must_use]
    fn map_keys(self, rename: &impl Fn(&K) -> K) -> Self;
}

impl<K> ByKey<K> for () {
    fn get_by_key(&self, _: &K) -> impl Hash {}

    fn map_keys(self, _: &impl Fn(&K) -> K) {}
}

impl<K: Ord, V: Hash> ByKey<K> for BTreeMap<K, V> {
    fn get_by_key(&self, key: &K) -> impl Hash {
        self.get(key)
    }

    fn map_keys(self, rename: &impl Fn(&K) -> K) -> Self {
        self.into_iter().map(|(key, value)| (rename(&key), value)).collect()
    }
}

impl<K: Clone + Eq + Hash, L: Lifecycle + Hash, T: Clone + Eq + Hash> ByKey<K> for Keyed<K, L, T> {
    fn get_by_key(&self, key: &K) -> impl Hash {
        let quarantined =
            self.set_aside().find(|it| it.0 == key).map(|(_, state, data)| (state, data));
        (self.state(key), self.data(key), self.get_finished(key), quarantined)
    }

    fn map_keys(self, rename: &impl Fn(&K) -> K) -> Self {
        self.rename_keys(rename)
    }
}

macro_rules! impl_by_key_for_routers {
    ($(($($handler:ident $index:tt),+))+) => {$(
        impl<K, $($handler: ByKey<K>),+> ByKey<K> for Router<($($handler),+)> {
            fn get_by_key(&self, key: &K) -> impl Hash {
                ($(self.0.$index.get_by_key(key)),+)
            }

            fn map_keys(self, rename: &impl Fn(&K) -> K) -> Self {
                Router(($(self.0.$index.map_keys(rename)),+))
            }
        }
    )+};
}

impl_by_key_for_routers! { (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) }
