//! Turns the order in which events were delivered back into a scenario.

use super::{Line, Scenario, ScenarioError, Transcript};
use crate::settings::{Settings, keys};
use crate::{Event, JobImpl, JobOutbox, TaskKind};

/// The settings that steer the machines. A scenario needs no others.
const STEERING: [&str; 9] = [
    keys::MAP_MAX_ATTEMPTS.name(),
    keys::REDUCE_MAX_ATTEMPTS.name(),
    keys::MAP_FAILURES_MAX_PERCENT.name(),
    keys::REDUCE_FAILURES_MAX_PERCENT.name(),
    keys::MAP_SPECULATIVE.name(),
    keys::REDUCE_SPECULATIVE.name(),
    keys::FINISH_WHEN_REDUCERS_DONE.name(),
    keys::FETCH_FAILURE_NOTIFICATIONS.name(),
    keys::FETCH_FAILURE_FRACTION.name(),
];
/// These are saved only for an uber job, because a scenario has no input that could be too large.
const UBER: [&str; 3] =
    [keys::UBER_ENABLE.name(), keys::UBER_MAX_MAPS.name(), keys::UBER_MAX_REDUCES.name()];

/// Who put an event in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// A service, a timer, a client or the master.
    Outside,
    /// A hook of the job, a task or an attempt.
    Machines,
}

/// Records the run of a job's first master, so that it can be replayed.
///
/// Outside events must have joined the back of the queue, as a scenario's do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Recorder {
    deliveries: Vec<(Event, Origin)>,
    comments: Vec<String>,
}

impl Recorder {
    /// Notes that `event` is being delivered to the job.
    pub fn record(&mut self, event: &Event, origin: Origin) {
        if !event.is_bookkeeping() {
            self.deliveries.push((event.clone(), origin));
        }
    }

    /// Adds text under the transcript's first line.
    pub fn comment(&mut self, text: &str) {
        self.comments.extend(text.lines().map(|line| format!("# {line}")));
    }

    /// The transcript of all that was recorded. `job` supplies the size, settings and tables.
    pub fn finish(&self, name: &str, job: &JobImpl) -> Result<Transcript, ScenarioError> {
        let defaults = Settings::default();
        let name = name
            .split(|c: char| c.is_whitespace() || "#=,".contains(c))
            .collect::<Vec<_>>()
            .join("-");
        let comments = self.comments.iter().cloned().map(Line::Comment);
        let lines = (2..).zip(comments.chain(header(job))).collect();
        let mut scenario = Scenario { preface: Vec::new(), name, lines };
        let commands = self.commands(scenario.job(&defaults, job.tables()));
        scenario.lines.extend((scenario.lines.len() + 2..).zip(commands));
        scenario.replay(&defaults, job.tables())
    }

    /// Sends each outside event as late as its place in the queue allows.
    fn commands(&self, mut job: JobImpl) -> Vec<Line> {
        let mut lines = Vec::new();
        let mut out = JobOutbox::default();
        // Events leave the queue in the order that they join it, so one list serves for both.
        let mut queued = 0;
        for (delivered, (event, _)) in self.deliveries.iter().enumerate() {
            // An event that cannot be delivered stops the replay, which names it.
            let _ = job.deliver(event.clone(), &mut out);
            let emitted = out.drain_events().filter(|event| !event.is_bookkeeping()).count();
            out.drain_commands().for_each(drop);
            while (queued == delivered || emitted > 0)
                && let Some((ahead, Origin::Outside)) = self.deliveries.get(queued)
            {
                lines.push(Line::Send(ahead.clone()));
                queued += 1;
            }
            queued += emitted;
            if queued == delivered + 1 {
                while lines.pop_if(|line| *line == Line::Step).is_some() {}
                lines.push(Line::Drain);
            } else {
                lines.push(Line::Step);
            }
        }
        lines
    }
}

fn header(job: &JobImpl) -> Vec<Line> {
    let [maps, reduces] = TaskKind::BOTH.map(|kind| job.tasks(kind).len() as u32);
    let defaults = Settings::default();
    let overrides = job.uber().map_or(&[][..], |decision| decision.overrides());
    let steering = STEERING.iter().filter(|key| overrides.iter().all(|(name, _)| name != *key));
    let keys = steering.chain(UBER.iter().filter(|_| job.is_uber()));
    let changed = keys.filter_map(|&key| {
        let value = job.settings().text(key).ok()??;
        let is_default = defaults.text(key).is_ok_and(|default| default.as_ref() == Some(&value));
        (!is_default).then(|| Line::Set { key: key.into(), value: value.trim().into() })
    });
    [Line::Maps(maps), Line::Reduces(reduces)].into_iter().chain(changed).collect()
}
