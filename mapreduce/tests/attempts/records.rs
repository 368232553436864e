//! However a file is stored and split, its records are read exactly once, or the map fails.

use std::io::Read;

use bzip2::read::BzEncoder;
use flate2::read::{GzEncoder, ZlibEncoder};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use sprag_job::Counter;
use sprag_mapreduce::{MapContext, MapReduce, UserError, WordCount};

use crate::rig::{Rig, hex, seeded};

const MAX_SIZE: &str = "mapreduce.input.fileinputformat.split.maxsize";
const DELIMITER: &str = "textinputformat.record.delimiter";

fn text_of(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..30).prop_map(|pieces| pieces.concat())
}

fn lines() -> impl Strategy<Value = String> {
    text_of(&["a", "bc", "é", " ", "\n", "\r", "\r\n"])
}

fn records_of(text: &str, delimiter: &str) -> Vec<String> {
    text.split_terminator(delimiter).map(|record| hex(record.as_bytes())).collect()
}

fn lines_of(text: &str) -> Vec<String> {
    records_of(&text.replace("\r\n", "\n").replace('\r', "\n"), "\n")
}

fn compress(file: &str, text: &[u8]) -> Vec<u8> {
    let mut encoder: Box<dyn Read> = match file {
        "a.gz" => Box::new(GzEncoder::new(text, Default::default())),
        "a.deflate" => Box::new(ZlibEncoder::new(text, Default::default())),
        "a.bz2" => Box::new(BzEncoder::new(text, bzip2::Compression::fast())),
        _ => Box::new(text),
    };
    let mut stored = Vec::new();
    encoder.read_to_end(&mut stored).unwrap();
    stored
}

/// Two streams in one file, as `cat` would leave them.
fn compress_in_two(file: &str, text: &str, cut: Index) -> Vec<u8> {
    let (first, second) = text.as_bytes().split_at(cut.index(text.len() + 1));
    [compress(file, first), compress(file, second)].concat()
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn each_line_is_read_once(
        text in lines(),
        mark in select(&["", "\u{feff}"]),
        file in select(&["a.txt", "a.gz", "a.deflate", "a.bz2"]),
        cut: Index,
        size in 1..60,
    ) {
        let stored = compress_in_two(file, &format!("{mark}{text}"), cut);
        let read = Rig::new(&[(MAX_SIZE, &size)]).with(file, stored).records().unwrap();
        prop_assert_eq!(read.concat(), lines_of(&text));
    }

    #[test]
    fn each_record_is_read_once_even_if_its_delimiter_overlaps_itself(
        text in text_of(&["a", "b", "ab", "aa", "c"]),
        delimiter in select(&["a", "ab", "aa", "aaa", "aba", "abab", "cab"]),
        size in 1..12,
    ) {
        let mut rig = Rig::new(&[(MAX_SIZE, &size), (DELIMITER, &delimiter)]).with("a", &text);
        prop_assert_eq!(rig.records().unwrap().concat(), records_of(&text, delimiter));
    }

    #[test]
    fn a_damaged_file_gives_its_records_or_an_error_that_names_it(
        text in lines(),
        file in select(&["a.gz", "a.deflate", "a.bz2"]),
        place: Index,
        flipped in prop::option::of(1..=u8::MAX),
        size in 10..100,
    ) {
        let mut stored = compress(file, text.as_bytes());
        let place = place.index(stored.len());
        match flipped {
            Some(bits) => stored[place] ^= bits,
            None => stored.truncate(place),
        }
        match Rig::new(&[(MAX_SIZE, &size)]).with(file, stored).records() {
            Ok(read) => {
                prop_assert!(flipped.is_some(), "it was cut short, and nobody noticed");
                prop_assert_eq!(read.concat(), lines_of(&text));
            }
            Err(error) => prop_assert!(error.to_string().contains(file), "{error}"),
        }
    }

    #[test]
    fn any_bytes_under_any_name_give_records_or_an_error(
        start in select(vec![&b""[..], b"BZh91AY&SY", b"\x1f\x8b\x08", b"\x78\x9c", b"\xef\xbb"]),
        rest in vec(any::<u8>(), 0..80),
        file in select(&["a.txt", "a.gz", "a.deflate", "a.bz2"]),
    ) {
        let mut rig = Rig::new(&[(MAX_SIZE, &25)]).with(file, [start, &rest].concat());
        if let Err(error) = rig.records() {
            prop_assert!(error.to_string().contains(file), "{error}");
        }
    }
}

#[test]
fn maps_share_the_blocks_of_a_bzip2_file() {
    let text: String = (0..40_000_u64).map(|line| format!("{}\n", line * line)).collect();
    let stored = compress("a.bz2", text.as_bytes());
    let mut rig = Rig::new(&[(MAX_SIZE, &(stored.len() / 3 + 1))]).with("a.bz2", stored);
    let read = rig.records().unwrap();
    assert_eq!(read.iter().filter(|records| !records.is_empty()).count(), 3);
    assert_eq!(read.concat(), lines_of(&text));
}

#[test]
fn a_line_end_may_straddle_any_edge_of_the_read_buffer() {
    for length in (128 << 10) - 2..(128 << 10) + 12 {
        let text = "x".repeat(length) + "\r\ny\rz";
        let mut rig = Rig::new(&[]).with("a", text);
        rig.map(&WordCount).unwrap();
        assert_eq!(rig.counters.get(Counter::MapInputRecords), Some(3));
    }
}

#[test]
fn a_file_that_shrinks_during_the_job_is_an_error() {
    /// The first map empties the file of the second.
    #[derive(Clone)]
    struct Truncating(std::path::PathBuf);

    impl MapReduce for Truncating {
        const NAME: &str = "truncating";
        type Value = ();

        fn map(&mut self, _: &[u8], _: &mut MapContext<'_, Self>) -> Result<(), UserError> {
            Ok(std::fs::write(&self.0, "")?)
        }
    }

    let mut rig = Rig::new(&[]).with("a", "longer\n").with("b", "short\n");
    let error = rig.map(&Truncating(rig.path("in/b"))).unwrap_err().to_string();
    assert!(error.ends_with("in/b: it has become shorter since the job started"), "{error}");
}
