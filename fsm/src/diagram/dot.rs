//! A diagram in Graphviz's language.

use alloc::string::String;
use core::fmt::{Display, Formatter, Result};

use super::Diagram;
use super::arrows::Arrow;
use super::hierarchy::Hierarchy;
use crate::{Lifecycle, Scope, Source, State};

const STYLE: &str = r##"  graph [compound=true, newrank=true, nodesep=0.35, ranksep=0.45, fontname="Helvetica", fontsize=12]
  graph [style="rounded,filled", color="#9aa5b1", fillcolor="#5577aa14", fontcolor="#52606d", labeljust=r, pad=0.2]
  node [shape=box, style="rounded,filled", fillcolor=white, fontname="Helvetica-Bold", fontsize=12]
  edge [arrowsize=0.8, fontname="Helvetica", fontsize=10]
  start [shape=point, width=0.15, fillcolor=black]"##;

pub struct Dot<'a, L: Lifecycle> {
    pub diagram: Diagram<'a, L>,
    pub hierarchy: Hierarchy<'a, L::State>,
}

impl<L: Lifecycle> Display for Dot<'_, L> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let (table, arrows) = (self.diagram.table, self.diagram.arrows(&self.hierarchy));
        writeln!(f, "digraph \"{}\" {{\n{STYLE}", escape(table.name()))?;
        for &scope in &self.hierarchy.roots {
            self.scope(f, scope, 2)?;
        }
        if arrows.iter().any(|arrow| arrow.from == Source::Any) {
            writeln!(
                f,
                r#"  any [label="any state", style="rounded,dotted", fontname="Helvetica"]"#
            )?;
        }
        writeln!(f, "  start -> s{}", table.initial().index())?;
        for arrow in &arrows {
            self.arrow(f, arrow)?;
        }
        writeln!(f, "}}")
    }
}

impl<L: Lifecycle> Dot<'_, L> {
    fn scope(&self, f: &mut Formatter<'_>, scope: Scope<L::State>, indent: usize) -> Result {
        write!(f, "{:indent$}", "")?;
        match scope {
            Scope::State(state) => {
                let border =
                    if self.diagram.table.is_final(state) { ", peripheries=2" } else { "" };
                let (name, colour) = (escape(state.name()), colour(state));
                writeln!(f, r#"s{} [label="{name}", color="{colour}"{border}]"#, state.index())
            }
            Scope::Group(name) => {
                let number = self.hierarchy.get_group_index(name);
                writeln!(f, "subgraph cluster_{number} {{ label=\"{}\"", escape(name))?;
                for &member in self.hierarchy.get_members(name) {
                    self.scope(f, member, indent + 2)?;
                }
                writeln!(f, "{:indent$}}}", "")
            }
        }
    }

    fn arrow(&self, f: &mut Formatter<'_>, arrow: &Arrow<L::State>) -> Result {
        let table = self.diagram.table;
        let to = arrow.to.index();
        match arrow.from {
            // Written backwards, so that the final state is placed below the other.
            Source::State(from) if table.is_final(from) && !table.is_final(arrow.to) => {
                write!(f, "  s{to} -> s{} [dir=back, ", from.index())?;
            }
            // States are mostly declared in the order of a usual life, so that path is kept straight.
            Source::State(from) if from.index() + 1 == to => {
                write!(f, "  s{} -> s{to} [weight=8, ", from.index())?;
            }
            Source::State(from) => write!(f, "  s{} -> s{to} [", from.index())?,
            Source::Any => write!(f, "  any -> s{to} [")?,
            // Graphviz draws from a node, and cuts the arrow off at the box around it.
            Source::Group(name) => {
                let last = self.hierarchy.find_last_state_index(Scope::Group(name));
                let from = last.expect("an empty group has no arrow");
                let number = self.hierarchy.get_group_index(name);
                write!(f, "  s{from} -> s{to} [ltail=cluster_{number}, penwidth=2, ")?;
            }
        }
        if arrow.captions.iter().all(|caption| caption.is_choice) {
            write!(f, "style=dashed, ")?;
        }
        let (colour, label) = (colour(arrow.to), arrow.label(escape).join("\\l "));
        writeln!(f, r#"color="{colour}", fontcolor="{colour}", label=" {label}\l"]"#)
    }
}

/// A state shares its colour with the arrows that lead to it, and with their labels.
fn colour(state: impl State) -> &'static str {
    // No red and no green, which would be read as failure and success.
    const COLOURS: [&str; 6] = ["#1f5fa8", "#a8600a", "#7440a0", "#00727a", "#a03a80", "#4a5560"];
    COLOURS[state.index() % COLOURS.len()]
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n")
}
