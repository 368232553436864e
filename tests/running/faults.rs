//! Attempts that fail, die, hang or lag, and map outputs that are lost.

use crate::live::{
    HANG, Live, UBER, WHOLE, assert_left_nothing, kill_9, replayed_trace, run, sandbox_where,
};

const EAGER_SPECULATOR: &str =
    "-D mapreduce.map.speculative=true -D mapreduce.job.speculative.retry-after-no-speculate=50";

#[test]
fn a_container_that_is_killed_in_mid_task_is_replaced() {
    let sandbox = sandbox_where("m_000001_0", HANG);
    let mut job = Live::start(&sandbox, "");
    kill_9(&job.wait_for("hung in")[0]);

    let result = job.finish().succeeds().says("the container died (signal: 9").json();
    assert_eq!(result["counters"]["NUM_FAILED_MAPS"], 1);
    assert_eq!(result["containers"], 4);
    assert_eq!(sandbox.read("out/part-00000"), WHOLE);
    assert!(replayed_trace(&sandbox).contains("= m1.0 TA_CONTAINER_COMPLETED RUNNING -> FAILED"));
}

#[test]
fn a_hung_container_times_out_and_is_replaced() {
    let sandbox = sandbox_where("r_000000_0", HANG);
    run(&sandbox, "-D mapreduce.task.timeout=1500").succeeds().says("Timed out");
    assert_eq!(sandbox.read("out/part-00000"), WHOLE);
    assert!(replayed_trace(&sandbox).contains("= r0.0 TA_TIMED_OUT RUNNING ->"));
}

#[test]
fn speculation_rescues_a_straggler_and_only_one_attempt_commits() {
    for (reduces, part) in [(0, "part-00001"), (1, "part-00000")] {
        let sandbox = sandbox_where("m_000001_0", &format!("echo straggler; {HANG}"));
        let options = format!("{EAGER_SPECULATOR} -numReduceTasks {reduces}");
        let result = run(&sandbox, &options).succeeds().says("speculative attempt").json();

        assert_eq!(result["counters"]["NUM_KILLED_MAPS"], 1);
        assert_eq!(sandbox.read(&format!("out/{part}")), ["b\t\n", WHOLE][reduces]);
        let trace = replayed_trace(&sandbox);
        assert!(trace.contains("= m1 T_ADD_SPEC_ATTEMPT"));
        assert!(trace.contains("= m1 T_ATTEMPT_SUCCEEDED attempt=m1.1 RUNNING -> SUCCEEDED"));
    }
}

#[test]
fn the_same_straggler_in_an_uber_job_is_not_speculated() {
    let sandbox = sandbox_where("m_000001_0", &format!("echo straggler; {HANG}"));
    // Longer than the speculator needs in the test above.
    let options = format!("{EAGER_SPECULATOR} {UBER} -D mapreduce.task.timeout=4000");
    let result = run(&sandbox, &options).exits(1).says("Timed out").json();

    assert_eq!(result["speculator_events"], 0);
    assert_eq!(result["counters"]["TOTAL_LAUNCHED_MAPS"], 2);
    assert!(!replayed_trace(&sandbox).contains("T_ADD_SPEC_ATTEMPT"));
    assert_left_nothing(&sandbox);
}

#[test]
fn a_failing_attempt_is_retried_and_what_it_wrote_is_dropped() {
    let sandbox = sandbox_where("?_000000_[012]", "echo spoiled; exit 3");
    let counters = run(&sandbox, "").succeeds().json()["counters"].take();
    assert_eq!(
        (&counters["NUM_FAILED_MAPS"], &counters["NUM_FAILED_REDUCES"]),
        (&3.into(), &3.into())
    );
    assert_eq!(sandbox.read("out/part-00000"), WHOLE);
    replayed_trace(&sandbox);
}

#[test]
fn a_task_that_always_fails_fails_the_job_and_leaves_no_output() {
    for (mode, attempts) in [("", 4), (UBER, 1)] {
        let sandbox = sandbox_where("m_000001_?", "exit 3");
        let options = format!("{mode} -numReduceTasks 0");
        let result = run(&sandbox, &options).exits(1).says("Task failed task_").json();
        assert_eq!(result["state"], "FAILED");
        assert!(result["diagnostics"][2].as_str().unwrap().contains("sh task.sh"), "{result}");
        assert_eq!(result["counters"]["NUM_FAILED_MAPS"], attempts);
        assert_left_nothing(&sandbox);
        replayed_trace(&sandbox);
    }
}

#[test]
fn a_share_of_the_maps_may_be_allowed_to_fail() {
    for mode in ["", UBER] {
        let sandbox = sandbox_where("m_000000_?", "exit 3");
        run(&sandbox, &format!("{mode} -D mapreduce.map.failures.maxpercent=49")).exits(1);
        run(&sandbox, &format!("{mode} -D mapreduce.map.failures.maxpercent=50")).succeeds();
        assert_eq!(sandbox.read("out/part-00000"), "b\t\n");
    }
}

#[test]
fn a_map_whose_output_is_lost_or_damaged_runs_again() {
    for harm in ["rm", "truncate -s 3"] {
        let sandbox = sandbox_where("m_000001_0", &format!("{harm} .sprag-*/m0.0/map.out"));
        // With one core, the reduce must also give its room back.
        let run = run(&sandbox, "-D yarn.nodemanager.resource.cpu-vcores=1").succeeds();

        let counters = run.says("cannot read the output of map").json()["counters"].take();
        assert_eq!(counters["TOTAL_LAUNCHED_MAPS"], 3);
        assert!(counters["NUM_FAILED_REDUCES"].is_null());
        assert_eq!(sandbox.read("out/part-00000"), WHOLE);
        assert!(replayed_trace(&sandbox).contains("= m0.0 TA_TOO_MANY_FETCH_FAILURE"));
    }
}

#[test]
fn the_files_of_failed_attempts_can_be_kept() {
    let sandbox = sandbox_where("r_000000_0", "exit 3");
    let run = run(&sandbox, "-D mapreduce.task.files.preserve.failedtasks=true").succeeds();
    let [kept] = &sandbox.list("out.failed")[..] else { panic!("not one attempt was kept") };
    assert!(kept.ends_with("_r_000000_0"));
    assert_eq!(sandbox.list(&format!("out.failed/{kept}/_output")), ["part-00000"]);
    run.says(&format!("out.failed/{kept}"));
}

#[test]
fn an_output_that_appears_while_the_job_runs_is_not_replaced() {
    let sandbox = sandbox_where("r_000000_0", "mkdir out; echo keep > out/mine");
    run(&sandbox, "").exits(1).says("Job commit failed");
    assert_eq!(sandbox.list("out"), ["mine"]);
}
