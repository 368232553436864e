//! The location of a machine in a tree.

use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::compute_fingerprint;

/// The most levels below a root. A child at a greater depth is not started: its parent gets
/// [`Outcome::Crashed`](crate::Outcome::Crashed), and the error is
/// [`NodeError::TooDeep`](crate::NodeError::TooDeep).
pub const MAX_TREE_DEPTH: usize = 256;

/// The location of a machine in a tree, without its table: a root key `R`, and for each level the
/// child's index and generation. A [`NodeKey`](crate::NodeKey) adds the table.
///
/// ```
/// use sprag_dispatcher::Address;
///
/// let task = Address::new_root(7).get_child(2).get_child(0).with_generation(1);
/// assert_eq!(format!("{task:?}"), "7/2/0#1");
/// assert_eq!((task.get_root(), task.get_index(), task.get_depth()), (&7, Some(0), 2));
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address<R>(Location<R>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Location<R> {
    Root(R),
    Child(Arc<ParentAddress<R>>, Segment),
}

/// The part of an address that siblings share. With it, hashing takes constant time at any depth.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ParentAddress<R> {
    address: Address<R>,
    fingerprint: u64,
    depth: usize,
}

impl<R: Hash> ParentAddress<R> {
    pub fn new(address: Address<R>) -> Arc<Self> {
        let (fingerprint, depth) = (compute_fingerprint(&address), address.get_depth());
        Arc::new(Self { address, fingerprint, depth })
    }
}

/// Identifies a child among all those that its parent's address has had.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Segment {
    pub index: u32,
    pub generation: u32,
}

impl<R> Address<R> {
    /// Creates the address of the root `key`.
    pub const fn new_root(key: R) -> Self {
        Self(Location::Root(key))
    }

    #[inline]
    pub(super) fn new_child(parent: Arc<ParentAddress<R>>, segment: Segment) -> Self {
        Self(Location::Child(parent, segment))
    }

    /// Returns the address of the child `index`, in generation 0.
    #[must_use]
    pub fn get_child(&self, index: usize) -> Self
    where
        R: Clone + Hash,
    {
        // No child has the index `u32::MAX`.
        let index = u32::try_from(index).unwrap_or(u32::MAX);
        Self::new_child(ParentAddress::new(self.clone()), Segment { index, generation: 0 })
    }

    /// Returns the address of the same child in another `generation`. A root is unchanged.
    #[must_use]
    pub fn with_generation(mut self, generation: u32) -> Self {
        if let Location::Child(_, segment) = &mut self.0 {
            segment.generation = generation;
        }
        self
    }

    /// Returns the key of the tree's root.
    #[inline]
    pub fn get_root(&self) -> &R {
        let mut address = self;
        loop {
            match &address.0 {
                Location::Root(key) => return key,
                Location::Child(parent, _) => address = &parent.address,
            }
        }
    }

    /// Returns the parent's address, or `None` for a root.
    #[inline]
    pub fn get_parent(&self) -> Option<&Self> {
        self.split_last().map(|(parent, _)| parent)
    }

    /// Returns the index among its parent's children, or `None` for a root.
    #[inline]
    pub fn get_index(&self) -> Option<usize> {
        self.split_last().map(|(_, segment)| segment.index as usize)
    }

    /// Returns the number that distinguishes a child from earlier ones with its index, or `None`
    /// for a root.
    pub fn get_generation(&self) -> Option<u32> {
        self.split_last().map(|(_, segment)| segment.generation)
    }

    /// Returns the number of ancestors.
    #[inline]
    pub fn get_depth(&self) -> usize {
        match &self.0 {
            Location::Root(_) => 0,
            Location::Child(parent, _) => parent.depth + 1,
        }
    }

    /// Whether it has no parent.
    #[inline]
    pub fn is_root(&self) -> bool {
        matches!(self.0, Location::Root(_))
    }

    #[inline]
    pub(super) fn split_last(&self) -> Option<(&Self, Segment)> {
        match &self.0 {
            Location::Root(_) => None,
            Location::Child(parent, segment) => Some((&parent.address, *segment)),
        }
    }
}

impl<R: Hash> Hash for Address<R> {
    #[inline(always)]
    fn hash<S: Hasher>(&self, hasher: &mut S) {
        match &self.0 {
            Location::Root(key) => {
                hasher.write_u64(0);
                key.hash(hasher);
            }
            Location::Child(parent, Segment { index, generation }) => {
                hasher.write_u64(parent.fingerprint | 1);
                hasher.write_u64(u64::from(*generation) << u32::BITS | u64::from(*index));
            }
        }
    }
}

impl<R: Debug> Debug for Address<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((parent, Segment { index, generation })) = self.split_last() else {
            return self.get_root().fmt(f);
        };
        write!(f, "{parent:?}/{index}")?;
        if generation == 0 { Ok(()) } else { write!(f, "#{generation}") }
    }
}

/// The stored form is the root key and a list of `(index, generation)`, so that depth does not nest.
#[cfg(feature = "serde")]
impl<R: serde::Serialize> serde::Serialize for Address<R> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let levels = std::iter::successors(self.split_last(), |(parent, _)| parent.split_last());
        let mut path = Vec::from_iter(levels.map(|(_, it)| (it.index, it.generation)));
        path.reverse();
        (self.get_root(), path).serialize(serializer)
    }
}

#[cfg(feature = "serde")]
impl<'de, R: serde::Deserialize<'de> + Hash> serde::Deserialize<'de> for Address<R> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (root, path) = <(R, Vec<(u32, u32)>)>::deserialize(deserializer)?;
        // The spawn of a child that is one level too deep can be in the queue.
        if path.len() > MAX_TREE_DEPTH + 1 {
            let expected = &"a path of at most `MAX_TREE_DEPTH` + 1 segments";
            return Err(serde::de::Error::invalid_length(path.len(), expected));
        }
        Ok(path.into_iter().fold(Self::new_root(root), |parent, (index, generation)| {
            Self::new_child(ParentAddress::new(parent), Segment { index, generation })
        }))
    }
}
