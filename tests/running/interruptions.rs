//! However a job is cut short, it leaves no process and no file, and can be run again.
//!
//! [`Live::finish`] is what shows that no process is left.

use rustix::process::Signal;

use crate::common::{Run, Sandbox};
use crate::live::{
    HANG, Live, UBER, WHOLE, assert_left_nothing, replayed_trace, run, sandbox_where,
};

/// Signals a job when it has one part file ready, and another half written.
fn signalled(signal: Signal, mode: &str, check: impl Fn(Run, &Sandbox)) {
    let sandbox = sandbox_where("m_000001_?", &format!("[ $HEALED ] || {{ echo half; {HANG}; }}"));
    let options = format!("{mode} -numReduceTasks 0 -D mapreduce.job.running.map.limit=1");
    let mut job = Live::start(&sandbox, &options);
    job.wait_for("hung in");
    assert!(!sandbox.path("out").exists());

    job.signal(signal);
    check(job.finish(), &sandbox);
    assert_left_nothing(&sandbox);

    Live::start_after("export HEALED=1", &sandbox, &options).finish().succeeds();
    assert_eq!(sandbox.list("out"), ["_SUCCESS", "part-00000", "part-00001"]);
}

#[test]
fn ctrl_c_and_sigterm_kill_the_job_through_its_state_machine() {
    for (signal, mode) in [(Signal::INT, ""), (Signal::INT, UBER), (Signal::TERM, "")] {
        signalled(signal, mode, |run, sandbox| {
            assert_eq!(run.exits(1).json()["state"], "KILLED");
            let trace = replayed_trace(sandbox);
            assert!(trace.contains("= job JOB_KILL RUNNING -> KILL_WAIT"));
            assert!(trace.contains("= job JOB_ABORT_COMPLETED KILL_ABORT -> KILLED"));
        });
    }
}

#[test]
fn kill_9_of_the_master_takes_its_tasks_and_its_files_with_it() {
    for mode in ["", UBER] {
        signalled(Signal::KILL, mode, |run, _| assert_eq!(run.status, None));
    }
}

#[test]
fn a_disk_that_takes_no_more_fails_the_job() {
    for mode in ["", UBER] {
        let sandbox = sandbox_where("r_000000_?", "[ $FULL ] && seq 100000");
        // Writes past a size limit fail as they do on a full disk, and a limit needs no root.
        let limit = "export FULL=1; trap '' XFSZ; ulimit -f 200";
        Live::start_after(limit, &sandbox, mode).finish().exits(1).says("cannot write");
        assert_left_nothing(&sandbox);

        run(&sandbox, mode).succeeds();
        assert_eq!(sandbox.read("out/part-00000"), WHOLE);
    }
}
