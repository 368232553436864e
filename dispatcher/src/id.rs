//! Identifiers of commands, and of the machines that issue them.

use std::fmt;
use std::num::NonZeroU64;

/// Identifies a command at one service. Use it as an idempotency key: it is the same in every
/// retry and after a restore, and no other command has it, even if an old snapshot is restored.
///
/// ```
/// let id = sprag_dispatcher::CommandId { epoch: 0xc0ffee, sequence: 7 };
/// assert_eq!(id.to_string(), "0000000000c0ffee-7");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct CommandId {
    /// Chosen by the driver at each start. [`AsyncDispatcher`](crate::AsyncDispatcher) draws it at
    /// random.
    pub epoch: u64,
    /// Increases with each command of the epoch.
    pub sequence: u64,
}

impl fmt::Display for CommandId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}-{}", self.epoch, self.sequence)
    }
}

/// Distinguishes a machine of a [`Keyed`](crate::Keyed) from earlier and later machines with the
/// same key, and from those of other collections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Incarnation(
    /// The collection in the high half and the serial number in the low half. One word keeps an
    /// `Option` of it cheap to move.
    NonZeroU64,
);

impl Incarnation {
    const ANY_SERIAL: u32 = u32::MAX;
    const NO_SERIAL: u32 = u32::MAX - 1;

    /// The top bit of `collection` is ignored.
    #[inline]
    pub(crate) fn new(collection: u32, serial: u32) -> Self {
        const TOP_BIT: NonZeroU64 = NonZeroU64::new(1 << 63).unwrap();
        Self(TOP_BIT | u64::from(collection) << 32 | u64::from(serial))
    }

    /// Returns an incarnation that matches every machine of the same collection, for a checker
    /// whose states do not include serial numbers.
    #[must_use]
    #[inline]
    pub fn erase_serial(self) -> Self {
        Self(self.0 | u64::from(Self::ANY_SERIAL))
    }

    /// Returns an incarnation that matches no machine of the same collection, unless that has
    /// created 2³² of them.
    #[must_use]
    #[inline]
    pub fn to_expired(self) -> Self {
        Self::new((self.0.get() >> 32) as u32, Self::NO_SERIAL)
    }

    #[inline]
    pub(crate) fn is_in_collection(self, collection: u32) -> bool {
        self.erase_serial() == Self::new(collection, Self::ANY_SERIAL)
    }

    #[inline]
    pub(crate) fn matches_serial(self, serial: u32) -> bool {
        [serial, Self::ANY_SERIAL].contains(&(self.0.get() as u32))
    }
}

/// Identifies a machine among all those of a handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MachineId {
    /// The [fingerprint](crate::compute_fingerprint) of its key.
    pub key_fingerprint: u64,
    /// Its incarnation.
    pub incarnation: Incarnation,
}
