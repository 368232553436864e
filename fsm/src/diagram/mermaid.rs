//! A diagram as a Mermaid state diagram.

use alloc::format;
use alloc::string::String;
use core::fmt::{Display, Formatter, Result};

use super::Diagram;
use super::hierarchy::Hierarchy;
use crate::{Lifecycle, Scope, Source, State};

pub struct Mermaid<'a, L: Lifecycle> {
    pub diagram: Diagram<'a, L>,
    pub hierarchy: Hierarchy<'a, L::State>,
}

impl<L: Lifecycle> Display for Mermaid<'_, L> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let (table, arrows) = (self.diagram.table, self.diagram.arrows(&self.hierarchy));
        writeln!(f, "stateDiagram-v2")?;
        for &scope in &self.hierarchy.roots {
            self.scope(f, scope, 2)?;
        }
        if arrows.iter().any(|arrow| arrow.from == Source::Any) {
            writeln!(f, "  state \"any state\" as any")?;
        }
        writeln!(f, "  [*] --> s{}", table.initial().index())?;
        for arrow in &arrows {
            match arrow.from {
                Source::State(from) => write!(f, "  s{}", from.index())?,
                Source::Group(name) => write!(f, "  g{}", self.hierarchy.get_group_index(name))?,
                Source::Any => write!(f, "  any")?,
            }
            writeln!(f, " --> s{}: {}", arrow.to.index(), arrow.label(escape).join("<br>"))?;
        }
        let mut finals = table.states().iter().filter(|&&state| table.is_final(state));
        finals.try_for_each(|state| writeln!(f, "  s{} --> [*]", state.index()))
    }
}

impl<L: Lifecycle> Mermaid<'_, L> {
    fn scope(&self, f: &mut Formatter<'_>, scope: Scope<L::State>, indent: usize) -> Result {
        write!(f, "{:indent$}", "")?;
        match scope {
            Scope::State(state) => {
                writeln!(f, "state \"{}\" as s{}", escape(state.name()), state.index())
            }
            Scope::Group(name) => {
                let number = self.hierarchy.get_group_index(name);
                writeln!(f, "state \"{}\" as g{number} {{", escape(name))?;
                for &member in self.hierarchy.get_members(name) {
                    self.scope(f, member, indent + 2)?;
                }
                writeln!(f, "{:indent$}}}", "")
            }
        }
    }
}

/// Writes as an entity code whatever Mermaid could take for syntax or for Markdown.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        // Markdown takes `_` literally only if both of its neighbours are alphanumeric.
        let joins_words = matches!(character, '_' | '-')
            && escaped.ends_with(char::is_alphanumeric)
            && characters.as_str().starts_with(char::is_alphanumeric);
        if character.is_alphanumeric() || joins_words {
            escaped.push(character);
        } else {
            escaped += &format!("#{};", u32::from(character));
        }
    }
    escaped
}
