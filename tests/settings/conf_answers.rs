//! `sprag conf` against the values recorded from Hadoop's `GenericOptionsParser` and `JobConf`.

use serde_json::Value;
use sprag_job::settings::{Settings, keys};

use crate::common::{Case, Run, Sandbox, cases, content, for_each_case};
use Ours::{Gives, Refuses, Warns};

/// What we do where Hadoop fails on what was plainly meant, or loses it in silence.
enum Ours {
    /// The value of each key that the case reads, as text.
    Gives(&'static [&'static str]),
    /// Exit status 2, with this in the message.
    Refuses(&'static str),
    /// Hadoop's values, with this in a warning.
    Warns(&'static str),
}

const DIFFERENCES: &[(&str, Ours)] = &[
    // Options.
    ("cv005", Gives(&["3"])),
    ("cv006", Gives(&["30", "true"])),
    ("cv008", Gives(&["3", "3"])),
    ("cv009", Gives(&["3"])),
    ("cv010", Refuses("expected KEY=VALUE")),
    ("cv011", Refuses("expected KEY=VALUE")),
    ("cv012", Gives(&["3"])),
    ("cv013", Gives(&["1", "3"])),
    ("cv014", Gives(&["3"])),
    ("cv015", Refuses("unexpected argument '--verbose'")),
    ("cv016", Refuses("unexpected argument '-d'")),
    ("cv017", Gives(&["3"])),
    ("cv026", Warns("name is empty")),
    ("cv030", Refuses("write -D before it")),
    ("cv031", Refuses("mapreduce.job.reduces needs a -D of its own")),
    ("cv032", Refuses("did you mean mapreduce.job.ubertask.enable?")),
    ("cv033", Refuses("did you mean mapreduce.job.reduces?")),
    ("cv038", Refuses("none.xml: cannot read")),
    ("cv039", Gives(&["5"])),
    // Layers.
    ("cv046", Gives(&["3"])),
    ("cv048", Gives(&["3"])),
    ("cv049", Gives(&["3"])),
    ("cv052", Warns("-D overrides mapreduce.job.reduces, which is final at a.xml:1")),
    ("cv054", Warns("ignoring this value of k")),
    ("cv101", Gives(&["3", "3"])),
    // References.
    ("cv060", Gives(&["${nope}/3"])),
    ("cv074", Gives(&["4"])),
    ("cv079", Gives(&["33333333333333333333"])),
    ("cv080", Gives(&["333333333333333333333"])),
    ("cv081", Gives(&["x"])),
    ("cv096", Warns("${env.JOB_N}")),
    // XML.
    ("cv173", Warns("an empty <value> does not clear mapreduce.job.reduces")),
    ("cv176", Refuses("a.xml:1: this <property> has a value but no <name>")),
    ("cv177", Warns("name is empty")),
    ("cv179", Refuses("a second <name> in one <property>")),
    ("cv180", Refuses("in <configuration>; it must be in a <property>")),
    ("cv181", Refuses("in <proprety>")),
    ("cv182", Refuses("no <vaule>; did you mean <value>?")),
    ("cv183", Refuses("in <propety>")),
    ("cv184", Refuses("a second <property>")),
    ("cv189", Gives(&["3"])),
    ("cv214", Gives(&[])),
    ("cv215", Gives(&[])),
    ("cv219", Gives(&[])),
    ("cv224", Gives(&["3"])),
    ("cv225", Gives(&["3"])),
    ("cv239", Gives(&[])),
];

/// Cases whose text is Hadoop's, and reads differently as a typed value. `None` is an error.
const TYPED_DIFFERENCES: &[(&str, Option<f64>)] = &[
    // A flag that is neither true nor false, which Hadoop takes as not set.
    ("cv116", None),
    ("cv117", None),
    ("cv118", None),
    ("cv120", None),
    ("cv121", None),
    // Sizes that Hadoop fails on.
    ("cv148", Some(134_217_728.0)),
    ("cv149", Some(134_217_728.0)),
    ("cv150", Some(1_610_612_736.0)),
    ("cv153", Some(16.0)),
    ("cv155", Some(134_217_728.0)),
    ("cv156", Some(134_217_728.0)),
    ("cv158", Some(134_217_728.0)),
    ("cv159", Some(128.0)),
    ("cv160", Some(134_217_728.0)),
    // NaN, which makes every comparison false.
    ("cv168", None),
];

/// What our message must say where Hadoop fails too.
const CAUSES: &[(&str, &str)] = &[
    ("cv019", "a value is required for '-D"),
    ("cv020", "a value is required for '-D"),
    ("cv021", "a value is required for '--conf"),
    ("cv040", "etc: cannot read"),
    ("cv065", "loop (b -> k -> b)"),
    ("cv066", "loop (b -> k -> b)"),
    ("cv067", "loop (b -> c -> b)"),
    ("cv193", "a.xml:1: malformed XML: comment"),
    ("cv198", "write & as &amp;"),
    ("cv199", "nbsp"),
    ("cv205", "move the rest of the file into the first <configuration>"),
    ("cv206", "move the rest of the file into the first <configuration>"),
    ("cv207", "never closed"),
    ("cv208", "expected 'value' tag, not 'name'"),
    ("cv209", "a.xml:1: expected XML"),
    ("cv211", "a.xml:1: expected XML"),
    ("cv221", "a.xml:1: this is not UTF-8 text"),
    ("cv230", "cannot find the included file none.xml"),
    ("cv234", "xmlns:xi="),
    ("cv236", "a.xml includes itself"),
];

fn listed<T>(list: &'static [(&str, T)], case: &Case) -> Option<&'static T> {
    list.iter().find(|(id, _)| *id == case.id()).map(|(_, entry)| entry)
}

fn reads(case: &Case) -> &[Value] {
    case["get"].as_array().map_or(&[], Vec::as_slice)
}

fn key(read: &Value) -> &str {
    read["key"].as_str().unwrap()
}

/// The words that Hadoop leaves for the job become keys here, which shows that we leave them too.
fn conf(case: &Case, keys: &[&str]) -> Run {
    let sandbox = Sandbox::with_files(&case["files"]);
    let mut command = sandbox.command([&["conf", "--json"], keys, &case.words("argv")].concat());
    command.env_clear().envs(case.pairs("env"));
    for (name, file) in case["site"].as_object().into_iter().flatten() {
        sandbox.write(&format!("site/{name}"), content(file));
        command.env("HADOOP_CONF_DIR", "site");
    }
    command.output().unwrap().into()
}

#[test]
fn values_are_hadoops() {
    for_each_case("conf", |case| {
        let keys: Vec<_> = reads(case).iter().map(key).collect();
        let run = conf(case, &keys);
        match (listed(DIFFERENCES, case), listed(CAUSES, case)) {
            (Some(Refuses(cause)), _) | (None, Some(cause)) => drop(run.refuses(cause)),
            (Some(Gives(values)), _) => {
                let shown = run.succeeds().json();
                assert_eq!(Vec::from_iter(keys.iter().map(|&key| &shown[key]["value"])), *values);
            }
            (Some(Warns(warning)), _) => assert_as_recorded(case, run.says(warning)),
            (None, None) => {
                assert_eq!(run.stderr.contains("ignoring"), case["warns"] == "final", "{run:?}");
                assert_as_recorded(case, run);
            }
        }
    });
}

fn assert_as_recorded(case: &Case, run: Run) {
    assert!(case["error"].is_null() && case["usage_error"].is_null());
    let run = run.succeeds();
    let shown = run.json();
    for word in case.words("remaining") {
        assert!(shown.get(word).is_some(), "{word} was swallowed");
    }
    for read in reads(case) {
        let text = &shown[key(read)]["value"];
        match (read["as"].as_str().unwrap(), text.as_str()) {
            ("string", _) | (_, None) => assert_eq!(Some(text), read.get("value")),
            // We read no key as a list, so a list reaches the tasks as it was written.
            ("list", Some(text)) => assert_eq!(case.words("argv")[1], format!("k={text}")),
            (kind, Some(text)) => {
                let expected = listed(TYPED_DIFFERENCES, case).copied().unwrap_or(recorded(read));
                assert_eq!(typed(kind, key(read), text), expected, "{text:?} as {kind}");
            }
        }
    }
}

/// Hadoop's typed value as a number. A flag that is not set is false in the key that we try.
fn recorded(read: &Value) -> Option<f64> {
    match read.get("value")? {
        Value::String(float) => Some(float.parse::<f32>().unwrap().into()),
        Value::Number(number) => number.as_f64(),
        flag => Some(u8::from(flag == true).into()),
    }
}

/// Reads `text` through one of our keys of the same type.
fn typed(kind: &str, name: &str, text: &str) -> Option<f64> {
    fn read<T>(key: &sprag_job::settings::Key<T>, text: &str) -> Option<T> {
        Settings::from_iter([(key.name(), text)]).get(key).ok()
    }
    match kind {
        "int" => read(&keys::UBER_MAX_MAPS, text).map(f64::from),
        "bool" => read(&keys::UBER_ENABLE, text).map(|flag| u8::from(flag).into()),
        "float" => read(&keys::REDUCE_SLOW_START, text).map(f64::from),
        "own" if name.ends_with(".mb") => read(&keys::MAP_MEMORY_MB, text).map(f64::from),
        _ => read(&keys::SPLIT_MIN_SIZE, text).map(|bytes| bytes as f64),
    }
}

#[test]
fn every_trap_is_listed_and_every_refusal_has_grounds() {
    for case in cases("conf") {
        let differs =
            listed(DIFFERENCES, &case).is_some() || listed(TYPED_DIFFERENCES, &case).is_some();
        let is_trap = case["trap"].is_string();
        let fails = case["error"].is_string()
            || case["usage_error"] == true
            || reads(&case).iter().any(|read| read["error"].is_string());
        assert!(differs || !is_trap, "{} is a trap that we fall into", case.id());
        assert!(fails || listed(CAUSES, &case).is_none(), "{} works in Hadoop", case.id());
        if let Some(Gives(_) | Refuses(_)) = listed(DIFFERENCES, &case) {
            assert!(is_trap || fails, "{} should have Hadoop's answer", case.id());
        }
    }
}

#[test]
fn files_that_hadoop_cannot_load_give_what_was_meant() {
    let meant = [
        ("cv214", "k", "中é"),
        ("cv215", "k", "中é"),
        ("cv219", "k", "中é"),
        ("cv239", "mapreduce.job.reduces", "8"),
    ];
    let cases = cases("conf");
    for (id, key, value) in meant {
        let case = cases.iter().find(|case| case.id() == id).unwrap();
        assert_eq!(conf(case, &[key]).succeeds().json()[key]["value"], value);
    }
}
