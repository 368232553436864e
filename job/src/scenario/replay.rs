//! Runs a scenario in the simulator, and compares what happens with what it expects.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt::{self, Write};

use sprag_dispatcher::{Handler, OutboxOf, Simulator};

use super::{Line, Scenario, ScenarioError};
use crate::settings::{Settings, keys};
use crate::{
    DeliveryError, Event, JobId, JobImpl, JobOutbox, Tables, Tally, TaskEvent, TaskKind, TaskRecord,
};

/// A scenario with all that happened in it. It prints as text that replays to itself.
#[derive(Clone, Debug)]
pub struct Transcript {
    preface: Vec<String>,
    name: String,
    /// The lines after the name.
    body: String,
    job: JobImpl,
    difference: Option<Difference>,
}

/// The first place where a run is not as its scenario expects.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: expected `{expected}`, but got `{actual}`")]
#[non_exhaustive]
pub struct Difference {
    /// The line of the scenario.
    pub line: usize,
    /// What the scenario has there.
    pub expected: String,
    /// What the transcript has.
    pub actual: String,
}

impl Transcript {
    /// The word after `scenario`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The job as the scenario left it.
    pub fn job(&self) -> &JobImpl {
        &self.job
    }

    /// Where the run first departed from the scenario's expectation lines, if it has any.
    pub fn difference(&self) -> Option<&Difference> {
        self.difference.as_ref()
    }
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { preface, name, body, .. } = self;
        if !preface.is_empty() {
            writeln!(f, "{}\n", preface.join("\n"))?;
        }
        write!(f, "scenario {name}\n{body}")
    }
}

impl Scenario {
    /// Runs the scenario. Its own `set` lines win over `settings`.
    ///
    /// A run that has departed from the expectation lines may be unable to go on. Its transcript
    /// then stops short, and the [difference](Transcript::difference) is the thing to report.
    pub fn replay(
        &self,
        settings: &Settings,
        tables: &Tables,
    ) -> Result<Transcript, ScenarioError> {
        let mut simulator = Simulator::new(Transcriber::new(self.job(settings, tables)));
        let outcome =
            self.lines.iter().try_for_each(|(number, line)| run(&mut simulator, *number, line));
        let Transcriber { job, mut body, .. } = simulator.into_handler();
        if outcome.is_ok() {
            body.push(summary(&job));
        }
        let difference = self.first_difference(&body.0, outcome.is_ok());
        if difference.is_none() {
            outcome?;
        }
        let (preface, name) = (self.preface.clone(), self.name.clone());
        Ok(Transcript { preface, name, body: body.0, job, difference })
    }

    pub(super) fn job(&self, settings: &Settings, tables: &Tables) -> JobImpl {
        let mut settings = settings.clone();
        let mut records = BTreeMap::new();
        for (_, line) in &self.lines {
            match line {
                Line::Reduces(count) => settings.set(keys::REDUCES.name(), count),
                Line::Set { key, value } => settings.set(key, value),
                &Line::RecoverTask(task, outcome) => {
                    records.insert(task, TaskRecord { outcome, attempts: Vec::new() });
                }
                Line::RecoverAttempt(task, past) => {
                    records.entry(*task).and_modify(|record| record.attempts.push(past.clone()));
                }
                _ => {}
            }
        }
        let job = JobImpl::new(JobId::default(), settings, tables.clone());
        if records.is_empty() { job } else { job.restarted(1, records) }
    }

