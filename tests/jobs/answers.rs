//! The jobs recorded from Hadoop, each run in containers and again as an uber job.

use serde_json::{Value, json};

use crate::common::{Case, Sandbox, assert_content, for_each_case};

/// What we do in a case where we differ from Hadoop on purpose.
enum Instead {
    /// We exit with status 2 before the job starts, and say this.
    Refuse(&'static str),
    /// We give what Hadoop gave in another case.
    AnswerOf(&'static str),
    /// We write these part files.
    Write(&'static [(&'static str, &'static str)]),
}

const WORD_COUNT_DIFFERENCES: &[(&str, Instead)] = &[
    // Hadoop fails on what was plainly meant: spaces around `=`, an option after the paths, and a
    // colon in a file's name.
    ("wv011", Instead::AnswerOf("wv002")),
    ("wv012", Instead::AnswerOf("wv007")),
    ("wv115", Instead::AnswerOf("wv113")),
    // An encoded surrogate is three U+FFFD here, and one in Java.
    (
        "wv055",
        Instead::Write(&[(
            "part-m-00000",
            "ok\t1\n�\t1\n�\t1\na�\t1\n�\t1\n�\t1\ncaf�\t1\n��\t1\n���\t1\n����\t1\n�\t1\n",
        )]),
    ),
    (
        "wv056",
        Instead::Write(&[(
            "part-r-00000",
            "a�\t1\ncaf�\t1\nok\t1\n�\t5\n��\t1\n���\t1\n����\t1\n",
        )]),
    ),
    (
        "wv057",
        Instead::Write(&[
            ("part-r-00000", "a�\t1\nok\t1\n��\t1\n����\t1\n"),
            ("part-r-00001", "caf�\t1\n"),
            ("part-r-00002", "�\t5\n���\t1\n"),
        ]),
    ),
    // Hadoop counts garbage.
    ("wv061", Instead::Refuse("it is UTF-16 text")),
    ("wv062", Instead::Refuse("it is UTF-16 text")),
    ("wv063", Instead::Refuse("it is UTF-16 text")),
    ("wv107", Instead::Refuse("it is gzip data")),
];

const STREAMING_DIFFERENCES: &[(&str, Instead)] = &[
    // Hadoop fails on `head`, but only if the input outgrows its buffer.
    ("tv037", Instead::Write(&[("part-00000", "to be or\t\n")])),
    // Hadoop ignores `split.maxsize` in silence.
    (
        "tv042",
        Instead::Write(&[
            ("part-00000", "1\t\n"),
            ("part-00001", "1\t\n"),
            ("part-00002", "0\t\n"),
            ("part-00003", "0\t\n"),
        ]),
    ),
    // Hadoop refuses `-D` after a streaming option.
    ("tv045", Instead::Write(&[("part-00000", "not to be\t\nto be or\t\n"), ("part-00001", "")])),
];

/// Where Hadoop fails and so do we: our exit status, and part of our message.
const FAILURES: &[(&str, i32, &str)] = &[
    ("wv100", 1, "cannot read in/a0.gz"),
    ("wv101", 1, "cannot read in/a.gz"),
    ("wv102", 1, "cannot read in/a.gz"),
    ("wv103", 1, "checksum"),
    ("wv104", 1, "invalid gzip header"),
    ("wv105", 1, "invalid gzip header"),
    ("wv106", 1, "invalid gzip header"),
    ("wv111", 2, "exists"),
    ("wv112", 2, "the input holds a folder, in/sub"),
    ("wv116", 2, "mapreduce.job.reduces"),
    ("tv006", 2, "--mapper"),
    ("tv032", 1, "the mapper `sh m.sh` failed on in/a.txt:0+19: it ended with exit status: 3"),
    ("tv034", 1, "the reducer `sh r.sh` failed on partition 0: it ended with exit status: 1"),
    ("tv035", 1, "the mapper `grep zzz` failed"),
    ("tv036", 1, "cannot start no-such-command"),
];

const UBER: &[&str] = &[
    "-Dmapreduce.job.ubertask.enable=true",
    "-Dmapreduce.job.ubertask.maxmaps=99",
    "-Dmapreduce.job.ubertask.maxreduces=99",
    "-Dmapreduce.job.ubertask.maxbytes=1g",
];

#[test]
fn word_counts_in_containers_are_hadoops() {
    check_all("wordcount", WORD_COUNT_DIFFERENCES, &[]);
}

#[test]
fn word_counts_in_uber_mode_are_hadoops() {
    check_all("wordcount", WORD_COUNT_DIFFERENCES, UBER);
}

#[test]
fn streaming_jobs_in_containers_are_hadoops() {
    check_all("streaming", STREAMING_DIFFERENCES, &[]);
}

#[test]
fn streaming_jobs_in_uber_mode_are_hadoops() {
    check_all("streaming", STREAMING_DIFFERENCES, UBER);
}

fn check_all(command: &str, differences: &[(&str, Instead)], mode: &[&str]) {
    let cases = crate::common::cases(command);
    for_each_case(command, |case| {
        let sandbox = Sandbox::with_files(&case["files"]);
        let before = sandbox.list(".");
        let run = sandbox.run([&[command, "--json"], mode, &case.words("argv")].concat());
        let difference = differences.iter().find(|(id, _)| *id == case.id());
        let failure = FAILURES.iter().find(|(id, ..)| *id == case.id());
        let failed = match (difference.map(|(_, instead)| instead), failure) {
            (Some(Instead::Refuse(cause)), _) => run.refuses(cause),
            (_, Some(&(_, status, message))) => {
                assert_eq!(case["ok"], false);
                run.exits(status).says(message)
            }
            (Some(Instead::Write(parts)), _) => {
                let output: Value = parts.iter().copied().chain([("_SUCCESS", "")]).collect();
                assert_ne!(case["output"], output, "this is no difference");
                run.succeeds();
                return assert_output(&sandbox, &output);
            }
            (Some(Instead::AnswerOf(id)), _) => {
                let other = cases.iter().find(|other| other.id() == *id).unwrap();
                return assert_answer(&sandbox, &run.succeeds().json(), other, mode);
            }
            (None, None) => return assert_answer(&sandbox, &run.succeeds().json(), case, mode),
        };
        assert_eq!(sandbox.list("."), before, "a failed job left something: {failed:?}");
    });
}

fn assert_answer(sandbox: &Sandbox, summary: &Value, case: &Case, mode: &[&str]) {
    assert_eq!(case["ok"], true);
    assert_eq!(summary["uber"], mode == UBER);
    assert_output(sandbox, &case["output"]);
    for (name, value) in case["counters"].as_object().unwrap() {
        assert_eq!(&summary["counters"][name], value, "{name}");
    }
    assert_eq!(&summary["user_counters"], case.get("user_counters").unwrap_or(&json!([])));
    if let Some(maps) = case.get("maps") {
        assert_eq!(&summary["maps"], maps);
    }
}

fn assert_output(sandbox: &Sandbox, recorded: &Value) {
    let files = sandbox.files("out").unwrap();
    assert_eq!(files.len(), recorded.as_object().unwrap().len(), "{:?}", files.keys());
    for (name, bytes) in files {
        assert_content(&name, &bytes, &recorded[&name]);
    }
}
