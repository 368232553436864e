//! The memory of a task's container, which the default of -1 leaves to be worked out.

use std::fmt;

use super::{Key, SettingError, Settings, keys, parse_bytes};

/// What a container gets when neither its memory nor a heap size is set.
const FALLBACK_MB: u32 = 1024;

/// A container's memory, and how it was derived. It prints as both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TaskMemory {
    /// Megabytes.
    pub mb: u32,
    basis: Basis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Basis {
    Setting(&'static str),
    Heap(&'static str),
    Fallback(&'static str),
}

impl fmt::Display for TaskMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} MB, ", self.mb)?;
        match self.basis {
            Basis::Setting(key) => write!(f, "from {key}"),
            Basis::Heap(key) => write!(f, "from -Xmx in {key} over {}", keys::HEAP_RATIO),
            Basis::Fallback(key) => write!(f, "as {key} gives no size"),
        }
    }
}

impl Settings {
    /// The memory of a map's container: its setting, else what holds its `-Xmx`, else 1024 MB.
    ///
    /// ```
    /// # use sprag_job::settings::Settings;
    /// assert_eq!(Settings::default().map_memory()?.mb, 1024);
    /// let settings = Settings::from_iter([("mapreduce.map.java.opts", "-Xmx4g")]);
    /// assert_eq!(settings.map_memory()?.mb, 5120);
    /// # Ok::<(), sprag_job::settings::SettingError>(())
    /// ```
    pub fn map_memory(&self) -> Result<TaskMemory, SettingError> {
        self.memory(&keys::MAP_MEMORY_MB, &keys::MAP_JAVA_OPTIONS)
    }

    /// The memory of a reduce's container, derived as [`map_memory`](Self::map_memory) is.
    pub fn reduce_memory(&self) -> Result<TaskMemory, SettingError> {
        self.memory(&keys::REDUCE_MEMORY_MB, &keys::REDUCE_JAVA_OPTIONS)
    }

    fn memory(
        &self,
        size: &Key<i32>,
        options: &Key<Option<String>>,
    ) -> Result<TaskMemory, SettingError> {
        if let Ok(mb @ 1..) = u32::try_from(self.get(size)?) {
            return Ok(TaskMemory { mb, basis: Basis::Setting(size.name()) });
        }
        let options = if self.is_set(options.name()) { options } else { &keys::TASK_JAVA_OPTIONS };
        let Some(heap_mb) = self.get(options)?.as_deref().and_then(heap_mb) else {
            return Ok(TaskMemory { mb: FALLBACK_MB, basis: Basis::Fallback(size.name()) });
        };
        let ratio = self.get(&keys::HEAP_RATIO)?;
        if ratio <= 0.0 || ratio > 1.0 {
            return Err(self.refuse(&keys::HEAP_RATIO, "expected a number above 0 and at most 1"));
        }
        let mb = (heap_mb as f32 / ratio).ceil() as u32;
        Ok(TaskMemory { mb, basis: Basis::Heap(options.name()) })
    }
}

/// The last `-Xmx` wins, as it does in Java.
fn heap_mb(options: &str) -> Option<i64> {
    let size = options.split_whitespace().rev().find_map(|option| option.strip_prefix("-Xmx"))?;
    Some(parse_bytes(size)? >> 20).filter(|&mb| mb > 0)
}
