//! Finds, before anything is written, the values that MessagePack would not give back.

use std::fmt::Display;

use serde::ser::{self, Serialize};

use super::SnapshotError;
use super::codec::MAX_DEPTH;

pub(super) fn validate_value(value: &impl Serialize) -> Result<(), SnapshotError> {
    Validator { field: "", depth: 0, is_in_some: false }.visit(value).map_err(|error| *error.0)
}

/// Boxed, so that the result of each visit fits in a register.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct ValidationError(Box<SnapshotError>);

impl ser::Error for ValidationError {
    fn custom<T: Display>(message: T) -> Self {
        Self(SnapshotError::Unwritable(message.to_string()).into())
    }
}

type VisitResult<T = ()> = Result<T, ValidationError>;
type Name = &'static str;

/// The location of a value. As a serializer it writes nothing.
#[derive(Clone, Copy)]
struct Validator {
    /// The nearest field or variant around it.
    field: Name,
    depth: usize,
    /// `Some` is stored as its bare content, so a nil here would be read as `None`.
    is_in_some: bool,
}

impl Validator {
    fn visit(self, value: &(impl Serialize + ?Sized)) -> VisitResult {
        value.serialize(self)
    }

    fn check_nil(self) -> VisitResult {
        if self.is_in_some {
            return Err(ValidationError(SnapshotError::EmptySome { field: self.field }.into()));
        }
        Ok(())
    }

    fn enter(self, field: Name) -> VisitResult<Self> {
        if self.depth + 1 == MAX_DEPTH {
            return Err(ser::Error::custom(format_args!("`{field}` is nested too deeply")));
        }
        Ok(Self { field, depth: self.depth + 1, is_in_some: false })
    }
}

macro_rules! accept {
    ($($method:ident($($argument:ty),*))*) => {$(
        fn $method(self, $(_: $argument),*) -> VisitResult {
            Ok(())
        }
    )*};
}

impl ser::Serializer for Validator {
    type Ok = ();
    type Error = ValidationError;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    accept! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128) serialize_f32(f32) serialize_f64(f64)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_unit_struct(Name) serialize_unit_variant(Name, u32, Name)
    }

    fn serialize_none(self) -> VisitResult {
        self.check_nil()
    }

    fn serialize_unit(self) -> VisitResult {
        self.check_nil()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> VisitResult {
        Self { is_in_some: true, ..self }.visit(value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> VisitResult {
        self.visit(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        variant: Name,
        value: &T,
    ) -> VisitResult {
        self.enter(variant)?.visit(value)
    }

    fn serialize_seq(self, _: Option<usize>) -> VisitResult<Self> {
        self.enter(self.field)
    }

    fn serialize_tuple(self, _: usize) -> VisitResult<Self> {
        self.enter(self.field)
    }

    fn serialize_map(self, _: Option<usize>) -> VisitResult<Self> {
        self.enter(self.field)
    }

    fn serialize_struct(self, _: Name, _: usize) -> VisitResult<Self> {
        self.enter(self.field)
    }

    fn serialize_tuple_struct(self, _: Name, _: usize) -> VisitResult<Self> {
        self.enter(self.field)
    }

    fn serialize_tuple_variant(
        self,
        _: Name,
        _: u32,
        variant: Name,
        _: usize,
    ) -> VisitResult<Self> {
        self.enter(variant)
    }

    fn serialize_struct_variant(
        self,
        _: Name,
        _: u32,
        variant: Name,
        _: usize,
    ) -> VisitResult<Self> {
        self.enter(variant)
    }
}

macro_rules! visit_parts {
    ($($compound:ident { $($method:ident($($field:ident)?))+ })*) => {$(
        impl ser::$compound for Validator {
            type Ok = ();
            type Error = ValidationError;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($field: Name,)? part: &T) -> VisitResult {
                $(self.field = $field;)?
                self.visit(part)
            })+

            fn end(self) -> VisitResult {
                Ok(())
            }
        }
    )*};
}

visit_parts! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(field) }
    SerializeStructVariant { serialize_field(field) }
}
