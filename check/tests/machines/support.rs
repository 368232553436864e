//! Assertions on reports.

use proptest::test_runner::{Config, RngSeed};
use sprag_check::{Model, Report};

/// Ends a search whose model is infinite by mistake.
pub const MAX_STATES: usize = 200_000;

/// Returns the steps of the first finding.
#[track_caller]
pub fn list_steps<M: Model>(report: &Report<M>) -> Vec<String> {
    let trace = report.findings.first().and_then(|finding| finding.trace.as_ref());
    trace.unwrap_or_else(|| panic!("{report}")).steps.iter().map(ToString::to_string).collect()
}

/// Asserts that `report` has exactly one finding, of `kind` at `location`.
#[track_caller]
pub fn assert_finding<M: Model>(report: &Report<M>, kind: &str, location: &str) {
    let findings = Vec::from_iter(report.findings.iter().map(|it| (it.kind, &*it.place)));
    assert_eq!(findings, [(kind, location)], "{report}");
}

/// Asserts that the trace of the first finding contains the step `expected`.
#[track_caller]
pub fn assert_has_step<M: Model>(report: &Report<M>, expected: &str) {
    assert!(list_steps(report).iter().any(|step| step == expected), "{report}");
}

pub fn create_seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() }
}
