//! Keys of the runner: where containers run, and what they leave behind.

use std::time::Duration;

use crate::settings::key::declare;

declare! {
    /// Where containers run: `local` or `slurm`.
    FRAMEWORK: String = "mapreduce.framework.name" as WORD, "local";
    /// Milliseconds between a task's reports; if not set, 100 or 1% of the task timeout.
    PROGRESS_REPORT_INTERVAL: Option<Duration> = "mapreduce.task.progress-report.interval" as MILLIS;
    /// The most attempts that one local process runs, or -1 for any number. If not set it is 1,
    /// unless the job has more than 64 tasks.
    TASKS_PER_PROCESS: Option<i32> = "mapreduce.job.jvm.numtasks" as INTEGER;
    /// Keep the files of attempts that fail.
    PRESERVE_FAILED_TASKS: bool = "mapreduce.task.files.preserve.failedtasks" as FLAG, "false";
    /// The most maps that run at once; 0 or less for no limit.
    RUNNING_MAP_LIMIT: i32 = "mapreduce.job.running.map.limit" as INTEGER, "0";
    /// The most reduces that run at once; 0 or less for no limit.
    RUNNING_REDUCE_LIMIT: i32 = "mapreduce.job.running.reduce.limit" as INTEGER, "0";
    /// The megabytes that containers share; -1 for this machine's.
    NODE_MEMORY_MB: i32 = "yarn.nodemanager.resource.memory-mb" as MEGABYTES, "-1";
    /// The cores that containers share; -1 for this machine's.
    NODE_VCORES: i32 = "yarn.nodemanager.resource.cpu-vcores" as INTEGER, "-1";
}
