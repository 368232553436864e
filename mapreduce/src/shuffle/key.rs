//! The first bytes of a key as one number, so that most comparisons never look at the key.

/// How many bytes a head holds.
pub(crate) const HEAD: usize = 16;

/// `MASKS[n]` keeps the first `n` bytes of a head.
const MASKS: [u128; HEAD + 1] = {
    let mut masks = [u128::MAX; HEAD + 1];
    let mut length = 0;
    while length < HEAD {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

/// The first bytes of a key, padded with zeros.
///
/// The key is the first `length` bytes of `text`. Where `text` goes on after it, this is one load
/// and a mask, with no branch on a length that the processor could not predict.
#[inline]
pub(crate) fn head_of(text: &[u8], length: usize) -> [u8; HEAD] {
    let bytes = text.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; HEAD];
        padded[..text.len()].copy_from_slice(text);
        padded
    });
    (u128::from_le_bytes(bytes) & MASKS[length.min(HEAD)]).to_le_bytes()
}

/// A key's first `BYTES` bytes and then its length, up to `BYTES + 1`, at the top of a number.
///
/// Where two ranks differ, the keys are in the same order. Where they are equal the keys are too,
/// unless both are longer than `BYTES`.
#[inline]
pub(super) fn rank<const BYTES: usize>(text: &[u8], length: usize) -> u128 {
    let bytes = u128::from_be_bytes(head_of(text, length.min(BYTES)));
    bytes | (length.min(BYTES + 1) as u128) << (8 * (HEAD - BYTES - 1))
}

/// Whether a rank stands for all of its key.
#[inline]
pub(super) fn is_whole<const BYTES: usize>(rank: u128) -> bool {
    usize::from((rank >> (8 * (HEAD - BYTES - 1))) as u8) != BYTES + 1
}
