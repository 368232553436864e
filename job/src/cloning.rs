//! Cloning into a value's own memory, which a search does for most of its steps.

/// Implements `Clone` with a `clone_from` that goes field by field, which the derive's does not.
///
/// The `shared` fields are `Arc`s. One that points to the right place already is left alone, as
/// threads would otherwise fight over its count.
macro_rules! clone_by_fields {
    ($type:ty { $($field:tt),* } $(shared { $($shared:tt),+ })?) => {
        impl Clone for $type {
            fn clone(&self) -> Self {
                Self { $($field: self.$field.clone(),)* $($($shared: self.$shared.clone()),+)? }
            }

            fn clone_from(&mut self, source: &Self) {
                $(self.$field.clone_from(&source.$field);)*
                $($(if !std::sync::Arc::ptr_eq(&self.$shared, &source.$shared) {
                    self.$shared.clone_from(&source.$shared);
                })+)?
            }
        }
    };
}
pub(crate) use clone_by_fields;
