//! A table as it was written, with its named sets already expanded.

use std::collections::HashSet;
use std::fmt;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Attribute, Expr, Ident, ItemType, LitStr, Member, Path, Type, Visibility};

pub struct Table {
    pub header: Header,
    pub body: Body,
    /// The first thing in the body that could not be parsed.
    pub error: Option<syn::Error>,
}

/// The first line.
pub struct Header {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub data: Type,
    pub form: Form,
}

pub enum Form {
    /// `static NAME: Table<Data>;`
    Static,
    /// `static NAME: Table<Data> = BASE;`
    Derived(Box<Expr>),
    /// `fn name(StateMachineFactory<Data>);`
    Function,
}

#[derive(Default)]
pub struct Body {
    pub types: Vec<ItemType>,
    pub name: Option<LitStr>,
    pub version: Option<Expr>,
    pub initial: Option<Ident>,
    pub finals: Vec<Ident>,
    pub complete: Option<Span>,
    pub allows_unreachable: bool,
    pub deferral: Option<(Member, Expr)>,
    pub groups: Vec<Group>,
    pub attachments: Vec<(Vec<Ident>, Attachment)>,
    pub rows: Vec<Row>,
    pub state_sets: Sets,
    pub event_sets: Sets,
}

/// The named sets of states, or those of events.
#[derive(Default)]
pub struct Sets {
    /// Each set's name and members.
    pub declared: Vec<(Ident, Vec<Ident>)>,
    /// Whether a name may refer to a set that is missing from `declared`.
    pub is_incomplete: bool,
}

pub struct Group {
    pub name: Ident,
    /// Empty for a group that the base table declares.
    pub members: Vec<Ident>,
}

/// What a state or a group does by itself.
pub enum Attachment {
    Entry(Call),
    Exit(Call),
    Timeout { is_periodic: bool, duration: Box<Expr>, event: Ident, payload: TokenStream },
}

pub struct Row {
    pub edit: Edit,
    pub sources: Selection,
    pub events: Selection,
    pub events_span: Span,
    /// The events whose payloads the row binds: all of them, or none.
    pub patterns: Vec<Pattern>,
    pub guard: Option<Guard>,
    pub outcome: Outcome,
    pub hook: Option<Call>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    Add,
    Replace,
    Remove,
}

pub enum Selection {
    Any,
    Named(Vec<Ident>),
}

/// `Event(a, _)` or `Event { a, .. }`
pub struct Pattern {
    pub event: Ident,
    pub fields: proc_macro2::Group,
    pub bindings: Vec<Ident>,
}

pub struct Guard {
    pub is_negated: bool,
    pub call: Call,
}

/// `path`, or `path(arguments)` to pass those in place of the bound payload.
pub struct Call {
    /// Whether it is written `cx.method(..)`.
    pub is_on_context: bool,
    pub path: Path,
    pub arguments: Option<Vec<Expr>>,
}

#[derive(Default)]
pub struct Outcome {
    /// `ignore` or `defer`, which stand alone.
    pub verb: Option<Ident>,
    pub stays: bool,
    pub targets: Vec<Ident>,
    /// The enum to define, from which the hook chooses.
    pub choice: Option<Ident>,
}

impl Header {
    /// Whether the macro sees the whole of the table.
    pub fn stands_alone(&self) -> bool {
        matches!(self.form, Form::Static)
    }
}

impl Row {
    /// The names that the row gives to its event's fields.
    pub fn bindings(&self) -> &[Ident] {
        self.patterns.first().map_or(&[], |pattern| &pattern.bindings)
    }
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_negated { "!" } else { "" }, self.call)
    }
}

impl Body {
    pub fn group(&self, name: &Ident) -> Option<&Group> {
        self.groups.iter().find(|group| group.name == *name)
    }

    /// The group directly around a state or a group.
    pub fn parent(&self, scope: &Ident) -> Option<&Ident> {
        self.groups.iter().find(|group| group.members.contains(scope)).map(|group| &group.name)
    }

    /// Each state that the table names, once, at its first mention as a source or else anywhere.
    pub fn states(&self) -> Vec<&Ident> {
        let sources = self.rows.iter().flat_map(|row| row.sources.names());
        let targets = self.rows.iter().flat_map(|row| &row.outcome.targets);
        let members = self.groups.iter().flat_map(|group| &group.members);
        let attached = self.attachments.iter().flat_map(|(scopes, _)| scopes);
        let in_sets = self.state_sets.declared.iter().flat_map(|(_, members)| members);
        let names = sources.chain(targets).chain(&self.initial).chain(&self.finals);
        let names = names.chain(members).chain(attached).chain(in_sets);
        distinct(names.filter(|name| self.group(name).is_none()))
    }

    /// Each kind of event that the table names, once.
    pub fn events(&self) -> Vec<&Ident> {
        let in_rows = self.rows.iter().flat_map(|row| row.events.names());
        distinct(in_rows.chain(self.event_sets.declared.iter().flat_map(|(_, members)| members)))
    }

    /// The states in a group at any depth, or the state itself.
    pub fn states_in<'a>(&'a self, scope: &'a Ident) -> Vec<&'a Ident> {
        match self.group(scope) {
            Some(group) => group.members.iter().flat_map(|inner| self.states_in(inner)).collect(),
            None => vec![scope],
        }
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a Ident>) -> Vec<&'a Ident> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}

impl Selection {
    pub fn names(&self) -> &[Ident] {
        match self {
            Self::Any => &[],
            Self::Named(names) => names,
        }
    }

    /// Each name, or a single `None` for `_`.
    pub fn alternatives(&self) -> Vec<Option<&Ident>> {
        match self {
            Self::Any => vec![None],
            Self::Named(names) => names.iter().map(Some).collect(),
        }
    }
}

impl Outcome {
    pub fn defers(&self) -> bool {
        self.verb.as_ref().is_some_and(|verb| verb == "defer")
    }

    pub fn has_several_targets(&self) -> bool {
        self.targets.len() + usize::from(self.stays) > 1
    }
}

impl Call {
    /// The function's own name, without its path.
    pub fn name(&self) -> &Ident {
        &self.path.segments.last().expect("a path has a segment").ident
    }
}

/// How a row names it. Only the arguments tell two calls on the context apart.
impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name();
        match &self.arguments {
            _ if !self.is_on_context => write!(f, "{name}"),
            None => write!(f, "cx.{name}"),
            Some(arguments) => {
                let arguments = quote!(#(#arguments),*).to_string();
                write!(f, "cx.{name}({})", arguments.replace(" :: ", "::"))
            }
        }
    }
}
