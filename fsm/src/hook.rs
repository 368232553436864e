//! The user's code, as a table stores it.

use alloc::sync::Arc;

use derive_where::derive_where;

use crate::cell::Code;
use crate::{Lifecycle, State};

pub(crate) type ContextOf<'a, L> = <L as Lifecycle>::Context<'a>;
type EventOf<L> = <L as Lifecycle>::Event;

/// The target that a hook chose, if it chose one.
pub(crate) type Chosen<L> = Result<Option<<L as Lifecycle>::State>, <L as Lifecycle>::Error>;

pub(crate) type HookFn<L> =
    dyn Fn(&mut L, &mut ContextOf<'_, L>, EventOf<L>) -> Chosen<L> + Send + Sync;
pub(crate) type GuardFn<L> = dyn Fn(&L, &ContextOf<'_, L>, &EventOf<L>) -> bool + Send + Sync;
pub(crate) type ScopeFn<L> = dyn Fn(&mut L, &mut ContextOf<'_, L>) + Send + Sync;

/// The guard and the hook of a rule, which its rows share.
#[derive_where(Clone, Default)]
pub(crate) struct Behaviour<L: Lifecycle> {
    pub guard_name: Option<&'static str>,
    pub hook_name: Option<&'static str>,
    pub guard: Option<Arc<GuardFn<L>>>,
    pub hook: Option<Arc<HookFn<L>>>,
    /// Both in one function, which the macro gives in place of the closures.
    pub compiled: Option<Code<L>>,
}

/// What a row's hook may return: nothing, the state that it chose, or an `Option` of that state
/// where `None` means `stay`. A hook that can fail returns one of these in a `Result`.
pub trait HookResult<S, E> {
    /// The target chosen, if any, or the failure.
    fn into_choice(self) -> Result<Option<S>, E>;
}

impl<S, E> HookResult<S, E> for () {
    fn into_choice(self) -> Result<Option<S>, E> {
        Ok(None)
    }
}

impl<S: State, E> HookResult<S, E> for S {
    fn into_choice(self) -> Result<Option<S>, E> {
        Ok(Some(self))
    }
}

impl<S: State, E> HookResult<S, E> for Option<S> {
    fn into_choice(self) -> Result<Option<S>, E> {
        Ok(self)
    }
}

impl<S, E, T: HookResult<S, E>> HookResult<S, E> for Result<T, E> {
    fn into_choice(self) -> Result<Option<S>, E> {
        self?.into_choice()
    }
}
