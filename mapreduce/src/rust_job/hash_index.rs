//! Finds entries by hash, with one cache line and no unpredictable branch for most look-ups.

use std::hint::select_unpredictable;

use prefetch_index::prefetch_index;
use wide::u32x8;

const LANES: usize = 8;
/// How full a bucket may be on average. A full one overflows into the next.
const MAX_LOAD: usize = 6;

/// The top of a key's hash. It is never 0, which marks an empty lane.
#[derive(Clone, Copy)]
pub(super) struct Tag(u32);

impl Tag {
    #[inline]
    pub(super) fn new(hash: u64) -> Self {
        Self((hash >> 32) as u32 | 1)
    }
}

/// Maps tags to the numbers of entries, which its owner keeps.
pub(super) struct HashIndex {
    buckets: Vec<Bucket>,
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket {
    tags: [u32; LANES],
    entries: [u32; LANES],
}

impl Bucket {
    /// A bit for each lane that holds `tag`.
    #[inline]
    fn lanes_with(&self, tag: u32) -> u32 {
        u32x8::from_array(self.tags).simd_eq(u32x8::splat(tag)).to_bitmask()
    }

    #[inline]
    fn first_entry(&self, lanes: u32) -> u32 {
        self.entries[lanes.trailing_zeros() as usize % LANES]
    }
}

impl HashIndex {
    pub(super) fn with_capacity(count: usize) -> Self {
        Self { buckets: vec![Bucket::default(); count.div_ceil(MAX_LOAD).next_power_of_two()] }
    }

    #[inline]
    pub(super) fn prefetch(&self, tag: Tag) {
        prefetch_index(&self.buckets, self.home(tag));
    }

    /// The entry that `tag` most likely stands for, or else 0.
    #[inline]
    pub(super) fn guess(&self, tag: Tag) -> u32 {
        let bucket = &self.buckets[self.home(tag)];
        let lanes = bucket.lanes_with(tag.0);
        select_unpredictable(lanes == 0, 0, bucket.first_entry(lanes))
    }

    /// The entry with this tag that `is_wanted`. If there is none, `new` is added under the tag.
    #[inline]
    pub(super) fn find_or_add(
        &mut self,
        tag: Tag,
        is_wanted: impl Fn(u32) -> bool,
        new: u32,
    ) -> Option<u32> {
        let mut place = self.home(tag);
        loop {
            let bucket = &mut self.buckets[place];
            let mut lanes = bucket.lanes_with(tag.0);
            while lanes != 0 {
                if is_wanted(bucket.first_entry(lanes)) {
                    return Some(bucket.first_entry(lanes));
                }
                lanes &= lanes - 1;
            }
            let empty = bucket.lanes_with(0).trailing_zeros() as usize;
            if empty < LANES {
                (bucket.tags[empty], bucket.entries[empty]) = (tag.0, new);
                return None;
            }
            place = (place + 1) % self.buckets.len();
        }
    }

    /// Makes room for `count` entries in all.
    pub(super) fn reserve(&mut self, count: usize) {
        if count <= MAX_LOAD * self.buckets.len() {
            return;
        }
        let larger = Self::with_capacity(count).buckets;
        // Counted apart, because reading a whole bucket just after writing one lane would stall.
        let mut filled = vec![0_u8; larger.len()];
        for bucket in std::mem::replace(&mut self.buckets, larger) {
            for (tag, entry) in
                bucket.tags.into_iter().zip(bucket.entries).take_while(|it| it.0 != 0)
            {
                let mut place = self.home(Tag(tag));
                while usize::from(filled[place]) == LANES {
                    place = (place + 1) % filled.len();
                }
                let (bucket, lane) = (&mut self.buckets[place], usize::from(filled[place]));
                (bucket.tags[lane], bucket.entries[lane]) = (tag, entry);
                filled[place] += 1;
            }
        }
    }

    pub(super) fn clear(&mut self) {
        self.buckets.fill(Bucket::default());
    }

    pub(super) fn memory(&self) -> usize {
        size_of_val(self.buckets.as_slice())
    }

    /// Places rise with tags, so growing reads and writes in order.
    #[inline]
    fn home(&self, tag: Tag) -> usize {
        ((u64::from(tag.0) * self.buckets.len() as u64) >> 32) as usize
    }
}
