//! The machine of the plain cases, written once: 14 states, 17 events and 71 arcs.
//!
//! It follows the lifecycle of a MapReduce job, except that a finished job can start again.

/// Calls `$callback` with any `$options`, the events, and then each state's arcs as `Event => Target: hook`.
macro_rules! with_arcs {
    ($callback:ident $($options:tt)?) => {
        $callback! {
            $($options)?
            [
                Init Failure Kill CounterUpdate Diagnostic InternalError Start AmReboot
                SetupCompleted AttemptCompleted TaskCompleted MapRescheduled FetchFailure
                Completed CommitCompleted TimedOut AbortCompleted
            ]
            New {
                Init => Inited: open, Failure => FailAbort: flag, Kill => Killed: close,
                CounterUpdate => New: add, Diagnostic => New: note, InternalError => Error: flag,
            }
            Inited {
                Start => Setup: open, Kill => Killed: close, CounterUpdate => Inited: add,
                Diagnostic => Inited: note, InternalError => Error: flag, AmReboot => Reboot: mix,
            }
            Setup {
                SetupCompleted => Running: open, Failure => FailAbort: flag,
                Kill => KillAbort: close, CounterUpdate => Setup: add, Diagnostic => Setup: note,
                InternalError => Error: flag, AmReboot => Reboot: mix,
            }
            Running {
                AttemptCompleted => Running: open, TaskCompleted => Running: mix,
                MapRescheduled => Running: close, FetchFailure => Running: flag,
                Completed => Committing: add, Failure => FailWait: flag, Kill => KillWait: close,
                CounterUpdate => Running: add, Diagnostic => Running: note,
                InternalError => Error: flag, AmReboot => Reboot: mix,
            }
            Committing {
                CommitCompleted => Succeeded: mix, Failure => FailAbort: flag,
                Kill => KillAbort: close, CounterUpdate => Committing: add,
                Diagnostic => Committing: note, InternalError => Error: flag,
                AmReboot => Reboot: mix,
            }
            FailWait {
                TaskCompleted => FailWait: mix, TimedOut => FailAbort: flag,
                Kill => Killed: close, CounterUpdate => FailWait: add,
                Diagnostic => FailWait: note, InternalError => Error: flag,
            }
            FailAbort {
                AbortCompleted => Failed: mix, Kill => Killed: close,
                CounterUpdate => FailAbort: add, Diagnostic => FailAbort: note,
                InternalError => Error: flag,
            }
            KillWait {
                AttemptCompleted => KillWait: open, TaskCompleted => KillAbort: mix,
                CounterUpdate => KillWait: add, Diagnostic => KillWait: note,
                InternalError => Error: flag,
            }
            KillAbort {
                AbortCompleted => Killed: mix, Kill => Killed: close,
                CounterUpdate => KillAbort: add, Diagnostic => KillAbort: note,
                InternalError => Error: flag,
            }
            Succeeded {
                Init => New: open, CounterUpdate => Succeeded: add, InternalError => Error: flag,
            }
            Failed {
                Init => New: open, CounterUpdate => Failed: add, InternalError => Error: flag,
            }
            Killed {
                Init => New: open, CounterUpdate => Killed: add, InternalError => Error: flag,
            }
            Error {
                Init => New: open, CounterUpdate => Error: add,
            }
            Reboot {
                Init => New: open, CounterUpdate => Reboot: add,
            }
        }
    };
}
pub(crate) use with_arcs;
