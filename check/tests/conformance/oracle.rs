//! The model's orders of delivery against those of the real core, driven in every possible way on a
//! discrete clock.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::convert::Infallible;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sprag_check::{Checker, System, Turn};
use sprag_dispatcher::{
    CommandId, Core, Handler, Message, OutboxOf, ServiceRoute, Sink, Snapshot, Source, Ticket,
    compute_fingerprint,
};

use crate::list_seeds;
use crate::program::{Command, Operation, Program};

/// The clock ticks this often in each unit of delay, so that deadlines can interleave.
const TICKS_PER_UNIT: u32 = 2;
const TICK: Duration = Duration::from_secs(1);
/// More than the longest delay.
const MAX_STALL_TICKS: u32 = 2 * TICKS_PER_UNIT + 1;

#[derive(Clone)]
struct Interpreter {
    program: Arc<Program>,
    history: Vec<u8>,
}

impl Hash for Interpreter {
    fn hash<S: Hasher>(&self, hasher: &mut S) {
        self.history.hash(hasher);
    }
}

impl Handler for Interpreter {
    type Event = u8;
    type Command = Command;
    type Timer = u8;
    type Error = Infallible;

    fn handle(&mut self, event: u8, out: &mut OutboxOf<Self>) -> Result<(), Infallible> {
        self.history.push(event);
        for &operation in self.program.get_reaction(event) {
            match operation {
                Operation::Send(event) | Operation::Forward(event) => out.send(event),
                Operation::Raise(event) => out.raise(event),
                Operation::Command(command) => out.command(command),
                Operation::CancelCommands => out.cancel_commands(|_| true),
                Operation::StartTimer { slot, delay, event } => {
                    out.start_timer(slot, TICK * TICKS_PER_UNIT * delay, event)
                }
                Operation::CancelTimer { slot } => out.cancel_timer(slot),
                Operation::Finish => {}
            }
        }
        Ok(())
    }
}

/// A driver that may stall before each round and each delivery, and whose senders may be slow.
#[derive(Clone)]
struct Driver {
    program: Arc<Program>,
    now: Duration,
    /// What each client, the ordered service and each command of the pool has yet to send.
    senders: BTreeMap<u64, VecDeque<(u8, Option<Ticket>)>>,
    ingress: Vec<(u8, Option<Ticket>)>,
    command_count: u64,
    /// The stalls of the current round, as the digits of one number.
    stalls: u32,
    stall_count: u32,
}

impl Driver {
    fn take_stall(&mut self) -> Duration {
        self.now += TICK * (self.stalls % (MAX_STALL_TICKS + 1));
        (self.stalls, self.stall_count) =
            (self.stalls / (MAX_STALL_TICKS + 1), self.stall_count + 1);
        self.now
    }
}

impl Sink<Interpreter> for Driver {
    fn allocate_id(&mut self) -> CommandId {
        self.command_count += 1;
        CommandId { epoch: 0, sequence: self.command_count }
    }

    fn start_command(&mut self, _: usize, ticket: Ticket, id: CommandId, command: Command) {
        let sender = if command.is_ordered { 100 } else { 100 + id.sequence };
        self.senders
            .entry(sender)
            .or_default()
            .extend(command.list_responses().map(|it| (it, Some(ticket))));
    }

    fn observe_delivery(
        &mut self,
        event: u8,
        source: &Source<u8>,
        out: &mut OutboxOf<Interpreter>,
        handle: impl FnOnce(u8, &mut OutboxOf<Interpreter>),
    ) {
        if *source != Source::Raised && can_start_timer(&self.program, event) {
            out.set_now(self.take_stall());
        }
        handle(event, out);
    }
}

fn can_start_timer(program: &Program, event: u8) -> bool {
    program.get_reaction(event).iter().any(|operation| match *operation {
        Operation::Raise(raised) => can_start_timer(program, raised),
        _ => matches!(operation, Operation::StartTimer { .. }),
    })
}

