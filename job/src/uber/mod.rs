//! The uber decision: whether a job is small enough to run inside its master.
//!
//! ```
//! use sprag_job::settings::Settings;
//! use sprag_job::uber::{JobSize, decide};
//!
//! let settings = Settings::from_iter([("mapreduce.job.ubertask.enable", "true")]);
//! let size = JobSize { maps: 10, reduces: 1, input_bytes: 177, block_size: 32 << 20 };
//! let decision = decide(&settings, &size)?;
//! assert_eq!(decision.log_line("job_1_0001"), "Not uberizing job_1_0001 because: too many maps;");
//!
//! let failed = decision.conditions().iter().find(|condition| !condition.holds).unwrap();
//! assert_eq!(failed.remedy.as_deref(), Some("mapreduce.job.ubertask.maxmaps=10"));
//! # Ok::<(), sprag_job::settings::SettingError>(())
//! ```

mod condition;

use std::fmt::Display;

use serde::{Deserialize, Serialize};

pub use condition::{Condition, Criterion, Reading};

use crate::MAX_TASKS;
use crate::settings::{Key, SettingError, Settings, Source, keys};

const CHAIN_MAPPER: &str = "org.apache.hadoop.mapreduce.lib.chain.ChainMapper";
const CHAIN_REDUCER: &str = "org.apache.hadoop.mapreduce.lib.chain.ChainReducer";

/// A master of this size takes tasks of any size.
const UNLIMITED_MB: i32 = -1;

/// Tasks of an uber job run one after another, once each.
const OVERRIDES: [(&str, &str); 5] = [
    (keys::REDUCE_SLOW_START.name(), "1.0"),
    (keys::MAP_MAX_ATTEMPTS.name(), "1"),
    (keys::REDUCE_MAX_ATTEMPTS.name(), "1"),
    (keys::MAP_SPECULATIVE.name(), "false"),
    (keys::REDUCE_SPECULATIVE.name(), "false"),
];

/// What the decision knows of a job, apart from its settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct JobSize {
    /// The number of map tasks.
    pub maps: u32,
    /// The number of reduce tasks.
    pub reduces: u32,
    /// The sum of the lengths of the splits.
    pub input_bytes: u64,
    /// The file system's block size, which limits the input unless `maxbytes` is set.
    pub block_size: u64,
}

impl JobSize {
    /// The size of a job whose number of reduces and block size are those of `settings`.
    /// More reduces than [`MAX_TASKS`] are refused.
    pub fn new(maps: u32, input_bytes: u64, settings: &Settings) -> Result<Self, SettingError> {
        let reduces = settings.get(&keys::REDUCES)?;
        if reduces > MAX_TASKS {
            return Err(settings.refuse(&keys::REDUCES, format!("the limit is {MAX_TASKS}")));
        }
        let block_size = settings.get(&keys::BLOCK_SIZE)?.max(0).unsigned_abs();
        Ok(Self { maps, reduces, input_bytes, block_size })
    }
}

/// The outcome of [`decide`], with the evidence for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct UberDecision {
    size: JobSize,
    conditions: [Condition; 7],
}

/// Tests the seven conditions. A bad value is an error even where it would not change the outcome.
pub fn decide(settings: &Settings, size: &JobSize) -> Result<UberDecision, SettingError> {
    let needed = |map: &Key<i32>, reduce: &Key<i32>| -> Result<i32, SettingError> {
        let (map, reduce) = (settings.get(map)?, settings.get(reduce)?);
        Ok(if size.reduces == 0 { map } else { map.max(reduce) })
    };
    let limit = |key: &Key<i32>| settings.get(key).map(i64::from);
    let signed = |bytes: u64| i64::try_from(bytes).unwrap_or(i64::MAX);

    let max_bytes = settings.get(&keys::UBER_MAX_BYTES)?.unwrap_or(signed(size.block_size));
    let vcores = needed(&keys::MAP_VCORES, &keys::REDUCE_VCORES)?;
    let mb = needed(&keys::MAP_MEMORY_MB, &keys::REDUCE_MEMORY_MB)?;
    let is_chain = settings.get(&keys::MAP_CLASS)?.as_deref() == Some(CHAIN_MAPPER)
        || settings.get(&keys::REDUCE_CLASS)?.as_deref() == Some(CHAIN_REDUCER);

    let conditions = [
        Criterion::Enabled.equals(settings.get(&keys::UBER_ENABLE)?, true),
        Criterion::Maps.at_most(size.maps.into(), limit(&keys::UBER_MAX_MAPS)?),
        Criterion::Reduces.at_most(size.reduces.into(), limit(&keys::UBER_MAX_REDUCES)?),
        Criterion::InputBytes.at_most(signed(size.input_bytes), max_bytes),
        Criterion::Vcores.at_most(vcores.into(), limit(&keys::MASTER_VCORES)?),
        match settings.get(&keys::MASTER_MEMORY_MB)? {
            UNLIMITED_MB => Criterion::MemoryMb.unlimited(mb.into()),
            master_mb => Criterion::MemoryMb.at_most(mb.into(), master_mb.into()),
        },
        Criterion::ChainJob.equals(is_chain, false),
    ];
    Ok(UberDecision { size: *size, conditions })
}

impl UberDecision {
    /// Whether every condition holds.
    pub fn is_uber(&self) -> bool {
        self.conditions.iter().all(|condition| condition.holds)
    }

    /// The seven conditions, in the order of the log line.
    pub fn conditions(&self) -> &[Condition] {
        &self.conditions
    }

    /// The line that Hadoop logs for this decision.
    pub fn log_line(&self, job: impl Display) -> String {
        let JobSize { maps, reduces, input_bytes, .. } = self.size;
        if self.is_uber() {
            return format!(
                "Uberizing job {job}: {maps}m+{reduces}r tasks ({input_bytes} input bytes) \
                 will run sequentially on single node."
            );
        }
        let failed = self.conditions.iter().filter(|condition| !condition.holds);
        let reasons: Vec<_> = failed.map(|condition| condition.criterion.reason()).collect();
        format!("Not uberizing {job} because: {};", reasons.join("; "))
    }

    /// The keys and values that the decision imposes: five for an uber job, else none.
    pub fn overrides(&self) -> &'static [(&'static str, &'static str)] {
        if self.is_uber() { &OVERRIDES } else { &[] }
    }

    /// Writes the [overrides](Self::overrides) into the job's own copy of the settings.
    pub(crate) fn apply(&self, settings: &mut Settings) {
        for (name, value) in self.overrides() {
            settings.set_from(name, value, Source::Uber);
        }
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/uber.md")]
struct Manual;
