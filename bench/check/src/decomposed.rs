//! The examples' models, checked key by key. The `-whole` cases search them without a decomposition.

use std::time::Duration;

use harness::{Harness, peak_bytes, timed};
use sprag_check::{Checker, Decomposition, Fault, Model};

use crate::{orders, pipeline};

const MAX_TIME: Duration = Duration::from_mins(1);
const MAX_MEMORY: u64 = 2_000_000_000;

pub fn run_cases(harness: &Harness) {
    run_pipeline_cases(harness);
    run_order_cases(harness);
}

fn run_pipeline_cases(harness: &Harness) {
    use pipeline::check::{create_checker, create_whole_checker};
    use pipeline::machines::{JOB, JOB_NO_RESEND, JOB_STALE_CRASH};

    for (job_count, fault_count) in [(3, 0), (4, 0), (2, 1), (3, 1), (4, 1), (5, 1)] {
        let case = format!("pipeline-{job_count}-{fault_count}");
        run_case(harness, &case, create_checker(&JOB, job_count, fault_count));
    }
    run_case(harness, "pipeline-4-1-stale-crash", create_checker(&JOB_STALE_CRASH, 4, 1));
    run_case(harness, "pipeline-4-1-no-resend", create_checker(&JOB_NO_RESEND, 4, 1));
    run_case(harness, "pipeline-2-1-whole", create_whole_checker(&JOB, 2, 1));
}

fn run_order_cases(harness: &Harness) {
    for (order_count, fault_count) in [(3, 0), (3, 2), (6, 2), (10, 2)] {
        let create_checker = || {
            let system = orders::model::system(&orders::machines::MENDED, order_count)
                .faults(fault_count, [Fault::Duplicate, Fault::Reorder, Fault::Crash]);
            orders::model::checker(system.restore_from_bytes().idempotent("partner"))
        };
        let case = format!("orders-{order_count}-{fault_count}");
        run_case(
            harness,
            &case,
            create_checker().decompose(orders::model::create_decomposition(order_count)),
        );
        if order_count == 3 {
            let without_view = Decomposition::new().with_identical_keys(1..=order_count);
            run_case(harness, &format!("{case}-no-view"), create_checker().decompose(without_view));
            run_case(harness, &format!("{case}-whole"), create_checker());
        }
    }
}

fn run_case<M: Model>(harness: &Harness, case: &str, checker: Checker<M>) {
    if harness.wants(case) {
        let (time, report) = timed(|| checker.max_time(MAX_TIME).max_memory(MAX_MEMORY).check());
        let (verdict, state_count) = (report.verdict(), report.explored.states);
        let notes = String::from_iter(report.notes.iter().map(|note| format!("; {note}")));
        harness.figure(
            case,
            time.as_secs_f64(),
            &format!("s, {verdict}, {state_count} states{notes}"),
        );
        harness.figure(case, peak_bytes() / 1e6, "MB at the peak");
    }
}
