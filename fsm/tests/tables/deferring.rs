//! Events that wait for a later state.

use serde::{Deserialize, Serialize};
use sprag_fsm::{Deferred, Event, Machine, Saved, State, StepError, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum Stage {
    S1,
    S2,
    S3,
}

#[derive(Clone, Debug, PartialEq, Event, Serialize, Deserialize)]
enum Input {
    E1,
    E2,
    E3,
    E4,
}

#[derive(Default, Serialize, Deserialize)]
struct Worker {
    waiting: Deferred<Input>,
    handled: Vec<u8>,
}

table! {
    static WORKER: Table<Worker>;
    type State = Stage;
    type Event = Input;
    initial S1;
    defer into waiting limit 3;

    S1 + E1 | E2 | E3 => defer;
    S1 + E4           => S2   : note(4);
    S2 + E1 | E3      => defer;
    S2 + E2           => S3   : note(2);
    S3 + E1           => stay : note(1);
    S3 + E3           => stay : note(3);
}

fn note(worker: &mut Worker, _: &mut (), event: u8) {
    worker.handled.push(event);
}

fn worker_with(waiting: [Input; 3]) -> Machine<Worker> {
    let mut worker = Machine::new(&WORKER, Worker::default());
    for event in waiting {
        worker.handle(event).unwrap();
    }
    worker
}

#[test]
fn t6_deferred_events_keep_their_order() {
    let mut worker = worker_with([Input::E1, Input::E2, Input::E3]);
    assert!(worker.data().waiting.iter().eq(&[Input::E1, Input::E2, Input::E3]));

    let step = worker.handle(Input::E4).unwrap();

    assert_eq!((step.from, step.to), (Stage::S1, Stage::S3));
    assert_eq!(worker.data().handled, [4, 2, 1, 3]);
    assert!(worker.data().waiting.is_empty());
}

#[test]
fn a_full_queue_hands_the_event_back() {
    let mut worker = worker_with([Input::E1, Input::E1, Input::E1]);

    let error = worker.handle(Input::E3).unwrap_err();

    assert_eq!(error, StepError::DeferredFull { state: Stage::S1, event: Input::E3, limit: 3 });
    assert!(worker.data_mut().waiting.drain().eq([Input::E1, Input::E1, Input::E1]));
}

#[test]
fn a_released_event_that_is_invalid_comes_back_and_the_rest_go_on() {
    let mut worker = worker_with([Input::E2, Input::E2, Input::E3]);

    let Err(StepError::Replay { step, failures }) = worker.handle(Input::E4) else { panic!() };

    assert_eq!(step.to, Stage::S3);
    assert_eq!(failures, [StepError::Invalid { state: Stage::S3, event: Input::E2 }]);
    assert_eq!(worker.data().handled, [4, 2, 3]);
}

#[test]
fn deferred_events_are_saved_with_the_data() {
    let stored = r#"{"state":"S1","data":{"waiting":["E3","E2","E1"],"handled":[]}}"#;
    let worker = worker_with([Input::E3, Input::E2, Input::E1]);
    assert_eq!(serde_json::to_string(&worker).unwrap(), stored);

    let mut worker = serde_json::from_str::<Saved<Worker>>(stored).unwrap().restore(&WORKER);

    worker.handle(Input::E4).unwrap();
    assert_eq!(worker.data().handled, [4, 2, 3, 1]);
}

#[test]
fn take_deferred_empties_the_queue_oldest_first() {
    let (_, mut worker) = worker_with([Input::E3, Input::E1, Input::E2]).into_parts();

    assert!(WORKER.can_defer());
    assert_eq!(WORKER.take_deferred(&mut worker), [Input::E3, Input::E1, Input::E2]);
    assert!(worker.waiting.is_empty());
}
