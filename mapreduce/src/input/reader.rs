//! Reads the records of one split.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use sprag_job::settings::keys;

use super::Split;
use super::bzip2_blocks::Bzip2Blocks;
use super::records::{Chunks, Delimiter};
use crate::codec::{self, Codec};
use crate::error::Result;
use crate::{Attempt, AttemptError};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

type Text = Box<dyn Read>;

pub(crate) struct SplitReader<'a> {
    split: &'a Split,
    chunks: Chunks<Text>,
    delimiter: Delimiter,
    skip_from_length: usize,
    /// Shares its position with the file that is being read.
    gauge: File,
    done: f32,
}

/// Some of a split's records, side by side in memory.
pub(crate) struct Chunk<'a> {
    pub(crate) bytes: &'a [u8],
    /// The part of the split that is behind before and after this chunk.
    progress: Range<f32>,
    delimiter: &'a Delimiter,
    skip_from_length: usize,
}

impl<'a> SplitReader<'a> {
    pub(crate) fn open(attempt: &Attempt<'_>, split: &'a Split) -> Result<Self> {
        let delimiter = Delimiter::new(attempt.settings.get(&keys::RECORD_DELIMITER)?);
        let max_length = attempt.settings.get(&keys::LINE_MAX_LENGTH)?;
        let skip_from_length = max_length.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX);
        let open = || {
            let gauge = File::open(&split.file)?;
            let text = text_of(split, gauge.try_clone()?, &delimiter)?;
            let chunks = Chunks::new(text);
            Ok(Self { split, chunks, delimiter, skip_from_length, gauge, done: 0.0 })
        };
        open().map_err(AttemptError::reading(&split.file))
    }

    pub(crate) fn next_chunk(&mut self) -> Result<Option<Chunk<'_>>> {
        let Self { split, chunks, delimiter, gauge, .. } = self;
        let unreadable = || AttemptError::reading(&split.file);
        let Some(bytes) = chunks.next(delimiter).map_err(unreadable())? else { return Ok(None) };
        let read = gauge.stream_position().map_err(unreadable())?.saturating_sub(split.offset);
        let done = (read as f32 / split.length.max(1) as f32).min(1.0);
        let progress = std::mem::replace(&mut self.done, done)..done;
        Ok(Some(Chunk { bytes, progress, delimiter, skip_from_length: self.skip_from_length }))
    }
}

impl<'a> Chunk<'a> {
    #[inline]
    pub(crate) fn records(&self) -> impl Iterator<Item = &'a [u8]> {
        let records = self.delimiter.split(self.bytes);
        records.filter(|&(_, length)| length < self.skip_from_length).map(|(record, _)| record)
    }

    /// The records, each followed by one LF, and their number. Most chunks are that already.
    pub(crate) fn as_lines<'b>(&'b self, rewritten: &'b mut Vec<u8>) -> (&'b [u8], usize) {
        let is_plain = matches!(self.delimiter, Delimiter::LineEnd)
            && self.bytes.len() < self.skip_from_length
            && self.bytes.ends_with(b"\n")
            && memchr::memchr(b'\r', self.bytes).is_none();
        if is_plain {
            return (self.bytes, memchr::memchr_iter(b'\n', self.bytes).count());
        }
        rewritten.clear();
        let mut count = 0;
        for record in self.records() {
            rewritten.extend_from_slice(record);
            rewritten.push(b'\n');
            count += 1;
        }
        (rewritten, count)
    }

    /// The part of the split that is behind once `done` bytes of this chunk are.
    pub(crate) fn progress_after(&self, done: usize) -> f32 {
        let Range { start, end } = self.progress;
        start + (end - start) * done as f32 / self.bytes.len() as f32
    }
}

/// The bytes of the split's records.
fn text_of(split: &Split, file: File, delimiter: &Delimiter) -> io::Result<Text> {
    if file.metadata()?.len() < split.offset.saturating_add(split.length) {
        return Err(codec::invalid("it has become shorter since the job started"));
    }
    let mut text: Text = match Codec::of_file(&split.file)? {
        Some(Codec::Gzip) => Box::new(MultiGzDecoder::new(BufReader::new(file))),
        Some(Codec::Deflate) => Box::new(ZlibStreams(Some(ZlibDecoder::new(BufReader::new(file))))),
        Some(Codec::Bzip2) => whole_records(split, file, delimiter, bzip2_part)?,
        None => whole_records(split, file, delimiter, plain_part)?,
    };
    if split.offset > 0 {
        return Ok(text);
    }
    let start = codec::read_text_start(&mut text)?;
    let start = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&start).to_vec();
    Ok(Box::new(Cursor::new(start).chain(text)))
}

/// Moves both ends of the split forward to the start of a record. Neighbours move their common end
/// by the same rule, so each record is read once.
fn whole_records(
    split: &Split,
    file: File,
    delimiter: &Delimiter,
    part: fn(File, Range<u64>) -> io::Result<Text>,
) -> io::Result<Text> {
    let (start, end) = (split.offset, split.offset + split.length);
    let reopened = |range| part(File::open(&split.file)?, range);
    let with_overhang = |own: Text, overhang| {
        io::Result::Ok(BufReader::new(own.chain(reopened(end..u64::MAX)?.take(overhang))))
    };
    if start > 0 {
        // Otherwise every split inside one enormous record would read on to its end.
        let mut nearby = with_overhang(reopened(start..end)?, 2 * delimiter.max_len() as u64)?;
        if let (_, false) = delimiter.skip_record(&mut nearby)? {
            return Ok(Box::new(io::empty()));
        }
    }
    let (overhang, _) = delimiter.skip_record(&mut BufReader::new(reopened(end..u64::MAX)?))?;
    let mut text = with_overhang(part(file, start..end)?, overhang)?;
    if start > 0 {
        delimiter.skip_record(&mut text)?;
    }
    Ok(Box::new(text))
}

fn plain_part(mut file: File, range: Range<u64>) -> io::Result<Text> {
    file.seek(SeekFrom::Start(range.start))?;
    Ok(Box::new(file.take(range.end - range.start)))
}

fn bzip2_part(file: File, range: Range<u64>) -> io::Result<Text> {
    Ok(Box::new(Bzip2Blocks::starting_in(file, range)?))
}

/// Reads zlib streams that follow one another, as `cat` leaves them. The decoder stops after one.
struct ZlibStreams(Option<ZlibDecoder<BufReader<File>>>);

impl Read for ZlibStreams {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.0 {
            let count = stream.read(buffer)?;
            if count > 0 || buffer.is_empty() || stream.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
            self.0 = self.0.take().map(|ended| ZlibDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}
