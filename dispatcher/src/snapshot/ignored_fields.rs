//! Finds the stored fields that a type discards while it is read.
//!
//! `serde_ignored` does the same, but refuses maps whose keys are tuples or structs.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt;

use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};

#[derive(Default)]
pub(super) struct IgnoredFields {
    /// The dotted paths of fields. They have no list indices, map keys or variant names.
    pub paths: BTreeSet<String>,
    /// The keys under `flatten`, `tag` or `untagged`. serde copies them into a buffer of its own, so
    /// it is not known which are ignored.
    pub buffered_keys: BTreeSet<String>,
}

pub(super) struct FieldTracker<'de> {
    /// The string that was read last, which after a struct's key is the field's name.
    last_string: Cell<&'de str>,
    /// Whether the last string was requested without a type, as serde does to buffer it.
    is_untyped: Cell<bool>,
    path: RefCell<Vec<&'de str>>,
    pub ignored_fields: RefCell<IgnoredFields>,
}

impl<'de> FieldTracker<'de> {
    /// Creates a tracker that adds to `ignored_fields`.
    pub fn new(ignored_fields: IgnoredFields) -> Self {
        let (last_string, is_untyped, path) = Default::default();
        Self { last_string, is_untyped, path, ignored_fields: ignored_fields.into() }
    }

    /// Wraps a deserializer, or any of the objects that serde passes to and from one.
    pub fn wrap<T>(&self, inner: T) -> Tracked<'_, 'de, T> {
        Tracked { inner, tracker: self, is_struct: false }
    }
}

pub(super) struct Tracked<'a, 'de, T> {
    inner: T,
    tracker: &'a FieldTracker<'de>,
    /// Whether the keys of the map that is being read are field names.
    is_struct: bool,
}

macro_rules! forward_deserialize {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            let method = stringify!($method);
            self.tracker.is_untyped.set(method == "deserialize_any" || method == "deserialize_identifier");
            self.inner.$method($($argument,)* self.tracker.wrap(visitor))
        }
    )*};
}

type Name = &'static str;

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Tracked<'_, 'de, D> {
    type Error = D::Error;

    forward_deserialize! {
        deserialize_any() deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
        deserialize_option() deserialize_unit() deserialize_seq() deserialize_map()
        deserialize_identifier() deserialize_tuple(length: usize)
        deserialize_unit_struct(name: Name) deserialize_newtype_struct(name: Name)
        deserialize_tuple_struct(name: Name, length: usize)
        deserialize_enum(name: Name, variants: &'static [Name])
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: Name,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        let visitor = Tracked { is_struct: true, ..self.tracker.wrap(visitor) };
        self.inner.deserialize_struct(name, fields, visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.tracker.ignored_fields.borrow_mut().paths.insert(self.tracker.path.borrow().join("."));
        self.inner.deserialize_ignored_any(visitor)
    }

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! forward_visit {
    ($($method:ident($($value:ident: $type:ty)?))*) => {$(
        fn $method<E: de::Error>(self, $($value: $type)?) -> Result<V::Value, E> {
            self.inner.$method($($value)?)
        }
    )*};
}

macro_rules! forward_visit_nested {
    ($($method:ident($access:ident))*) => {$(
        fn $method<A: $access<'de>>(self, access: A) -> Result<V::Value, A::Error> {
            self.inner.$method(Tracked { is_struct: self.is_struct, ..self.tracker.wrap(access) })
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Tracked<'_, 'de, V> {
    type Value = V::Value;

    forward_visit! {
        visit_i8(value: i8) visit_i16(value: i16) visit_i32(value: i32) visit_i64(value: i64)
        visit_u8(value: u8) visit_u16(value: u16) visit_u32(value: u32) visit_u64(value: u64)
        visit_i128(value: i128) visit_u128(value: u128) visit_f32(value: f32) visit_f64(value: f64)
        visit_bool(value: bool) visit_char(value: char) visit_none() visit_unit()
        visit_str(value: &str) visit_string(value: String) visit_bytes(value: &[u8])
        visit_borrowed_bytes(value: &'de [u8]) visit_byte_buf(value: Vec<u8>)
    }

    forward_visit_nested! {
        visit_some(Deserializer) visit_newtype_struct(Deserializer)
        visit_seq(SeqAccess) visit_map(MapAccess) visit_enum(EnumAccess)
    }

    fn visit_borrowed_str<E: de::Error>(self, value: &'de str) -> Result<V::Value, E> {
        self.tracker.last_string.set(value);
        self.inner.visit_borrowed_str(value)
    }

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Tracked<'_, 'de, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(self.tracker.wrap(deserializer))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Tracked<'_, 'de, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_element_seed(self.tracker.wrap(seed))
    }

    fn size_hint(&self) -> Option<usize> {
        self.inner.size_hint()
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Tracked<'_, 'de, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_key_seed(self.tracker.wrap(seed))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        let FieldTracker { last_string, is_untyped, path, ignored_fields } = self.tracker;
        if !self.is_struct && is_untyped.get() {
            let buffered_keys = &mut ignored_fields.borrow_mut().buffered_keys;
            if !buffered_keys.contains(last_string.get()) {
                buffered_keys.insert(last_string.get().to_owned());
            }
        }
        let depth = path.borrow().len();
        path.borrow_mut().extend(self.is_struct.then(|| last_string.get()));
        let result = self.inner.next_value_seed(self.tracker.wrap(seed));
        path.borrow_mut().truncate(depth);
        result
    }

    fn size_hint(&self) -> Option<usize> {
        self.inner.size_hint()
    }
}

impl<'a, 'de, A: EnumAccess<'de>> EnumAccess<'de> for Tracked<'a, 'de, A> {
    type Error = A::Error;
    type Variant = Tracked<'a, 'de, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        self.inner.variant_seed(seed).map(|(value, variant)| (value, self.tracker.wrap(variant)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Tracked<'_, 'de, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.inner.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.newtype_variant_seed(self.tracker.wrap(seed))
    }

    fn tuple_variant<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.inner.tuple_variant(length, self.tracker.wrap(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.inner.struct_variant(fields, Tracked { is_struct: true, ..self.tracker.wrap(visitor) })
    }
}
