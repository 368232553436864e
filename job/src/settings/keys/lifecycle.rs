//! Keys of the state machines, the master, the uber decision and the speculator.

use std::time::Duration;

use crate::settings::key::declare;

declare! {
    /// The number of reduce tasks.
    REDUCES: u32 = "mapreduce.job.reduces" as COUNT, "1";
    /// A map fails once this many of its attempts have failed.
    MAP_MAX_ATTEMPTS: u32 = "mapreduce.map.maxattempts" as COUNT, "4";
    /// A reduce fails once this many of its attempts have failed.
    REDUCE_MAX_ATTEMPTS: u32 = "mapreduce.reduce.maxattempts" as COUNT, "4";
    /// The percentage of maps that may fail without failing the job.
    MAP_FAILURES_MAX_PERCENT: u32 = "mapreduce.map.failures.maxpercent" as COUNT, "0";
    /// The percentage of reduces that may fail without failing the job.
    REDUCE_FAILURES_MAX_PERCENT: u32 = "mapreduce.reduce.failures.maxpercent" as COUNT, "0";
    /// Kill maps that are still running once every reduce has ended.
    FINISH_WHEN_REDUCERS_DONE: bool = "mapreduce.job.finish-when-all-reducers-done" as FLAG, "true";
    /// How many failed fetches it takes to rerun a map.
    FETCH_FAILURE_NOTIFICATIONS: u32 =
        "mapreduce.reduce.shuffle.max-fetch-failures-notifications" as COUNT, "3";
    /// How many failed fetches it takes to rerun a map, for each reduce that is shuffling.
    FETCH_FAILURE_FRACTION: f32 =
        "mapreduce.reduce.shuffle.max-fetch-failures-fraction" as FLOAT, "0.5";
    /// Milliseconds that a failing job waits for its tasks to end.
    FAIL_WAIT_TIMEOUT: Duration =
        "yarn.app.mapreduce.am.job.committer.cancel-timeout" as MILLIS, "60000";
    /// Milliseconds without progress after which an attempt fails; 0 for no limit.
    TASK_TIMEOUT: Duration = "mapreduce.task.timeout" as MILLIS, "600000";
    /// Milliseconds that a container may live on after its attempt has ended.
    TASK_EXIT_TIMEOUT: Duration = "mapreduce.task.exit.timeout" as MILLIS, "60000";
    /// How many masters may try a job. A job whose last master is rebooted shows as `ERROR`.
    MASTER_MAX_ATTEMPTS: u32 = "mapreduce.am.max-attempts" as COUNT, "2";
    /// The megabytes of one slot, in the `SLOTS_MILLIS` counters.
    MINIMUM_ALLOCATION_MB: i32 = "yarn.scheduler.minimum-allocation-mb" as MEGABYTES, "1024";
    /// The share of maps that must end before reduces start.
    REDUCE_SLOW_START: f32 = "mapreduce.job.reduce.slowstart.completedmaps" as FLOAT, "0.05";

    /// Megabytes for each map; -1 derives them from the heap size, or else gives 1024.
    MAP_MEMORY_MB: i32 = "mapreduce.map.memory.mb" as MEGABYTES, "-1";
    /// Megabytes for each reduce; -1 derives them from the heap size, or else gives 1024.
    REDUCE_MEMORY_MB: i32 = "mapreduce.reduce.memory.mb" as MEGABYTES, "-1";
    /// Java options of maps. Only `-Xmx` is read, as the heap size.
    MAP_JAVA_OPTIONS: Option<String> = "mapreduce.map.java.opts" as TEXT;
    /// Java options of reduces. Only `-Xmx` is read, as the heap size.
    REDUCE_JAVA_OPTIONS: Option<String> = "mapreduce.reduce.java.opts" as TEXT;
    /// Java options of tasks that have none of their own.
    TASK_JAVA_OPTIONS: Option<String> = "mapred.child.java.opts" as TEXT;
    /// The heap's share of a container whose memory is derived.
    HEAP_RATIO: f32 = "mapreduce.job.heap.memory-mb.ratio" as FLOAT, "0.8";
    /// Cores for each map.
    MAP_VCORES: i32 = "mapreduce.map.cpu.vcores" as INTEGER, "1";
    /// Cores for each reduce.
    REDUCE_VCORES: i32 = "mapreduce.reduce.cpu.vcores" as INTEGER, "1";

    /// Run a small job inside the master, one task after another.
    UBER_ENABLE: bool = "mapreduce.job.ubertask.enable" as FLAG, "false";
    /// The most maps that an uber job may have.
    UBER_MAX_MAPS: i32 = "mapreduce.job.ubertask.maxmaps" as INTEGER, "9";
    /// The most reduces that an uber job may have.
    UBER_MAX_REDUCES: i32 = "mapreduce.job.ubertask.maxreduces" as INTEGER, "1";
    /// The most input that an uber job may have; one block if not set.
    UBER_MAX_BYTES: Option<i64> = "mapreduce.job.ubertask.maxbytes" as BYTES;
    /// The most megabytes that a task of an uber job may ask for; -1 for no limit.
    MASTER_MEMORY_MB: i32 = "yarn.app.mapreduce.am.resource.mb" as MEGABYTES, "1536";
    /// The most cores that a task of an uber job may ask for.
    MASTER_VCORES: i32 = "yarn.app.mapreduce.am.resource.cpu-vcores" as INTEGER, "1";
    /// The mapper's Java class. Read only to see whether it is `ChainMapper`.
    MAP_CLASS: Option<String> = "mapreduce.job.map.class" as TEXT;
    /// The reducer's Java class. Read only to see whether it is `ChainReducer`.
    REDUCE_CLASS: Option<String> = "mapreduce.job.reduce.class" as TEXT;

    /// Give a slow map a second attempt.
    MAP_SPECULATIVE: bool = "mapreduce.map.speculative" as FLAG, "true";
    /// Give a slow reduce a second attempt.
    REDUCE_SPECULATIVE: bool = "mapreduce.reduce.speculative" as FLAG, "true";
    /// Milliseconds until the next look for slow tasks, after one that found none.
    RETRY_AFTER_NO_SPECULATE: Duration =
        "mapreduce.job.speculative.retry-after-no-speculate" as MILLIS, "1000";
    /// Milliseconds until the next look for slow tasks, after one that found some.
    RETRY_AFTER_SPECULATE: Duration =
        "mapreduce.job.speculative.retry-after-speculate" as MILLIS, "15000";
    /// This many tasks of a kind may always be speculated at once.
    SPECULATIVE_MINIMUM_TASKS: u32 =
        "mapreduce.job.speculative.minimum-allowed-tasks" as COUNT, "10";
    /// This share of all tasks of a kind may be speculated at once.
    SPECULATIVE_CAP_TOTAL: f64 =
        "mapreduce.job.speculative.speculative-cap-total-tasks" as DOUBLE, "0.01";
    /// This share of the running tasks of a kind may be speculated at once.
    SPECULATIVE_CAP_RUNNING: f64 =
        "mapreduce.job.speculative.speculative-cap-running-tasks" as DOUBLE, "0.1";
}
