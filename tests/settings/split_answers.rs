//! `sprag explain` against the splits recorded from Hadoop's `TextInputFormat`.

use serde_json::json;

use crate::common::{Case, Run, Sandbox, for_each_case};

/// Hadoop fails on these, and we read the case's one file whole: three sizes with a suffix, then
/// four files that are named outright and are hidden, or have `[` or `:` in their name.
const PLAINLY_MEANT: [&str; 7] = ["sv042", "sv043", "sv044", "sv062", "sv063", "sv085", "sv093"];

/// Hadoop's old API ignores `split.maxsize` in silence. We split as its new API does.
const MAX_SIZE_IGNORED: [&str; 2] = ["sv105", "sv115"];

fn explain(case: &Case, is_streaming: bool) -> Run {
    let mut words = vec!["explain".to_owned(), "--json".to_owned()];
    if is_streaming {
        // On one machine streaming ignores `mapreduce.job.maps`, as Hadoop's local runner does.
        words.extend(["--streaming", "-Dmapreduce.framework.name=slurm"].map(String::from));
    }
    words.extend(case.definitions());
    words.extend(case.words("inputs").into_iter().map(String::from));
    Sandbox::with_files(&case["files"]).run(words)
}

#[test]
fn splits_are_hadoops() {
    for_each_case("splits", |case| {
        let run = explain(case, case["api"] == "old");
        let expected = if PLAINLY_MEANT.contains(&case.id()) {
            assert!(case["error"].is_string());
            let (file, size) = case["files"].as_object().unwrap().iter().next().unwrap();
            json!([[file, 0, size]])
        } else if MAX_SIZE_IGNORED.contains(&case.id()) {
            explain(case, false).succeeds().json()["splits"].take()
        } else if case["error"].is_string() {
            return drop(run.refuses("input"));
        } else {
            case["splits"].clone()
        };
        assert_eq!(run.succeeds().json()["splits"], expected);
    });
}
