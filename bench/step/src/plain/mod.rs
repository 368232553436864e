//! Cases `cyclic` and `random`: a flat table in which every row has a hook.

pub mod arcs;
mod with_match;
mod with_rust_fsm;
mod with_smlang;
pub mod with_sprag;
pub mod with_statig;

use harness::Harness;
use sprag_fsm::Machine;

use crate::workload::Workload;
use with_sprag::{EVENTS, JOB, Job};

pub fn run(harness: &Harness) {
    for workload in Workload::both(&JOB, EVENTS) {
        let contenders = [
            ("sprag", workload.contender::<Machine<Job>>()),
            ("match", workload.contender::<with_match::Job>()),
            ("statig", workload.contender::<with_statig::Machine>()),
            ("smlang", workload.map(with_smlang::convert).contender::<with_smlang::Machine>()),
            ("rust-fsm", workload.map(with_rust_fsm::convert).contender::<with_rust_fsm::Job>()),
        ];
        workload.race(harness, "", contenders);
    }
}
