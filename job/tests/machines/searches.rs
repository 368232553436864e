//! The checker on the two sets of tables. The counts are pinned, so that no change goes unnoticed.

use sprag_job::Tables;
use sprag_job::check::{Bound, CheckError, Fault, JobCheck, Verdict};
use sprag_job::scenario::Scenario;
use sprag_job::settings::Settings;

fn settings(key: &str, value: &str) -> Settings {
    Settings::from_iter([(format!("mapreduce.{key}"), value)])
}

#[test]
fn the_repaired_tables_pass() {
    let uber = || settings("job.ubertask.enable", "true");
    let sizes = [
        (JobCheck::new(1, 1).budget(0), 55),
        (JobCheck::new(1, 1).budget(2), 109_809),
        (JobCheck::new(2, 1).budget(1), 131_036),
        (JobCheck::new(1, 0).budget(3).faults(Fault::ALL.to_vec()), 37_091),
        (JobCheck::new(0, 0).budget(4).faults(Fault::ALL.to_vec()), 204),
        (
            JobCheck::new(1, 1)
                .budget(1)
                .faults(Fault::ALL.to_vec())
                .settings(settings("map.failures.maxpercent", "100")),
            4_245,
        ),
        (JobCheck::new(1, 1).budget(2).settings(uber()), 57_738),
        (JobCheck::new(2, 1).budget(1).faults(Fault::ALL.to_vec()).settings(uber()), 60_710),
    ];
    let states = sizes.each_ref().map(|(check, _)| {
        let report = check.search().unwrap();
        assert_eq!(report.verdict, Verdict::Passed, "{check}\n{report}");
        report.explored.states
    });
    assert_eq!(states, sizes.map(|(_, states)| states));
}

#[test]
fn walks_find_nothing_in_the_repaired_tables_and_much_in_hadoops() {
    let check = JobCheck::new(4, 2).budget(8).faults(Fault::ALL.to_vec()).keep_going();
    let report = check.walk(5_000, 1).unwrap();
    assert_eq!((report.verdict, report.bounds), (Verdict::Incomplete, vec![Bound::Walks(5_000)]));
    let report = check.tables(Tables::hadoop()).walk(1_000, 1).unwrap();
    assert!(report.findings.iter().filter(|finding| finding.kind == "invalid").count() >= 5);
}

#[test]
fn a_reduce_is_told_of_a_tolerated_map_that_never_had_a_container() {
    let mut tolerant = settings("map.failures.maxpercent", "100");
    tolerant.set("mapreduce.map.maxattempts", 1);
    let check = JobCheck::new(1, 1).faults([Fault::FailAttempt]).settings(tolerant);
    assert_eq!(check.search().unwrap().verdict, Verdict::Passed);
    assert_eq!(check.tables(Tables::hadoop()).search().unwrap().findings[0].kind, "hang");
}

#[test]
fn each_finding_replays_to_what_it_claims() {
    let check = JobCheck::new(1, 1)
        .budget(2)
        .faults(Fault::ALL.to_vec())
        .tables(Tables::hadoop())
        .keep_going();
    let report = check.search().unwrap();
    let scenarios = Scenario::parse_all(&report.to_string()).unwrap();
    assert_eq!(scenarios.len(), report.findings.len());
    for (finding, scenario) in report.findings.iter().zip(scenarios) {
        let transcript = scenario.replay(&Settings::default(), &Tables::hadoop()).unwrap();
        assert_eq!(transcript.difference(), None);
        assert!(!finding.faults.is_empty());
        let text = transcript.to_string();
        let last_delivery = text.lines().rfind(|line| line.starts_with('=')).unwrap();
        match (finding.kind, &finding.at.split(':').collect::<Vec<_>>()[..]) {
            ("invalid", [_, state, event]) => {
                assert!(
                    last_delivery.contains(event)
                        && last_delivery.ends_with(&format!(" {state} -> invalid")),
                    "{text}"
                );
            }
            ("hang", [_, state]) => {
                assert!(text.contains(&format!("end {state} ")) && !text.contains("JOB_FINISHED"))
            }
            _ => assert!(!text.contains("-> invalid"), "{text}"),
        }
    }
}

#[test]
fn sizes_past_the_limits_are_refused() {
    assert_eq!(JobCheck::new(u32::MAX, 1).search().unwrap_err(), CheckError::TooManyTasks(1 << 32));
    assert_eq!(
        JobCheck::new(1, 1).budget(101).search().unwrap_err(),
        CheckError::TooManyFaults(101)
    );
    assert_eq!(JobCheck::new(31, 1).budget(100).walk(20, 1).unwrap().verdict, Verdict::Incomplete);
}
