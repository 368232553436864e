//! Disabled and periodic timeouts, and access to timeouts outside a step.

use std::time::Duration;

use sprag_fsm::{
    Context, Event, Machine, Mistake, PeriodicTimeouts, Scope, State, StateTimeout, TimeoutSpec,
    Timeouts, table,
};

use Request::{Cancel, Start, StartPeriodic};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum Stage {
    Idle,
    Polling,
    Closed,
}

#[derive(Debug, PartialEq, Event)]
enum Input {
    Open,
    Poll(u8),
    Expire,
}

#[derive(Default)]
struct Poller {
    period: Option<Duration>,
    hook_count: u32,
}

/// A call on the context, with the level of its key.
#[derive(Debug, PartialEq)]
enum Request {
    Start(u32, Duration, Input),
    StartPeriodic(u32, Duration, Input),
    Cancel(u32),
}

#[derive(Default)]
struct Requests(Vec<Request>);

impl Context for Requests {
    type Mark = usize;

    fn mark(&self) -> usize {
        self.0.len()
    }

    fn roll_back(&mut self, mark: usize) {
        self.0.truncate(mark);
    }
}

impl Timeouts<Input> for Requests {
    fn start_timeout(&mut self, key: StateTimeout, after: Duration, event: Input) {
        self.0.push(Start(key.level(), after, event));
    }

    fn cancel_timeout(&mut self, key: StateTimeout) {
        self.0.push(Cancel(key.level()));
    }
}

impl PeriodicTimeouts<Input> for Requests {
    fn start_periodic_timeout(&mut self, key: StateTimeout, period: Duration, event: Input) {
        self.0.push(StartPeriodic(key.level(), period, event));
    }
}

table! {
    static POLLER: Table<Poller>;
    type State = Stage;
    type Event = Input;
    type Context<'a> = Requests;
    initial Idle;
    final Closed;
    group Connected = Polling;
    group Session = Connected | Closed;
    enter Polling | Session : count_hook;
    exit Polling | Session : count_hook;
    timeout Idle after None => Expire;
    timeout Session after MINUTE => Expire;
    timeout Connected after Some(SECOND) => Expire;
    timeout Polling every |poller, _| poller.period => Poll(7);

    Idle    + Open   => Polling;
    Polling + Poll   => stay;
    Polling + Expire => Closed;
}

fn count_hook(poller: &mut Poller, _: &mut Requests) {
    poller.hook_count += 1;
}

fn record_requests(period: Option<Duration>, events: Vec<Input>) -> Vec<Request> {
    let mut requests = Requests::default();
    let mut poller = Machine::start(&POLLER, Poller { period, hook_count: 0 }, &mut requests);
    for event in events {
        poller.step(event, &mut requests).unwrap();
    }
    requests.0
}

#[test]
fn a_periodic_timeout_starts_once_and_is_cancelled_on_exit() {
    let requests = record_requests(Some(SECOND), vec![Input::Open, Input::Poll(7), Input::Expire]);

    let expected = [
        Cancel(0),
        Start(1, MINUTE, Input::Expire),
        Start(2, SECOND, Input::Expire),
        StartPeriodic(0, SECOND, Input::Poll(7)),
        Cancel(0),
        Cancel(2),
        Cancel(1),
    ];
    assert_eq!(requests, expected);
}

#[test]
fn none_and_the_maximum_duration_start_no_timer() {
    for duration in [None, Some(Duration::MAX)] {
        let expected =
            [Cancel(0), Start(1, MINUTE, Input::Expire), Start(2, SECOND, Input::Expire)];
        assert_eq!(record_requests(duration, vec![Input::Open]), expected);
    }

    let factory = sprag_fsm::StateMachineFactory::<Poller>::new("poller", Stage::Idle);
    let factory = factory.timeout(Stage::Idle, |_, _| Duration::MAX, || Input::Expire);
    let mut requests = Requests::default();
    factory.allow_unreachable().build().unwrap().start(&mut Poller::default(), &mut requests);
    assert_eq!(requests.0, []);
}

#[test]
fn a_scope_cannot_have_both_kinds_of_timeout() {
    let factory = POLLER.to_factory().periodic_timeout(Stage::Idle, |_, _| SECOND, || Input::Open);

    let mistakes = factory.build().unwrap_err().mistakes;

    assert_eq!(mistakes, [Mistake::DuplicateTimeout(Stage::Idle.into())]);
}

#[test]
fn list_timeouts_is_outermost_first_and_empty_in_a_final_state() {
    let timeouts = POLLER.list_timeouts(Stage::Polling);
    let timeouts = Vec::from_iter(timeouts.map(|spec| (spec.scope, spec.key, spec.event)));

    let expected = [
        (Scope::Group("Session"), StateTimeout::new("poller", 1), InputKind::Expire),
        (Scope::Group("Connected"), StateTimeout::new("poller", 2), InputKind::Expire),
        (Scope::State(Stage::Polling), StateTimeout::new("poller", 0), InputKind::Poll),
    ];
    assert_eq!(timeouts, expected);
    assert_eq!(POLLER.list_timeouts(Stage::Closed).count(), 0);
}

#[test]
fn start_timeout_makes_one_request_and_runs_no_hook() {
    let timeout = POLLER.list_timeouts(Stage::Polling).last().unwrap();
    let (mut poller, mut requests) = (Poller::default(), Requests::default());

    POLLER.start_timeout(timeout, &mut poller, &mut requests);
    assert_eq!(requests.0, []);

    poller.period = Some(MINUTE);
    POLLER.start_timeout(timeout, &mut poller, &mut requests);
    assert_eq!(requests.0, [StartPeriodic(0, MINUTE, Input::Poll(7))]);
    assert_eq!(poller.hook_count, 0);
}

#[test]
#[should_panic = "table `poller` declares no timeout for `Closed`"]
fn start_timeout_panics_for_an_undeclared_timeout() {
    let key = StateTimeout::new("poller", 0);
    let timeout = TimeoutSpec { scope: Stage::Closed.into(), key, event: InputKind::Expire };
    POLLER.start_timeout(timeout, &mut Poller::default(), &mut Requests::default());
}

#[test]
fn cancel_timeouts_is_innermost_first_and_runs_no_hook() {
    let (mut poller, mut requests) = (Poller::default(), Requests::default());

    POLLER.cancel_timeouts(Stage::Polling, &mut poller, &mut requests);
    POLLER.cancel_timeouts(Stage::Closed, &mut poller, &mut requests);

    assert_eq!(requests.0, [Cancel(0), Cancel(2), Cancel(1)]);
    assert_eq!(poller.hook_count, 0);
}

#[test]
fn the_stored_form_of_a_key_is_stable() {
    // 0x8601ec8c is the low half of the 64-bit FNV-1a hash of "a".
    let expected = serde_json::json!({ "table": 0x8601_ec8c_u32, "level": 2 });
    assert_eq!(serde_json::to_value(StateTimeout::new("a", 2)).unwrap(), expected);
}
