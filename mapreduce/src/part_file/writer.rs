//! Compresses and writes a file's bytes. A large file gets a thread for that, because one reduce
//! often runs alone while the other cores are idle.

use std::fs::File;
use std::io::{self, Write};
use std::panic::resume_unwind;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use bzip2::write::BzEncoder;
use flate2::write::{GzEncoder, ZlibEncoder};

use crate::codec::Codec;

pub(super) struct Writer(State);

enum State {
    /// Nothing was written yet.
    Idle(Encoder),
    Running(SyncSender<Vec<u8>>, JoinHandle<io::Result<Encoder>>),
    Failed,
}

enum Encoder {
    Plain(File),
    Gzip(GzEncoder<File>),
    Deflate(ZlibEncoder<File>),
    Bzip2(BzEncoder<File>),
}

impl Writer {
    pub(super) fn new(file: File, codec: Option<Codec>) -> Self {
        Self(State::Idle(match codec {
            None => Encoder::Plain(file),
            Some(Codec::Gzip) => Encoder::Gzip(GzEncoder::new(file, Default::default())),
            Some(Codec::Deflate) => Encoder::Deflate(ZlibEncoder::new(file, Default::default())),
            Some(Codec::Bzip2) => Encoder::Bzip2(BzEncoder::new(file, bzip2::Compression::best())),
        }))
    }

    /// Queues `bytes`. The error is that of an earlier write.
    pub(super) fn write(&mut self, bytes: Vec<u8>) -> io::Result<()> {
        if let State::Running(queue, _) = &self.0 {
            // The thread leaves its queue only when it fails.
            return queue.send(bytes).or_else(|_| self.stop().map(drop));
        }
        let mut encoder = self.stop()?;
        let (queue, queued) = sync_channel(2);
        let thread = thread::Builder::new().spawn(move || {
            [bytes].into_iter().chain(queued).try_for_each(|bytes| encoder.write_all(&bytes))?;
            Ok(encoder)
        })?;
        self.0 = State::Running(queue, thread);
        Ok(())
    }

    /// Writes what is queued, then `last`, and ends the compressed stream.
    pub(super) fn finish(mut self, last: &[u8]) -> io::Result<()> {
        let mut encoder = self.stop()?;
        encoder.write_all(last)?;
        match &mut encoder {
            Encoder::Plain(_) => Ok(()),
            Encoder::Gzip(encoder) => encoder.try_finish(),
            Encoder::Deflate(encoder) => encoder.try_finish(),
            Encoder::Bzip2(encoder) => encoder.try_finish(),
        }
    }

    /// Waits for what is queued, and takes the encoder back.
    fn stop(&mut self) -> io::Result<Encoder> {
        match std::mem::replace(&mut self.0, State::Failed) {
            State::Idle(encoder) => Ok(encoder),
            State::Running(queue, thread) => {
                drop(queue);
                thread.join().unwrap_or_else(|panic| resume_unwind(panic))
            }
            State::Failed => Err(io::Error::other("an earlier write failed")),
        }
    }
}

/// A reduce that is run again reuses the file's name, so no write may come after this.
impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}

impl Encoder {
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Plain(file) => file.write_all(bytes),
            Self::Gzip(encoder) => encoder.write_all(bytes),
            Self::Deflate(encoder) => encoder.write_all(bytes),
            Self::Bzip2(encoder) => encoder.write_all(bytes),
        }
    }
}
