use std::fs;

use crate::common::{Sandbox, repository};

fn recording(name: &str) -> String {
    fs::read_to_string(repository(&format!("tests/data/transcripts/{name}.txt"))).unwrap()
}

fn without_expectations(transcripts: &str) -> String {
    let is_input = |line: &&str| !line.starts_with(['=', '>']) && !line.starts_with("end ");
    transcripts.split_inclusive('\n').filter(is_input).collect()
}

#[test]
fn all_399_of_hadoops_transcripts_come_back_line_for_line() {
    let sandbox = Sandbox::new();
    let mut scenarios = 0;
    for recorded in ["named", "findings", "random"].map(recording) {
        sandbox.write("scenarios.txt", without_expectations(&recorded));
        let run = sandbox.sprag("replay --tables hadoop scenarios.txt").succeeds();
        let difference =
            run.stdout.lines().zip(recorded.lines()).position(|(ours, theirs)| ours != theirs);
        assert_eq!((difference, run.stdout.len()), (None, recorded.len()));
        scenarios += recorded.lines().filter(|line| line.starts_with("scenario ")).count();
    }
    assert_eq!(scenarios, 399);
}

#[test]
fn the_repaired_tables_change_only_the_named_scenarios_that_show_a_defect() {
    let sandbox = Sandbox::new();
    sandbox.write("named.txt", recording("named"));
    let runs = sandbox.sprag("replay named.txt --json").exits(1).json();
    let differing = runs.as_array().unwrap().iter().filter(|run| !run["difference"].is_null());
    assert_eq!(
        differing.map(|run| run["name"].as_str().unwrap()).collect::<Vec<_>>(),
        [
            "commit-race",
            "kill-in-inited",
            "kill-in-fail-wait",
            "kill-in-fail-abort",
            "kill-in-kill-abort",
            "kill-one-task",
            "invalid-event-at-job",
            "invalid-event-at-task",
            "invalid-event-at-attempt",
            "invalid-events-at-new-attempt",
            "finishing-failure-times-out"
        ]
    );
}

#[test]
fn the_inputs_of_each_recorded_finding_are_all_valid_once_repaired() {
    let sandbox = Sandbox::new();
    sandbox.write("findings.txt", without_expectations(&recording("findings")));
    assert!(
        sandbox
            .sprag("replay --tables hadoop findings.txt")
            .succeeds()
            .stdout
            .contains("-> invalid")
    );
    assert!(!sandbox.sprag("replay findings.txt").succeeds().stdout.contains("-> invalid"));
}

#[test]
fn the_documented_defects_replay_on_hadoops_tables() {
    let path = repository("examples/defects.txt");
    Sandbox::new().run(["replay", "--tables", "hadoop", path.to_str().unwrap()]).succeeds();
    let manual = fs::read_to_string(repository("docs/defects.md")).unwrap();
    let scenarios = fs::read_to_string(path).unwrap();
    let names = scenarios.lines().filter_map(|line| line.strip_prefix("scenario "));
    for name in names.chain(sprag_job::REPAIRS.iter().map(|repair| repair.name)) {
        assert!(manual.contains(&format!("`{name}`")), "docs/defects.md does not mention {name}");
    }
}

#[test]
fn the_first_difference_goes_to_standard_error() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "wrong.txt",
        recording("findings").replacen("INITED -> SETUP", "INITED -> RUNNING", 2),
    );
    let run = sandbox.sprag("replay --tables hadoop wrong.txt").exits(1);
    assert_eq!(run.stdout, recording("findings"));
    run.says("wrong.txt: line 11: expected `= job JOB_START INITED -> RUNNING`, but got `= job JOB_START INITED -> SETUP`");
}

#[test]
fn bad_input_names_its_file_and_line_and_prints_no_transcript() {
    let sandbox = Sandbox::new();
    sandbox.write("good.txt", "scenario fine\nmaps 1\nreduces 0\n");
    sandbox.write("bad.txt", "scenario broken\nmaps 1\nreduces 0\nsend job JOB_NAP\n");
    sandbox.write("empty.txt", "");
    sandbox
        .sprag("replay good.txt bad.txt")
        .refuses("bad.txt: line 4: \"JOB_NAP\" is no job event");
    sandbox.sprag("replay empty.txt").refuses("there is no scenario");
    sandbox.sprag("replay missing.txt").refuses("missing.txt: No such file");
}
