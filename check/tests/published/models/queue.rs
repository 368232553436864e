//! A FIFO queue without heap allocation, so that a state with channels is `Copy`.

/// The items occupy a prefix of the array, so equal queues have equal hashes.
#[derive(Clone, Copy, Hash)]
pub struct Queue<T, const CAPACITY: usize>([Option<T>; CAPACITY]);

impl<T: Copy, const CAPACITY: usize> Queue<T, CAPACITY> {
    pub const EMPTY: Self = Self([None; CAPACITY]);

    pub fn count_items(&self) -> usize {
        self.0.iter().flatten().count()
    }

    pub fn is_empty(&self) -> bool {
        self.0[0].is_none()
    }

    /// # Panics
    /// If the queue already has `CAPACITY` items.
    pub fn push_back(&mut self, item: T) {
        self.0[self.count_items()] = Some(item);
    }

    /// # Panics
    /// If there is no item at `index`.
    pub fn remove_at(&mut self, index: usize) -> T {
        let item = self.0[index].expect("`index` must be less than the item count");
        self.0.copy_within(index + 1.., index);
        self.0[CAPACITY - 1] = None;
        item
    }
}
