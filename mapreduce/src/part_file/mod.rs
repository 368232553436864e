//! Writes one file of a job's output, a record to a line.

mod writer;

use std::fs::{self, File};
use std::path::PathBuf;

use sprag_job::settings::{SettingError, Settings, keys};

use self::writer::Writer;
use crate::codec::{self, Codec};
use crate::error::Result;
use crate::{Attempt, AttemptError, Value};

const BUFFER: usize = 512 << 10;

pub(crate) struct PartFile {
    path: PathBuf,
    writer: Writer,
    separator: Vec<u8>,
    buffer: Vec<u8>,
    records: u64,
    is_kept_if_empty: bool,
}

impl PartFile {
    /// Creates the attempt's file, whose name is `prefix` and the task's number.
    pub(crate) fn create(attempt: &Attempt<'_>, prefix: &str) -> Result<Self> {
        let codec = Self::codec(attempt.settings)?;
        let path = attempt.output.join(format!("{prefix}{:05}", attempt.id.task.index));
        let path = path.with_extension(codec.map_or("", Codec::extension));
        let file = File::create(&path).map_err(AttemptError::writing(&path))?;
        let separator = attempt.settings.get(&keys::OUTPUT_SEPARATOR)?.into_bytes();
        let is_kept_if_empty = attempt.settings.get(&keys::LAZY_OUTPUT_FORMAT)?.is_none();
        let writer = Writer::new(file, codec);
        Ok(Self { path, writer, separator, buffer: Vec::new(), records: 0, is_kept_if_empty })
    }

    pub(crate) fn codec(settings: &Settings) -> Result<Option<Codec>, SettingError> {
        let known = [("gzip", Codec::Gzip), ("deflate", Codec::Deflate), ("bzip2", Codec::Bzip2)];
        let is_on = settings.get(&keys::OUTPUT_COMPRESS)?;
        is_on.then(|| codec::choose(settings, &keys::OUTPUT_CODEC, &known)).transpose()
    }

    #[inline]
    pub(crate) fn write(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.buffer.extend_from_slice(key);
        self.separate();
        self.buffer.extend_from_slice(value);
        self.end_line()
    }

    #[inline]
    pub(crate) fn write_value<V: Value>(&mut self, key: &[u8], value: &V) -> Result<()> {
        self.buffer.extend_from_slice(key);
        if V::IS_PRINTED {
            self.separate();
            value.print(&mut self.buffer);
        }
        self.end_line()
    }

    /// Completes the file, and returns how many records it holds.
    pub(crate) fn finish(self) -> Result<u64> {
        let mut finished = self.writer.finish(&self.buffer);
        if self.records == 0 && !self.is_kept_if_empty {
            finished = fs::remove_file(&self.path);
        }
        finished.map(|()| self.records).map_err(AttemptError::writing(&self.path))
    }

    #[inline]
    fn separate(&mut self) {
        match self.separator[..] {
            [byte] => self.buffer.push(byte),
            _ => self.buffer.extend_from_slice(&self.separator),
        }
    }

    #[inline]
    fn end_line(&mut self) -> Result<()> {
        self.buffer.push(b'\n');
        self.records += 1;
        if self.buffer.len() < BUFFER { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        let full = std::mem::replace(&mut self.buffer, Vec::with_capacity(2 * BUFFER));
        self.writer.write(full).map_err(AttemptError::writing(&self.path))
    }
}