fn list_core_histories(program: &Arc<Program>) -> BTreeSet<Vec<u8>> {
    let mut core: Core<_> = Core::restore(Snapshot::new(Interpreter {
        program: Arc::clone(program),
        history: Vec::new(),
    }));
    core.set_services([ServiceRoute::new("service", |_| true)].into());
    let scripts =
        program.scripts.iter().map(|script| script.iter().map(|&(_, it)| (it, None)).collect());
    let driver = Driver {
        program: Arc::clone(program),
        now: Duration::ZERO,
        senders: (0..).zip(scripts).collect(),
        ingress: Vec::new(),
        command_count: 0,
        stalls: 0,
        stall_count: 0,
    };
    let (mut pending, mut visited, mut histories) =
        (vec![(core, driver)], HashSet::new(), BTreeSet::new());
    while let Some((core, mut driver)) = pending.pop() {
        driver.senders.retain(|_, events| !events.is_empty());
        let Snapshot { handler, queue, timers, inboxes, .. } = core.clone().into_snapshot();
        let timers = Vec::from_iter(
            timers.iter().map(|it| (it.key, it.event, it.due.saturating_sub(driver.now))),
        );
        let commands = Vec::from_iter(inboxes.get_commands().iter().map(|it| it.id));
        if !visited.insert(compute_fingerprint(&(
            &handler,
            &queue,
            &timers,
            commands,
            &driver.senders,
            &driver.ingress,
        ))) {
            continue;
        }
        if queue.len() + timers.len() + driver.senders.len() + driver.ingress.len() == 0 {
            histories.insert(handler.history);
            continue;
        }
        for sender in driver.senders.keys() {
            let mut driver = driver.clone();
            driver.ingress.extend(driver.senders.get_mut(sender).and_then(VecDeque::pop_front));
            pending.push((core.clone(), driver));
        }
        let (mut stalls, mut combination_count) = (0, 1);
        while stalls < combination_count {
            let (mut core, mut driver) =
                (core.clone(), Driver { stalls, stall_count: 0, ..driver.clone() });
            if !timers.is_empty() {
                core.set_now(driver.take_stall());
            }
            core.begin_round(|batch| {
                driver.ingress.drain(..).for_each(|(event, ticket)| match ticket {
                    Some(ticket) => {
                        batch.push_message(Message::Response { ticket, event, is_last: false })
                    }
                    None => batch.push_event(event),
                });
            });
            core.run_round(&mut driver).unwrap();
            combination_count =
                combination_count.max((MAX_STALL_TICKS + 1).pow(driver.stall_count));
            stalls += 1;
            pending.push((core, driver));
        }
    }
    histories
}

fn list_model_histories(program: &Arc<Program>) -> BTreeSet<Vec<u8>> {
    let respond = |(): &mut (), command: Command, turn: &mut Turn<'_, u8>| {
        command.list_responses().for_each(|it| turn.send(it))
    };
    let histories = Arc::new(Mutex::new(BTreeSet::new()));
    let system = System::new(Interpreter { program: Arc::clone(program), history: Vec::new() }, ())
        .service("ordered", |command| command.is_ordered, respond)
        .unordered_service("pool", |command| !command.is_ordered, respond)
        .ends_when({
            let histories = Arc::clone(&histories);
            move |state| {
                histories.lock().unwrap().insert(state.handler().history.clone());
                true
            }
        });
    let add_client = |system: System<_>, script: &Vec<(u8, u8)>| {
        system.must_send("client", script.iter().map(|it| it.1))
    };
    Checker::new(program.scripts.iter().fold(system, add_client))
        .threads(1)
        .check()
        .assert_passed();
    std::mem::take(&mut histories.lock().unwrap())
}

#[test]
fn the_model_has_exactly_the_orders_of_the_core() {
    let programs = list_seeds(1000).map(|seed| (seed, Arc::new(Program::generate(seed, 2))));
    let programs =
        Vec::from_iter(programs.filter(|(_, it)| (4..=7).contains(&it.count_all_deliveries())));
    assert!(programs.len() > 250, "only {} programs are small enough", programs.len());
    for (seed, program) in programs {
        let (expected, actual) = (list_core_histories(&program), list_model_histories(&program));
        assert_eq!(
            expected.difference(&actual).next(),
            None,
            "missing in seed {seed}: {program:?}"
        );
        assert_eq!(actual.difference(&expected).next(), None, "extra in seed {seed}: {program:?}");
    }
}
