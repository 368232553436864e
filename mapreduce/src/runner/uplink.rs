//! Carries an attempt's messages to the master and the user, until the attempt has exited.

use parking_lot::Mutex;
use sprag_dispatcher::Responder;
use sprag_job::AttemptId;
use sprag_job::master::{MasterEvent, Report};

use super::link::Message;
use super::{Notice, Observer};

pub(super) struct Uplink {
    attempt: AttemptId,
    /// The dispatcher does not end while this is held.
    master: Mutex<Option<Responder<MasterEvent>>>,
    observer: Observer,
}

impl Uplink {
    pub(super) fn new(
        attempt: AttemptId,
        master: Responder<MasterEvent>,
        observer: Observer,
    ) -> Self {
        Self { attempt, master: Mutex::new(Some(master)), observer }
    }

    pub(super) fn send(&self, message: Message) {
        match message {
            Message::Log(line) if self.is_open() => (self.observer)(Notice::Log(line)),
            Message::Log(_) => {}
            Message::Report(report) => {
                let mut master = self.master.lock();
                let is_last = matches!(report, Report::Exited(_));
                if let Some(responder) = if is_last { master.take() } else { master.clone() } {
                    responder.answer(MasterEvent::Report(self.attempt, report));
                }
            }
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.master.lock().is_some()
    }
}
