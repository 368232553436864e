//! Declarations, typed values and references.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sprag_job::settings::*;

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn expanded(pairs: impl IntoIterator<Item = (String, String)>) -> Result<String, Problem> {
    Settings::from_iter(pairs).text("k0").map(Option::unwrap).map_err(|error| error.problem)
}

/// `k0` refers `width` times to `k1`, and so on down to `last`.
fn tower(height: usize, width: usize, last: &str) -> impl Iterator<Item = (String, String)> {
    let level = move |at| (format!("k{at}"), format!("${{k{}}}", at + 1).repeat(width));
    (0..height).map(level).chain([(format!("k{height}"), last.to_owned())])
}

#[test]
fn each_key_is_declared_once_by_its_current_name_with_a_default_of_its_type() {
    let mut names = HashSet::new();
    for key in declarations() {
        assert!(names.insert(key.name), "{} is declared twice", key.name);
        assert_eq!(current_name(key.name), key.name);
        assert_eq!(Settings::default().check(key.name), Ok(()));
    }
    let settings = Settings::default();
    assert!(settings.names().is_sorted_by(|a, b| a < b), "a default is given twice");
}

#[test]
fn sizes_take_suffixes() {
    let sizes = [
        ("7b", Some(7)),
        (" 2 KiB ", Some(2048)),
        ("0.5g", Some(1 << 29)),
        ("7e", Some(7 << 60)),
        ("0xB", Some(11)),
        ("8e", None),
        ("m", None),
        ("1bb", None),
        ("1é", None),
        ("1.-5k", None),
        ("1.2.3k", None),
    ];
    for (text, bytes) in sizes {
        assert_eq!(parse_bytes(text), bytes, "{text}");
    }
}

#[test]
fn megabytes_are_whole() {
    let read = |text| Settings::from_iter([(keys::SORT_MB.name(), text)]).get(&keys::SORT_MB).ok();
    assert_eq!(["512", "512m", "1.5g", "512k"].map(read), [Some(512), Some(512), Some(1536), None]);
}

#[test]
fn a_setting_beats_the_heap_and_a_kinds_own_heap_beats_the_shared_one() {
    let mut settings = Settings::from_iter([
        ("mapred.child.java.opts", "-Xmx1g -server -Xmx800m"),
        ("mapreduce.reduce.java.opts", "-Xmx1600m"),
    ]);
    assert_eq!(settings.map_memory().unwrap().mb, 1000);
    assert_eq!(settings.reduce_memory().unwrap().mb, 2000);
    settings.set("mapreduce.reduce.memory.mb", 300);
    assert_eq!(settings.reduce_memory().unwrap().mb, 300);
}

#[test]
fn references_may_go_a_hundred_deep() {
    assert_eq!(expanded(tower(100, 1, "end")).as_deref(), Ok("end"));
    assert_eq!(expanded(tower(101, 1, "end")), Err(Problem::TooLarge));
}

#[test]
fn references_that_multiply_are_refused_even_if_they_expand_to_nothing() {
    assert_eq!(expanded(tower(30, 10, "")), Err(Problem::TooLarge));
    assert_eq!(expanded(tower(2, 50, &"x".repeat(1000))), Err(Problem::TooLarge));
}

#[test]
fn only_the_variables_that_are_referred_to_are_kept() {
    let mut settings = Settings::from_iter([("k", "/tmp/${user.name}/${env.RUN}")]);
    settings.bind_environment(|name| Some(name.to_lowercase()));
    settings.set("later", "${env.OTHER}");
    assert_eq!(settings.text("k").unwrap().unwrap(), "/tmp/user/run");
    assert_eq!(settings.text("later").unwrap().unwrap(), "${env.OTHER}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_bad_value_is_an_error_that_names_its_key(text in "[-+. 0-9０-９a-fikmx]{0,24}") {
        for key in declarations() {
            let checked = Settings::from_iter([(key.name, &text)]).check(key.name);
            prop_assert_eq!(checked.is_ok(), key.accepts(&text));
            prop_assert!(checked.err().is_none_or(|error| error.to_string().starts_with(key.name)));
        }
    }

    #[test]
    fn a_key_with_a_typing_slip_is_a_near_miss(key: prop::sample::Index, at: prop::sample::Index, slip in "[QZé]{1,2}") {
        let name = key.get(&Vec::from_iter(declarations())).name;
        let (mut typed, at) = (name.to_owned(), at.index(name.len()));
        typed.replace_range(at..=at, &slip);
        prop_assert!(near_miss(&typed).is_some(), "{}", typed);
    }

    #[test]
    fn a_reference_to_a_plain_value_never_survives(
        values in prop::array::uniform3(r"(\$\{|\}|\$\{k[0-3]\}|k|3|é| ){0,8}"),
    ) {
        let pairs = values.into_iter().chain(["v".to_owned()]).enumerate();
        if let Ok(text) = expanded(pairs.map(|(at, value)| (format!("k{at}"), value))) {
            prop_assert!(!text.contains("${k3}"), "{}", text);
        }
    }
}
