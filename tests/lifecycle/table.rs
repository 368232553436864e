use std::fs;

use crate::common::{Sandbox, repository};

/// Hadoop's hook of this name does nothing, so our row has none.
const EMPTY_HOOK: &str = "LaunchTransition";

/// Each row's `from`, `event` and `to`, and whether it has a hook. The hooks' names are our own.
fn shape(tsv: &str) -> Vec<(&str, bool)> {
    let rows = tsv.lines().map(|line| line.rsplit_once('\t').unwrap());
    rows.map(|(arc, hook)| (arc, !["-", EMPTY_HOOK].contains(&hook))).collect()
}

#[test]
fn the_hadoop_tables_have_exactly_hadoops_rows() {
    for (machine, rows) in [("job", 163), ("task", 39), ("attempt", 152)] {
        let recorded =
            fs::read_to_string(repository(&format!("tests/data/tables/{machine}.tsv"))).unwrap();
        let run = Sandbox::new()
            .sprag(&format!("table {machine} --tables hadoop --format tsv"))
            .succeeds();
        assert_eq!(shape(&run.stdout), shape(&recorded));
        assert_eq!(run.stdout.lines().count(), 1 + rows);
    }
}

#[test]
fn the_default_tables_are_the_repaired_ones() {
    let rows = Sandbox::new().sprag("table job --json").succeeds().json();
    let is_kill_in_inited =
        |row: &&serde_json::Value| row["from"] == "INITED" && row["event"] == "JOB_KILL";
    assert_eq!(
        rows.as_array().unwrap().iter().find(is_kill_in_inited).unwrap()["to"][0],
        "KILL_ABORT"
    );
}

#[test]
fn a_wrong_name_is_refused_with_the_right_ones() {
    let sandbox = Sandbox::new();
    sandbox.sprag("table jobs").refuses("job, task or attempt");
    sandbox.sprag("table job --without job:ASLEEP:JOB_KILL").refuses("choose from NEW, INITED");
    sandbox.sprag("table job --without job:NEW:JOB_START").refuses("has no row to remove");
}

#[test]
fn the_manuals_diagrams_are_those_of_the_tables() {
    for machine in ["job", "task", "attempt"] {
        let drawn =
            fs::read_to_string(repository(&format!("docs/diagrams/{machine}.dot"))).unwrap();
        let run = Sandbox::new().sprag(&format!("table {machine} --format dot")).succeeds();
        assert_eq!(drawn, run.stdout, "run docs/diagrams/draw");
    }
}