    fn first_difference(&self, transcript: &str, is_whole: bool) -> Option<Difference> {
        const NOTHING: &str = "nothing more";
        let is_end = |line: &str| line.starts_with("end");
        let mut expectations = self
            .lines
            .iter()
            .filter_map(|(_, line)| match line {
                Line::Expect(text) => Some(text.as_str()),
                _ => None,
            })
            .peekable();
        expectations.peek()?;
        // A scenario may expect only its result.
        let is_terse = expectations.all(is_end);
        let counts = |line: &str| if is_terse { is_end(line) } else { !line.starts_with('#') };

        let mut actual = transcript.lines().filter(|line| counts(line)).map(String::from);
        let expected = self.lines.iter().map(|(number, line)| (*number, line.to_string()));
        let mut line = 0;
        for (number, expected) in expected.filter(|(_, line)| counts(line)) {
            line = number;
            let actual = actual.next().or_else(|| is_whole.then(|| NOTHING.into()))?;
            if !expected.eq_ignore_ascii_case(&actual) {
                return Some(Difference { line, expected, actual });
            }
        }
        actual.next().map(|actual| Difference { line: line + 1, expected: NOTHING.into(), actual })
    }
}

fn run(
    simulator: &mut Simulator<Transcriber>,
    number: usize,
    line: &Line,
) -> Result<(), ScenarioError> {
    if !matches!(line, Line::Expect(_)) {
        simulator.handler_mut().body.push(line);
    }
    match line {
        Line::Send(event) => simulator.send((number, event.clone())),
        Line::Step if !simulator.step()? => {
            let cause =
                "the queue is empty, so there is nothing to `step`; send an event first".into();
            return Err(ScenarioError { line: number, cause });
        }
        Line::Drain => drop(simulator.drain()?),
        _ => {}
    }
    Ok(())
}

fn summary(job: &JobImpl) -> String {
    let [maps, reduces] = TaskKind::BOTH.map(|kind| {
        let Tally { succeeded, failed, killed } = job.tally(kind);
        format!("{succeeded}/{failed}/{killed}")
    });
    let uber = if job.is_uber() { "yes" } else { "no" };
    format!("end {} maps={maps} reduces={reduces} uber={uber}", job.state())
}

/// Wraps a job, and writes down what it does.
struct Transcriber {
    job: JobImpl,
    emitted: JobOutbox,
    body: Lines,
}

#[derive(Default)]
struct Lines(String);

impl Lines {
    fn push(&mut self, line: impl fmt::Display) {
        writeln!(self.0, "{line}").expect("a string takes any text");
    }
}

impl Transcriber {
    fn new(job: JobImpl) -> Self {
        Self { job, emitted: JobOutbox::default(), body: Lines::default() }
    }

    /// Returns the events that follow.
    fn transcribe(&mut self, event: &Event) -> Result<Vec<Event>, DeliveryError> {
        let delivery = self.job.deliver(event.clone(), &mut self.emitted)?;
        self.body.push(format_args!(
            "= {event} {} -> {}",
            delivery.from,
            delivery.to.unwrap_or("invalid")
        ));
        if let Event::Task(task, TaskEvent::Recover(record)) = event {
            for id in record.attempts.iter().map(|past| task.attempt(past.number)) {
                if let Some(state) = self.job.attempt(id).map(|attempt| attempt.state()) {
                    self.body.push(format_args!("= {id} TA_RECOVER NEW -> {state}"));
                }
            }
        }
        self.emitted
            .drain_commands()
            .for_each(|command| self.body.push(format_args!("> {command}")));

        // Bookkeeping takes no place in a scenario's queue.
        let (bookkeeping, mut events): (Vec<_>, Vec<_>) =
            self.emitted.drain_events().partition(Event::is_bookkeeping);
        for event in bookkeeping {
            self.job.deliver(event, &mut self.emitted)?;
        }
        events.extend(self.emitted.drain_events().filter(|event| !event.is_bookkeeping()));
        Ok(events)
    }
}

impl Handler for Transcriber {
    /// An event, with the number of the `send` line that it stems from.
    type Event = (usize, Event);
    type Command = Infallible;
    type Timer = Infallible;
    type Error = ScenarioError;

    fn handle(
        &mut self,
        (line, event): Self::Event,
        out: &mut OutboxOf<Self>,
    ) -> Result<(), ScenarioError> {
        let refused =
            |error| ScenarioError { line, cause: format!("cannot deliver `{event}`: {error}") };
        for next in self.transcribe(&event).map_err(refused)? {
            out.send((line, next));
        }
        Ok(())
    }
}
