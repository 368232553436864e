//! The 12 bytes of data that every contender keeps, and the hooks that change them.

/// Its value depends on which hooks ran and in what order, so contenders can be compared by it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    count: u32,
    sum: u32,
    flags: u32,
}

impl Tally {
    pub fn open(&mut self) {
        self.count = self.count.wrapping_add(1);
    }

    pub fn close(&mut self) {
        self.count = self.count.wrapping_sub(3);
    }

    pub fn add(&mut self) {
        self.sum = self.sum.wrapping_add(self.count);
    }

    pub fn mix(&mut self) {
        self.sum = self.sum.rotate_left(5) ^ 0x9e37;
    }

    pub fn note(&mut self) {
        self.flags = self.flags.wrapping_mul(3).wrapping_add(1);
    }

    pub fn flag(&mut self) {
        self.flags ^= self.sum;
    }

    pub fn take(&mut self, amount: u32) {
        self.sum = self.sum.wrapping_add(amount);
    }
}
