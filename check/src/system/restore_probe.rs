//! Detects a custom restore whose result depends on the time, of which a search has one example.

use std::time::Duration;

use hashbrown::HashMap;
use sprag_dispatcher::{Snapshot, compute_fingerprint};

use super::Checkable;
use super::zone::convert_to_span;

/// How much later the second snapshot is taken: ten years.
const PROBE_DELAY: Duration = Duration::from_hours(10 * 365 * 24);
const PROBE_TIME_LEFT: Duration = Duration::from_nanos(1);

/// Whether `restore`, which turned `saved` into `restored`, acts differently at the other extreme:
/// much later, with the overdue timers long overdue and the others almost due.
pub(super) fn is_time_dependent<H: Checkable>(
    restore: impl Fn(Snapshot<H>) -> Snapshot<H>,
    mut saved: Snapshot<H>,
    restored: &Snapshot<H>,
) -> bool {
    let probe_time = saved.now.saturating_add(PROBE_DELAY);
    let clock_shift = convert_to_span(probe_time) - convert_to_span(saved.now);
    let mut deadline_shifts = HashMap::new();
    for timer in &mut saved.timers {
        let old_due = timer.due;
        if old_due > saved.now {
            timer.due = probe_time.saturating_add(PROBE_TIME_LEFT);
        }
        deadline_shifts
            .insert(timer.key.clone(), convert_to_span(timer.due) - convert_to_span(old_due));
    }
    saved.now = probe_time;
    let probe = restore(saved);

    let deadlines = HashMap::<_, _>::from_iter(restored.timers.iter().map(|it| (&it.key, it.due)));
    // The zone follows a deadline that counts from the old one or from the restore, and no other.
    let is_followed = |key: &H::Timer, due| {
        deadlines.get(key).is_some_and(|&restored_due| {
            let shift = convert_to_span(due) - convert_to_span(restored_due);
            shift == clock_shift || deadline_shifts.get(key) == Some(&shift)
        })
    };
    hash_without_times(&probe) != hash_without_times(restored)
        || !probe.timers.iter().all(|timer| is_followed(&timer.key, timer.due))
}

fn hash_without_times<H: Checkable>(snapshot: &Snapshot<H>) -> u64 {
    let Snapshot { handler, queue, timers, commands, inboxes, .. } = snapshot;
    let timers = timers.iter().map(|timer| compute_fingerprint(&(&timer.key, &timer.event)));
    let (timers, inboxes) = (timers.fold(0, u64::wrapping_add), Vec::from_iter(inboxes.iter()));
    compute_fingerprint(&(handler, queue, timers, commands, inboxes))
}
