//! The reductions must find what the literal model finds.

use super::super::reductions::Reductions;
use super::{check, one_attempt, places, uber};
use crate::check::Fault::{self, *};
use crate::check::JobCheck;
use crate::{MachineKind, Tables};

const LITERAL: Reductions = Reductions { retire: false, shift: false, merge: false };

/// Returns how many findings the two agree on.
#[track_caller]
fn compare(check: JobCheck, reductions: Reductions) -> usize {
    let literal = JobCheck { reductions: LITERAL, ..check.clone() }.search().unwrap();
    let reduced = JobCheck { reductions, ..check }.search().unwrap();
    assert!(literal.bounds.is_empty() && reduced.bounds.is_empty());
    assert_eq!(places(&reduced), places(&literal), "with {reductions:?}");
    assert!(reduced.explored.states <= literal.explored.states);
    literal.findings.len()
}

#[test]
fn each_reduction_alone_finds_the_same() {
    let check = check(1, 0, 1, Fault::ALL).tables(Tables::hadoop());
    for reductions in [
        Reductions { retire: true, ..LITERAL },
        Reductions { shift: true, ..LITERAL },
        Reductions { merge: true, ..LITERAL },
        Reductions::ALL,
    ] {
        assert_eq!(compare(check.clone(), reductions), 9);
    }
}

#[test]
fn races_of_several_faults_survive_the_reductions() {
    for check in [
        check(1, 0, 2, &[Linger, RpcRetry]),
        check(1, 0, 3, &[KillJob, TaskError, Linger]).settings(one_attempt()),
        check(1, 0, 3, &[Timeout, Stall, FailAttempt]).settings(one_attempt()),
        check(1, 1, 1, &[KillTask, NodeLost]),
        check(1, 1, 1, &[KillAttempt, RmLost]).settings(uber()),
    ] {
        assert!(compare(check.tables(Tables::hadoop()), Reductions::ALL) > 0);
    }
}

#[test]
fn the_repaired_tables_pass_on_the_literal_model() {
    assert_eq!(compare(check(1, 0, 1, Fault::ALL), Reductions::ALL), 0);
}

/// The reductions leave out what the tables ignore, so taking such a row away must bring it back.
#[test]
fn a_removed_row_is_missed_by_both_or_by_neither() {
    let mut missed = 0;
    for machine in MachineKind::ALL {
        for row in Tables::hadoop().rows(machine) {
            let pair = format!("{machine}:{}:{}", row.from, row.event);
            let is_bookkeeping = row.event.contains("UPDATE");
            if row.hook.is_some() || is_bookkeeping {
                continue;
            }
            let tables = Tables::hadoop().without(&[pair.parse().unwrap()]).unwrap();
            let check =
                check(1, 0, 1, &[Preempt, FailAttempt, TaskError, KillJob]).settings(one_attempt());
            missed += usize::from(compare(check.tables(tables), Reductions::ALL) > 0);
        }
    }
    assert!(missed >= 30, "only {missed} rows were needed");
}
