//! Reading scenarios, and recording runs as scenarios.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use sprag_job::Tables;
use sprag_job::scenario::{Scenario, ScenarioError};
use sprag_job::settings::Settings;

const CLEAN: &str = "\
scenario sample
# Every kind of line.
maps 2
reduces 1
set mapreduce.map.maxattempts=2
recover m1 SUCCEEDED
recover m1.0 RUNNING node=n3
recover m1.1 SUCCEEDED node=n2 lost
send job JOB_INIT
step
send job JOB_START
send job JOB_SETUP_COMPLETED
drain
send r0.1000 TA_ASSIGNED node=n1
send r0.1000 TA_CONTAINER_LAUNCHED
send r0.1000 TA_UPDATE phase=SHUFFLE fetch-failed=m1.1,m1.1
send m0 T_ATTEMPT_KILLED attempt=m0.1000 reschedule
drain
";

fn replay(text: &str) -> Result<String, ScenarioError> {
    let transcribe = |scenario: &Scenario| {
        Ok(scenario.replay(&Settings::default(), &Tables::hadoop())?.to_string())
    };
    Scenario::parse_all(text)?.iter().map(transcribe).collect()
}

#[test]
fn a_file_as_people_save_it_gives_the_same_transcript() {
    let clean = replay(CLEAN).unwrap();
    for variant in [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "  \n\n\t"),
        CLEAN.replace('=', " = ").replace(',', " , "),
        CLEAN
            .replace("send ", "SEND\t\u{a0}")
            .replace("JOB_START", "job_start")
            .replace("m1.1,", "M1.1,"),
        CLEAN.replace("drain", "drain # until all is quiet"),
        CLEAN.replace("attempt=m0.1000 reschedule", "reschedule attempt=m0.1000"),
        CLEAN.trim_end().into(),
        clean.clone(),
    ] {
        assert_eq!(replay(&variant).unwrap(), clean, "{variant}");
    }
}

#[test]
fn a_mistake_is_refused_with_its_line_and_cause() {
    for (right, wrong, line, cause) in [
        ("scenario sample\n", "", 2, "expected `scenario NAME`"),
        ("maps 2", "maps 4000000000", 3, "limit of 1000000"),
        ("maps 2", "maps two", 3, "\"two\""),
        ("reduces 1", "maps 1", 4, "given twice"),
        ("maxattempts=2", "maxattempts=lots", 5, "\"lots\""),
        ("maxattempts=2", "maxatempts=2", 5, "write mapreduce.map.maxattempts"),
        ("map.maxattempts=2", "job.reduces=4000000", 5, "the `reduces N` line sets"),
        ("recover m1 ", "recover m2 ", 6, "has no m2"),
        ("recover m1.0", "recover m0.0", 7, "under `recover m0 STATE`"),
        ("recover m1.0", "recover m1.1", 8, "recovered twice"),
        ("step", "step\nstep", 11, "the queue is empty"),
        ("step", "reduces 3", 10, "above the scenario's first command"),
        ("JOB_START", "JOB_BEGIN", 11, "\"JOB_BEGIN\" is no job event"),
        ("JOB_START", "JOB_START now", 11, "unexpected argument \"now\""),
        ("JOB_START", "JOB_COUNTER_UPDATE", 11, "cannot be sent"),
        ("TA_ASSIGNED node=n1", "TA_ASSIGNED", 14, "`node=` is missing"),
        ("r0.1000 TA_ASSIGNED", "r0.0 TA_ASSIGNED", 14, "r0.0 does not exist"),
        ("send m0 ", "send map0 ", 17, "found \"map0\""),
    ] {
        let error = replay(&CLEAN.replacen(right, wrong, 1)).unwrap_err();
        assert!(error.line == line && error.cause.contains(cause), "{wrong}: {error}");
    }
}

#[test]
fn a_scenario_may_expect_only_its_result() {
    let difference = |end: &str| {
        let scenario = Scenario::parse_all(&format!("{CLEAN}{end}")).unwrap().remove(0);
        scenario
            .replay(&Settings::default(), &Tables::hadoop())
            .unwrap()
            .difference()
            .map(|it| it.line)
    };
    assert_eq!(difference("end RUNNING maps=1/0/0 reduces=0/0/0 uber=no"), None);
    assert_eq!(difference("end FAILED maps=1/0/0 reduces=0/0/0 uber=no"), Some(19));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_replays_to_a_fixed_point_or_names_a_line(
        edits in prop::collection::vec((any::<Index>(), 0..6usize, "[ -~\né]{0,2}"), 1..4),
    ) {
        let mut text: Vec<char> = CLEAN.chars().collect();
        for (at, cut, pasted) in edits {
            let at = at.index(text.len());
            text.splice(at..text.len().min(at + cut), pasted.chars());
        }
        let text: String = text.into_iter().collect();
        match replay(&text) {
            Ok(transcript) => prop_assert_eq!(replay(&transcript), Ok(transcript)),
            Err(error) => prop_assert!((1..=text.lines().count()).contains(&error.line)),
        }
    }
}
