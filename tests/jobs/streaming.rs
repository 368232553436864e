//! What Hadoop's recorded streaming jobs leave out.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::common::{Run, Sandbox};

const BY_FIELDS: &str = "-Dmapreduce.job.output.key.comparator.class=KeyFieldBasedComparator";
const ONE_ATTEMPT: &str = "-Dmapreduce.map.maxattempts=1";

fn with_input(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.txt", text);
    sandbox
}

fn stream(sandbox: &Sandbox, options: &[&str]) -> Run {
    sandbox.run([&["streaming", "--json", "-input", "in", "-output", "out"], options].concat())
}

#[track_caller]
fn output_of(sandbox: &Sandbox, options: &[&str]) -> String {
    stream(sandbox, options).succeeds();
    sandbox.read("out/part-00000")
}

#[test]
fn a_failure_shows_the_command_its_split_and_the_end_of_its_errors() {
    let mapper = "sh -c 'seq 100 >&2; exit 7'";
    let run = stream(&with_input("a\nb\n"), &["-mapper", mapper, ONE_ATTEMPT]).exits(1);
    let last_lines: Vec<_> = (81..=100).map(|line| line.to_string()).collect();
    let error = run.stderr.split_once("_m_000000_0 failed: ").unwrap().1;
    let (cause, shown) = error.split_once("Its standard error ends:").unwrap();
    assert!(cause.contains(&format!("`{mapper}` failed on in/a.txt:0+4")), "{cause}");
    assert!(cause.contains("exit status: 7"), "{cause}");
    assert_eq!(shown.split_whitespace().take(20).collect::<Vec<_>>(), last_lines);
}

#[test]
fn a_signal_is_a_failure_even_where_an_exit_status_is_not() {
    let options = ["-mapper", "sh -c 'kill -9 $$'", "-Dstream.non.zero.exit.is.failure=false"];
    stream(&with_input("a\n"), &options).exits(1).says("signal: 9");
}

#[test]
fn shipped_files_are_found_by_name_and_scripts_need_not_be_executable() {
    let sandbox = with_input("a\nb\nc\n");
    sandbox.write("src/keep.sh", "#!/bin/sh\r\ngrep -f wanted -f here\n");
    sandbox.write("lists/2027.txt", "a\n");
    sandbox.write("here", "c\n");
    let options = ["-files", "src/keep.sh,lists/2027.txt#wanted", "-mapper", "keep.sh"];
    assert_eq!(output_of(&sandbox, &options), "a\t\nc\t\n");
    assert_eq!(fs::metadata(sandbox.path("src/keep.sh")).unwrap().permissions().mode() & 0o111, 0);
    assert_eq!(sandbox.list("."), ["here", "in", "lists", "out", "src"]);
}

#[test]
fn a_script_may_start_with_a_byte_order_mark() {
    let sandbox = with_input("");
    sandbox.write("last", "\u{feff}#!/usr/bin/tail -n1\r\nend\n");
    assert_eq!(output_of(&sandbox, &["-mapper", "last"]), "end\t\n");
}

#[test]
fn a_pipeline_without_a_shell_fails_with_the_way_out() {
    let errors_of = |mapper| stream(&with_input("a\n"), &["-mapper", mapper, ONE_ATTEMPT]).exits(1);
    errors_of("cat | sort").says("give a pipeline to `sh -c`");
    assert!(!errors_of("sh -c 'cat | false'").stderr.contains("pipeline"));
}

#[test]
fn a_data_file_does_not_hide_the_command_of_its_name() {
    let sandbox = with_input("b\na\n");
    sandbox.write("sort", "notes on sorting\n");
    assert_eq!(output_of(&sandbox, &["-mapper", "sort", "-reducer", "NONE"]), "a\t\nb\t\n");
}

