//! Sorting, spilling and merging against a plain sort, and what a damaged map output does.

use std::collections::BTreeMap;
use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use sprag_job::Counter;
use sprag_mapreduce::{AttemptError, WordCount, hash_partition};

use crate::rig::{Echo, Rig, hex, seeded};

const MAX_SIZE: &str = "mapreduce.input.fileinputformat.split.maxsize";
const COMPRESS: &str = "mapreduce.map.output.compress";
const CODEC: &str = "mapreduce.map.output.compress.codec";
const REDUCES: &str = "mapreduce.job.reduces";
const SORT_MB: &str = "mapreduce.task.io.sort.mb";

/// Words that share long beginnings and hold zeros, which ranks and heads pad with.
fn words() -> impl Strategy<Value = Vec<String>> {
    let word = (select(&[0, 1, 9, 10, 14, 15, 21, 254]), vec(select(&["\0", "a", "é"]), 1..4));
    vec(word.prop_map(|(shared, end)| "a".repeat(shared) + &end.concat()), 0..60)
}

fn counts<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let mut counts = BTreeMap::<_, u32>::new();
    words.into_iter().for_each(|word| *counts.entry(word).or_default() += 1);
    counts.iter().map(|(word, count)| format!("{word}\t{count}\n")).collect()
}

fn sorted(words: &[String]) -> String {
    let mut lines: Vec<_> = words.iter().map(|word| hex(word.as_bytes()) + "\n").collect();
    lines.sort();
    lines.concat()
}

/// `count` words, scrambled, of which `distinct` differ.
fn scrambled(count: u64, distinct: u64) -> Vec<String> {
    (0..count).map(|at| format!("{:x}", (at % distinct).wrapping_mul(0x9e37_79b9_7f4a))).collect()
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn each_reduce_gets_its_keys_combined_and_in_order(
        words in words(),
        size in 100..2000,
        reduces in 1..4_u32,
        is_compressed: bool,
        codec in select(&["snappy", "deflate"]),
    ) {
        let mut rig = Rig::new(&[
            (MAX_SIZE, &size),
            (REDUCES, &reduces),
            (COMPRESS, &is_compressed),
            (CODEC, &codec),
        ])
        .with("a", words.join("\n"));
        let outputs = rig.map(&WordCount).unwrap();
        for reduce in 0..reduces {
            let own = words.iter().filter(|word| hash_partition(word.as_bytes(), reduces) == reduce);
            prop_assert_eq!(rig.reduce(&WordCount, reduce, &outputs).unwrap(), counts(own));
        }
    }

    #[test]
    fn records_without_a_combiner_all_arrive_in_order(words in words(), size in 100..2000) {
        let mut rig = Rig::new(&[(MAX_SIZE, &size)]).with("a", words.join("\n"));
        prop_assert_eq!(rig.run(&Echo).unwrap(), sorted(&words));
    }

    #[test]
    fn a_damaged_map_output_is_blamed_on_its_map(
        words in words(),
        is_compressed: bool,
        place: Index,
        flipped in prop::option::of(1..=u8::MAX),
    ) {
        let mut rig = Rig::new(&[(COMPRESS, &is_compressed)]).with("a", words.join(" ")).with("b", "");
        let outputs = rig.map(&WordCount).unwrap();
        let mut stored = fs::read(outputs[0].file()).unwrap();
        let place = place.index(stored.len());
        match flipped {
            Some(bits) => stored[place] ^= bits,
            None => stored.truncate(place),
        }
        fs::write(outputs[0].file(), stored).unwrap();
        match rig.reduce(&WordCount, 0, &outputs) {
            Err(AttemptError::LostMapOutput { map, .. }) => prop_assert_eq!(map, outputs[0].attempt),
            other => prop_assert!(false, "{other:?}"),
        }
    }
}

#[test]
fn more_distinct_keys_than_fit_in_memory_are_spilled() {
    let words = scrambled(80_000, 40_000);
    let mut rig = Rig::new(&[(SORT_MB, &1)]).with("a", words.join("\n"));
    assert_eq!(rig.run(&WordCount).unwrap(), counts(&words));
    // Had the table held them all, each word would have left the map once.
    assert_eq!(rig.counters.get(Counter::CombineOutputRecords), Some(80_000));
    assert_eq!(rig.run(&Echo).unwrap(), sorted(&words));
}

#[test]
fn more_segments_than_can_be_open_are_merged_in_passes() {
    let words = scrambled(1200, 500);
    let mut rig = Rig::new(&[(MAX_SIZE, &50)]).with("a", words.join("\n"));
    assert_eq!(rig.run(&Echo).unwrap(), sorted(&words));
    assert!(rig.counters.get(Counter::SpilledRecords) > Some(1200), "no pass was needed");
    assert_eq!(fs::read_dir(rig.path("r0")).unwrap().count(), 0, "a pass's file was left");
}

#[test]
fn many_small_segments_are_combined_and_still_counted() {
    let words = scrambled(1200, 500);
    let mut rig = Rig::new(&[(MAX_SIZE, &50)]).with("a", words.join("\n"));
    assert_eq!(rig.run(&WordCount).unwrap(), counts(&words));
    assert_eq!(rig.counters.get(Counter::SpilledRecords), Some(1200 + 500));
    assert_eq!(rig.counters.get(Counter::ReduceInputRecords), Some(1200));
}

#[test]
#[cfg(target_os = "linux")]
fn a_write_that_fails_fails_the_reduce_however_long_its_output_is() {
    for count in [1, 30_000, 100_000] {
        let mut rig = Rig::new(&[]).with("a", scrambled(count, count).join("\n"));
        std::os::unix::fs::symlink("/dev/full", rig.path("out/part-r-00000")).unwrap();
        let error = rig.run(&Echo).unwrap_err().to_string();
        assert!(error.contains("part-r-00000: No space left on device"), "{error}");
    }
}
