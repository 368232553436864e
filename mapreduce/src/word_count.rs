//! Hadoop's word count, written against the crate's public API alone.

use bstr::ByteSlice;
use wide::u8x16;

use crate::{Combiner, MapContext, MapReduce, ReduceContext, UserError, Values};

/// Counts words, which space, tab, LF, CR and form feed separate. Bytes that are not UTF-8 count
/// as U+FFFD.
#[derive(Clone, Copy, Debug, Default)]
pub struct WordCount;

impl MapReduce for WordCount {
    const NAME: &str = "wordcount";
    type Value = u64;
    const COMBINER: Option<Combiner<u64>> = Some(|total, count| *total += count);

    fn map(&mut self, line: &[u8], cx: &mut MapContext<'_, Self>) -> Result<(), UserError> {
        for_each_word(line.to_str_lossy().as_bytes(), |word| cx.emit(word, 1));
        Ok(())
    }

    fn reduce(
        &mut self,
        word: &[u8],
        counts: Values<'_, '_, u64>,
        cx: &mut ReduceContext<'_>,
    ) -> Result<(), UserError> {
        cx.emit(word, counts.sum::<u64>());
        Ok(())
    }
}

const LANE: usize = 16;
const STRETCH: usize = 64;

/// Does what splitting at ASCII white space does, without a branch for each byte.
#[inline]
fn for_each_word(text: &[u8], mut visit: impl FnMut(&[u8])) {
    let mut word_start = 0;
    // A space is imagined after the text, so the last stretch may be empty.
    for stretch in (0..text.len() / STRETCH + 1).map(|count| count * STRETCH) {
        let mut spaces = spaces_from(text, stretch);
        while spaces != 0 {
            let space = stretch + spaces.trailing_zeros() as usize;
            if space > word_start {
                visit(&text[word_start..space]);
            }
            word_start = space + 1;
            spaces &= spaces - 1;
        }
    }
}

/// A bit for each space among the 64 bytes from `start`, and one for the end of `text`.
#[inline]
fn spaces_from(text: &[u8], start: usize) -> u64 {
    let end = 1_u64.unbounded_shl((text.len() - start).min(STRETCH) as u32);
    let Some(last_lane) = text.len().checked_sub(LANE) else {
        let bits =
            text.iter().enumerate().map(|(at, byte)| u64::from(byte.is_ascii_whitespace()) << at);
        return bits.fold(end, |all, bit| all | bit);
    };
    (0..STRETCH).step_by(LANE).fold(end, |all, offset| {
        // A lane that would cross the end is moved back, and the bits that it repeats are dropped.
        let at = (start + offset).min(last_lane);
        let lane = u8x16::from_array(text[at..].first_chunk().copied().unwrap_or_default());
        let is = |byte| lane.simd_eq(u8x16::splat(byte));
        let spaces = (is(b' ') | is(b'\t') | is(b'\n') | is(b'\r') | is(b'\x0c')).to_bitmask();
        all | u64::from(spaces) >> (start + offset - at).min(LANE) << offset
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn words_are_those_between_ascii_white_space(
            text in prop::collection::vec(prop::sample::select(&b"abc \t\n\r\x0c\x0b\0\xa0"[..]), 0..200),
        ) {
            let mut words = Vec::new();
            super::for_each_word(&text, |word| words.push(word.to_vec()));
            let expected = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            prop_assert_eq!(words, expected.collect::<Vec<_>>());
        }
    }
}
