//! Input and output files: names, compression, and what is refused.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use crate::common::Sandbox;

const CODECS: &str = "org.apache.hadoop.io.compress";

fn small_input_counts() -> String {
    let sandbox = Sandbox::with_small_input();
    sandbox.sprag("wordcount in out").succeeds();
    sandbox.read("out/part-r-00000")
}

#[test]
fn map_output_can_be_compressed_in_both_modes() {
    let expected = small_input_counts();
    for codec in ["SnappyCodec", "DefaultCodec", "DeflateCodec", "GzipCodec"] {
        for is_uber in [false, true] {
            let sandbox = Sandbox::with_small_input();
            let run = sandbox.sprag(&format!(
                "wordcount in out --json -D mapreduce.job.ubertask.enable={is_uber} \
                 -D mapreduce.map.output.compress=true \
                 -D mapreduce.map.output.compress.codec={CODECS}.{codec}"
            ));
            assert_eq!(run.succeeds().json()["uber"], is_uber);
            assert_eq!(sandbox.read("out/part-r-00000"), expected);
        }
    }
}

#[test]
fn compressed_output_is_the_next_jobs_input() {
    let expected = small_input_counts();
    for (codec, extension) in [("Gzip", "gz"), ("Default", "deflate"), ("BZip2", "bz2")] {
        let sandbox = Sandbox::with_small_input();
        let run = sandbox.sprag(&format!(
            "wordcount in packed -D mapreduce.output.fileoutputformat.compress=true \
             -D mapreduce.output.fileoutputformat.compress.codec={CODECS}.{codec}Codec"
        ));
        run.succeeds();
        assert_eq!(sandbox.list("packed"), ["_SUCCESS", &format!("part-r-00000.{extension}")]);
        sandbox.sprag("streaming -input packed -output out -mapper cat").succeeds();
        assert_eq!(sandbox.read("out/part-00000"), expected);
    }
}

#[test]
fn a_setting_that_cannot_work_is_refused_before_the_job_starts() {
    let sandbox = Sandbox::with_small_input();
    let refused = |options: &str, cause| {
        sandbox.sprag(&format!("wordcount in out {options}")).refuses(cause);
    };
    refused(
        "-D mapreduce.map.output.compress=true -D mapreduce.map.output.compress.codec=Lz4Codec",
        "use one of these codecs: snappy, deflate",
    );
    refused("-D mapreduce.task.io.sort.mb=4096", "from 1 to 2047");
    refused("-D mapreduce.job.output.key.comparator.class=Mine", "only a streaming job");
    assert_eq!(sandbox.list("."), ["in"]);
}

#[test]
fn a_format_that_is_not_read_is_refused_by_name() {
    let files: [(&str, &[u8], &str); 8] = [
        ("a.snappy", b"", "Snappy"),
        ("a.ZST", b"", "Zstandard"),
        ("a.lz4", b"", "LZ4"),
        ("a.txt", b"\xfd7zXZ\0\0", "xz"),
        ("a.zip", b"PK\x03\x04\x14\0", "zip"),
        ("a.bzip2", b"BZh91AY&SY", "bzip2 data; give it a name that ends in .bz2"),
        ("part-0", b"SEQ\x06\x19org", "SequenceFile"),
        ("a.txt", b"\xfe\xff\0a", "UTF-16"),
    ];
    for (name, start, format) in files {
        let sandbox = Sandbox::new();
        sandbox.write(name, start);
        sandbox.run(["wordcount", name, "out"]).refuses(format).says(name);
        assert_eq!(sandbox.list("."), [name]);
    }
}

#[test]
fn a_file_whose_name_is_not_utf8_is_found_by_a_glob_and_read_in_a_container() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.root().join(OsStr::from_bytes(b"caf\xe9.txt")), "a a\n").unwrap();
    sandbox.sprag("wordcount *.txt out").succeeds();
    assert_eq!(sandbox.read("out/part-r-00000"), "a\t2\n");
}

#[test]
fn braces_may_nest_and_hold_folders() {
    let sandbox = Sandbox::new();
    for name in ["2026/12/a", "2027/01/b", "2027/02/c", "2027/03/d", "日志"] {
        sandbox.write(name, name);
    }
    sandbox.sprag("wordcount {2026/12,2027/{01,02,09}} ?? out").succeeds();
    let expected = "2026/12/a\t1\n2027/01/b\t1\n2027/02/c\t1\n日志\t1\n";
    assert_eq!(sandbox.read("out/part-r-00000"), expected);
}

#[test]
fn links_are_followed_and_bad_ones_are_named() {
    let sandbox = Sandbox::with_small_input();
    symlink("nowhere", sandbox.path("in/.#a.txt")).unwrap();
    symlink("in", sandbox.path("linked")).unwrap();
    sandbox.sprag("wordcount linked out").succeeds();
    assert_eq!(sandbox.read("out/part-r-00000"), small_input_counts());

    symlink(".", sandbox.path("in/again")).unwrap();
    let recursive = "wordcount in more -D mapreduce.input.fileinputformat.input.dir.recursive=true";
    sandbox.sprag(recursive).refuses("in/again: it is a link to a folder that contains it");
    fs::remove_file(sandbox.path("in/again")).unwrap();
    symlink("nowhere", sandbox.path("in/broken")).unwrap();
    sandbox.sprag("wordcount in more").refuses("in/broken");
}

#[test]
fn input_that_is_no_local_file_or_is_absurd_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.create("huge").set_len(1 << 30).unwrap();
    sandbox.sprag("wordcount hdfs://name/logs out").refuses("not on a file system of this machine");
    sandbox.sprag("wordcount /dev/null out").refuses("a pipe or a device");
    sandbox.sprag(&format!("wordcount {} out", "{a,b}".repeat(40))).refuses("alternatives");
    let tiny_splits = "wordcount huge out -D mapreduce.input.fileinputformat.split.maxsize=1";
    sandbox.sprag(tiny_splits).refuses("splits of 1 bytes");
}

#[test]
fn options_may_stand_between_the_paths_and_the_output_is_required() {
    let sandbox = Sandbox::with_small_input();
    sandbox.sprag("wordcount in").refuses("give an input, and then an output folder");
    sandbox.sprag("wordcount in/a.txt --json in/b.txt -D mapreduce.job.reduces=1 out").succeeds();
    assert_eq!(sandbox.read("out/part-r-00000"), small_input_counts());
}
