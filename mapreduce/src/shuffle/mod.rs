//! Takes records from maps to reduces, sorted by the bytes of their keys.
//!
//! A map sorts as many records as its memory holds, and appends them to its one output file as a
//! *run*. A run has a *segment* for each reduce. The map never merges its runs: a reduce merges its
//! segments of all runs at once, so most records are written once and read once.

mod block;
mod groups;
mod key;
mod merge;
mod run_file;
mod segment;
mod sort;
mod sorter;

use sprag_job::settings::{SettingError, Settings, keys};

pub(crate) use groups::{Group, Totals, for_each_group};
pub(crate) use key::{HEAD, head_of};
pub(crate) use merge::Merge;
pub(crate) use run_file::RunWriter;
pub(crate) use segment::Segment;
pub(crate) use sort::Sortable;
pub(crate) use sorter::Sorter;

use crate::codec;
use block::Compression;

/// The settings of the shuffle.
#[derive(Clone, Copy)]
pub(crate) struct Shuffle {
    pub(crate) partitions: u32,
    /// Bytes that a task may hold before it writes a run.
    pub(crate) memory: usize,
    /// The most segments that are merged at once.
    pub(crate) fan_in: usize,
    compression: Option<Compression>,
}

impl Shuffle {
    pub(crate) fn new(settings: &Settings) -> Result<Self, SettingError> {
        let megabytes @ 1..=2047 = settings.get(&keys::SORT_MB)? else {
            return Err(settings.refuse(&keys::SORT_MB, "it must be from 1 to 2047"));
        };
        let known = [
            ("snappy", Compression::Snappy),
            ("deflate", Compression::Deflate),
            ("gzip", Compression::Deflate),
        ];
        let compression = settings
            .get(&keys::MAP_OUTPUT_COMPRESS)?
            .then(|| codec::choose(settings, &keys::MAP_OUTPUT_CODEC, &known));
        Ok(Self {
            partitions: settings.get(&keys::REDUCES)?,
            memory: (megabytes as usize) << 20,
            // An open segment costs one block of memory and one of the usual 1,024 descriptors.
            fan_in: settings.get(&keys::SORT_FACTOR)?.clamp(128, 512) as usize,
            compression: compression.transpose()?,
        })
    }

    /// For the files that a reduce writes for itself.
    pub(crate) fn for_one_reduce(self) -> Self {
        Self { partitions: 1, ..self }
    }
}

/// The reduce that Hadoop's `HashPartitioner` gives a `Text` key.
///
/// ```
/// assert_eq!(sprag_mapreduce::hash_partition(b"jobs", 3), 2);
/// ```
///
/// # Panics
/// If `reduces` is 0.
#[inline]
pub fn hash_partition(key: &[u8], reduces: u32) -> u32 {
    if reduces == 1 { 0 } else { partition_of(java_hash(1, key), reduces) }
}

pub(crate) fn java_hash(seed: i32, bytes: &[u8]) -> i32 {
    bytes
        .iter()
        .fold(seed, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.cast_signed().into()))
}

pub(crate) fn partition_of(hash: i32, reduces: u32) -> u32 {
    (hash & i32::MAX).cast_unsigned() % reduces
}

/// The size of a `Text` as Hadoop stores it, which is what `MAP_OUTPUT_BYTES` counts.
#[inline]
pub(crate) fn text_size(length: usize) -> usize {
    if length < 128 {
        return 1 + length;
    }
    std::hint::cold_path();
    2 + length.ilog2() as usize / 8 + length
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sort_factor_is_kept_within_bounds() {
        let fan_in = |factor| {
            Shuffle::new(&Settings::from_iter([(keys::SORT_FACTOR.name(), factor)])).unwrap().fan_in
        };
        assert_eq!([10, 200, 5000].map(fan_in), [128, 200, 512]);
    }
}
