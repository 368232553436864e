//! Turns a panic in the code under test into a finding.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::{Halt, Model};

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static LAST_LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// Wraps the panic hook, so that a caught panic gives its location and prints nothing: one bug can
/// panic on a million paths. Every other panic goes to the hook that was there.
pub(crate) fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if CATCHING.get() {
                LAST_LOCATION
                    .set(panic.location().map(|it| format!("{}:{}", it.file(), it.line())));
            } else {
                previous_hook(panic);
            }
        }));
    });
}

#[inline]
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, Halt> {
    let was_catching = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(was_catching);
    result.map_err(convert_to_finding)
}

/// [`Model::step`], with a panic converted to a finding.
#[inline]
pub(crate) fn step_guarded<M: Model>(
    model: &M,
    state: &mut M::State,
    action: &M::Action,
) -> Result<(), Halt> {
    catch_panic(|| model.step(state, action))?
}

#[cold]
fn convert_to_finding(payload: Box<dyn Any + Send>) -> Halt {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or_else(|| payload.downcast_ref::<&str>().copied());
    Halt::finding("panic", LAST_LOCATION.take().unwrap_or_default())
        .with_detail(message.unwrap_or(""))
}
