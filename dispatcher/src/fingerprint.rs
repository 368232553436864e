//! 64-bit hashes that stand for a value.

use std::hash::{BuildHasher, Hash, Hasher};
use std::marker::PhantomData;

use foldhash::quality::FixedState;

/// Returns a hash of `value` that is the same in every process.
///
/// Each byte string is preceded by its length, so values whose fields divide the same bytes
/// differently have unrelated fingerprints.
///
/// ```
/// use sprag_dispatcher::compute_fingerprint;
///
/// assert_ne!(compute_fingerprint(&("b", "11")), compute_fingerprint(&("1b", "1")));
/// ```
#[inline]
pub fn compute_fingerprint(value: &(impl Hash + ?Sized)) -> u64 {
    compute_fingerprint_at::<()>(value)
}

/// As [`compute_fingerprint`], for a hot loop. If no other call has the type `CallSite`, the compiler
/// inlines `value.hash` here, and keeps the value and the hasher in registers.
#[doc(hidden)]
#[inline(always)]
pub fn compute_fingerprint_at<CallSite>(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = LengthPrefixed(FixedState::default().build_hasher(), PhantomData::<CallSite>);
    value.hash(&mut hasher);
    hasher.finish()
}

/// Hashes `items` so that every order of them gives the same result.
pub(crate) fn hash_unordered(items: impl Iterator<Item: Hash>, hasher: &mut impl Hasher) {
    hasher.write_u64(items.map(|item| compute_fingerprint(&item)).fold(0, u64::wrapping_add));
}

struct LengthPrefixed<S, CallSite>(S, PhantomData<CallSite>);

macro_rules! forward_writes {
    ($($method:ident: $integer:ty),+) => {$(
        #[inline(always)]
        fn $method(&mut self, value: $integer) {
            self.0.$method(value);
        }
    )+};
}

impl<S: Hasher, CallSite> Hasher for LengthPrefixed<S, CallSite> {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        self.0.write_u32(bytes.len() as u32);
        self.0.write(bytes);
    }

    forward_writes!(
        write_u8: u8, write_u16: u16, write_u32: u32, write_u64: u64, write_u128: u128,
        write_usize: usize
    );

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0.finish()
    }
}
