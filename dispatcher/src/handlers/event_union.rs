//! One event type that carries the events of several machines.

use sprag_fsm::{Event, EventKind, KindOf, Lifecycle};

/// An event type that may hold a `Part`. Every type carries itself, and
/// [`event_union!`](crate::event_union) makes one that carries several.
pub trait EventUnion<Part>: From<Part> {
    /// The part, if this is one.
    fn as_part(&self) -> Option<&Part>;

    /// The part, or else the whole event back.
    fn into_part(self) -> Result<Part, Self>;
}

impl<E> EventUnion<E> for E {
    #[inline]
    fn as_part(&self) -> Option<&E> {
        Some(self)
    }

    #[inline]
    fn into_part(self) -> Result<E, E> {
        Ok(self)
    }
}

/// Declares an enum with a variant for each machine's event type, so that the machines can share
/// a dispatcher and send to each other.
///
/// ```
/// #[derive(Debug, PartialEq)]
/// enum OrderEvent { Place, Cancel }
/// #[derive(Debug, PartialEq)]
/// enum ShipmentEvent { Ship }
///
/// sprag_dispatcher::event_union! {
///     #[derive(Debug, PartialEq)]
///     enum ShopEvent { Order(OrderEvent), Shipment(ShipmentEvent) }
/// }
///
/// assert_eq!(ShopEvent::from(ShipmentEvent::Ship), ShopEvent::Shipment(ShipmentEvent::Ship));
/// ```
#[macro_export]
macro_rules! event_union {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident {
            $($(#[$variant_attribute:meta])* $variant:ident($part:ty)),+ $(,)?
        }
    ) => {
        $(#[$attribute])*
        $visibility enum $name {
            $($(#[$variant_attribute])* $variant($part)),+
        }

        $(
            impl ::core::convert::From<$part> for $name {
                fn from(part: $part) -> Self {
                    Self::$variant(part)
                }
            }

            #[allow(unreachable_patterns)]
            impl $crate::EventUnion<$part> for $name {
                #[inline]
                fn as_part(&self) -> ::core::option::Option<&$part> {
                    match self {
                        Self::$variant(part) => ::core::option::Option::Some(part),
                        _ => ::core::option::Option::None,
                    }
                }

                #[inline]
                fn into_part(self) -> ::core::result::Result<$part, Self> {
                    match self {
                        Self::$variant(part) => ::core::result::Result::Ok(part),
                        other => ::core::result::Result::Err(other),
                    }
                }
            }
        )+
    };
}

/// The kind of the event that `event` carries for `L`, counting any other event as the first.
#[inline]
pub(crate) fn get_kind_index<L: Lifecycle>(event: &impl EventUnion<L::Event>) -> usize {
    event.as_part().map_or(0, |part| part.kind().index())
}

pub(crate) fn get_kind_name<L: Lifecycle>(kind: usize) -> &'static str {
    KindOf::<L>::ALL[kind].name()
}
