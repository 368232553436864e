//! The unit in which runs are stored, checked and compressed.
//!
//! A block is its stored length, a CRC-32, and whole records. A record is the lengths of its key
//! and its value, then both.

use std::io::{self, Read, Write};
use std::ops::Range;

use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;

use crate::codec::invalid;

/// A block is closed once its records take this much.
pub(super) const TARGET_SIZE: usize = 64 << 10;
pub(super) const HEADER: usize = 8;

/// A length below this is one byte. A longer one is this byte and four more.
const LONG: u8 = u8::MAX;

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Snappy,
    Deflate,
}

impl Compression {
    pub(super) fn compress(self, records: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Snappy => Ok(snap::raw::Encoder::new().compress_vec(records)?),
            Self::Deflate => {
                let mut encoder = DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(records)?;
                encoder.finish()
            }
        }
    }

    pub(super) fn decompress(self, stored: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Snappy => Ok(snap::raw::Decoder::new().decompress_vec(stored)?),
            Self::Deflate => {
                let mut records = Vec::with_capacity(2 * TARGET_SIZE);
                DeflateDecoder::new(stored).read_to_end(&mut records).map(|_| records)
            }
        }
    }
}

pub(super) fn header(stored: &[u8]) -> [u8; HEADER] {
    (u64::from(crc32fast::hash(stored)) << 32 | stored.len() as u64).to_le_bytes()
}

pub(super) fn stored_length(header: [u8; HEADER]) -> u64 {
    u64::from(u64::from_le_bytes(header) as u32)
}

pub(super) fn damaged() -> io::Error {
    invalid("it is damaged or cut short")
}

#[inline]
pub(super) fn push_record(records: &mut Vec<u8>, key: &[u8], value: &[u8]) {
    for length in [key.len(), value.len()] {
        records.push(length.min(LONG.into()) as u8);
        if length >= LONG.into() {
            records.extend_from_slice(&(length as u32).to_le_bytes());
        }
    }
    records.extend_from_slice(key);
    records.extend_from_slice(value);
}

/// Where the key and the value are of the record that starts `at`.
#[inline]
pub(super) fn find_record(records: &[u8], mut at: usize) -> Option<(Range<usize>, Range<usize>)> {
    let mut read_length = || {
        let short = *records.get(at)?;
        at += 1;
        if short < LONG {
            return Some(usize::from(short));
        }
        at += 4;
        Some(u32::from_le_bytes(*records.get(at - 4..)?.first_chunk()?) as usize)
    };
    let (key_length, value_length) = (read_length()?, read_length()?);
    let (key_end, end) = (at + key_length, at + key_length + value_length);
    (end <= records.len()).then_some((at..key_end, key_end..end))
}
