//! A handler whose events are the actions that it performs, and synchronisation helpers.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};
use sprag_dispatcher::{
    AsyncDispatcher, Builder, Handler, OutboxOf, Responder, SendHandler, Snapshot,
};

/// Far longer than anything here takes. It only turns a hang into a failure.
pub const TIMEOUT: Duration = Duration::from_secs(30);
pub const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub enum Action {
    Note(u32),
    /// Does each in turn, within one delivery.
    All(Vec<Action>),
    Send(Box<Action>),
    Command(u32),
    Start(u8, Duration, Box<Action>),
    Cancel(u8),
    Raise(Box<Action>),
    CancelCommand(u32),
    StartPeriodic(u8, Duration, Box<Action>),
    /// Sends itself again, for ever.
    Spin,
    /// Restarts a zero-duration timer for itself, for ever.
    SpinTimer,
    Wait(Gate),
    /// Sends notes through an external sender, from the handler's own thread.
    SendExternal(sprag_dispatcher::Sender<Action>, u32),
    Stop,
    Fail(u32),
    Panic,
}

pub fn send(action: Action) -> Action {
    Action::Send(action.into())
}

pub fn start(key: u8, after: Duration, action: Action) -> Action {
    Action::Start(key, after, action.into())
}

#[derive(Clone, Debug, Default)]
pub struct ScriptedHandler {
    pub notes: Vec<u32>,
}

impl Handler for ScriptedHandler {
    type Event = Action;
    type Command = u32;
    type Timer = u8;
    type Error = u32;

    fn handle(&mut self, action: Action, out: &mut OutboxOf<Self>) -> Result<(), u32> {
        match action {
            Action::Note(note) => self.notes.push(note),
            Action::All(actions) => {
                actions.into_iter().try_for_each(|action| self.handle(action, out))?
            }
            Action::Send(action) => out.send(*action),
            Action::Command(command) => out.command(command),
            Action::Start(key, after, action) => out.start_timer(key, after, *action),
            Action::Cancel(key) => out.cancel_timer(key),
            Action::Raise(action) => out.raise(*action),
            Action::CancelCommand(selected) => out.cancel_commands(move |it| *it == selected),
            Action::StartPeriodic(key, period, action) => {
                out.start_periodic_timer(key, period, *action)
            }
            Action::Spin => out.send(Action::Spin),
            Action::SpinTimer => out.start_timer(0, Duration::ZERO, Action::SpinTimer),
            Action::Wait(gate) => gate.wait_until_open(),
            Action::SendExternal(sender, notes) => {
                (0..notes).for_each(|n| sender.send(Action::Note(n)).unwrap())
            }
            Action::Stop => out.stop(),
            Action::Fail(code) => return Err(code),
            Action::Panic => panic!("as told"),
        }
        Ok(())
    }

    const KINDS: usize = 2;

    fn kind_of(action: &Action) -> usize {
        usize::from(!matches!(action, Action::Note(_)))
    }

    fn kind_name(kind: usize) -> &'static str {
        ["note", "other"][kind]
    }
}

pub fn create_builder() -> Builder<ScriptedHandler> {
    AsyncDispatcher::builder(ScriptedHandler::default())
}

pub fn spawn_default() -> AsyncDispatcher<ScriptedHandler> {
    create_builder().spawn().unwrap()
}

/// The notes among the events that were not delivered.
pub fn list_queued_notes(snapshot: &Snapshot<ScriptedHandler>) -> Vec<u32> {
    let note = |action: &Action| if let Action::Note(note) = action { Some(*note) } else { None };
    snapshot.queue.iter().filter_map(note).collect()
}

/// Blocks another thread until its [`GateGuard`] is dropped.
#[derive(Clone, Debug)]
pub struct Gate {
    arrived: Sender<()>,
    opened: Receiver<()>,
}

pub struct GateGuard {
    arrived: Receiver<()>,
    _opens_when_dropped: Sender<()>,
}

pub fn create_gate() -> (Gate, GateGuard) {
    let ((arrive, arrived), (open, opened)) = (bounded(1), bounded(0));
    (Gate { arrived: arrive, opened }, GateGuard { arrived, _opens_when_dropped: open })
}

impl Gate {
    pub fn wait_until_open(&self) {
        self.arrived.try_send(()).ok();
        self.opened.recv_timeout(TIMEOUT).unwrap_err();
    }
}

impl GateGuard {
    pub fn wait_for_arrival(&self) {
        self.arrived.recv_timeout(TIMEOUT).unwrap();
    }
}

/// Keeps the handler busy until the result is dropped.
pub fn block_handler(sender: &sprag_dispatcher::Sender<Action>) -> GateGuard {
    let (gate, guard) = create_gate();
    sender.send(Action::Wait(gate)).unwrap();
    guard.wait_for_arrival();
    guard
}

pub fn block_on<F: Future>(future: F) -> F::Output {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(TIMEOUT, future).await.unwrap() })
}

/// Runs `end`, and lets the held thread go only once the dispatcher has halted.
pub fn end_and_release<R: Send>(
    sender: &sprag_dispatcher::Sender<Action>,
    held: GateGuard,
    end: impl FnOnce() -> R + Send,
) -> R {
    std::thread::scope(|scope| {
        let owner = scope.spawn(end);
        block_on(sender.stopped());
        drop(held);
        owner.join().unwrap()
    })
}

/// Lists the service, the command and whether it had started, for each unfinished command.
pub fn list_unfinished(snapshot: &Snapshot<ScriptedHandler>) -> Vec<(&str, u32, bool)> {
    let commands = snapshot.inboxes.get_commands().iter();
    commands.map(|it| (it.service.as_str(), it.command, it.is_started)).collect()
}

/// Adds a service that accepts every command, and passes it to the test with its responder.
pub fn add_manual_service<H: SendHandler<Command: Clone>>(
    builder: Builder<H>,
    name: &str,
) -> (Builder<H>, Receiver<Job<H>>) {
    let (sender, receiver) = crossbeam_channel::unbounded();
    let perform = move |command, responder| drop(sender.send((command, responder)));
    (builder.service(name, |_| true, perform), receiver)
}

pub type Job<H> = (<H as Handler>::Command, Responder<<H as Handler>::Event>);

/// Yields until `condition` is true, for state that has no notification.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start_time = Instant::now();
    while !condition() {
        assert!(start_time.elapsed() < TIMEOUT, "the condition did not become true");
        std::thread::yield_now();
    }
}
