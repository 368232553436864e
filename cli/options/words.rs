//! Rewrites a command line from Hadoop's style into the one that clap reads.

use std::ffi::OsString;
use std::iter::Peekable;

use clap::Command;
use sprag_job::settings::declaration;

/// Word processors and web pages turn `-` into these.
const DASHES: [char; 4] = ['-', '–', '—', '−'];

/// Gives long options two dashes, joins `-D key = value`, and puts the subcommand first.
///
/// Clap would let the `-D`s after a subcommand replace those before it, instead of adding to them.
pub fn normalize(root: &mut Command, words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    root.build();
    let root = &*root;
    let mut subcommand = None;
    let mut words = words.peekable();
    let mut normal = Vec::from_iter(words.next());

    while let Some(word) = words.next() {
        let command = subcommand.unwrap_or(root);
        let text = word.to_str().unwrap_or_default();
        // A file's name may start with a long dash too.
        let may_be_option = text.starts_with('-') || is_known_option(command, &word);
        if text == "--" {
            normal.push(word);
            normal.extend(words.by_ref());
        } else if may_be_option && let Some(option) = option(text) {
            normal.extend(rewrite(command, option, &mut words));
        } else if let (None, Some(found)) = (subcommand, root.find_subcommand(&word)) {
            subcommand = Some(found);
            normal.insert(1, word);
        } else {
            normal.push(word);
        }
    }
    normal
}

/// An option without its dashes. `-` and `-1` are not options.
fn option(word: &str) -> Option<&str> {
    let option = word.trim_start_matches(DASHES);
    (option != word && option.starts_with(|first: char| first.is_ascii_alphabetic()))
        .then_some(option)
}

/// One option as clap reads it, with the following word if that is its value.
fn rewrite(
    command: &Command,
    option: &str,
    words: &mut Peekable<impl Iterator<Item = OsString>>,
) -> Vec<OsString> {
    if let Some(attached) = attached_definition(option) {
        let definition = definition(command, attached, words);
        return vec![definition.map_or("-D".to_owned(), |text| format!("-D={text}")).into()];
    }
    let name = option.split('=').next().unwrap_or(option);
    let dashes = if name.len() == 1 { "-" } else { "--" };
    let takes_value = name == option && long(command, name).is_some_and(takes_value);
    let value = words.next_if(|word| takes_value && !is_known_option(command, word));
    [format!("{dashes}{option}").into()].into_iter().chain(value).collect()
}

/// What follows `D`, or `jobconf` as old streaming scripts call it, in the same word.
fn attached_definition(option: &str) -> Option<&str> {
    let attached = option.strip_prefix('D').or_else(|| option.strip_prefix("jobconf"))?;
    Some(attached.strip_prefix('=').unwrap_or(attached))
}

/// Joins the words of one definition, wherever the spaces around its `=` fell.
fn definition(
    command: &Command,
    attached: &str,
    words: &mut Peekable<impl Iterator<Item = OsString>>,
) -> Option<String> {
    let mut take = |wanted: &dyn Fn(&str) -> bool| {
        let fits =
            |word: &OsString| !is_known_option(command, word) && word.to_str().is_some_and(wanted);
        words.next_if(fits)?.into_string().ok()
    };
    let first = if attached.is_empty() { take(&|_| true)? } else { attached.to_owned() };

    let rest = match first.split_once('=') {
        None => match take(&|word| word.starts_with('=')) {
            Some(equals) if equals == "=" => Some(equals + &take(&|_| true).unwrap_or_default()),
            rest => rest,
        },
        // After `key=` comes a path, unless the key wants a number or a flag and this is one.
        Some((name, "")) => declaration(name.trim())
            .filter(|key| !key.accepts("any text"))
            .and_then(|key| take(&|word| key.accepts(word))),
        Some(_) => None,
    };
    Some(first + &rest.unwrap_or_default())
}

fn is_known_option(command: &Command, word: &OsString) -> bool {
    word == "--"
        || word.to_str().and_then(option).is_some_and(|option| {
            let name = option.split('=').next().unwrap_or(option);
            let defines =
                attached_definition(option).is_some_and(|it| it.is_empty() || it.contains('='));
            defines || long(command, name).is_some()
        })
}

fn long<'a>(command: &'a Command, name: &str) -> Option<&'a clap::Arg> {
    command.get_arguments().find(|arg| {
        arg.get_long() == Some(name) || arg.get_all_aliases().is_some_and(|all| all.contains(&name))
    })
}

fn takes_value(arg: &clap::Arg) -> bool {
    arg.get_action().takes_values()
}
