//! The MessagePack settings of every stored value.

use std::time::Duration;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::SnapshotError;
use super::ignored_fields::{FieldTracker, IgnoredFields};
use crate::Period;

/// The deepest nesting of lists and maps. A debug build reads this on a thread's default stack.
pub(super) const MAX_DEPTH: usize = 256;

/// Inside flattened fields and tagged enums, serde reads only the "human-readable" form of types
/// such as addresses and UUIDs, so that is the form to write.
pub(super) fn encode_into(
    value: &impl Serialize,
    bytes: &mut Vec<u8>,
) -> Result<(), SnapshotError> {
    let mut encoder = rmp_serde::Serializer::new(bytes).with_struct_map().with_human_readable();
    value.serialize(&mut encoder).map_err(|error| SnapshotError::Unwritable(error.to_string()))
}

pub(super) fn encode(value: &impl Serialize) -> Result<Vec<u8>, SnapshotError> {
    let mut bytes = Vec::new();
    encode_into(value, &mut bytes).map(|()| bytes)
}

type Decoder<'a> = rmp_serde::Deserializer<
    rmp_serde::decode::ReadRefReader<'a, [u8]>,
    rmp_serde::config::HumanReadableConfig<rmp_serde::config::DefaultConfig>,
>;

fn create_decoder(bytes: &[u8]) -> Decoder<'_> {
    let mut decoder = rmp_serde::Deserializer::from_read_ref(bytes).with_human_readable();
    decoder.set_max_depth(MAX_DEPTH);
    decoder
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, SnapshotError> {
    T::deserialize(&mut create_decoder(bytes)).map_err(to_mismatch)
}

/// As [`decode`], and adds the fields that `T` skips to `ignored_fields`.
pub(super) fn decode_tracking<T: DeserializeOwned>(
    bytes: &[u8],
    ignored_fields: &mut IgnoredFields,
) -> Result<T, SnapshotError> {
    let tracker = FieldTracker::new(std::mem::take(ignored_fields));
    let result = T::deserialize(tracker.wrap(&mut create_decoder(bytes)));
    *ignored_fields = tracker.ignored_fields.take();
    result.map_err(to_mismatch)
}

fn to_mismatch(error: rmp_serde::decode::Error) -> SnapshotError {
    SnapshotError::Mismatch(error.to_string())
}

impl<E> Serialize for Period<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.duration.serialize(serializer)
    }
}

/// Loading does not require `E: Clone`, so a restored timer copies its event through serde.
impl<'de, E: Serialize + DeserializeOwned> Deserialize<'de> for Period<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let duration = Duration::deserialize(deserializer)?;
        if duration.is_zero() {
            return Err(D::Error::custom("the `period` of a timer is zero"));
        }
        let clone_event = |event: &E| {
            let copy = encode(event).and_then(|bytes| decode(&bytes));
            copy.expect("the event of a restored periodic timer can be stored and read")
        };
        Ok(Self { duration, clone_event })
    }
}