#[test]
fn commands_and_variables_arrive_as_written() {
    let options = [
        ["-mapper", r#"sh -c 'x=own; echo "${x} $GREETING"'"#],
        ["-cmdenv", "GREETING=two words=${x}"],
        ["-D", "x=setting"],
    ];
    assert_eq!(output_of(&with_input(""), options.as_flattened()), "own two words=${x}\t\n");
}

#[test]
fn both_modes_give_commands_the_same_ids() {
    let mapper = "sh -c 'echo ${mapreduce_task_attempt_id#attempt_*_*_} $map_input_start'";
    for uber in ["-Dmapreduce.job.ubertask.enable=false", "-Dmapreduce.job.ubertask.enable=true"] {
        let options = ["-mapper", mapper, "-Dmapred.max.split.size=2", uber];
        assert_eq!(output_of(&with_input("a\nb\n"), &options), "m_000000_0 0\t\nm_000001_0 2\t\n");
    }
}

#[test]
fn files_written_to_the_tasks_folder_are_committed() {
    let sandbox = with_input("a\n");
    output_of(&sandbox, &["-mapper", "sh -c 'tee $mapreduce_task_output_dir/copy'"]);
    assert_eq!(sandbox.read("out/copy"), "a\n");
}

#[test]
fn inputs_may_be_repeated_or_listed() {
    let sandbox = with_input("a\n");
    for name in ["b", "c1", "c2", "d,e"] {
        sandbox.write(name, name);
    }
    let options = ["-input", "b,c{1,2}", "-input", "d,e", "-mapper", "cat"];
    assert_eq!(output_of(&sandbox, &options), "a\t\nb\t\nc1\t\nc2\t\nd,e\t\n");
}

#[test]
fn a_combiner_may_print_in_any_order_and_keeps_the_mappers_keys() {
    let sandbox = with_input("a\t2\tx\nb\t1\ty\nc\n");
    sandbox.write("in/b.txt", "a\t1\tz\na\t3\tw\n");
    let options =
        ["-mapper", "cat", "-combiner", "sort -r", "-Dstream.num.map.output.key.fields=2"];
    assert_eq!(output_of(&sandbox, &options), "a\t1\tz\na\t2\tx\na\t3\tw\nb\t1\ty\nc\t\n");
}

#[test]
fn keys_that_compare_equal_are_one_group_and_keep_their_text() {
    let sandbox = with_input("x\t10\ny\t9\nz\t09.0\n");
    let options = [
        "-Dstream.num.map.output.key.fields=2",
        "-Dmapreduce.partition.keycomparator.options=-k2,2n",
        BY_FIELDS,
        "-mapper",
        "cat",
    ];
    assert_eq!(stream(&sandbox, &options).succeeds().json()["counters"]["REDUCE_INPUT_GROUPS"], 2);
    assert_eq!(sandbox.read("out/part-00000"), "z\t09.0\t\ny\t9\t\nx\t10\t\n");
}

#[test]
fn every_aggregate_function_combines_across_maps() {
    let first = "LongValueMax:a\t-7\nLongValueMin:b\t4\nDoubleValueSum:c\t9999999.5\n\
                 StringValueMax:d\tfig\nStringValueMin:e\tfig\nUniqValueCount:f\tx\n\
                 UniqValueCount:f\ty\nValueHistogram:g\tx\nValueHistogram:g\ty\n";
    let second = "LongValueMax:a\t-9\nLongValueMin:b\t3\nDoubleValueSum:c\t0.5\n\
                  StringValueMax:d\tpear\nStringValueMin:e\tpear\nUniqValueCount:f\tx\n\
                  ValueHistogram:g\tx\t2\n";
    let sandbox = with_input(first);
    sandbox.write("in/b.txt", second);
    assert_eq!(
        output_of(&sandbox, &["-mapper", "cat", "-reducer", "aggregate"]),
        "c\t1.0E7\na\t-7\nb\t3\nd\tpear\ne\tfig\nf\t2\ng\t2\t1\t3\t3\t2.0\t1.0\n"
    );
}

#[test]
fn aggregate_names_the_record_that_it_cannot_use() {
    let cases = [
        ("LongValueSum:a\tone\n", r#"the value "one" is not a whole number"#),
        ("LongValueSum:a\t9223372036854775807\nLongValueSum:a\t1\n", "does not fit in 64 bits"),
        ("Sum:a\t1\n", "a key must be FUNCTION:NAME"),
    ];
    for (input, cause) in cases {
        let options = ["-mapper", "cat", "-reducer", "aggregate", ONE_ATTEMPT];
        stream(&with_input(input), &options).exits(1).says(cause).says(r#"Sum:a" of in/a.txt"#);
    }
}

#[test]
fn what_cannot_work_is_refused_before_the_job_starts() {
    let sandbox = with_input("a\n");
    sandbox.write("other/a.txt", "");
    let cases: [(&[&str], &str); 9] = [
        (&["-reducer", " "], "the reducer is an empty command"),
        (&["-files", "gone.py"], "cannot give gone.py"),
        (&["-files", "in/a.txt,other/a.txt"], "has that name too"),
        (&["-cmdenv", "NAME"], "expected NAME=VALUE"),
        (&["-numReduceTasks", "-1"], "a whole number from 0"),
        (&["-partitioner", "com.example.Mine"], "sprag runs no Java classes"),
        (&["-inputformat", "SequenceFileAsTextInputFormat"], "sprag runs no Java classes"),
        (&[BY_FIELDS, "-Dmapreduce.partition.keycomparator.options=-k0"], "as in -k1,1 -k2,2nr"),
        (&["-Dstream.map.input.ignoreKey=false"], "never their offsets"),
    ];
    for (options, cause) in cases {
        stream(&sandbox, &[&["-mapper", "cat"], options].concat()).refuses(cause);
    }
    assert_eq!(sandbox.list("."), ["in", "other"]);
}

#[test]
fn options_without_their_class_are_warned_of() {
    let options = ["-mapper", "cat", "-Dmapreduce.partition.keypartitioner.options=-k1,1"];
    stream(&with_input("a\n"), &options).succeeds().says("has no effect without -partitioner");
}

#[test]
fn lazy_output_leaves_no_empty_part() {
    let sandbox = with_input("apple\n");
    output_of(&sandbox, &["-mapper", "cat", "-numReduceTasks", "3", "-lazyOutput"]);
    assert_eq!(sandbox.list("out"), ["_SUCCESS", "part-00000"]);
}
