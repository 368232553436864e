//! `sprag explain`: how a job would be split, and whether it would be uberized.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde_json::{Value, json};
use sprag_job::settings::{SettingError, Settings, TaskMemory, keys, parse_bytes};
use sprag_job::uber::{self, Condition, JobSize, UberDecision};
use sprag_job::{JobId, MAX_TASKS, TaskId};
use sprag_mapreduce::{Input, Program, Split, Streaming, WordCount};

use crate::{Error, Shared, Status, print};

const EXAMPLES: &str = "\
Examples:
  sprag explain books/
  sprag explain -D mapreduce.job.ubertask.enable=true 'logs/*.gz'
  sprag explain -conf cluster.xml --maps 12 --input-bytes 100m --block-size 128m";

/// Show a job's splits and each condition of uber mode, without running it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files, folders or globs
    #[arg(value_name = "INPUT", required_unless_present_any = ["maps", "input_bytes"])]
    inputs: Vec<PathBuf>,
    /// Split as `sprag streaming` does, which on a cluster aims for mapreduce.job.maps maps
    #[arg(long, conflicts_with = "maps")]
    streaming: bool,
    /// Instead of an input: the number of maps
    #[arg(long, value_name = "N", requires = "input_bytes", conflicts_with = "inputs")]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_TASKS)))]
    maps: Option<u32>,
    /// Instead of an input: its size
    #[arg(long, value_name = "SIZE", value_parser = size, requires = "maps", conflicts_with = "inputs")]
    input_bytes: Option<u64>,
    /// The file system's block size [default: fs.local.block.size]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    block_size: Option<u64>,
}

fn size(text: &str) -> Result<u64, &'static str> {
    let bytes = parse_bytes(text).and_then(|bytes| bytes.try_into().ok());
    bytes.ok_or("expected a size in bytes, such as 177 or 64m")
}

pub fn run(args: Args, shared: &Shared) -> Result<Status, Error> {
    let mut settings = shared.settings()?;
    if let Some(bytes) = args.block_size {
        settings.set(keys::BLOCK_SIZE.name(), bytes);
    }
    let rule = if args.streaming {
        Streaming.split_rule(&settings)
    } else {
        WordCount.split_rule(&settings)
    };
    let (input, maps, input_bytes) = match args.maps.zip(args.input_bytes) {
        Some((maps, bytes)) => (None, maps, bytes),
        None => {
            let input = Input::plan(&args.inputs, &settings, rule)?;
            let (maps, bytes) = (input.splits.len().try_into()?, input.bytes);
            (Some(input), maps, bytes)
        }
    };
    let size = JobSize::new(maps, input_bytes, &settings)?;
    let explanation = Explanation::new(input, &size, &settings)?;
    if shared.json {
        print::json(&explanation.to_json())?;
    } else {
        print::text(explanation)?;
    }
    Ok(Status::Success)
}

struct Explanation {
    input: Option<Input>,
    decision: UberDecision,
    /// The decision's overrides that differ from the settings.
    changed: BTreeMap<&'static str, &'static str>,
    map_memory: TaskMemory,
    reduce_memory: TaskMemory,
}

impl Explanation {
    fn new(
        input: Option<Input>,
        size: &JobSize,
        settings: &Settings,
    ) -> Result<Self, SettingError> {
        let decision = uber::decide(settings, size)?;
        let mut changed = BTreeMap::new();
        for &(name, value) in decision.overrides() {
            if settings.text(name)?.as_deref() != Some(value) {
                changed.insert(name, value);
            }
        }
        let (map_memory, reduce_memory) = (settings.map_memory()?, settings.reduce_memory()?);
        Ok(Self { input, decision, changed, map_memory, reduce_memory })
    }

    fn to_json(&self) -> Value {
        let mut splits: Vec<&Split> = self.input.iter().flat_map(|input| &input.splits).collect();
        splits.sort();
        let splits: Vec<(Cow<str>, u64, u64)> = splits
            .into_iter()
            .map(|split| (split.file.to_string_lossy(), split.offset, split.length))
            .collect();
        let split_size = self.input.as_ref().map(|input| input.split_size);
        json!({
            "uber": self.decision.is_uber(),
            "log": self.decision.log_line(JobId::default()),
            "changed": self.changed,
            "splits": splits,
            "split_size": split_size.map(|size| size.bytes),
            "split_size_decided_by": split_size.map(|size| size.decided_by),
            "conditions": self.decision.conditions(),
            "container_mb": {"map": self.map_memory.mb, "reduce": self.reduce_memory.mb},
        })
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(input) = &self.input {
            writeln!(f, "{}", describe_splits(input))?;
        }
        let heading = ["Condition", "Value", "Limit", "Holds", ""].map(String::from);
        let rows = self.decision.conditions().iter().map(condition_row);
        writeln!(f, "{}", print::columns(&Vec::from_iter([heading].into_iter().chain(rows))))?;

        writeln!(f, "{}", self.decision.log_line(JobId::default()))?;
        for (name, value) in &self.changed {
            writeln!(f, "  {name} becomes {value}")?;
        }
        if !self.decision.is_uber() {
            writeln!(f, "  A map's container gets {}.", self.map_memory)?;
            writeln!(f, "  A reduce's container gets {}.", self.reduce_memory)?;
        }
        Ok(())
    }
}

fn describe_splits(input: &Input) -> String {
    let heading = ["Map", "File", "Offset", "Length"].map(String::from);
    let rows = input.splits.iter().zip(0..).map(|(Split { file, offset, length }, index)| {
        let map = TaskId::map(index);
        [map.to_string(), file.display().to_string(), offset.to_string(), length.to_string()]
    });
    let mut text = print::columns(&Vec::from_iter([heading].into_iter().chain(rows)));
    text += &format!("\nSplit size: {}.\n", input.split_size);
    for file in &input.kept_whole {
        text += &format!("  {} stays whole, as its compression cannot be split.\n", file.display());
    }
    text
}

fn condition_row(condition: &Condition) -> [String; 5] {
    [
        condition.criterion.to_string(),
        condition.value.to_string(),
        condition.limit.to_string(),
        if condition.holds { "yes" } else { "no" }.to_owned(),
        condition.remedy.as_ref().map(|remedy| format!("needs -D {remedy}")).unwrap_or_default(),
    ]
}
