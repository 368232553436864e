//! The loader, on files held in memory.

use std::io::ErrorKind;
use std::path::Path;

use proptest::prelude::*;
use sprag_job::settings::*;

use crate::values::seeded;

const CLEAN: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE configuration [<!ENTITY three "3">]>
<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
  <!-- é -->
  <property>
    <name>mapreduce.job.reduces</name>
    <value>&three;</value>
    <final>true</final>
  </property>
  <xi:include href="none.xml"><xi:fallback/></xi:include>
  <property name="k" value="${mapreduce.job.reduces} &lt; é"/>
</configuration>
"#;

/// Loads the first of `files`.
fn load(files: &[(&str, impl AsRef<[u8]>)]) -> Result<Settings, FileError> {
    let mut loader = Loader::new(|path: &Path| {
        let found = files.iter().find(|(name, _)| Path::new(name) == path);
        found.map(|(_, bytes)| bytes.as_ref().to_vec()).ok_or(ErrorKind::NotFound.into())
    });
    loader.load(Path::new(files[0].0))?;
    Ok(loader.finish().0)
}

fn value(settings: Result<Settings, FileError>) -> String {
    settings.unwrap().text("k").unwrap().unwrap()
}

fn problem(text: &str) -> FileProblem {
    load(&[("a.xml", text)]).unwrap_err().problem
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = CLEAN.replace("UTF-8", "ISO-8859-1").chars().map(|c| c as u8).collect();
    let variants: [Vec<u8>; 7] = [
        CLEAN.into(),
        format!("\u{feff}{CLEAN}").into(),
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', " \n\n").into(),
        format!("\n  <!-- licence -->\n{CLEAN}").into(),
        utf16,
        latin1,
    ];
    for bytes in variants {
        assert_eq!(value(load(&[("a.xml", bytes)])), "3 < é");
    }
}

#[test]
fn an_error_in_an_included_file_names_that_file_and_line() {
    let files = [("d/a.xml", "<c><include href='b.xml'/></c>"), ("d/b.xml", "<c>\n\n<a></b></c>")];
    assert!(load(&files).unwrap_err().to_string().starts_with("d/b.xml:3: malformed XML"));
}

#[test]
fn a_nested_include_is_sought_beside_the_outermost_file_and_then_beside_its_own() {
    let files = [
        ("d/a.xml", "<c><include href='e/b.xml'/></c>"),
        ("d/e/b.xml", "<c><include href='c.xml'/></c>"),
        ("d/e/c.xml", "<property name='k' value='inner'/>"),
        ("d/c.xml", "<property name='k' value='outer'/>"),
    ];
    assert_eq!(value(load(&files)), "outer");
    assert_eq!(value(load(&files[..3])), "inner");
    let missing = load(&files[..2]).unwrap_err().to_string();
    assert!(missing.contains("d/c.xml or d/e/c.xml"), "{missing}");
}

#[test]
fn a_file_may_be_included_twice_but_not_in_a_loop() {
    let twice = ("a.xml", "<c><include href='b.xml'/><include href='b.xml'/></c>");
    assert_eq!(value(load(&[twice, ("b.xml", "<property name='k' value='v'/>")])), "v");
    let error = load(&[twice, ("b.xml", "<include href='a.xml'/>")]).unwrap_err();
    assert_eq!(error.to_string(), "b.xml:1: a.xml includes itself; remove this <include>");
}

#[test]
fn includes_that_multiply_are_refused() {
    let mut loader = Loader::new(|path: &Path| {
        let name = path.to_str().unwrap();
        let include =
            format!("<include href='{name}x'/>").repeat(if name.len() < 20 { 9 } else { 0 });
        Ok(format!("<c>{include}</c>").into())
    });
    assert!(matches!(loader.load(Path::new("x")).unwrap_err().problem, FileProblem::TooMuch));
}

#[test]
fn entities_that_multiply_are_refused() {
    let file = |entities: &str, value: &str| {
        format!("<!DOCTYPE c [{entities}]><property name='k'><value>{value}</value></property>")
    };
    let level = |at: u32| format!("<!ENTITY e{at} '{}'>", format!("&e{};", at + 1).repeat(10));
    let nested = (0..9).map(level).collect::<String>() + "<!ENTITY e9 'x'>";
    assert!(matches!(problem(&file(&nested, "&e0;")), FileProblem::Entities));

    let long = format!("<!ENTITY e '{}'>", "x".repeat(100_000));
    assert!(matches!(problem(&file(&long, &"&e;".repeat(100_000))), FileProblem::Entities));
}

#[test]
fn an_external_entity_is_refused_with_the_way_out() {
    let problem = problem("<!DOCTYPE c [<!ENTITY more SYSTEM 'b.xml'>]><c>&more;</c>");
    assert!(problem.to_string().contains("<include href"), "{problem}");
}

#[test]
fn deep_nesting_is_refused() {
    let text = "<c>".repeat(100_000) + &"</c>".repeat(100_000);
    assert!(matches!(problem(&text), FileProblem::TooDeep));
}

#[test]
fn a_final_that_is_no_flag_is_refused() {
    assert!(matches!(problem("<property name='k' final='yes'/>"), FileProblem::NotAFlag(_)));
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for end in 0..CLEAN.trim_end().len() {
        assert!(load(&[("a.xml", &CLEAN.as_bytes()[..end])]).is_err(), "cut at {end}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn a_damaged_file_loads_or_is_refused_with_its_place(
        start in 0..CLEAN.len(),
        length in 0..12_usize,
        insert in prop_oneof![
            prop::collection::vec(any::<u8>(), 0..3),
            r#"(<|>|/|&|;|'|"|\n|é|<value>|</property>|<!--|<!ENTITY ){0,3}"#.prop_map(Vec::from),
        ],
    ) {
        let mut bytes = Vec::from(CLEAN);
        bytes.splice(start..CLEAN.len().min(start + length), insert);
        let lines = bytes.split(|&byte| byte == b'\n').count() as u32;
        match load(&[("a.xml", bytes)]) {
            Ok(settings) => {
                let is_from_the_file = |name: &&str| settings.source(name) != &Source::Default;
                prop_assert!(settings.names().into_iter().filter(is_from_the_file).count() <= 2);
            }
            Err(error) => {
                prop_assert_eq!(&error.path, Path::new("a.xml"));
                prop_assert!(error.line.is_some_and(|line| (1..=lines).contains(&line)), "{}", error);
            }
        }
    }
}
