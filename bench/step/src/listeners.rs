//! Cases `listeners-cyclic` and `listeners-random`: the plain machine, watched before each event
//! and after each change of state.

use harness::Harness;
use sprag_fsm::{Listener, Machine, Step, Table};

use crate::instance::Instance;
use crate::plain::with_sprag::{EVENTS, Input, JOB, Job, Stage};
use crate::tally::Tally;
use crate::workload::Workload;

#[derive(Clone, Copy, Default)]
struct Counts {
    events: u32,
    changes: u32,
}

impl Counts {
    /// Folds the counts into `tally`, so that the contenders must agree on them too.
    fn added_to(self, mut tally: Tally) -> Tally {
        tally.take(self.events);
        tally.mix();
        tally.take(self.changes);
        tally
    }
}

impl Listener<Job> for Counts {
    fn before(&mut self, _: &Job, _: Stage, _: &Input) {
        self.events += 1;
    }

    fn after(&mut self, _: &Job, step: Step<Job>) {
        self.changes += u32::from(step.from != step.to);
    }
}

type Watched = Machine<Job, &'static Table<Job>, Counts>;

impl Instance for Watched {
    type Event = Input;

    fn create() -> Self {
        Machine::new(&JOB, Job::default()).with_listener(Counts::default())
    }

    #[inline(always)]
    fn feed(&mut self, event: Input) {
        self.handle(event).unwrap();
    }

    fn tally(&self) -> Tally {
        self.listener().added_to(self.data().0)
    }
}

#[allow(non_snake_case, reason = "each handler is named after its state")]
mod with_statig {
    use statig::prelude::*;

    use super::{Counts, Input, Stage, Tally};
    use crate::plain::arcs::with_arcs;
    use crate::plain::with_statig::write_statig;

    #[derive(Default)]
    pub struct Job {
        tally: Tally,
        counts: Counts,
    }

    impl Job {
        fn before(&mut self, _: StateOrSuperstate<'_, State, Superstate>, _: &Input, _: &mut ()) {
            self.counts.events += 1;
        }

        fn after(&mut self, _: &State, _: &State, _: &mut ()) {
            self.counts.changes += 1;
        }
    }

    with_arcs!(write_statig(before_dispatch = "Self::before", after_transition = "Self::after"));
    crate::instance::statig_instance!(Job, |job| job.counts.added_to(job.tally));
}

pub fn run(harness: &Harness) {
    for workload in Workload::both(&JOB, EVENTS) {
        let ours = ("sprag", workload.contender::<Watched>());
        let statig = ("statig", workload.contender::<with_statig::Machine>());
        workload.race(harness, "listeners-", [ours, statig]);
    }
}
