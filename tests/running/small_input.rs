//! Word count on the 177-byte input, on each side of the uber decision.

use serde_json::{Value, json};

use crate::common::{Run, Sandbox, cases};

const ENABLE: &str = "-D mapreduce.job.ubertask.enable=true";

/// Runs the job, and checks what holds in every mode.
fn count_words(max_size: u32, options: &str) -> (Run, Value) {
    let sandbox = Sandbox::with_small_input();
    let size = format!("-D mapreduce.input.fileinputformat.split.maxsize = {max_size}");
    let run = sandbox.sprag(&format!("wordcount {size} {options} in out --json --trace trace"));
    let run = run.succeeds();
    let result = run.json();

    let hadoop = &cases("wordcount")[0]["output"];
    assert_eq!(sandbox.list("."), ["in", "out", "trace"]);
    assert_eq!(sandbox.list("out"), ["_SUCCESS", "part-r-00000"]);
    assert_eq!(sandbox.read("out/part-r-00000"), hadoop["part-r-00000"]);
    assert_eq!(result["states"], json!(["NEW", "INITED", "RUNNING", "SUCCEEDED"]));
    assert_eq!((&result["state"], &result["reduces"]), (&json!("SUCCEEDED"), &json!(1)));
    sandbox.sprag(&format!("replay trace {}", options.replace(ENABLE, ""))).succeeds();
    (run, result)
}

fn shape(result: &Value) -> Value {
    json!([result["maps"], result["uber"], result["containers"]])
}

#[test]
fn without_the_switch_six_maps_run_in_containers() {
    let (run, result) = count_words(30, "");
    run.says("because: not enabled;\n");
    assert_eq!(shape(&result), json!([6, false, 7]));
    assert_eq!(result["counters"]["DATA_LOCAL_MAPS"], 6);
    assert!(!result["counters"].to_string().contains("UBER"));
    assert_ne!(result["speculator_events"], 0);
}

#[test]
fn with_the_switch_six_maps_run_in_the_master() {
    let (run, result) = count_words(30, ENABLE);
    run.says("6m+1r tasks (177 input bytes) will run sequentially on single node.");
    assert_eq!(shape(&result), json!([6, true, 0]));
    let counters = &result["counters"];
    assert_eq!(counters["TOTAL_LAUNCHED_UBERTASKS"], 7);
    assert_eq!(counters["NUM_UBER_SUBMAPS"], 6);
    assert_eq!(counters["NUM_UBER_SUBREDUCES"], 1);
    assert_eq!(counters["OTHER_LOCAL_MAPS"], 6);
    assert_eq!(result["speculator_events"], 0);
}

#[test]
fn nine_maps_are_still_uber() {
    let (_, result) = count_words(20, ENABLE);
    assert_eq!(shape(&result), json!([9, true, 0]));
    assert_eq!(result["counters"]["TOTAL_LAUNCHED_UBERTASKS"], 10);
}

#[test]
fn ten_maps_are_too_many() {
    let (run, result) = count_words(19, ENABLE);
    run.says("because: too many maps;\n");
    assert_eq!(shape(&result), json!([10, false, 11]));
    assert_eq!(result["counters"]["DATA_LOCAL_MAPS"], 10);
}

#[test]
fn hadoops_own_tables_run_the_job_too() {
    let (_, result) = count_words(30, "--tables hadoop");
    assert_eq!(shape(&result), json!([6, false, 7]));
}

#[test]
fn plain_output_has_the_state_changes_the_progress_and_the_counters() {
    let run = Sandbox::with_small_input().sprag("wordcount in out").succeeds();
    let changes = run.stderr.lines().filter_map(|line| line.split_once("Job Transitioned from "));
    let entered: Vec<_> = changes.filter_map(|(_, change)| change.rsplit(' ').next()).collect();
    assert_eq!(entered, ["INITED", "SETUP", "RUNNING", "COMMITTING", "SUCCEEDED"]);
    assert!(run.stdout.contains("  MAP_INPUT_RECORDS=6\n"));
    assert!(!run.says("map 100% reduce 100%\n").stderr.contains("TaskAttempt"));

    let verbose = Sandbox::with_small_input().sprag("wordcount in out --verbose").succeeds();
    verbose.says("_r_000000_0 TaskAttempt Transitioned from RUNNING to COMMIT_PENDING");
}

#[test]
fn the_folders_above_the_output_are_made() {
    let sandbox = Sandbox::with_small_input();
    sandbox.sprag("wordcount in results/today/out/").succeeds();
    assert_eq!(sandbox.list("."), ["in", "results"]);
    assert_eq!(sandbox.list("results/today/out"), ["_SUCCESS", "part-r-00000"]);
}

#[test]
fn java_classes_and_other_file_systems_are_warned_of() {
    let sandbox = Sandbox::with_small_input();
    let unmet = "-D mapreduce.job.inputformat.class=lib.KeyValueTextInputFormat -D fs.defaultFS=hdfs://master";
    let run = sandbox.sprag(&format!("wordcount in out {unmet}")).succeeds();
    run.says("is lib.KeyValueTextInputFormat, but sprag runs no Java classes")
        .says("sprag's paths are local");

    let met = "-D mapreduce.job.inputformat.class=TextInputFormat -D fs.defaultFS=file:///";
    assert!(
        !sandbox.sprag(&format!("wordcount in again {met}")).succeeds().stderr.contains("warning")
    );
}
