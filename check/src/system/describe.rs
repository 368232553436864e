//! Actions and states as text. Saved traces store the texts of actions, so those must not change.

use std::fmt::Write;

use sprag_dispatcher::{Endpoint, MachineView, Source};
use sprag_fsm::{Action, Observation};

use super::action::{ActionKind, SnapshotMark, SystemAction};
use super::executor::ActionExecutor;
use super::pending::Origin;
use super::sink::StepRecord;
use super::{Checkable, Fault, Situation, System, Value};
use crate::{Halt, SequenceMessage, panics};

type DryRun<H, W> = (Result<Situation<H, W>, Halt>, Vec<StepRecord<H>>);

/// The most machines that the heading of a finding names.
const MAX_NAMED_MACHINES: usize = 10;

impl<H: Checkable, W: Value> System<H, W> {
    pub(super) fn describe_action(&self, state: &Situation<H, W>, action: &SystemAction) -> String {
        let (process, index) = (&state.process, action.index as usize);
        let get_event = |index: usize| &process.events[index].event;
        let get_command = || {
            let pending = &process.commands[index];
            (&self.actors[pending.service as usize].name, &pending.command)
        };
        match action.kind {
            ActionKind::DeliverFollowUp { .. } | ActionKind::DeliverEvent(_) => {
                let event = match action.kind {
                    ActionKind::DeliverEvent(_) => get_event(index),
                    _ => process.dispatcher.iter_follow_ups().nth(index).expect("it is enabled"),
                };
                match action.fault() {
                    None => format!("deliver {event:?}"),
                    Some(Fault::Drop) => format!("{event:?} is lost"),
                    Some(Fault::Duplicate) => {
                        format!("deliver {event:?}, with a copy still to come")
                    }
                    Some(Fault::Delay) => format!("{event:?} is delayed"),
                    Some(_) => format!("the hook for {event:?} fails"),
                }
            }
            ActionKind::Overtake => {
                format!(
                    "deliver {:?} ahead of {:?}",
                    get_event(index),
                    get_event(action.outcome as usize)
                )
            }
            ActionKind::DiscardEvent => {
                format!("drop the cancelled response {:?}", get_event(index))
            }
            ActionKind::ReleaseEvent => format!("{:?} arrives at last", get_event(index)),
            ActionKind::FireTimer(fault) => {
                let event = &process.dispatcher.timers.timers[index].event;
                match fault {
                    None => format!("a timer fires {event:?}"),
                    Some(Fault::EarlyTimer) => format!("a timer fires {event:?} early"),
                    Some(Fault::LateTimer) => format!("a timer is due, but its {event:?} is late"),
                    Some(_) => format!("a timer fires {event:?}, whose hook fails"),
                }
            }
            ActionKind::Send | ActionKind::Act => {
                let sent = self.describe_sent(state, action);
                format!(
                    "{} {}",
                    self.actors[index].name,
                    sent.as_deref().unwrap_or("sends nothing")
                )
            }
            ActionKind::Perform => {
                let (name, command) = get_command();
                let sent = self.describe_sent(state, action).map(|sent| format!(" and {sent}"));
                format!("{name} performs {command:?}{}", sent.unwrap_or_default())
            }
            ActionKind::AbandonCommand
            | ActionKind::InjectIntoCommand(_)
            | ActionKind::Mark(SnapshotMark::Started) => {
                let (name, command) = get_command();
                match action.fault() {
                    None if action.kind == ActionKind::AbandonCommand => {
                        format!("{name} abandons the cancelled {command:?}")
                    }
                    None => format!("{name} has started {command:?}, and not finished it"),
                    Some(Fault::DropCommand) => format!("{name} loses {command:?}"),
                    Some(Fault::DuplicateCommand) => {
                        format!("{name} receives a copy of {command:?}")
                    }
                    Some(_) => format!("{name} receives {command:?} out of order"),
                }
            }
            ActionKind::ExpireMachine => {
                let (id, mut name) = (process.dispatcher.machines[index].0, String::new());
                state.handler().visit_machines(&mut |view| {
                    name.extend((view.id == Some(id)).then(|| format_machine_name(&view)));
                });
                format!("the finished {name} expires")
            }
            ActionKind::SendStray => format!("a stray {:?} arrives", self.faults.strays[index]),
            ActionKind::Mark(SnapshotMark::Unsent) => {
                format!("{:?} has not reached the dispatcher", get_event(index))
            }
            ActionKind::Mark(SnapshotMark::Arrived(_)) => {
                format!("{:?} reaches the dispatcher's queue", get_event(index))
            }
            ActionKind::Mark(SnapshotMark::Overdue) => format!(
                "the timer for {:?} is overdue",
                process.dispatcher.timers.timers[index].event
            ),
            ActionKind::SkipPeriod => format!(
                "a late timer skips one {:?}",
                process.dispatcher.timers.timers[index].event
            ),
            ActionKind::EndRound => "the round ends".to_owned(),
            ActionKind::Crash => "crash and restore".to_owned(),
            ActionKind::Save => "the last snapshot is taken".to_owned(),
            ActionKind::RollBack { keeps_commands } => {
                let suffix = if keeps_commands { "" } else { " without its waiting commands" };
                format!("crash, and restore the last snapshot{suffix}")
            }
        }
    }

