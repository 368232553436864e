//! Decompresses part of a bzip2 file, so that several maps can share one.
//!
//! A stream is `BZh` and a digit, some blocks, and an end. Each block and the end start with a
//! 48-bit mark and a 32-bit checksum, at any bit. Blocks do not depend on one another, so one can
//! be cut out and decompressed as a stream of its own.

use std::fs::File;
use std::io::{self, BufReader, Bytes, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use bzip2::bufread::BzDecoder;

use crate::codec::invalid;

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
const MARK_BITS: u64 = 48;
const CHECKSUM_BITS: u64 = 32;
const HEADER: &[u8] = b"BZh9";
/// Well above the largest block, which is under a megabyte.
const MAX_BLOCK: usize = 8 << 20;

#[derive(Clone, Copy)]
struct Mark {
    /// Counted from the start of the file.
    bit: u64,
    starts_block: bool,
}

/// The text of the blocks whose marks start in a range of bytes.
pub(super) struct Bzip2Blocks {
    bytes: Bytes<BufReader<File>>,
    /// The last eight bytes that were read.
    window: u64,
    /// What was read since the byte at `held_from`.
    held: Vec<u8>,
    held_from: u64,
    next: Option<Mark>,
    end: u64,
    block: Option<BzDecoder<Cursor<Vec<u8>>>>,
}

impl Bzip2Blocks {
    pub(super) fn starting_in(mut file: File, range: Range<u64>) -> io::Result<Self> {
        file.seek(SeekFrom::Start(range.start))?;
        let mut blocks = Self {
            bytes: BufReader::new(file).bytes(),
            window: 0,
            held: Vec::new(),
            held_from: range.start,
            next: None,
            end: range.end,
            block: None,
        };
        blocks.next = blocks.find_mark()?;
        if range.start == 0 && !blocks.stream_starts_at(0) {
            return Err(invalid("it is not bzip2 data"));
        }
        Ok(blocks)
    }

    fn find_mark(&mut self) -> io::Result<Option<Mark>> {
        for byte in &mut self.bytes {
            let byte = byte?;
            self.held.push(byte);
            self.window = self.window << 8 | u64::from(byte);
            let held_bits = 8 * self.held.len() as u64;
            for shift in 0..8 {
                let bits = (self.window >> shift) & ((1 << MARK_BITS) - 1);
                if (bits == BLOCK_MARK || bits == END_MARK) && held_bits >= MARK_BITS + shift {
                    let bit = 8 * self.held_from + held_bits - MARK_BITS - shift;
                    return Ok(Some(Mark { bit, starts_block: bits == BLOCK_MARK }));
                }
            }
            if self.held.len() > MAX_BLOCK {
                return Err(invalid("it is not bzip2 data"));
            }
        }
        Ok(None)
    }

    /// Whether a header is at `byte`, with the next mark right after it.
    fn stream_starts_at(&self, byte: u64) -> bool {
        self.next.is_some_and(|mark| mark.bit == 8 * (byte + HEADER.len() as u64))
            && self.held[(byte - self.held_from) as usize..].starts_with(b"BZh")
    }

    /// Moves past `mark`, and makes its block the current one if it has one.
    fn pass(&mut self, mark: Mark) -> io::Result<()> {
        self.held.drain(..(mark.bit / 8 - self.held_from) as usize);
        self.held_from = mark.bit / 8;
        self.next = self.find_mark()?;
        let after_checksum = mark.bit + MARK_BITS + CHECKSUM_BITS;
        let damaged = || {
            invalid(format!("the bzip2 data is damaged or cut short after byte {}", mark.bit / 8))
        };
        if mark.starts_block {
            let next = self.next.filter(|next| next.bit > after_checksum).ok_or_else(damaged)?;
            let stream = as_stream(&self.held, mark.bit % 8, next.bit - mark.bit);
            self.block = Some(BzDecoder::new(Cursor::new(stream)));
            return Ok(());
        }
        let stream_end = after_checksum.div_ceil(8);
        let file_ends =
            self.next.is_none() && self.held_from + self.held.len() as u64 == stream_end;
        if file_ends || self.stream_starts_at(stream_end) { Ok(()) } else { Err(damaged()) }
    }
}

impl Read for Bzip2Blocks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.block.as_mut().map_or(Ok(0), |block| block.read(buffer))?;
            match self.next {
                Some(mark) if count == 0 && !buffer.is_empty() && mark.bit / 8 < self.end => {
                    self.pass(mark)?;
                }
                _ => return Ok(count),
            }
        }
    }
}

/// A whole stream around the block of `bits` bits that starts `shift` bits into `held`.
fn as_stream(held: &[u8], shift: u64, bits: u64) -> Vec<u8> {
    let aligned = held.array_windows().map(|&pair| (u16::from_be_bytes(pair) << shift >> 8) as u8);
    let block: Vec<u8> = aligned.take(bits as usize / 8 + 1).collect();
    let (&last, whole_bytes) = block.split_last().expect("the next mark follows the block");
    // The checksum of a stream of one block is that block's.
    let checksum = u32::from_be_bytes([block[6], block[7], block[8], block[9]]);
    let end = (u128::from(END_MARK) << CHECKSUM_BITS | u128::from(checksum)) << MARK_BITS;
    let odd_bits = bits % 8;
    let tail = u128::from(last & !(0xff >> odd_bits)) << 120 | end >> odd_bits;
    [HEADER, whole_bytes, &tail.to_be_bytes()].concat()
}
