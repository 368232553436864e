//! `sprag explain` against the decisions recorded from Hadoop's `JobImpl.makeUberDecision`.

use serde_json::Value;

use crate::common::{Case, Run, Sandbox, for_each_case};

/// Hadoop reads a flag that is neither true nor false as false, in silence. We refuse it.
const GARBLED_FLAGS: [&str; 2] = ["uv006", "uv007"];

/// Hadoop fails on a size with a suffix. We answer as we do for this plain number.
const SUFFIXES: [(&str, &str, &str); 4] = [
    ("uv040", "128m", "134217728"),
    ("uv048", "1g", "1024"),
    ("uv051", "64m", "67108864"),
    ("uv052", "2g", "2048"),
];

fn explain(case: &Case, definitions: Vec<String>) -> Run {
    let job = format!(
        "explain --json --maps {} --input-bytes {} --block-size {} -D mapreduce.job.reduces={}",
        case["maps"], case["input_bytes"], case["block_size"], case["reduces"]
    );
    Sandbox::new().run(job.split(' ').map(String::from).chain(definitions))
}

#[test]
fn the_decision_is_hadoops() {
    for_each_case("uber", |case| {
        let run = explain(case, case.definitions());
        // The newest source's answer, where it differs from 2.7.3's.
        let recorded: &Value = case.get("trunk").unwrap_or(case);

        if let Some((_, suffixed, plain)) = SUFFIXES.iter().find(|(id, ..)| *id == case.id()) {
            assert!(recorded["error"].is_string());
            let spelt_out =
                case.definitions().iter().map(|it| it.replace(suffixed, plain)).collect();
            assert_eq!(run.succeeds().json(), explain(case, spelt_out).succeeds().json());
        } else if GARBLED_FLAGS.contains(&case.id()) {
            run.refuses("mapreduce.job.ubertask.enable").says("expected true or false");
        } else if recorded["error"].is_string() {
            let (key, value) = case.pairs("conf").pop().unwrap();
            run.refuses(&format!("{key} is {value:?} (command line)"));
        } else {
            let ours = run.succeeds().json();
            assert_eq!(ours["uber"], recorded["uber"]);
            assert_eq!(ours["log"], with_cpu_once(recorded["log"].as_str().unwrap()));
            assert_eq!(ours["changed"], recorded["changed"]);
        }
    });
}

/// Since 2.7 Hadoop logs the CPU reason twice.
fn with_cpu_once(log: &str) -> String {
    const CPU: &str = " too much CPU;";
    match log.split_once(CPU) {
        Some((before, after)) => format!("{before}{CPU}{}", after.replace(CPU, "")),
        None => log.to_owned(),
    }
}
