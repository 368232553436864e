//! Cuts a stream of bytes into records.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use memchr::{memchr2, memmem, memrchr2};

use crate::codec::invalid;

/// The longest record, be it read or written. Buffers address their bytes with 32 bits.
pub(crate) const MAX_RECORD: usize = 1 << 30;

const CHUNK: usize = 128 << 10;

/// What ends a record.
#[derive(Clone)]
pub(crate) enum Delimiter {
    /// LF, CRLF or CR.
    LineEnd,
    Custom(Box<memmem::Finder<'static>>),
}

impl Delimiter {
    pub(crate) fn new(custom: Option<String>) -> Self {
        match custom.filter(|text| !text.is_empty()) {
            Some(text) => Self::Custom(Box::new(memmem::Finder::new(&text).into_owned())),
            None => Self::LineEnd,
        }
    }

    /// The records of `chunk`, each with its length including the delimiter.
    #[inline]
    pub(crate) fn split<'a>(&self, mut chunk: &'a [u8]) -> impl Iterator<Item = (&'a [u8], usize)> {
        std::iter::from_fn(move || {
            let delimiter = self.find(chunk).unwrap_or(chunk.len()..chunk.len());
            let record = chunk.split_off(..delimiter.end).filter(|record| !record.is_empty())?;
            Some((&record[..delimiter.start], record.len()))
        })
    }

    #[inline]
    fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        match self {
            Self::LineEnd => {
                let at = memchr2(b'\n', b'\r', text)?;
                Some(at..at + if text[at..].starts_with(b"\r\n") { 2 } else { 1 })
            }
            Self::Custom(finder) => finder.find(text).map(|at| at..at + self.max_len()),
        }
    }

    /// Where the last delimiter ends that no further bytes could extend.
    fn last_end(&self, text: &[u8]) -> Option<usize> {
        match self {
            Self::LineEnd => {
                memrchr2(b'\n', b'\r', text.strip_suffix(b"\r").unwrap_or(text)).map(|at| at + 1)
            }
            Self::Custom(finder) => finder.find_iter(text).last().map(|at| at + self.max_len()),
        }
    }

    pub(super) fn max_len(&self) -> usize {
        match self {
            Self::LineEnd => 2,
            Self::Custom(finder) => finder.needle().len(),
        }
    }

    /// Reads from the middle of a record to the start of another, or to the end of `text`.
    /// Returns the number of bytes read, and whether a record starts there.
    pub(super) fn skip_record(&self, text: &mut impl BufRead) -> io::Result<(u64, bool)> {
        match self {
            Self::LineEnd => skip_line(text),
            Self::Custom(finder) => skip_past(finder.needle(), text),
        }
    }
}

fn skip_line(text: &mut impl BufRead) -> io::Result<(u64, bool)> {
    let mut skipped = 0;
    loop {
        let bytes = text.fill_buf()?;
        let end = memchr2(b'\n', b'\r', bytes);
        let length = end.map_or(bytes.len(), |at| at + 1);
        let ends_with_cr = bytes[..length].ends_with(b"\r");
        text.consume(length);
        skipped += length as u64;
        if ends_with_cr && text.fill_buf()?.starts_with(b"\n") {
            text.consume(1);
            skipped += 1;
        }
        if end.is_some() || length == 0 {
            return Ok((skipped, end.is_some()));
        }
    }
}

/// Where a delimiter such as `\n\n` overlaps itself, only a reader that came from the start knows
/// which occurrence counts. So this stops at the first that no earlier one can overlap.
fn skip_past(delimiter: &[u8], text: &mut impl BufRead) -> io::Result<(u64, bool)> {
    let length = delimiter.len();
    let can_overlap = (1..length).any(|shift| delimiter.starts_with(&delimiter[shift..]));
    let mut earliest_end = if can_overlap { 2 * length as u64 - 1 } else { 0 };
    let (mut skipped, mut recent) = (0, Vec::new());
    for byte in text.bytes() {
        if recent.len() == length + CHUNK {
            recent.drain(..CHUNK);
        }
        recent.push(byte?);
        skipped += 1;
        if recent.ends_with(delimiter) {
            if skipped >= earliest_end {
                return Ok((skipped, true));
            }
            earliest_end = skipped + length as u64;
        }
    }
    Ok((skipped, false))
}

/// Reads a stream in pieces that hold whole records.
pub(crate) struct Chunks<R> {
    reader: R,
    buffer: Vec<u8>,
    /// The start of a record, which the next chunk will complete.
    unfinished: Range<usize>,
}

impl<R: Read> Chunks<R> {
    pub(crate) fn new(reader: R) -> Self {
        Self { reader, buffer: vec![0; CHUNK], unfinished: 0..0 }
    }

    /// The next chunk. The stream's last record may lack its delimiter.
    pub(crate) fn next(&mut self, delimiter: &Delimiter) -> io::Result<Option<&[u8]>> {
        self.buffer.copy_within(self.unfinished.clone(), 0);
        let mut filled = self.unfinished.len();
        let end = loop {
            if filled > MAX_RECORD {
                return Err(invalid("a record is longer than 1 GiB"));
            }
            if filled == self.buffer.len() {
                self.buffer.resize(filled + CHUNK, 0);
            }
            let searched = filled.saturating_sub(delimiter.max_len() - 1);
            match self.reader.read(&mut self.buffer[filled..]) {
                Ok(0) => break filled,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(error),
            }
            if let Some(end) = delimiter.last_end(&self.buffer[searched..filled]) {
                break searched + end;
            }
        };
        self.unfinished = end..filled;
        Ok((end > 0).then(|| &self.buffer[..end]))
    }
}