    pub(super) fn describe_records(
        &self,
        state: &Situation<H, W>,
        action: &SystemAction,
    ) -> String {
        let texts =
            self.dry_run_action(state, action).1.into_iter().filter_map(|record| match record {
                StepRecord::Transition(step) => describe_transition(step),
                StepRecord::Command(_, command) => Some(format!("command {command:?}")),
                StepRecord::DroppedResponse => Some("dropped, as its machine is gone".to_owned()),
                StepRecord::InDoubt(command) => Some(format!("{command:?} is in doubt")),
                StepRecord::Sent(_) | StepRecord::Delivered(..) => None,
            });
        Vec::from_iter(texts).join(", ")
    }

    /// An event is drawn when it is delivered, and a command when it is issued.
    pub(super) fn list_sequence_messages(
        &self,
        state: &Situation<H, W>,
        action: &SystemAction,
    ) -> Vec<SequenceMessage> {
        let (mut messages, mut recipient) = (Vec::new(), String::new());
        for record in self.dry_run_action(state, action).1 {
            match record {
                StepRecord::Delivered(origin, source, event) => {
                    let custom_name = self.name_recipient.as_ref().map(|name| name(&event));
                    let name_machine = |endpoint| {
                        let machine = state.handler().name_endpoint(&event, endpoint);
                        machine.filter(|_| custom_name.is_none()).map(|it| it.name)
                    };
                    let sender = match origin {
                        _ if source == Source::Raised => recipient.clone(),
                        Origin::Handler => {
                            name_machine(Endpoint::Sender).unwrap_or_else(|| "queue".to_owned())
                        }
                        Origin::Timer => "timer".to_owned(),
                        Origin::Actor(actor) => self.actors[actor as usize].name.clone(),
                        Origin::Outside | Origin::Resumed => "outside".to_owned(),
                    };
                    recipient = name_machine(Endpoint::Recipient)
                        .or(custom_name)
                        .unwrap_or_else(|| "handler".to_owned());
                    messages.push(SequenceMessage::new(sender, &recipient, format!("{event:?}")));
                }
                StepRecord::Command(service, command) => {
                    let service = &self.actors[service as usize].name;
                    messages.push(SequenceMessage::new(
                        &recipient,
                        service,
                        format!("{command:?}"),
                    ));
                }
                _ => {}
            }
        }
        messages
    }

    pub(super) fn list_state_parts(&self, state: &Situation<H, W>) -> Vec<(String, String)> {
        let mut parts = Vec::new();
        state.handler().visit_machines(&mut |view| {
            let mut value = view.state.to_owned();
            if let Some(data) = view.data {
                write!(value, ", {data:?}").ok();
            }
            parts.push((format_machine_name(&view), value));
        });
        parts.sort();
        parts.extend(
            self.format_handler.map(|format| ("handler".to_owned(), format(state.handler()))),
        );
        match self.format_world {
            Some(format) => parts.push(("world".to_owned(), format(&state.world))),
            None if size_of::<W>() > 0 => {
                parts.push(("world".to_owned(), "(`System::show_world` prints it)".to_owned()))
            }
            None => {}
        }
        parts
    }

    /// Takes `action` on a copy of `state`, and returns the successor with what happened.
    pub(super) fn dry_run_action(
        &self,
        state: &Situation<H, W>,
        action: &SystemAction,
    ) -> DryRun<H, W> {
        let (mut successor, mut log) = (state.clone(), Vec::new());
        let outcome = panics::catch_panic(|| {
            ActionExecutor { log: Some(&mut log), ..ActionExecutor::new(self, &mut successor) }
                .execute_action(action)
        });
        (outcome.flatten().map(|()| successor), log)
    }

    fn describe_sent(&self, state: &Situation<H, W>, action: &SystemAction) -> Option<String> {
        let sent =
            self.dry_run_action(state, action).1.into_iter().filter_map(|record| match record {
                StepRecord::Sent(event) => Some(format!("{event:?}")),
                _ => None,
            });
        let sent = Vec::from_iter(sent);
        (!sent.is_empty()).then(|| format!("sends {}", sent.join(", ")))
    }
}

/// Names the machines that are not in a final state.
pub(super) fn describe_unfinished_machines(handler: &impl Checkable) -> String {
    let mut texts = Vec::new();
    handler.visit_machines(&mut |view| {
        texts.extend(
            (!view.is_final)
                .then(|| format!("{} is in {}", format_machine_name(&view), view.state)),
        );
    });
    texts.sort();
    if texts.len() > MAX_NAMED_MACHINES {
        let omitted_count = texts.drain(MAX_NAMED_MACHINES..).count();
        texts.push(format!("and {omitted_count} more"));
    }
    texts.join(", ")
}

fn format_machine_name(view: &MachineView<'_>) -> String {
    view.key.map_or_else(|| view.table.to_owned(), |key| format!("{} {key:?}", view.table))
}

fn describe_transition(step: Observation) -> Option<String> {
    let Observation { table, from, to, event, .. } = step;
    Some(match step.action? {
        Action::Ignore => format!("{table} ignores {event} in {from}"),
        Action::Defer => format!("{table} defers {event} in {from}"),
        Action::Transition if from == to && !step.is_reentry => format!("{table} stays in {from}"),
        Action::Transition => format!("{table} {from} => {to}"),
    })
}
