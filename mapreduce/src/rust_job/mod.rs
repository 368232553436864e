//! Mappers, combiners and reducers written in Rust.

mod combiner;
mod hash_index;
mod map;
mod reduce;
mod value;

use sprag_job::Counters;
use sprag_job::settings::{SettingError, Settings, keys};

pub use map::MapContext;
pub use reduce::{ReduceContext, Values};
pub use value::Value;

use crate::error::excerpt;
use crate::part_file::PartFile;
use crate::shuffle::Shuffle;
use crate::{Attempt, AttemptError, MapOutput, Program, Split, UserError, hash_partition};

/// Folds a second value of a key into the first.
pub type Combiner<V> = fn(&mut V, V);

/// A mapper and a reducer, and perhaps a combiner. Whatever implements this is a [`Program`].
///
/// Keys are bytes, and reach the reducer in the order of those bytes. Each attempt works on a clone
/// of its own, so fields can hold what an attempt loads or accumulates.
///
/// ```
/// use sprag_mapreduce::{Combiner, MapContext, MapReduce, ReduceContext, UserError, Values};
///
/// /// The highest reading of each station, from lines such as `oslo,21`.
/// #[derive(Clone)]
/// struct Highest;
///
/// impl MapReduce for Highest {
///     const NAME: &str = "highest";
///     type Value = i64;
///     const COMBINER: Option<Combiner<i64>> = Some(|high, next| *high = next.max(*high));
///
///     fn map(&mut self, line: &[u8], cx: &mut MapContext<'_, Self>) -> Result<(), UserError> {
///         let (station, reading) = str::from_utf8(line)?.split_once(',').ok_or("no comma")?;
///         cx.emit(station, reading.parse()?);
///         Ok(())
///     }
///
///     fn reduce(
///         &mut self,
///         station: &[u8],
///         readings: Values<'_, '_, i64>,
///         cx: &mut ReduceContext<'_>,
///     ) -> Result<(), UserError> {
///         cx.emit(station, readings.max().ok_or("every key has a value")?);
///         Ok(())
///     }
/// }
/// ```
pub trait MapReduce: Clone + Send + Sync {
    /// The name by which a container finds this program.
    const NAME: &str;

    /// What the mapper emits beside each key.
    type Value: Value;

    /// Merges values of one key before they reach the reducer. It may be used any number of times,
    /// on any of a key's values, so it must be associative and commutative.
    const COMBINER: Option<Combiner<Self::Value>> = None;

    /// Called before an attempt's first record, with the split if it is a map.
    fn setup(&mut self, _attempt: &Attempt<'_>, _split: Option<&Split>) -> Result<(), UserError> {
        Ok(())
    }

    /// Maps one line, which comes without its line end.
    fn map(&mut self, line: &[u8], cx: &mut MapContext<'_, Self>) -> Result<(), UserError>;

    /// Called after a map's last line.
    fn finish_map(&mut self, _cx: &mut MapContext<'_, Self>) -> Result<(), UserError> {
        Ok(())
    }

    /// The reduce that gets `key`, which must be below `reduces`.
    fn partition(key: &[u8], reduces: u32) -> u32 {
        hash_partition(key, reduces)
    }

    /// Reduces one key. Its values come in no promised order. The default emits each of them.
    fn reduce(
        &mut self,
        key: &[u8],
        values: Values<'_, '_, Self::Value>,
        cx: &mut ReduceContext<'_>,
    ) -> Result<(), UserError> {
        values.for_each(|value| cx.emit(key, value));
        Ok(())
    }

    /// Called after a reduce's last key.
    fn finish_reduce(&mut self, _cx: &mut ReduceContext<'_>) -> Result<(), UserError> {
        Ok(())
    }
}

impl<J: MapReduce> Program for J {
    fn name(&self) -> &str {
        J::NAME
    }

    fn check(&self, settings: &Settings) -> Result<(), SettingError> {
        if settings.get(&keys::KEY_COMPARATOR_CLASS)?.is_some() {
            let why = "only a streaming job takes a comparator; this job sorts keys by their bytes";
            return Err(settings.refuse(&keys::KEY_COMPARATOR_CLASS, why));
        }
        Shuffle::new(settings).and(PartFile::codec(settings)).map(drop)
    }

    fn run_map(&self, attempt: &Attempt<'_>, split: &Split) -> Result<Counters, AttemptError> {
        map::run(self.clone(), attempt, split)
    }

    fn run_reduce(
        &self,
        attempt: &Attempt<'_>,
        inputs: &[MapOutput],
    ) -> Result<Counters, AttemptError> {
        reduce::run(self.clone(), attempt, inputs)
    }
}

/// An error of `J`'s own, in the given role.
fn failure<J: MapReduce>(role: &str, input: String, cause: UserError) -> AttemptError {
    AttemptError::User { who: format!("the {role} of {}", J::NAME), input, cause }
}

/// `J`'s partition for a key, once it is known to be in range.
#[inline]
fn partition_of<J: MapReduce>(key: &[u8], reduces: u32) -> Result<u32, AttemptError> {
    let partition = J::partition(key, reduces);
    if partition < reduces {
        return Ok(partition);
    }
    let cause = format!("it chose reduce {partition} of {reduces}, which count from 0");
    Err(failure::<J>("partitioner", format!("the key {}", excerpt(key)), cause.into()))
}
