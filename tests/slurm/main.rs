//! Jobs on a real Slurm cluster of two nodes, each with 2 cores and 4096 MB. `.ci/slurm` starts
//! the cluster and runs these tests one at a time.

#[path = "../common/mod.rs"]
mod common;
#[path = "../running/live.rs"]
mod live;

use std::fs;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;

use common::{Sandbox, cases};
use live::{HANG, Live, WHOLE, assert_left_nothing, kill_9, replayed_trace, run, sandbox_where};

const SLURM: &str = "-D mapreduce.framework.name=slurm -D yarn.nodemanager.resource.cpu-vcores=-1 \
                     -D mapreduce.map.speculative=false";

/// Runs a command, which must succeed, and gives its output.
fn ask(line: &str) -> String {
    let words: Vec<_> = line.split(' ').collect();
    common::Run::from(Command::new(words[0]).args(&words[1..]).output().unwrap()).succeeds().stdout
}

/// Returns once every core of the cluster could be had, so once our containers have let go.
fn wait_until_the_cluster_is_free() {
    ask("srun --immediate=60 --nodes=2 --exclusive true");
}

#[test]
fn a_word_count_writes_the_same_bytes_as_hadoop() {
    let sandbox = Sandbox::with_small_input();
    let size = "-D mapreduce.input.fileinputformat.split.maxsize=30";
    let result =
        sandbox.sprag(&format!("wordcount {SLURM} {size} in out --json")).succeeds().json();
    assert_eq!(result["containers"], 7);
    assert_eq!(sandbox.read("out/part-r-00000"), cases("wordcount")[0]["output"]["part-r-00000"]);
}

#[test]
fn containers_get_their_memory_and_cores_and_spread_over_the_nodes() {
    let report = "squeue --noheader --jobs $SLURM_JOB_ID --format '%N %m %C'";
    // Each map can only go on once the other holds the far end of the pipe.
    let meet = "[ $mapreduce_task_partition = 0 ] && : >pipe || : <pipe";
    let sandbox = sandbox_where("m_*", &format!("{report}; {meet}"));
    ask(&format!("mkfifo {}", sandbox.path("pipe").display()));
    let size = "-D mapreduce.map.memory.mb=3g -D mapreduce.map.cpu.vcores=2";
    run(&sandbox, &format!("{SLURM} {size}")).succeeds();
    assert_eq!(sandbox.read("out/part-00000"), format!("{WHOLE}n1 3G 2\t\nn2 3G 2\t\n"));
}

#[test]
fn a_container_that_no_node_can_hold_fails_the_job_with_slurms_reason() {
    let sandbox = sandbox_where("none", ":");
    let run = run(&sandbox, &format!("{SLURM} -D mapreduce.map.memory.mb=5g")).exits(1);
    run.says("Memory specification can not be satisfied");
    assert_left_nothing(&sandbox);
}

#[test]
fn ctrl_c_and_kill_9_leave_nothing_running_or_queued() {
    for signal in [Signal::INT, Signal::KILL] {
        let sandbox = sandbox_where("m_*", HANG);
        // Two maps fill the cluster, and the third waits in Slurm's queue.
        sandbox.write("in/c", "c\n");
        let mut job = Live::start(&sandbox, &format!("{SLURM} -D mapreduce.map.cpu.vcores=2"));
        let containers = [job.wait_for("hung in"), job.wait_for("hung in")];

        job.signal(signal);
        job.finish();
        assert_eq!(ask("squeue --noheader --states=PENDING"), "");
        wait_until_the_cluster_is_free();
        assert!(containers.iter().all(|hung| !Path::new("/proc").join(&hung[0]).exists()));
        assert_left_nothing(&sandbox);
    }
}

/// Its name sorts last, because the node stays down.
#[test]
fn when_a_node_is_lost_in_mid_job_its_task_runs_on_the_other() {
    let note_node = "echo ran on $SLURMD_NODENAME >&2";
    let sandbox = sandbox_where("m_000001_0", &format!("{HANG};; *_m_000001_1) {note_node}"));
    let in_turn =
        "-D mapreduce.job.running.map.limit=1 -D mapreduce.job.reduce.slowstart.completedmaps=1";
    let mut job = Live::start(&sandbox, &format!("{SLURM} {in_turn}"));
    let [container, node] = &job.wait_for("hung in")[..] else { panic!("no node was named") };

    // The node's daemons and the container die without a word, and then Slurm gives up on it.
    let pid_file =
        Path::new(&std::env::var("SLURM_CONF").unwrap()).with_file_name(format!("{node}.pid"));
    let status = fs::read_to_string(format!("/proc/{container}/status")).unwrap();
    kill_9(&fs::read_to_string(pid_file).unwrap());
    kill_9(status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap());
    ask(&format!("scontrol update NodeName={node} State=DOWN Reason=test"));

    assert_ne!(&job.wait_for("ran on")[0], node);
    assert_eq!(job.finish().succeeds().json()["counters"]["TOTAL_LAUNCHED_MAPS"], 3);
    assert_eq!(sandbox.read("out/part-00000"), WHOLE);
    replayed_trace(&sandbox);
}
