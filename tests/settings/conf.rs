//! What `sprag conf` shows, and Hadoop's defaults and old names.

use std::fs;

use serde_json::json;

use crate::common::{Run, Sandbox, repository};

fn file(pairs: &[(&str, &str)]) -> String {
    let property = |(name, value): &(&str, &str)| {
        format!("<property><name>{name}</name><value>{value}</value></property>\n")
    };
    format!("<configuration>\n{}</configuration>", pairs.iter().map(property).collect::<String>())
}

/// The rows of a recorded table, without its header.
fn recorded(name: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(repository("tests/data/answers").join(name)).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(String::from).collect()).collect()
}

#[test]
fn each_value_is_shown_with_its_source() {
    let sandbox = Sandbox::new();
    sandbox.write("etc/mapred-site.xml", file(&[("a", "site"), ("b", "site"), ("c", "site")]));
    sandbox.write("job.xml", file(&[("b", "job"), ("c", "job")]));
    let line = "conf --json -D c=${a} -conf job.xml a b c d mapreduce.job.reduces";
    let output = sandbox.command(line.split(' ')).env("HADOOP_CONF_DIR", "etc").output();
    let expected = json!({
        "a": {"value": "site", "source": "etc/mapred-site.xml:2"},
        "b": {"value": "job", "source": "job.xml:2"},
        "c": {"value": "site", "source": "command line"},
        "d": {"value": null, "source": null},
        "mapreduce.job.reduces": {"value": "1", "source": "default"},
    });
    assert_eq!(Run::from(output.unwrap()).succeeds().json(), expected);
}

#[test]
fn a_named_key_is_described() {
    let run =
        Sandbox::new().sprag("conf -D mapred.child.java.opts=-Xmx2g mapred.job.map.memory.mb");
    let expected = "\
mapred.job.map.memory.mb  -1  default
    An old name of mapreduce.map.memory.mb.
    Megabytes for each map; -1 derives them from the heap size, or else gives 1024.
    A container gets 2560 MB, from -Xmx in mapred.child.java.opts over mapreduce.job.heap.memory-mb.ratio.
";
    assert_eq!(run.succeeds().stdout, expected);
}

#[test]
fn the_full_list_has_one_line_for_each_key() {
    let sandbox = Sandbox::new();
    let text = sandbox.run(["conf", "-D", "mine=a\nb"]).succeeds().stdout;
    let json = sandbox.run(["conf", "-D", "mine=a\nb", "--json"]).succeeds().json();
    assert_eq!(text.lines().count(), json.as_object().unwrap().len());
    assert!(text.contains(r#""a\nb""#) && text.contains("only passed on to tasks"), "{text}");
}

#[test]
fn a_bad_value_is_shown_by_conf_and_refused_by_other_commands() {
    let sandbox = Sandbox::new();
    sandbox.write("a.xml", file(&[("k", "v"), ("mapreduce.map.speculative", "ture")]));
    let message = r#"mapreduce.map.speculative is "ture" (a.xml:3): expected true or false"#;
    assert!(sandbox.sprag("conf -conf a.xml").succeeds().says(message).stdout.contains("ture"));
    sandbox.sprag("explain -conf a.xml --maps 1 --input-bytes 1").refuses(message);
}

#[test]
fn a_near_miss_is_refused_in_an_option_and_warned_of_in_a_file() {
    let sandbox = Sandbox::new();
    let advice = "there is no key mapreduce.job.reducers; did you mean mapreduce.job.reduces?";
    sandbox.sprag("conf -D mapreduce.job.reducers=2").refuses(advice);
    sandbox.write("a.xml", file(&[("mapreduce.job.reducers", "2")]));
    sandbox.sprag("conf -conf a.xml").succeeds().says(&format!("warning: a.xml:2: {advice}"));
}

#[test]
fn hadoops_keys_pass_through_however_like_ours_they_are() {
    for key in ["mapreduce.job.tags", "yarn.scheduler.maximum-allocation-mb", "mapred.job.id"] {
        let run = Sandbox::new().sprag(&format!("conf --json -D {key}=8192 {key}")).succeeds();
        assert_eq!(run.json()[key]["value"], "8192");
        assert_eq!(run.stderr, "");
    }
}

#[test]
fn a_conf_dir_that_does_not_exist_is_warned_of() {
    let output = Sandbox::new().command(["conf"]).env("HADOOP_CONF_DIR", "gone").output();
    Run::from(output.unwrap()).succeeds().says("HADOOP_CONF_DIR is gone");
}

#[test]
fn an_include_loop_under_another_name_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("d/a.xml", "<configuration><include href='../d/a.xml'/></configuration>");
    sandbox.sprag("conf -conf d/a.xml").refuses("includes itself");
}

#[test]
fn a_huge_file_is_refused_without_being_read_whole() {
    let sandbox = Sandbox::new();
    sandbox.create("huge.xml").set_len(100 << 30).unwrap();
    sandbox.sprag("conf -conf huge.xml").refuses("huge.xml: settings files are limited to");
}

#[test]
fn defaults_are_those_of_hadoop_3_5() {
    let shown = Sandbox::new().sprag("conf --json").succeeds().json();
    for row in recorded("defaults.tsv") {
        assert_eq!(shown[&row[0]]["value"].as_str().unwrap_or("(none)"), row[2], "{}", row[0]);
    }
}

#[test]
fn every_old_name_sets_its_current_one() {
    let renames = recorded("deprecated.tsv");
    let words = renames.iter().flat_map(|row| [format!("-D{}={}", row[0], row[1]), row[1].clone()]);
    let shown = Sandbox::new().run(["conf".into(), "--json".into()].into_iter().chain(words));
    let shown = shown.succeeds().json();
    for row in &renames {
        assert_eq!(shown[&row[1]]["value"], row[1]);
    }
}
