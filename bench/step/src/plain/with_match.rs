//! The plain machine as a `match` on the state around a `match` on the event.

use super::arcs::with_arcs;
use super::with_sprag::{Input, Stage};
use crate::instance::Instance;
use crate::tally::Tally;

pub struct Job {
    stage: Stage,
    tally: Tally,
}

macro_rules! write_match {
    ([$($kind:ident)*] $($from:ident { $($event:ident => $to:ident: $hook:ident,)* })*) => {
        #[inline(always)]
        fn next(stage: Stage, event: Input, tally: &mut Tally) -> Option<Stage> {
            match stage {
                $(Stage::$from => match event {
                    $(Input::$event => {
                        tally.$hook();
                        Some(Stage::$to)
                    })*
                    _ => None,
                },)*
            }
        }
    };
}
with_arcs!(write_match);

impl Instance for Job {
    type Event = Input;

    fn create() -> Self {
        Self { stage: Stage::New, tally: Tally::default() }
    }

    #[inline(always)]
    fn feed(&mut self, event: Input) {
        self.stage = next(self.stage, event, &mut self.tally).unwrap();
    }

    fn tally(&self) -> Tally {
        self.tally
    }
}
