//! What an attempt remembers, and the steps that its hooks share.

use std::time::Duration;

use crate::context::{Context, Tell};
use crate::{
    AttemptId, ByKind, Command, Container, Counter, Counters, JobEvent, LauncherCommand,
    ListenerCommand, Phase, Progress, Retry, TaskEvent, Urgency,
};

const fn pair(map: Counter, reduce: Counter) -> ByKind<Counter> {
    ByKind { map, reduce }
}

pub(crate) const FAILED: ByKind<Counter> = pair(Counter::NumFailedMaps, Counter::NumFailedReduces);
pub(crate) const KILLED: ByKind<Counter> = pair(Counter::NumKilledMaps, Counter::NumKilledReduces);
pub(crate) const LAUNCHED: ByKind<Counter> =
    pair(Counter::TotalLaunchedMaps, Counter::TotalLaunchedReduces);
const MILLIS: ByKind<Counter> = pair(Counter::MillisMaps, Counter::MillisReduces);
const MB_MILLIS: ByKind<Counter> = pair(Counter::MbMillisMaps, Counter::MbMillisReduces);
const SLOTS_MILLIS: ByKind<Counter> = pair(Counter::SlotsMillisMaps, Counter::SlotsMillisReduces);
const VCORES_MILLIS: ByKind<Counter> =
    pair(Counter::VcoresMillisMaps, Counter::VcoresMillisReduces);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AttemptData {
    pub id: AttemptId,
    /// Never cleared: reduces and the task ask where a finished attempt ran.
    pub container: Option<Container>,
    pub phase: Phase,
    pub progress: Progress,
    /// How soon the replacement should get a container, once this attempt has been killed.
    pub replacement: Urgency,
    /// The task has been told that this attempt failed.
    pub failure_reported: bool,
    /// Its process was told to stop before it had said its last word.
    pub interrupted: bool,
    pub history: History,
}

/// What is kept for people to read. It steers nothing but counters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct History {
    pub launch_time: Option<Duration>,
    pub finish_time: Option<Duration>,
    pub counters: Counters,
    pub diagnostics: Vec<String>,
}

impl AttemptData {
    pub fn new(id: AttemptId) -> Self {
        Self {
            id,
            container: None,
            phase: Phase::Starting,
            progress: Progress::default(),
            replacement: Urgency::Normal,
            failure_reported: false,
            interrupted: false,
            history: History::default(),
        }
    }

    pub fn note(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !text.is_empty() {
            // Most attempts have one at most, and a vector would make room for four.
            self.history.diagnostics.reserve_exact(self.history.diagnostics.len().max(1));
            self.history.diagnostics.push(text);
        }
    }

    pub fn tell_task(&self, cx: &mut Context<'_>, event: TaskEvent) {
        cx.tell_task(self.id.task, event);
    }

    pub fn mark_launched(&mut self, cx: &mut Context<'_>) {
        self.history.launch_time = Some(cx.now());
        self.count(cx, LAUNCHED);
    }

    /// Notes the time. An attempt that had a container and never ran counts as launched now.
    pub fn mark_ended(&mut self, cx: &mut Context<'_>) {
        if self.container.is_none() {
            return;
        }
        if self.history.launch_time.is_none() {
            self.mark_launched(cx);
        }
        self.history.finish_time = Some(cx.now());
    }

    pub fn unregister(&mut self, cx: &mut Context<'_>) {
        cx.command(Command::Listener(ListenerCommand::Unregister(self.id)));
        self.progress = Progress::DONE;
    }

    pub fn stop_container(&self, cx: &mut Context<'_>) {
        cx.command(Command::Launcher(LauncherCommand::Cleanup(self.id)));
    }

    pub fn fail(&mut self, cx: &mut Context<'_>, retry: Retry) {
        self.mark_ended(cx);
        self.count_with_usage(cx, FAILED);
        self.report_failure(cx, retry);
    }

    pub fn report_failure(&mut self, cx: &mut Context<'_>, retry: Retry) {
        self.failure_reported = true;
        self.tell_task(cx, TaskEvent::AttemptFailed(self.id, retry));
    }

    pub fn count(&self, cx: &mut Context<'_>, counter: ByKind<Counter>) {
        cx.tell_job(JobEvent::CounterUpdate([(counter[self.id.task.kind], 1)].into()));
    }

    pub fn count_with_usage(&self, cx: &mut Context<'_>, counter: ByKind<Counter>) {
        let mut increments = self.usage(cx);
        increments.add(counter[self.id.task.kind], 1);
        cx.tell_job(JobEvent::CounterUpdate(increments));
    }

    /// How long the attempt held how much. Empty if the container's size is not known.
    pub fn usage(&self, cx: &Context<'_>) -> Counters {
        let size = self.container.and_then(|container| container.size);
        let (Some(size), Some(start), Some(end)) =
            (size, self.history.launch_time, self.history.finish_time)
        else {
            return Counters::default();
        };
        let millis = i64::try_from(end.saturating_sub(start).as_millis()).unwrap_or(i64::MAX);
        let slots = match cx.plan.rules.slot_mb {
            0 => 0,
            slot_mb => size.memory_mb.div_ceil(slot_mb),
        };
        [
            (SLOTS_MILLIS, slots),
            (MILLIS, 1),
            (VCORES_MILLIS, size.vcores),
            (MB_MILLIS, size.memory_mb),
        ]
        .map(|(counter, held)| (counter[self.id.task.kind], millis.saturating_mul(held.into())))
        .into()
    }
}
