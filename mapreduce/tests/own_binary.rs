//! A user's own executable as master and as container. It needs a real `main`, so it has no harness.

use std::fs;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use libtest_mimic::{Arguments, Trial};
use sprag_job::master::Announcement;
use sprag_job::settings::Settings;
use sprag_job::{Counter, ExternalJobState, TaskKind};
use sprag_mapreduce::{
    Job, MapContext, MapReduce, Notice, Program, RunningJob, UserError, WordCount, serve_container,
};
use tempfile::TempDir;

/// Does what each line of its input says.
#[derive(Clone)]
struct Obedient;

impl MapReduce for Obedient {
    const NAME: &str = "obedient";
    type Value = i64;

    fn map(&mut self, line: &[u8], cx: &mut MapContext<'_, Self>) -> Result<(), UserError> {
        match line {
            b"print" => println!("a task may print"),
            b"read" => cx.emit(std::io::read_to_string(std::io::stdin())?, 0),
            b"pid" => cx.emit("pid", std::process::id().into()),
            b"panic" => panic!("as asked"),
            b"exit" => std::process::exit(0),
            _ => loop {
                thread::park();
            },
        }
        Ok(())
    }
}

fn main() -> ExitCode {
    if std::env::args().any(|argument| argument.starts_with("job_")) {
        println!("a banner");
    }
    if let Some(exit) = serve_container(&[&Obedient]) {
        return exit;
    }
    macro_rules! trials {
        ($($test:ident),* $(,)?) => { vec![$(Trial::test(stringify!($test), || { $test(); Ok(()) })),*] };
    }
    let trials = trials![
        a_task_runs_in_another_process_unless_the_job_is_uber,
        printing_and_reading_do_not_disturb_the_line_to_the_master,
        a_panic_fails_the_attempt_with_its_message,
        a_container_that_exits_quietly_has_not_succeeded,
        a_program_that_main_does_not_serve_fails_with_the_cure,
        another_thread_watches_and_kills_a_stuck_job,
        dropping_a_running_job_kills_it,
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// A job with one map for each of `inputs`.
fn start(
    program: impl Program + 'static,
    inputs: &[&str],
    is_uber: bool,
) -> (RunningJob, Receiver<Notice>, TempDir) {
    let folder = TempDir::new().unwrap();
    let input = folder.path().join("in");
    fs::create_dir(&input).unwrap();
    for (index, text) in inputs.iter().enumerate() {
        fs::write(input.join(index.to_string()), text).unwrap();
    }
    let mut settings = Settings::from_iter([("mapreduce.map.maxattempts", 1)]);
    settings.set("mapreduce.job.ubertask.enable", is_uber);
    let (observer, notices) = mpsc::channel();
    let job = Job::new(program, &[input], folder.path().join("out"), settings).unwrap();
    (job.observe(move |notice| drop(observer.send(notice))).start().unwrap(), notices, folder)
}

fn output(folder: &TempDir) -> String {
    fs::read_to_string(folder.path().join("out/part-r-00000")).unwrap()
}

fn assert_left_nothing(folder: &TempDir) {
    assert_eq!(fs::read_dir(folder).unwrap().count(), 1, "only the input should be left");
}

/// Why the first attempt of a job that must fail failed.
fn failure(program: impl Program + 'static, input: &str, is_uber: bool) -> String {
    let (job, notices, folder) = start(program, &[input], is_uber);
    let report = job.wait().unwrap();
    assert_eq!(report.job().external_state(), ExternalJobState::Failed);
    assert_left_nothing(&folder);
    let reason = notices.try_iter().find_map(|notice| match notice {
        Notice::Master(Announcement::AttemptFailed(_, reason)) => Some(reason),
        _ => None,
    });
    let reason = reason.unwrap();
    assert!(report.diagnostics().last().unwrap().ends_with(&reason), "{:?}", report.diagnostics());
    reason
}

/// A job whose first map has ended, and whose second never will.
fn stuck(is_uber: bool) -> (RunningJob, TempDir) {
    let (job, notices, folder) = start(Obedient, &["pid\npid\n", "hang"], is_uber);
    let is_half_done = |notice: &Notice| matches!(notice, Notice::Master(Announcement::Progress { tasks, .. }) if tasks.map >= 0.5);
    notices.iter().find(is_half_done).unwrap();
    (job, folder)
}

fn a_task_runs_in_another_process_unless_the_job_is_uber() {
    for is_uber in [false, true] {
        let (job, _, folder) = start(Obedient, &["pid"], is_uber);
        assert_eq!(job.wait().unwrap().containers(), if is_uber { 0 } else { 2 });
        assert_eq!(output(&folder) == format!("pid\t{}\n", std::process::id()), is_uber);
    }
}

fn printing_and_reading_do_not_disturb_the_line_to_the_master() {
    let (job, notices, folder) = start(Obedient, &["print\nread\n"], false);
    assert!(job.wait().unwrap().succeeded());
    assert_eq!(output(&folder), "\t0\n");
    assert!(notices.try_iter().any(|notice| notice == Notice::Log("a banner".into())));
}

fn a_panic_fails_the_attempt_with_its_message() {
    for is_uber in [false, true] {
        assert_eq!(failure(Obedient, "panic", is_uber), "the task panicked: as asked");
    }
}

fn a_container_that_exits_quietly_has_not_succeeded() {
    assert_eq!(failure(Obedient, "exit", false), "the container died (exit status: 0)");
}

fn a_program_that_main_does_not_serve_fails_with_the_cure() {
    assert!(failure(WordCount, "word", false).contains("`serve_container`"));
}

fn another_thread_watches_and_kills_a_stuck_job() {
    for is_uber in [false, true] {
        let (job, folder) = stuck(is_uber);
        let handle = job.handle();
        let watcher = thread::spawn(move || {
            let seen = (handle.state(), handle.progress(), handle.progress_of(TaskKind::Reduce));
            handle.kill("It is stuck.");
            (handle, seen)
        });

        let report = job.wait().unwrap();
        let (handle, (state, progress, reduce_progress)) = watcher.join().unwrap();
        assert_eq!((state, reduce_progress), (ExternalJobState::Running, 0.0));
        assert!((0.25..=0.5).contains(&progress), "{progress}");
        assert_eq!(handle.state(), ExternalJobState::Killed);
        assert_eq!(report.job().diagnostics()[0], "It is stuck.");
        assert!(report.job().counters().get(Counter::NumKilledMaps) >= Some(1));
        assert_left_nothing(&folder);
    }
}

fn dropping_a_running_job_kills_it() {
    let (job, folder) = stuck(false);
    let handle = job.handle();
    drop(job);
    assert_eq!(handle.state(), ExternalJobState::Killed);
    assert_left_nothing(&folder);
}
