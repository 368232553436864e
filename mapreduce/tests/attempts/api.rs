//! What a job can do, and what happens when it goes wrong.

use std::fmt::Debug;
use std::sync::atomic::Ordering;

use sprag_job::Counter;
use sprag_mapreduce::{
    AttemptError, Combiner, MapContext, MapReduce, ReduceContext, Streaming, StreamingJob,
    UserError, Value, Values, WordCount,
};

use crate::rig::Rig;

/// The mean of each name's numbers, from lines such as `a 3`, and then how many names there were.
#[derive(Clone, Default)]
struct Mean {
    names: u64,
}

impl MapReduce for Mean {
    const NAME: &str = "mean";
    type Value = (f64, u64);
    const COMBINER: Option<Combiner<(f64, u64)>> = Some(|a, b| *a = (a.0 + b.0, a.1 + b.1));

    fn map(&mut self, line: &[u8], cx: &mut MapContext<'_, Self>) -> Result<(), UserError> {
        match str::from_utf8(line)?.split_once(' ') {
            Some((name, number)) => cx.emit(name.to_lowercase(), (number.parse()?, 1)),
            None => cx.count("Lines", "Skipped", 1),
        }
        Ok(())
    }

    fn reduce(
        &mut self,
        name: &[u8],
        parts: Values<'_, '_, (f64, u64)>,
        cx: &mut ReduceContext<'_>,
    ) -> Result<(), UserError> {
        let (sum, count) = parts.fold((0.0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
        self.names += 1;
        cx.emit(name, sum / count as f64);
        Ok(())
    }

    fn finish_reduce(&mut self, cx: &mut ReduceContext<'_>) -> Result<(), UserError> {
        cx.emit("names", self.names);
        Ok(())
    }
}

/// Sends each line to the reduce that its length names, and reads none of its values.
#[derive(Clone)]
struct ByLength;

impl MapReduce for ByLength {
    const NAME: &str = "by-length";
    type Value = String;

    fn map(&mut self, line: &[u8], cx: &mut MapContext<'_, Self>) -> Result<(), UserError> {
        cx.emit(line, "unread".into());
        Ok(())
    }

    fn partition(key: &[u8], _: u32) -> u32 {
        key.len() as u32
    }

    fn reduce(
        &mut self,
        key: &[u8],
        _: Values<'_, '_, String>,
        cx: &mut ReduceContext<'_>,
    ) -> Result<(), UserError> {
        cx.emit(key, ());
        Ok(())
    }
}

#[test]
fn a_job_keeps_state_combines_pairs_and_counts() {
    let mut rig = Rig::new(&[]).with("a", "a 1\nA 2\nnothing\nb 7\n").with("b", "a 3\n\n");
    assert_eq!(rig.run(&Mean::default()).unwrap(), "a\t2.0\nb\t7.0\nnames\t2\n");
    assert_eq!(rig.counters.get(Counter::CombineOutputRecords), Some(3));
    assert!(rig.counters.user().eq([("Lines", "Skipped", 2)]));
}

#[test]
fn a_mappers_error_names_the_line_and_the_split() {
    let error =
        Rig::new(&[]).with("a", "a 1\nb x\n").run(&Mean::default()).unwrap_err().to_string();
    assert!(error.starts_with(r#"the mapper of mean failed on the line "b x" of "#), "{error}");
    assert!(error.ends_with("in/a:0+8: invalid float literal"), "{error}");
}

#[test]
fn a_job_may_choose_partitions_and_leave_values_unread() {
    let mut rig = Rig::new(&[("mapreduce.job.reduces", &3)]).with("a", "bb\na\nbb\naa\n");
    let outputs = rig.map(&ByLength).unwrap();
    let parts = [0, 1, 2].map(|reduce| rig.reduce(&ByLength, reduce, &outputs).unwrap());
    assert_eq!(parts, ["", "a\n", "aa\nbb\n"]);
    assert_eq!(rig.counters.get(Counter::ReduceInputRecords), Some(4));

    let error = rig.with("b", "long\n").map(&ByLength).unwrap_err().to_string();
    assert!(error.contains(r#"the key "long": it chose reduce 4 of 3"#), "{error}");
}

#[test]
fn a_command_shows_progress_by_taking_its_input() {
    let mut rig = Rig::new(&[]).with("a", "some words\n".repeat(100_000));
    StreamingJob::new("wc -l").store(&mut rig.settings).unwrap();
    rig.map(&Streaming).unwrap();
    let reports = rig.reports.lock().unwrap();
    let progress: Vec<_> = reports.iter().map(|status| status.progress.fraction()).collect();
    for stretch in [0.1..0.3, 0.3..0.5, 0.5..0.7] {
        assert!(progress.iter().any(|done| stretch.contains(done)), "{progress:?}");
    }
    assert_eq!(progress.last(), Some(&1.0));
}

#[test]
fn a_cancelled_attempt_stops() {
    let mut rig = Rig::new(&[]).with("a", "some words\n");
    rig.is_cancelled.store(true, Ordering::Relaxed);
    let error = rig.map(&WordCount).unwrap_err();
    assert!(matches!(error.downcast_ref(), Some(AttemptError::Cancelled)), "{error}");
}

#[track_caller]
fn assert_value<V: Value + PartialEq + Debug>(value: V, printed: &str, size: usize) {
    let (mut encoded, mut text) = (Vec::new(), Vec::new());
    value.encode(&mut encoded);
    value.print(&mut text);
    assert_eq!((str::from_utf8(&text).unwrap(), value.size()), (printed, size));
    assert_eq!(V::decode(&encoded), Some(value));
}

#[test]
fn values_survive_the_shuffle_and_print_as_in_hadoop() {
    assert_value(7_u64, "7", 4);
    assert_value(1_u64 << 32, "4294967296", 8);
    assert_value(-7_i64, "-7", 4);
    assert_value(i64::MIN, "-9223372036854775808", 8);
    assert_value(0.001, "0.001", 8);
    assert_value(-0.000_25, "-2.5E-4", 8);
    assert_value(9_999_999.0, "9999999.0", 8);
    assert_value(1e7, "1.0E7", 8);
    assert_value(f64::NEG_INFINITY, "-Infinity", 8);
    assert_value("x".repeat(256), &"x".repeat(256), 259);
    assert_value((b"a".to_vec(), ("b".to_owned(), 3_u64)), "a\tb\t3", 8);
}
