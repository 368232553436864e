//! Hadoop Streaming: commands as mappers, combiners and reducers.

mod aggregate;
mod environment;
mod fields;
mod job;
mod key_fields;
mod launch;
mod map;
mod order;
mod pipe;
mod reduce;
mod reporter;

use sprag_job::Counters;
use sprag_job::settings::{SettingError, Settings, keys};

pub use job::{Stage, StreamingError, StreamingJob};

use crate::part_file::PartFile;
use crate::shuffle::Shuffle;
use crate::{Attempt, AttemptError, MapOutput, Program, Split, SplitRule};

/// What the names of a streaming job's output files start with, be they of maps or of reduces.
const PART_PREFIX: &str = "part-";

/// Runs the commands that a [`StreamingJob`] put in the settings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Streaming;

impl Program for Streaming {
    fn name(&self) -> &str {
        "streaming"
    }

    fn check(&self, settings: &Settings) -> Result<(), SettingError> {
        if !settings.get(&keys::STREAM_IGNORE_KEY)? {
            let why = "a mapper is given lines, and never their offsets";
            return Err(settings.refuse(&keys::STREAM_IGNORE_KEY, why));
        }
        StreamingJob::from_settings(settings)?;
        order::Order::new(settings)?;
        Shuffle::new(settings).and(PartFile::codec(settings)).map(drop)
    }

    /// Hadoop aims for `mapreduce.job.maps` maps on a cluster, and ignores that key on one machine.
    fn split_rule(&self, settings: &Settings) -> SplitRule {
        match settings.get(&keys::FRAMEWORK) {
            Ok(name) if !name.eq_ignore_ascii_case("local") => SplitRule::MapCount,
            _ => SplitRule::BlockSize,
        }
    }

    fn run_map(&self, attempt: &Attempt<'_>, split: &Split) -> Result<Counters, AttemptError> {
        map::run(attempt, split)
    }

    fn run_reduce(
        &self,
        attempt: &Attempt<'_>,
        inputs: &[MapOutput],
    ) -> Result<Counters, AttemptError> {
        reduce::run(attempt, inputs)
    }
}
