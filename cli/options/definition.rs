//! The `key=value` of a `-D`.

use std::str::FromStr;

use sprag_job::settings::{Settings, declaration, near_miss};

use crate::print;

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub value: String,
}

impl Definition {
    /// `${HOME}` names a key, and stays as written if there is none; the variable is `${env.HOME}`.
    pub fn warn_of_bare_variables(&self, settings: &Settings) {
        let Ok(Some(value)) = settings.text(&self.name) else { return };
        let unresolved = value.split("${").skip(1).filter_map(|rest| rest.split_once('}'));
        for (variable, _) in unresolved.filter(|(name, _)| std::env::var_os(name).is_some()) {
            print::warning(format_args!(
                "${{{variable}}} in {} stays as written; the environment variable is \
                 ${{env.{variable}}}",
                self.name
            ));
        }
    }
}

impl FromStr for Definition {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        // Scripts that quote twice deliver the quotes, and Hadoop drops them.
        let word = word.strip_prefix('"').and_then(|word| word.strip_suffix('"')).unwrap_or(word);
        let Some((name, value)) = word.split_once('=') else {
            return Err("expected KEY=VALUE, as in -D mapreduce.job.reduces=3".to_owned());
        };
        let name = name.trim();
        if let Some(known) = near_miss(name) {
            return Err(format!("there is no key {name}; did you mean {known}?"));
        }
        if let Some(second) = second_key(value) {
            return Err(format!("{second} needs a -D of its own"));
        }
        Ok(Self { name: name.to_owned(), value: value.to_owned() })
    }
}

/// Finds the second key in `a=1,b=2`. Only ours count, since a value may be a list of pairs.
fn second_key(value: &str) -> Option<&str> {
    let pairs = value.split(',').skip(1).filter_map(|part| part.split_once('='));
    pairs.map(|(name, _)| name.trim()).find(|name| declaration(name).is_some())
}
