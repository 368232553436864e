//! The shared options, help, and output into pipes.

use std::fs::File;

use serde_json::json;

use crate::common::{Run, Sandbox};

const REDUCES: &str = "mapreduce.job.reduces";

#[test]
fn options_before_and_after_the_subcommand_add_up() {
    let run = Sandbox::new().sprag("-D a=1 --json -D c = conf conf a -D b=2 b c").succeeds();
    let values = ["a", "b", "c"].map(|key| run.json()[key]["value"].clone());
    assert_eq!(values, ["1", "2", "conf"]);
}

#[test]
fn spaces_may_fall_anywhere_around_the_equals_sign() {
    for definition in
        ["-D K=3", "-DK=3", "-D K = 3", "-D K =3", "-D K= 3", "-DK = 3", "–D K = 3", "-jobconf K=3"]
    {
        let line = format!("conf -json {definition} K").replace('K', REDUCES);
        let expected = json!({REDUCES: {"value": "3", "source": "command line"}});
        assert_eq!(Sandbox::new().sprag(&line).succeeds().json(), expected, "{definition}");
    }
}

#[test]
fn a_spaced_value_may_start_with_a_dash_but_is_never_one_of_our_options() {
    let run = Sandbox::new().sprag("conf -D a = -k1,1 -D b = --json a b").succeeds();
    assert_eq!(run.json()["a"]["value"], "-k1,1");
    assert_eq!(run.json()["b"]["value"], "");
}

#[test]
fn a_word_that_starts_with_a_long_dash_need_not_be_an_option() {
    let sandbox = Sandbox::new();
    sandbox.write("—Draft.txt", "words");
    let run = sandbox.sprag("explain —json —Draft.txt").succeeds();
    assert_eq!(run.json()["splits"], json!([["—Draft.txt", 0, 5]]));
}

#[test]
fn an_empty_value_does_not_swallow_the_next_word() {
    let separator = "mapreduce.output.textoutputformat.separator";
    let line = format!("conf --json -D {separator}= {separator} -D {REDUCES}= {REDUCES}");
    let shown = Sandbox::new().sprag(&line).succeeds().json();
    assert_eq!([&shown[separator]["value"], &shown[REDUCES]["value"]], ["", ""]);
}

#[test]
fn bad_usage_exits_2_with_the_way_out() {
    let sandbox = Sandbox::new();
    sandbox.sprag("conf -jsno").refuses("--json");
    sandbox.sprag("cnof").refuses("conf");
    sandbox.sprag("conf --tables hadop").refuses("hadoop");
    sandbox.sprag("conf -fs hdfs://namenode").refuses("file:///");
    sandbox.sprag("explain --maps 1 --maps 2 --input-bytes 1").refuses("multiple times");
    sandbox.sprag("").refuses("Usage");
}

#[test]
fn every_subcommand_has_examples_in_its_help_and_is_completed() {
    let sandbox = Sandbox::new();
    let help = sandbox.sprag("-help").succeeds().stdout;
    let completions = sandbox.sprag("completions bash").succeeds().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names: Vec<_> = listed
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert!(names.contains(&"conf"), "{help}");
    for name in names {
        let help = sandbox.run([name, "--help"]).succeeds().stdout;
        let examples = help.split_once("Example").unwrap_or_else(|| panic!("{help}")).1;
        assert!(examples.contains(&format!("sprag {name}")), "{help}");
        assert!(completions.contains(&format!("sprag,{name})")), "{name}");
    }
}

#[test]
fn output_into_a_closed_pipe_ends_quietly() {
    let lines = [
        "conf",
        "conf --json",
        "completions zsh",
        "--help",
        "table job",
        "explain in",
        "replay scenario.txt",
        "check --maps 1 --reduces 0 --faults 0",
        "wordcount in out --trace /dev/fd/1",
        "streaming -input in -output out -mapper cat",
    ];
    for line in lines {
        let sandbox = Sandbox::with_small_input();
        sandbox.write("scenario.txt", "scenario empty\nmaps 0\nreduces 0\n");
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(line.split(' ')).stdout(writer).output();
        let log = Run::from(output.unwrap()).succeeds().stderr;
        assert!(!log.contains("error:") && !log.contains("pipe"), "{line}: {log}");
    }
}

#[test]
fn settings_for_a_command_that_reads_none_are_warned_of() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.sprag("table job").succeeds().stderr, "");
    for line in ["table job -D a=b", "table job -conf gone.xml", "completions bash -D a=b"] {
        sandbox.sprag(line).succeeds().says("have no effect");
    }
}

#[test]
fn an_escape_in_a_separator_is_warned_of() {
    let conf = |definition| Sandbox::new().run(["conf", "-D", definition]).succeeds();
    conf(r"stream.map.output.field.separator=\t").says(r"write $'\t'");
    conf(r"textinputformat.record.delimiter=\n\n").says("a real backslash");
    assert_eq!(conf(r"stream.map.output.field.separator=\").stderr, "");
}

#[test]
#[cfg(target_os = "linux")]
fn output_onto_a_full_disk_is_an_error() {
    let full = File::options().write(true).open("/dev/full").unwrap();
    let output = Sandbox::new().command(["conf"]).stdout(full).output();
    Run::from(output.unwrap()).exits(1).says("cannot write to standard output");
}
