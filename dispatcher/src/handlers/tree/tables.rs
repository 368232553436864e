//! The tables of a parent's children, as a tuple of types.

use std::any::{TypeId, type_name};

use super::envelope::{Control, Envelope, Payload, Report};
use crate::{EventUnion, Node, Parent};

/// The [`Node::Children`] of `P`, whose envelopes the event type `E` carries. It is implemented
/// for tuples of at most eight tables.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of child tables of `{P}`",
    note = "`Node::Children` is a tuple, such as `(Job,)`. For each element, `{P}` implements \
        `Parent<Job>` and `{E}` has a variant for `Envelope<Job>`"
)]
pub trait ChildTables<P: Node, E>: TableList {
    #[doc(hidden)]
    fn is_for_parent(event: &E) -> bool;

    #[doc(hidden)]
    fn is_from_parent(event: &E) -> bool;

    #[doc(hidden)]
    fn get_report(event: &E) -> Option<Report>;

    /// Converts a message or a completion of the child `index`, if the parent takes it.
    #[doc(hidden)]
    fn convert_report(event: E, index: usize) -> Option<P::Event>;

    #[doc(hidden)]
    fn create_control(table: u8, control: Control) -> Option<E>;
}

#[inline(always)]
fn convert_report<P: Parent<Child>, Child: Node>(
    Envelope(payload): Envelope<Child>,
    index: usize,
) -> Option<P::Event> {
    match payload {
        Payload::Message(message) => P::wrap_message(index, message),
        Payload::Finished(outcome) | Payload::FinishedEarly(outcome) => {
            Some(P::wrap_outcome(index, outcome))
        }
        Payload::FinishedWithResult { outcome, result, .. } => {
            Some(P::wrap_result(index, outcome, result))
        }
        _ => None,
    }
}

macro_rules! impl_child_tables {
    ($($child:ident $index:literal),*) => {
        #[allow(unused_variables)]
        impl<P, E, $($child: Node),*> ChildTables<P, E> for ($($child,)*)
        where
            P: Node $(+ Parent<$child>)*,
            $(E: EventUnion<Envelope<$child>>),*
        {
            #[inline]
            fn is_for_parent(event: &E) -> bool {
                false $(|| EventUnion::<Envelope<$child>>::as_part(event)
                    .is_some_and(Envelope::is_for_parent))*
            }

            fn is_from_parent(event: &E) -> bool {
                false $(|| EventUnion::<Envelope<$child>>::as_part(event)
                    .is_some_and(Envelope::is_from_parent))*
            }

            #[inline(always)]
            fn get_report(event: &E) -> Option<Report> {
                None$(.or_else(|| EventUnion::<Envelope<$child>>::as_part(event)?.get_report()))*
            }

            #[inline(always)]
            fn convert_report(event: E, index: usize) -> Option<P::Event> {
                $(if EventUnion::<Envelope<$child>>::as_part(&event).is_some() {
                    return convert_report::<P, $child>(event.into_part().ok()?, index);
                })*
                None
            }

            #[inline]
            fn create_control(table: u8, control: Control) -> Option<E> {
                $(if table == $index {
                    return Some(Envelope::<$child>::from_control(control).into());
                })*
                None
            }
        }

        impl<$($child: 'static),*> TableList for ($($child,)*) {
            const COUNT: usize = <[u8]>::len(&[$($index),*]);

            #[inline]
            fn find_table<Child: 'static>() -> Option<u8> {
                None$(.or((TypeId::of::<Child>() == TypeId::of::<$child>()).then_some($index)))*
            }

            fn list_names() -> Vec<&'static str> {
                vec![$(get_short_name::<$child>()),*]
            }
        }
    };
}

/// The part of [`ChildTables`] that depends only on the tuple.
#[diagnostic::on_unimplemented(message = "`Node::Children` must be a tuple, such as `({Self},)`")]
pub trait TableList {
    const COUNT: usize;

    /// Returns the index of `Child` in the tuple.
    fn find_table<Child: 'static>() -> Option<u8>;

    /// A snapshot stores the names, so that the tuple can be reordered.
    fn list_names() -> Vec<&'static str>;
}

/// Returns the name of `T` without the path of its module.
pub(super) fn get_short_name<T>() -> &'static str {
    let name = type_name::<T>();
    let path = name.split('<').next().unwrap_or(name);
    &name[path.rfind("::").map_or(0, |index| index + 2)..]
}

impl_child_tables!();
impl_child_tables!(C0 0);
impl_child_tables!(C0 0, C1 1);
impl_child_tables!(C0 0, C1 1, C2 2);
impl_child_tables!(C0 0, C1 1, C2 2, C3 3);
impl_child_tables!(C0 0, C1 1, C2 2, C3 3, C4 4);
impl_child_tables!(C0 0, C1 1, C2 2, C3 3, C4 4, C5 5);
impl_child_tables!(C0 0, C1 1, C2 2, C3 3, C4 4, C5 5, C6 6);
impl_child_tables!(C0 0, C1 1, C2 2, C3 3, C4 4, C5 5, C6 6, C7 7);
