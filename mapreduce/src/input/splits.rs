//! Cuts files into splits, as Hadoop's `FileInputFormat` does.

use std::cmp::Reverse;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sprag_job::MAX_TASKS;
use sprag_job::settings::{SettingError, Settings, keys};

use super::InputError;
use super::files::{self, InputFile};

/// A file's last split may be this many times the size of the others.
const SLACK: f64 = 1.1;

/// The part of a file that one map reads. It prints as in Hadoop: `in/a.txt:30+27`.
///
/// A split holds the records that start after its offset, up to and including its end. A file's
/// first split also holds the first record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Split {
    /// The file. It is relative to the working folder if the user's path was.
    #[serde(with = "crate::os_path")]
    pub file: PathBuf,
    /// Where the split starts, in bytes of the file as it is stored.
    pub offset: u64,
    /// Its size in those bytes.
    pub length: u64,
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}+{}", self.file.display(), self.offset, self.length)
    }
}

/// The size that splits aim for, before `split.maxsize` and `split.minsize` bound it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SplitRule {
    /// One block, as in Hadoop's `mapreduce` API.
    BlockSize,
    /// The input's size over `mapreduce.job.maps`, and at most one block, as in its `mapred` API.
    MapCount,
}

/// The size of a job's splits, and the setting that decided it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SplitSize {
    /// The size of every split but a file's last.
    pub bytes: u64,
    /// The key to change for another size.
    pub decided_by: &'static str,
}

impl fmt::Display for SplitSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes, decided by {}", self.bytes, self.decided_by)
    }
}

impl SplitSize {
    fn decide(rule: SplitRule, total: u64, settings: &Settings) -> Result<Self, SettingError> {
        let size = |bytes: i64, decided_by| Self { bytes: bytes.max(1).unsigned_abs(), decided_by };
        let block = size(settings.get(&keys::BLOCK_SIZE)?, keys::BLOCK_SIZE.name());
        let least = size(settings.get(&keys::SPLIT_MIN_SIZE)?, keys::SPLIT_MIN_SIZE.name());
        let most = settings.get(&keys::SPLIT_MAX_SIZE)?;
        let most = most.map(|bytes| size(bytes, keys::SPLIT_MAX_SIZE.name()));
        let share = match rule {
            SplitRule::BlockSize => None,
            SplitRule::MapCount => {
                let maps = u64::from(settings.get(&keys::MAPS)?.max(1));
                Some(Self { bytes: (total / maps).max(1), decided_by: keys::MAPS.name() })
            }
        };
        let smaller = |a: Self, b: Self| if b.bytes < a.bytes { b } else { a };
        let aim = [most, share].into_iter().flatten().fold(block, smaller);
        Ok(if least.bytes > aim.bytes { least } else { aim })
    }
}

/// A job's input, cut into splits.
///
/// ```
/// use sprag_job::settings::Settings;
/// use sprag_mapreduce::{Input, SplitRule};
///
/// let folder = tempfile::tempdir()?;
/// std::fs::write(folder.path().join("a.txt"), "small jobs run in one box\n")?;
/// let settings = Settings::from_iter([("mapreduce.input.fileinputformat.split.maxsize", 10)]);
///
/// let input = Input::plan(&[folder.path().join("*.txt")], &settings, SplitRule::BlockSize)?;
/// let lengths: Vec<u64> = input.splits.iter().map(|split| split.length).collect();
/// assert_eq!(lengths, [10, 10, 6]);
/// assert_eq!(input.split_size.decided_by, "mapreduce.input.fileinputformat.split.maxsize");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// One split for each map, in the order of the maps: longest first, ties in input order.
    pub splits: Vec<Split>,
    /// The size of the splits, and why.
    pub split_size: SplitSize,
    /// Files that are longer than a split, and kept whole because of how they are compressed.
    pub kept_whole: Vec<PathBuf>,
    /// The size of all the files as they are stored.
    pub bytes: u64,
}

impl Input {
    /// Lists `inputs`, which are files, folders or globs, and cuts the files into splits.
    pub fn plan(
        inputs: &[impl AsRef<Path>],
        settings: &Settings,
        rule: SplitRule,
    ) -> Result<Self, InputError> {
        let files = files::list(inputs, settings)?;
        let bytes = files.iter().map(|file| file.size).fold(0, u64::saturating_add);
        let split_size = SplitSize::decide(rule, bytes, settings)?;
        let mut input = Self { splits: Vec::new(), split_size, kept_whole: Vec::new(), bytes };
        files.into_iter().try_for_each(|file| input.cut(file))?;
        input.splits.sort_by_key(|split| Reverse(split.length));
        Ok(input)
    }

    fn cut(&mut self, file: InputFile) -> Result<(), InputError> {
        let size = self.split_size.bytes;
        let mut offset = 0;
        loop {
            if self.splits.len() == MAX_TASKS as usize {
                return Err(InputError::TooManySplits { size: self.split_size });
            }
            let rest = file.size - offset;
            let is_too_long = rest as f64 / size as f64 > SLACK;
            if is_too_long && !file.can_be_split {
                self.kept_whole.push(file.path.clone());
            }
            let length = if is_too_long && file.can_be_split { size } else { rest };
            self.splits.push(Split { file: file.path.clone(), offset, length });
            offset += length;
            if offset == file.size {
                return Ok(());
            }
        }
    }
}
