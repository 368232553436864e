//! Reads the answers recorded from Hadoop, in `tests/data/answers`.

use std::fs;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::repository;

/// One recorded case. Indexing it gives its fields, or null.
pub struct Case(Value);

impl Deref for Case {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Case {
    pub fn id(&self) -> &str {
        self["id"].as_str().unwrap()
    }

    /// A list of strings, such as `argv`.
    pub fn words(&self, field: &str) -> Vec<&str> {
        self[field].as_array().into_iter().flatten().map(|word| word.as_str().unwrap()).collect()
    }

    /// A map of strings, such as `env`, in the order recorded.
    pub fn pairs(&self, field: &str) -> Vec<(&str, &str)> {
        let pairs = self[field].as_object().into_iter().flatten();
        pairs.map(|(name, value)| (name.as_str(), value.as_str().unwrap())).collect()
    }

    /// The case's `conf` as `-Dkey=value` arguments.
    pub fn definitions(&self) -> Vec<String> {
        self.pairs("conf").iter().map(|(name, value)| format!("-D{name}={value}")).collect()
    }
}

/// The cases of `NAME.jsonl`.
pub fn cases(name: &str) -> Vec<Case> {
    let text = fs::read_to_string(repository(&format!("tests/data/answers/{name}.jsonl"))).unwrap();
    text.lines().map(|line| Case(serde_json::from_str(line).unwrap())).collect()
}

/// Checks every case of `NAME.jsonl`, and fails at the end with a list of those that panicked.
pub fn for_each_case(name: &str, check: impl Fn(&Case)) {
    let cases = cases(name);
    assert!(!cases.is_empty());
    let mut failed = Vec::new();
    for case in &cases {
        if catch_unwind(AssertUnwindSafe(|| check(case))).is_err() {
            eprintln!("^ {}: {}", case.id(), case["about"]);
            failed.push(case.id());
        }
    }
    assert!(failed.is_empty(), "{} of {} cases failed: {failed:?}", failed.len(), cases.len());
}

/// The bytes of a recorded file: a string, `{"base64"}` or `{"repeat": [[text, times], ...]}`.
pub fn content(file: &Value) -> Vec<u8> {
    if let Some(encoded) = file["base64"].as_str() {
        BASE64_STANDARD.decode(encoded).unwrap()
    } else if let Some(parts) = file["repeat"].as_array() {
        let repeat = |part: &Value| content(&part[0]).repeat(part[1].as_u64().unwrap() as usize);
        parts.iter().flat_map(repeat).collect()
    } else {
        file.as_str().unwrap_or_else(|| panic!("not a file's content: {file}")).into()
    }
}

/// Compares bytes with a recorded file, which may also be given as `{"bytes", "sha256"}`.
#[track_caller]
pub fn assert_content(name: &str, actual: &[u8], recorded: &Value) {
    if let Some(sha256) = recorded["sha256"].as_str() {
        assert_eq!(recorded["bytes"], actual.len(), "the size of {name}");
        let digest = Sha256::digest(actual);
        let hex_digest = String::from_iter(digest.iter().map(|byte| format!("{byte:02x}")));
        assert_eq!(hex_digest, sha256, "the hash of {name}");
    } else {
        let shown = |bytes: &[u8]| bytes.escape_ascii().to_string();
        assert_eq!(shown(actual), shown(&content(recorded)), "the content of {name}");
    }
}
