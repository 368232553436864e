//! A handler that is a function and some data, for tests that need no table.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sprag_check::{Checker, Situation, System, Turn};
use sprag_dispatcher::{Handler, Outbox, Shardable};

use crate::support::MAX_STATES;

/// An event, a command or a timer key.
pub type Message = &'static str;
pub type HookOutbox = Outbox<Message, Message, Message>;
pub type Hook = fn(&mut Data, Message, &mut HookOutbox);
pub type TestSystem = System<TestHandler, World>;
pub type SystemState = Situation<TestHandler, World>;
pub type ActorContext<'a> = Turn<'a, Message>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    pub log: String,
    pub count: u8,
    /// `Hash` omits it, for the tests of the audit.
    pub unhashed: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct World {
    pub log: String,
    pub count: u8,
}

#[derive(Clone, Debug)]
pub struct TestHandler {
    pub data: Data,
    hook: Hook,
}

impl TestHandler {
    pub fn new(hook: Hook) -> Self {
        Self { data: Data::default(), hook }
    }
}

impl Handler for TestHandler {
    type Event = Message;
    type Command = Message;
    type Timer = Message;
    type Error = Infallible;

    fn handle(&mut self, event: Message, out: &mut HookOutbox) -> Result<(), Infallible> {
        (self.hook)(&mut self.data, event, out);
        Ok(())
    }

    fn is_finished(&self) -> bool {
        true
    }
}

/// The key of an event is its first byte. The log then records the order across the shards.
impl Shardable for TestHandler {
    type Key = u8;

    fn key(event: &Message) -> &u8 {
        &event.as_bytes()[0]
    }

    fn split(self, _: usize, _: &dyn Fn(&u8) -> usize) -> Vec<Self> {
        unreachable!("a checker does not split its handler")
    }

    fn merge(&mut self, _: Self) {
        unreachable!("a checker does not merge handlers")
    }
}

impl Hash for TestHandler {
    fn hash<S: Hasher>(&self, hasher: &mut S) {
        (&self.data.log, self.data.count).hash(hasher);
    }
}

impl PartialEq for TestHandler {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

/// Creates a system without actors, which may end in any state.
pub fn create_system(hook: Hook) -> TestSystem {
    System::new(TestHandler::new(hook), World::default())
}

pub fn create_checker(system: TestSystem) -> Checker<TestSystem> {
    Checker::new(system).max_states(MAX_STATES)
}

pub fn get_log(state: &SystemState) -> &str {
    &state.handler().data.log
}

pub fn get_count(state: &SystemState) -> u8 {
    state.handler().data.count
}

/// A hook that logs each event. For `?` it also issues the command `p`.
pub fn log_event(data: &mut Data, event: Message, out: &mut HookOutbox) {
    data.log.push_str(event);
    if event == "?" {
        out.command("p");
    }
}

/// A service that logs each command in the world.
pub fn log_command(world: &mut World, command: Message, _: &mut ActorContext) {
    world.log.push_str(command);
}

/// As [`log_command`], and answers with the command.
pub fn echo_command(world: &mut World, command: Message, turn: &mut ActorContext) {
    world.log.push_str(command);
    turn.answer(command);
}

/// Starts a timer whose key and event are both `name`.
pub fn start_timer(out: &mut HookOutbox, name: Message, seconds: u64) {
    out.start_timer(name, Duration::from_secs(seconds), name);
}

/// Returns the logs of each state in which a run can end, sorted. The format is `handler/world`, or
/// `handler` if the world's log is empty.
#[track_caller]
pub fn list_final_logs(system: TestSystem) -> Vec<String> {
    let logs = Arc::new(Mutex::new(BTreeSet::new()));
    let shared_logs = Arc::clone(&logs);
    let system = system.ends_when(move |state| {
        let separator = if state.world().log.is_empty() { "" } else { "/" };
        let text = format!("{}{separator}{}", get_log(state), state.world().log);
        shared_logs.lock().unwrap().insert(text);
        true
    });
    create_checker(system).check().assert_passed();
    logs.lock().unwrap().iter().cloned().collect()
}
