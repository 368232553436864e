//! How many containers run at once, and in how many processes.

use std::collections::BTreeSet;

use crate::live::{assert_left_nothing, run, sandbox_where};

#[test]
fn two_cores_run_two_maps_side_by_side() {
    // Each map can only go on once the other holds the far end of the pipe.
    let meet = "[ $mapreduce_task_partition = 0 ] && : >pipe || : <pipe";
    let sandbox = sandbox_where("m_*", meet);
    let mkfifo = std::process::Command::new("mkfifo").arg(sandbox.path("pipe")).status();
    assert!(mkfifo.unwrap().success());
    assert_eq!(run(&sandbox, "").succeeds().json()["containers"], 3);
}

#[test]
fn memory_and_cores_each_keep_containers_apart() {
    for limit in ["yarn.nodemanager.resource.memory-mb=2047", "mapreduce.map.cpu.vcores=2"] {
        let run = run(&sandbox_where("none", ":"), &format!("-D {limit} --verbose")).succeeds();
        let place = |text| run.stderr.find(text).unwrap();
        let first_exit = place("m_000000_0 TaskAttempt Transitioned from SUCCESS_FINISHING");
        assert!(first_exit < place("m_000001_0 TaskAttempt Transitioned from UNASSIGNED"));
    }
}

#[test]
fn a_container_that_can_never_fit_kills_the_job() {
    let sandbox = sandbox_where("none", ":");
    let run = run(&sandbox, "-D mapreduce.map.memory.mb=1000t").exits(1);
    assert_eq!(run.says("Lower mapreduce.map.memory.mb").json()["containers"], 0);
    assert_left_nothing(&sandbox);
}

/// How many processes the attempts of a map-only job ran in, one at a time.
fn processes(maps: usize, mischief: &str, options: &str) -> usize {
    let sandbox = sandbox_where("m_*", &format!("echo process $PPID >&2; {mischief}"));
    (2..maps).for_each(|index| sandbox.write(&format!("in/{index}"), "c\n"));
    let options = format!("{options} -numReduceTasks 0 -D mapreduce.job.running.map.limit=1");
    let run = run(&sandbox, &options).succeeds();
    assert_eq!(sandbox.list("out").len(), maps + 1);
    run.stderr.lines().filter(|line| line.starts_with("process")).collect::<BTreeSet<_>>().len()
}

#[test]
fn only_a_large_job_uses_a_process_again_unless_it_is_told_to() {
    assert_eq!(processes(64, ":", ""), 64);
    assert_eq!(processes(65, ":", ""), 1);
    assert_eq!(processes(65, ":", "-D mapreduce.job.jvm.numtasks=30"), 3);
    assert_eq!(processes(4, ":", "-D mapreduce.job.jvm.numtasks=-1"), 1);
}

#[test]
fn a_process_is_not_used_again_after_a_failure() {
    for harm in ["exit 3", "kill -9 $PPID"] {
        let mischief = format!("case $mapreduce_task_attempt_id in *2_0) {harm};; esac");
        assert_eq!(processes(4, &mischief, "-D mapreduce.job.jvm.numtasks=-1"), 2);
    }
}
