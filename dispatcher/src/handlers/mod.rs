//! The handlers that run transition tables.

mod event_union;
mod keyed;
mod machine;
mod reconcile;
mod router;
mod tree;

use std::hash::{BuildHasher, Hash};

pub use event_union::EventUnion;
use indexmap::IndexMap;
pub use keyed::{Keyed, KeyedError, KeyedOutbox};
pub use router::{RouteError, Router};
pub use tree::{
    Address, ChildCounts, ChildStatus, ChildTables, Envelope, MAX_TREE_DEPTH, Node, NodeError,
    NodeKey, NodeOutbox, Nodes, Outcome, Parent, RequestError, Root,
};

/// Makes the entry of `key` in `target` equal to that in `source`, or absent.
fn copy_entry<K: Clone + Eq + Hash, V: Clone, S: BuildHasher>(
    target: &mut IndexMap<K, V, S>,
    source: &IndexMap<K, V, S>,
    key: &K,
) {
    match source.get(key) {
        Some(value) => target.insert(key.clone(), value.clone()),
        None => target.swap_remove(key),
    };
}
