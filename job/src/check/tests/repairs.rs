//! Each repair is needed: without it, and with all the others, something goes wrong.

use super::{check, one_attempt, places, uber};
use crate::check::Fault::*;
use crate::check::{JobCheck, Verdict};
use crate::scenario::Scenario;
use crate::settings::Settings;
use crate::{REPAIRS, Tables};

enum Witness {
    /// The check passes with the repair, and has a finding at this place without it.
    Check(Box<JobCheck>, &'static str),
    /// After `BOTH_RUNNING`, these commands give this text with the repair only.
    Scenario(&'static str, &'static str),
}

const BOTH_RUNNING: &str = "
    scenario witness
    maps 1
    reduces 1
    send job JOB_INIT
    send job JOB_START
    send job JOB_SETUP_COMPLETED
    drain
    send m0.0 TA_ASSIGNED node=n1
    send m0.0 TA_CONTAINER_LAUNCHED
    send r0.0 TA_ASSIGNED node=n2
    send r0.0 TA_CONTAINER_LAUNCHED
    drain";

fn witness(repair: &str) -> Witness {
    let at = |check, place| Witness::Check(Box::new(check), place);
    match repair {
        "killed_task_is_missing" => at(check(1, 0, 1, &[KillTask]), "output-is-whole"),
        "task_killed_early" => at(check(1, 0, 1, &[KillTask]), "job:SETUP:JOB_TASK_COMPLETED"),
        "kill_before_start" => at(check(1, 0, 1, &[KillEarly]), "job:KILLED"),
        "kill_while_stopping" => at(check(1, 0, 2, &[SetupFail, KillJob]), "output-is-aborted"),
        "kill_of_empty_job" => at(check(0, 0, 1, &[KillJob]), "job:KILL_WAIT:JOB_COMPLETED"),
        "rerun_after_the_end" => at(check(1, 1, 1, &[KillAttempt]), "no-container-left"),
        "news_after_kill" => {
            at(check(1, 1, 2, &[KillJob, NodeLost]), "job:KILL_ABORT:JOB_TASK_ATTEMPT_COMPLETED")
        }
        "error_cleans_up" => at(check(1, 0, 1, &[AllocError]), "output-is-aborted"),
        "result_is_final" => at(check(1, 0, 1, &[AllocError]), "result-is-final"),
        "late_fail_wait_timeout" => at(
            check(1, 1, 3, &[LaunchFail, FailWait, Stall]).settings(one_attempt()),
            "job:FAILED:JOB_FAIL_WAIT_TIMEDOUT",
        ),
        "late_start" => at(check(1, 0, 1, &[RmLost]), "job:REBOOT:JOB_START"),
        "needless_replacement" => at(check(2, 0, 1, &[Speculate]), "task:attempts"),
        "uber_output_is_safe" => {
            at(check(1, 1, 1, &[KillAttempt]).settings(uber()), "uber-runs-maps-first")
        }
        "late_fetch_failure" => at(
            check(1, 1, 2, &[NodeLost, FetchFail]),
            "attempt:KILL_TASK_CLEANUP:TA_TOO_MANY_FETCH_FAILURE",
        ),
        "repeated_done" => at(check(1, 0, 2, &[Linger, RpcRetry]), "attempt:SUCCEEDED:TA_DONE"),
        "late_timeout" => {
            at(check(1, 0, 3, &[Timeout, Stall, KillJob]), "attempt:KILL_TASK_CLEANUP:TA_TIMED_OUT")
        }
        "rival_succeeds_late" => Witness::Scenario(
            "send m0 T_ADD_SPEC_ATTEMPT; drain; send m0.1 TA_ASSIGNED node=n3; send m0.1 TA_CONTAINER_LAUNCHED; drain; \
             send m0.0 TA_DONE; send m0.0 TA_CONTAINER_COMPLETED; send m0.0 TA_KILL; send m0.1 TA_DONE",
            "attempt=m0.1 SCHEDULED -> SUCCEEDED",
        ),
        "late_speculation" => Witness::Scenario(
            "send m0.0 TA_DONE; send m0.0 TA_CONTAINER_COMPLETED; send m0.0 TA_KILL; drain; send m0 T_ADD_SPEC_ATTEMPT",
            "end RUNNING",
        ),
        "failure_after_kill" => Witness::Scenario(
            "send m0 T_KILL; send m0.0 TA_DONE; send m0.0 TA_CONTAINER_COMPLETED; send m0.0 TA_TOO_MANY_FETCH_FAILURE",
            "T_ATTEMPT_FAILED attempt=m0.0 KILLED -> KILLED",
        ),
        "fast_fail" => Witness::Scenario("send r0.0 TA_FAILMSG fast-fail", "end FAIL_WAIT"),
        "one_failure_report" => Witness::Scenario(
            "send r0.0 TA_FAILMSG; send r0.0 TA_TIMED_OUT; send r0.0 TA_CONTAINER_CLEANED; drain; send r0.0 TA_CLEANUP_DONE",
            "FAIL_TASK_CLEANUP -> FAILED\nend RUNNING",
        ),
        "committed_output_is_safe" => Witness::Scenario(
            "send r0.0 TA_DONE; send r0.0 TA_TOO_MANY_FETCH_FAILURE",
            "end RUNNING",
        ),
        "late_preemption" => {
            Witness::Scenario("send r0.0 TA_KILL; send r0.0 TA_PREEMPTED", "end RUNNING")
        }
        _ => panic!("{repair} has no witness"),
    }
}

fn transcript(text: &str, tables: &Tables) -> String {
    let scenario = Scenario::parse_all(text).unwrap().remove(0);
    scenario
        .replay(&Settings::default(), tables)
        .map_or_else(|error| error.to_string(), |run| run.to_string())
}

#[test]
fn undoing_any_one_repair_shows() {
    for undone in REPAIRS {
        let name = undone.name;
        let others = Tables::with_repairs(REPAIRS.iter().filter(|repair| repair.name != name));
        match witness(name) {
            Witness::Check(check, place) => {
                assert_eq!(check.search().unwrap().verdict, Verdict::Passed, "with {name}");
                let report = check.tables(others).search().unwrap();
                assert!(places(&report).contains(&place), "without {name}: {:?}", places(&report));
            }
            Witness::Scenario(commands, sign) => {
                let text = format!("{BOTH_RUNNING}; {commands}; drain").replace(';', "\n");
                let (with, without) =
                    (transcript(&text, &Tables::repaired()), transcript(&text, &others));
                assert!(with.contains(sign) && !with.contains("invalid"), "with {name}:\n{with}");
                assert!(!without.contains(sign), "without {name}:\n{without}");
            }
        }
    }
}

#[test]
fn an_uber_job_does_not_wait_behind_an_attempt_that_was_stopped() {
    let mut tolerant = uber();
    tolerant.set("mapreduce.map.failures.maxpercent", 100);
    let check = check(2, 0, 1, &[KillAttempt, FailAttempt]).settings(tolerant);
    assert_eq!(check.search().unwrap().verdict, Verdict::Passed);
    assert!(places(&check.tables(Tables::hadoop()).search().unwrap()).contains(&"job:RUNNING"));
}
