//! Cases `closures-cyclic` and `closures-random`: the plain machine from the factory, with closures
//! as hooks. No peer builds a table at run time, so these stand alone.

use std::sync::LazyLock;

use harness::Harness;
use sprag_fsm::{Machine, Rule, StateMachineFactory, Table};

use crate::instance::Instance;
use crate::plain::arcs::with_arcs;
use crate::plain::with_sprag::{EVENTS, Input, InputKind, Job, Stage};
use crate::tally::Tally;
use crate::workload::Workload;

macro_rules! write_factory {
    ([$($kind:ident)*] $($from:ident { $($event:ident => $to:ident: $hook:ident,)* })*) => {
        static BUILT: LazyLock<Table<Job>> = LazyLock::new(|| {
            let rules = [$($(
                Rule::<Job>::new([Stage::$from], [InputKind::$event])
                    .to(Stage::$to)
                    .hook(stringify!($hook), |job, _, _| job.0.$hook()),
            )*)*];
            let factory = StateMachineFactory::new("job", Stage::New);
            rules.into_iter().fold(factory, StateMachineFactory::rule).build().unwrap()
        });
    };
}
with_arcs!(write_factory);

struct Built(Machine<Job>);

impl Instance for Built {
    type Event = Input;

    fn create() -> Self {
        Self(Machine::new(&BUILT, Job::default()))
    }

    #[inline(always)]
    fn feed(&mut self, event: Input) {
        self.0.feed(event);
    }

    fn tally(&self) -> Tally {
        self.0.tally()
    }
}

pub fn run(harness: &Harness) {
    for workload in Workload::both(&BUILT, EVENTS) {
        workload.race(harness, "closures-", [("sprag", workload.contender::<Built>())]);
    }
}
