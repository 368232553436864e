use std::fs;

use serde_json::Value;

use crate::common::{Sandbox, repository};

fn invalid_pairs(report: &Value) -> Vec<&str> {
    let findings = report["findings"].as_array().unwrap().iter();
    let invalid = findings.filter(|finding| finding["kind"] == "invalid");
    let mut pairs: Vec<_> = invalid.map(|finding| finding["at"].as_str().unwrap()).collect();
    pairs.sort();
    pairs
}

#[test]
fn each_of_the_17_missing_row_bugs_is_rediscovered_at_one_of_its_own_pairs() {
    let bugs = fs::read_to_string(repository("tests/data/missing-rows.tsv")).unwrap();
    assert_eq!(bugs.lines().count(), 1 + 17);
    for line in bugs.lines().skip(1) {
        let [bug, reduces, budget, kinds, rows] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let size = format!("--reduces {reduces} --faults {budget} --fault {kinds}");
        let report = Sandbox::new()
            .sprag(&format!("check --tables hadoop --all --json {size} --without {rows}"))
            .exits(1)
            .json();
        let found = invalid_pairs(&report);
        assert!(rows.split(',').any(|row| found.contains(&row)), "{bug}: found only {found:?}");
    }
}

#[test]
fn todays_fifteen_invalid_pairs_are_found_with_the_default_faults() {
    let one_attempt = "-D mapreduce.map.maxattempts=1 -D mapreduce.reduce.maxattempts=1";
    let line =
        format!("check --tables hadoop --all --maps 1 --reduces 1 --faults 3 {one_attempt} --json");
    assert_eq!(
        invalid_pairs(&Sandbox::new().sprag(&line).exits(1).json()),
        [
            "attempt:KILL_CONTAINER_CLEANUP:TA_TOO_MANY_FETCH_FAILURE",
            "attempt:KILL_TASK_CLEANUP:TA_TOO_MANY_FETCH_FAILURE",
            "attempt:SUCCEEDED:TA_DONE",
            "attempt:SUCCESS_CONTAINER_CLEANUP:TA_DONE",
            "job:ERROR:JOB_FAIL_WAIT_TIMEDOUT",
            "job:KILLED:JOB_FAIL_WAIT_TIMEDOUT",
            "job:KILLED:JOB_MAP_TASK_RESCHEDULED",
            "job:KILLED:JOB_TASK_ATTEMPT_COMPLETED",
            "job:KILLED:JOB_TASK_COMPLETED",
            "job:KILL_ABORT:JOB_MAP_TASK_RESCHEDULED",
            "job:KILL_ABORT:JOB_TASK_ATTEMPT_COMPLETED",
            "job:KILL_ABORT:JOB_TASK_COMPLETED",
            "job:REBOOT:JOB_START",
            "task:KILLED:T_ATTEMPT_FAILED",
            "task:SCHEDULED:T_ATTEMPT_SUCCEEDED",
        ]
    );
}

/// A search leaves these events out while their rows are there.
#[test]
fn removing_a_row_for_counters_diagnostics_status_or_nodes_is_noticed() {
    for row in [
        "job:ERROR:JOB_COUNTER_UPDATE",
        "job:KILL_WAIT:JOB_DIAGNOSTIC_UPDATE",
        "job:SETUP:JOB_UPDATED_NODES",
        "attempt:COMMIT_PENDING:TA_UPDATE",
        "attempt:KILL_CONTAINER_CLEANUP:TA_UPDATE",
        "attempt:KILLED:TA_DIAGNOSTICS_UPDATE",
    ] {
        let report = Sandbox::new()
            .sprag(&format!("check --reduces 0 --json --without {row}"))
            .exits(1)
            .json();
        assert_eq!(invalid_pairs(&report), [row]);
    }
}

#[test]
fn the_default_check_passes_and_says_what_it_assumed() {
    let run = Sandbox::new()
        .sprag("check")
        .succeeds()
        .says("mapreduce.map.maxattempts=2")
        .says("notifications=1");
    assert!(run.stdout.starts_with("# passed: "), "{}", run.stdout);
    Sandbox::new()
        .sprag("check --faults 0 -D mapred.map.max.attempts=3")
        .succeeds()
        .says("mapreduce.map.maxattempts=3");
}

#[test]
fn what_a_check_prints_can_be_replayed() {
    let sandbox = Sandbox::new();
    let tables = "--tables hadoop --without attempt:COMMIT_PENDING:TA_COMMIT_PENDING";
    let found = sandbox.sprag(&format!("check {tables} --fault rpc-retry")).exits(1).stdout;
    assert!(found.contains("# [rpc-retry] r0.0 repeats its last message"), "{found}");
    sandbox.write("found.txt", found);
    let replayed = sandbox.sprag(&format!("replay {tables} found.txt")).succeeds().stdout;
    assert!(replayed.contains("= r0.0 TA_COMMIT_PENDING COMMIT_PENDING -> invalid"));
}

#[test]
fn walks_and_searches_that_are_cut_short_are_incomplete() {
    for line in
        ["check --walks 100 --seed 4 --json", "check --maps 4 --faults 8 --max-time 0 --json"]
    {
        assert_eq!(Sandbox::new().sprag(line).exits(3).json()["verdict"], "incomplete");
    }
}

#[test]
fn bad_options_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.sprag("check --fault meteor").refuses("choose from init-fail, preempt");
    sandbox.sprag("check --maps 4000000000").refuses("the limit is 32");
    sandbox.sprag("check --without KILLED:JOB_KILL").refuses("MACHINE:STATE:EVENT");
}

#[test]
fn the_readmes_counterexample_is_what_the_command_prints() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let (_, session) = readme.split_once("$ sprag check").unwrap();
    let (options, shown) = session.split_once("```").unwrap().0.split_once('\n').unwrap();
    let run = Sandbox::new().sprag(&format!("check{options}")).exits(1);
    let mut printed = run.stdout.lines();
    for line in shown.lines().filter(|&line| line != "...") {
        assert!(printed.any(|it| it == line), "the command does not print: {line}");
    }
}
