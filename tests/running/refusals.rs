//! Bad input exits with status 2, names its cause and writes nothing.

use crate::common::Sandbox;

#[track_caller]
fn assert_refused(arguments: &str, cause: &str) {
    let sandbox = Sandbox::with_small_input();
    sandbox.write("taken/mine", "keep");
    sandbox.sprag(&format!("wordcount --trace trace {arguments}")).refuses(cause);
    assert_eq!(sandbox.list("."), ["in", "taken"]);
    assert_eq!(sandbox.list("taken"), ["mine"]);
}

#[test]
fn a_missing_input() {
    assert_refused("in absent out", "the input absent does not exist");
}

#[test]
fn an_output_that_exists() {
    assert_refused("in taken", "the output taken already exists");
    assert_refused("in taken/mine", "the output taken/mine already exists");
}

#[test]
fn an_output_that_cannot_be() {
    assert_refused("in taken/mine/out", "cannot create the output taken/mine/out");
    assert_refused("in hdfs://host/out", "hdfs://host/out is not on a file system of this machine");
}

#[test]
fn a_bad_number() {
    assert_refused("in out -D mapreduce.job.reduces=two", r#"reduces is "two" (command line)"#);
    assert_refused("in out -D mapreduce.job.reduces=2000000000", "the limit is 1000000");
}

#[test]
fn yarn_with_the_way_out() {
    assert_refused("in out -D mapreduce.framework.name=yarn", "mapreduce.framework.name=local");
}

#[test]
fn a_trace_that_cannot_be_written() {
    let sandbox = Sandbox::with_small_input();
    sandbox.sprag("wordcount in out --trace no/trace").refuses("cannot write the trace no/trace");
    assert_eq!(sandbox.list("."), ["in"]);
}

#[test]
fn a_trace_that_would_replace_anything_but_a_trace() {
    let sandbox = Sandbox::with_small_input();
    let input = sandbox.read("in/a.txt");
    sandbox.sprag("wordcount --trace in/a.txt in/b.txt out").refuses("exists and is no trace");
    assert_eq!(sandbox.read("in/a.txt"), input);
    for output in ["first", "second"] {
        sandbox.sprag(&format!("wordcount --trace trace in {output}")).succeeds();
    }
}

#[test]
fn jars_and_archives_with_the_way_out() {
    assert_refused("-libjars a.jar in out", "sprag runs no Java");
    assert_refused("-archives a.zip in out", "-files the folder");
}
