//! What the expansion of `table!` relies on. Not part of the public interface.

#![allow(missing_docs)]

use crate::cell::Code;
pub use crate::cell::Halt;
pub use crate::factory::Edit;
use crate::hook::Behaviour;
use crate::{Action, HookResult, KindOf, Lifecycle, Rule, Source, State, StateMachineFactory};

/// A [`Rule`] as a constant.
pub struct Line<L: Lifecycle> {
    pub edit: Edit,
    pub sources: &'static [Source<L::State>],
    pub events: Option<&'static [KindOf<L>]>,
    pub action: Action,
    pub targets: &'static [L::State],
    pub stays: bool,
    pub guard: Option<&'static str>,
    pub hook: Option<&'static str>,
    pub code: Code<L>,
}

pub fn apply<L: Lifecycle>(
    mut factory: StateMachineFactory<L>,
    lines: &[Line<L>],
) -> StateMachineFactory<L> {
    for line in lines {
        let rule = Rule {
            sources: line.sources.to_vec(),
            events: line.events.map(<[_]>::to_vec),
            action: line.action,
            targets: line.targets.to_vec(),
            stays: line.stays,
            behaviour: Behaviour {
                guard_name: line.guard,
                hook_name: line.hook,
                compiled: Some(line.code),
                ..Behaviour::default()
            },
        };
        factory.edits.push((line.edit, rule));
    }
    factory
}

/// Calls [`StateMachineFactory::debug_data`] if `L: Debug`. Method resolution prefers
/// [`WithDebug`], and reaches [`WithoutDebug`] only by taking a reference.
pub trait WithDebug: Sized {
    fn detect_debug(self) -> Self;
}

#[cfg(feature = "debug-data")]
impl<L: Lifecycle + core::fmt::Debug> WithDebug for StateMachineFactory<L> {
    fn detect_debug(self) -> Self {
        self.debug_data()
    }
}

pub trait WithoutDebug<L: Lifecycle> {
    fn detect_debug(self) -> StateMachineFactory<L>;
}

impl<L: Lifecycle> WithoutDebug<L> for &mut StateMachineFactory<L> {
    fn detect_debug(self) -> StateMachineFactory<L> {
        core::mem::replace(self, StateMachineFactory::new(self.name, self.initial))
    }
}

/// Makes a type depend on a constant, so that an error in the constant silences its uses.
pub trait Checked<const PASSED: bool> {
    type Data;
}

impl<L> Checked<true> for L {
    type Data = L;
}

/// What a hook returns, where its row expects a `T`.
#[diagnostic::on_unimplemented(
    message = "this row's hook must return `{T}` or `Result<{T}, {E}>`",
    label = "returns `{Self}`",
    note = "a hook returns nothing if its row has one target, and its choice if the row has several"
)]
pub trait Returns<T, E> {
    fn into_result(self) -> Result<T, E>;
}

#[diagnostic::do_not_recommend]
impl<T, E> Returns<T, E> for T {
    #[inline]
    fn into_result(self) -> Result<T, E> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T, E> Returns<T, E> for Result<T, E> {
    #[inline]
    fn into_result(self) -> Result<T, E> {
        self
    }
}

/// What a hook returns, where its row has several targets among the states `S`.
#[diagnostic::on_unimplemented(
    message = "this row has several targets, so its hook must return the `{S}` that it chose",
    label = "returns `{Self}`",
    note = "it may also return an `Option`, where `None` means `stay`, or either in a `Result`"
)]
pub trait Chooses<S, E>: HookResult<S, E> + Sized {
    #[inline]
    fn chosen(self) -> Result<Option<S>, E> {
        self.into_choice()
    }
}

#[diagnostic::do_not_recommend]
impl<S: State, E> Chooses<S, E> for S {}
#[diagnostic::do_not_recommend]
impl<S: State, E> Chooses<S, E> for Option<S> {}
#[diagnostic::do_not_recommend]
impl<S, E, T: Chooses<S, E>> Chooses<S, E> for Result<T, E> {}

#[cold]
pub fn wrong_event() -> ! {
    unreachable!("`Event::kind` disagrees with the event's variant")
}

/// The first of `variants` that is not among `named`. A constant has no `==` for text.
pub const fn first_missing(mut variants: &[&'static str], named: &[&str]) -> &'static str {
    while let [variant, rest @ ..] = variants {
        let mut candidates = named;
        while let [candidate, others @ ..] = candidates
            && !candidate.eq_ignore_ascii_case(variant)
        {
            candidates = others;
        }
        if candidates.is_empty() {
            return variant;
        }
        variants = rest;
    }
    ""
}

/// Concatenates `parts` in `buffer`, since a constant cannot format its message.
pub const fn join<'a>(parts: [&str; 3], buffer: &'a mut [u8]) -> &'a str {
    let (mut part, mut length) = (0, 0);
    while part < parts.len() {
        let bytes = parts[part].as_bytes();
        buffer.split_at_mut(length).1.split_at_mut(bytes.len()).0.copy_from_slice(bytes);
        (part, length) = (part + 1, length + bytes.len());
    }
    match str::from_utf8(buffer.split_at(length).0) {
        Ok(text) => text,
        Err(_) => unreachable!(),
    }
}
