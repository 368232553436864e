//! Each mistake in a table gives one error, on the guilty token.
//!
//! After a change to a message, run this with `TRYBUILD=overwrite` and review the difference.

use std::fs;

#[rustversion::attr(not(stable(1.100)), ignore = "other compilers word their errors otherwise")]
#[test]
fn t16_each_mistake_gives_its_pinned_error() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

#[test]
fn each_pinned_output_is_one_error_and_no_warning() {
    let paths = fs::read_dir("tests/ui").unwrap().map(|entry| entry.unwrap().path());
    let outputs: Vec<_> =
        paths.filter(|path| path.extension() == Some("stderr".as_ref())).collect();
    assert!(!outputs.is_empty());
    for path in outputs {
        let output = fs::read_to_string(&path).unwrap();
        let is_headline = |line: &&str| line.starts_with("error") || line.starts_with("warning");
        assert_eq!(output.lines().filter(is_headline).count(), 1, "{}", path.display());
    }
}
