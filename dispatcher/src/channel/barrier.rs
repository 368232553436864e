//! A memory barrier on every running thread of the process, from Linux's `membarrier(2)`.

cfg_select! {
    target_os = "linux" => {
        use std::sync::Once;
        use std::sync::atomic::AtomicBool;
        use std::sync::atomic::Ordering::{Acquire, Release};

        use rustix::thread::{MembarrierCommand, membarrier};

        static IS_REGISTERED: AtomicBool = AtomicBool::new(false);

        /// The first call starts the registration, which takes milliseconds, on its own thread.
        pub(super) fn is_barrier_available() -> bool {
            static REGISTRATION: Once = Once::new();
            let register = || {
                let result = membarrier(MembarrierCommand::RegisterPrivateExpedited)
                    .and_then(|()| membarrier(MembarrierCommand::PrivateExpedited));
                IS_REGISTERED.store(result.is_ok(), Release);
            };
            REGISTRATION.call_once(|| drop(std::thread::Builder::new().spawn(register)));
            IS_REGISTERED.load(Acquire)
        }

        pub(super) fn issue_barrier() {
            membarrier(MembarrierCommand::PrivateExpedited)
                .expect("`membarrier` has succeeded before in this process");
        }
    }
    _ => {
        pub(super) fn is_barrier_available() -> bool {
            false
        }

        pub(super) fn issue_barrier() {
            unreachable!("no lock is biased without a barrier")
        }
    }
}
