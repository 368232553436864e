//! What `sprag explain` shows.

use crate::common::Sandbox;

const MAX_SIZE: &str = "mapreduce.input.fileinputformat.split.maxsize";

#[test]
fn splits_come_first_and_then_each_condition() {
    let run = Sandbox::with_small_input().sprag(&format!("explain in -D {MAX_SIZE} = 60"));
    let expected = "\
Map  File      Offset  Length
m0   in/b.txt  0       60
m1   in/b.txt  60      60
m2   in/a.txt  0       57

Split size: 60 bytes, decided by mapreduce.input.fileinputformat.split.maxsize.

Condition    Value  Limit     Holds
enabled      false  true      no     needs -D mapreduce.job.ubertask.enable=true
maps         3      9         yes
reduces      1      1         yes
input bytes  177    33554432  yes
task cores   1      1         yes
task MB      -1     1536      yes
chain job    false  false     yes

Not uberizing job_1700000000000_0001 because: not enabled;
  A map's container gets 1024 MB, as mapreduce.map.memory.mb gives no size.
  A reduce's container gets 1024 MB, as mapreduce.reduce.memory.mb gives no size.
";
    assert_eq!(run.succeeds().stdout, expected);
}

#[test]
fn the_remedies_together_uberize_the_job() {
    let sandbox = Sandbox::new();
    let mut line = "explain --json --maps 50 --input-bytes 1g -D mapreduce.job.reduces=3 \
                    -D mapreduce.reduce.cpu.vcores=2 -D mapreduce.map.memory.mb=4g"
        .to_owned();
    let before = sandbox.sprag(&line).succeeds().json();
    let conditions = before["conditions"].as_array().unwrap();
    let remedies: Vec<_> = conditions.iter().filter_map(|it| it["remedy"].as_str()).collect();
    assert_eq!(remedies.len(), 6);
    for remedy in remedies {
        assert_eq!(sandbox.sprag(&line).succeeds().json()["uber"], false);
        line += &format!(" -D {remedy}");
    }
    assert_eq!(sandbox.sprag(&line).succeeds().json()["uber"], true);
}

#[test]
fn a_job_needs_an_input_or_a_size_but_not_both() {
    let sandbox = Sandbox::with_small_input();
    sandbox.sprag("explain").refuses("<INPUT>");
    sandbox.sprag("explain --maps 3").refuses("--input-bytes");
    sandbox.sprag("explain in --maps 3 --input-bytes 9").refuses("cannot be used with");
    sandbox.sprag("explain --maps 3 --input-bytes lots").refuses("expected a size");
    sandbox.sprag("explain nowhere").refuses("nowhere does not exist");
}

#[test]
fn a_job_that_is_too_large_to_run_is_refused() {
    let sandbox = Sandbox::with_small_input();
    sandbox.sprag("explain --maps 4000000000 --input-bytes 1").refuses("0..=1000000");
    sandbox.sprag("explain in -D mapreduce.job.reduces=1000000000").refuses("limit is 1000000");
}
