//! The actors around a handler, and the choices that they make in a turn.

use std::sync::Arc;

use derive_where::derive_where;
use sprag_dispatcher::Handler;

use super::Checkable;
use crate::{Role, panics};

const MAX_OUTCOMES: usize = 1 << 16;

type Guard<H, W> = Arc<dyn Fn(&W, &H) -> bool + Send + Sync>;
type CommandGuard<H, W> = Arc<dyn Fn(&W, &H, &<H as Handler>::Command) -> bool + Send + Sync>;
pub(super) type Act<W, E> = Arc<dyn Fn(&mut W, &mut Turn<'_, E>) + Send + Sync>;
type Perform<W, C, E> = Arc<dyn Fn(&mut W, C, &mut Turn<'_, E>) + Send + Sync>;

#[derive_where(Clone; H: Checkable)]
pub(super) struct Actor<H: Handler, W> {
    pub name: String,
    /// Its number is the actor's index.
    pub role: Role,
    pub behavior: ActorBehavior<H, W>,
}

#[derive_where(Clone; H: Checkable)]
pub(super) enum ActorBehavior<H: Handler, W> {
    Script(Vec<H::Event>),
    Guarded {
        guard: Guard<H, W>,
        act: Act<W, H::Event>,
    },
    Service {
        perform: Perform<W, H::Command, H::Event>,
        guard: Option<CommandGuard<H, W>>,
        is_ordered: bool,
    },
}

/// One step of an outside actor, in which it may choose and send.
///
/// A search runs the actor's closure once for every combination of choices.
pub struct Turn<'a, E> {
    send: &'a mut dyn FnMut(E),
    /// The choices to make, as the digits of one number. The first choice is the lowest digit.
    outcome: usize,
    /// The number of options at each choice so far.
    option_counts: Vec<usize>,
    /// Whether the last event was sent with `answer`.
    pub(super) has_answered: bool,
}

impl<'a, E> Turn<'a, E> {
    pub(super) fn new(outcome: u32, send: &'a mut dyn FnMut(E)) -> Self {
        Self { send, outcome: outcome as usize, option_counts: Vec::new(), has_answered: false }
    }

    /// Sends `event` to the handler. It arrives after any delay, but after this actor's earlier
    /// events. An unordered service keeps only the order within one turn.
    ///
    /// As with a real responder's `send`, a service's command is still
    /// unfinished afterwards, so a crash can leave it in doubt although `event` has arrived.
    pub fn send(&mut self, event: E) {
        (self.send)(event);
        self.has_answered = false;
    }

    /// Sends a service's last event, which finishes its command at the moment that it arrives. Use it
    /// where the real service calls [`Responder::answer`](sprag_dispatcher::Responder::answer), or is
    /// async and returns the event. For any other actor it equals [`send`](Self::send).
    pub fn answer(&mut self, event: E) {
        (self.send)(event);
        self.has_answered = true;
    }

    /// Returns any one of `options`.
    ///
    /// # Panics
    /// If there is none, or if the turn's choices have more than 65,536 combinations.
    #[track_caller]
    pub fn choose<T>(
        &mut self,
        options: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> T {
        let mut options = options.into_iter();
        let (option_count, combinations) =
            (options.len(), self.option_counts.iter().product::<usize>());
        assert!(option_count > 0, "`options` is empty");
        assert!(
            option_count.saturating_mul(combinations) <= MAX_OUTCOMES,
            "a turn has over {MAX_OUTCOMES} outcomes: spread its choices over several turns"
        );
        self.option_counts.push(option_count);
        options
            .nth(self.outcome / combinations % option_count)
            .expect("the options misstated their number")
    }
}

/// Calls `emit` with each outcome that `dry_run` can have.
pub(super) fn list_outcomes<E>(dry_run: impl Fn(&mut Turn<'_, E>), mut emit: impl FnMut(u32)) {
    visit_outcome(&dry_run, 0, 0, &mut emit);
}

/// Visits `outcome`, and then each outcome that shares its first `fixed_count` choices.
#[inline(always)]
fn visit_outcome<E>(
    dry_run: &impl Fn(&mut Turn<'_, E>),
    outcome: u32,
    fixed_count: usize,
    emit: &mut impl FnMut(u32),
) {
    let mut discard = drop;
    let mut turn = Turn::new(outcome, &mut discard);
    // A turn that panics is still an outcome. It panics again when taken, and is then reported.
    let _ = panics::catch_panic(|| dry_run(&mut turn));
    emit(outcome);
    if turn.option_counts.len() > fixed_count {
        visit_alternatives(dry_run, outcome, fixed_count, &turn.option_counts, emit);
    }
}

fn visit_alternatives<E>(
    dry_run: &impl Fn(&mut Turn<'_, E>),
    outcome: u32,
    fixed_count: usize,
    option_counts: &[usize],
    emit: &mut impl FnMut(u32),
) {
    let mut weight = 1;
    for (index, &option_count) in option_counts.iter().enumerate() {
        if index >= fixed_count {
            for digit in 1..option_count {
                visit_outcome(dry_run, outcome + (digit * weight) as u32, index + 1, emit);
            }
        }
        weight *= option_count;
    }
}
