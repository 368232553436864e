//! Merges sorted segments in a tournament.

use std::hint::select_unpredictable;

use sprag_job::Counter;
use tempfile::TempPath;

use super::key::{is_whole, rank};
use super::segment::{Cursor, Segment};
use super::{RunWriter, Shuffle};
use crate::error::Result;
use crate::tracker::{Pace, Tracker};

/// The bytes of a key that its rank holds.
const RANKED: usize = 15;
/// The rank of a segment that has no record left. No key has it.
const SPENT: u128 = u128::MAX;

/// A cursor, and the rank of its key.
#[derive(Clone, Copy)]
struct Player {
    rank: u128,
    cursor: usize,
}

const NOBODY: Player = Player { rank: SPENT, cursor: 0 };

/// The records of many segments, in the order of their keys.
pub(crate) struct Merge {
    cursors: Vec<Cursor>,
    /// A binary tree whose leaves are the cursors. Each node holds the loser of the match there.
    losers: Vec<Player>,
    winner: Player,
    size: u64,
    /// Files of earlier passes, which go when this does.
    passes: Vec<TempPath>,
}

impl Merge {
    /// Merges `segments`, first to files of its own if they are too many to open at once.
    pub(crate) fn new(
        mut segments: Vec<Segment>,
        shuffle: Shuffle,
        tracker: &Tracker<'_>,
    ) -> Result<Self> {
        let shuffle = shuffle.for_one_reduce();
        let mut passes = Vec::new();
        while segments.len() > shuffle.fan_in {
            // The smallest, and no more than it takes, so that few bytes are copied.
            let count = shuffle.fan_in.min(segments.len() - shuffle.fan_in + 1);
            segments.sort_by_key(Segment::size);
            let file = Self::open(segments.drain(..count).collect())?.save(shuffle, tracker)?;
            segments.extend(Segment::of_own(file.to_path_buf(), 0, shuffle)?);
            passes.push(file);
        }
        let mut merge = Self::open(segments)?;
        merge.passes = passes;
        Ok(merge)
    }

    fn open(segments: Vec<Segment>) -> Result<Self> {
        let size = segments.iter().map(Segment::size).sum();
        let cursors = segments.into_iter().map(Segment::open).collect::<Result<Vec<_>>>()?;
        let losers = vec![NOBODY; cursors.len()];
        let mut merge = Self { cursors, losers, winner: NOBODY, size, passes: Vec::new() };
        if !merge.cursors.is_empty() {
            merge.winner = merge.play(1)?;
        }
        Ok(merge)
    }

    /// The cursor that is on the least key.
    #[inline]
    pub(super) fn peek(&self) -> Option<&Cursor> {
        // The low byte alone, a key's length, tells. Loading all 16 just after they were stored stalls.
        (self.rank() as u8 != SPENT as u8).then(|| &self.cursors[self.winner.cursor])
    }

    #[inline]
    pub(super) fn rank(&self) -> u128 {
        self.winner.rank
    }

    /// Whether the least key is `key`, whose rank is `rank`.
    #[inline]
    pub(super) fn is_at(&self, key: &[u8], rank: u128) -> bool {
        self.rank() == rank
            && (is_whole::<RANKED>(rank) || self.cursors[self.winner.cursor].key() == key)
    }

    /// Moves past the record that [`Self::peek`] gave.
    #[inline]
    pub(super) fn advance(&mut self) -> Result<()> {
        let mut winner = self.next_of(self.winner.cursor)?;
        let mut node = (self.losers.len() + winner.cursor) / 2;
        while node > 0 {
            let rival = self.losers[node];
            (winner, self.losers[node]) = self.order(winner, rival);
            node /= 2;
        }
        self.winner = winner;
        Ok(())
    }

    /// The part of the input that was read.
    pub(crate) fn progress(&self) -> f32 {
        let left: u64 = self.cursors.iter().map(|cursor| cursor.segment.size()).sum();
        1.0 - left as f32 / self.size.max(1) as f32
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.peek().is_none()
    }

    /// Plays every match below `node`, and returns the winner.
    fn play(&mut self, node: usize) -> Result<Player> {
        if let Some(leaf) = node.checked_sub(self.losers.len()) {
            return self.next_of(leaf);
        }
        let (left, right) = (self.play(2 * node)?, self.play(2 * node + 1)?);
        let (winner, loser) = self.order(left, right);
        self.losers[node] = loser;
        Ok(winner)
    }

    /// Moves a cursor to its next record.
    #[inline]
    fn next_of(&mut self, cursor: usize) -> Result<Player> {
        if !self.cursors[cursor].advance()? {
            return Ok(Player { rank: SPENT, cursor });
        }
        let (text, length) = self.cursors[cursor].key_in_place();
        Ok(Player { rank: rank::<RANKED>(text, length), cursor })
    }

    /// Two players, the one on the lesser key first.
    #[inline]
    fn order(&self, a: Player, b: Player) -> (Player, Player) {
        // One branch for both tests: equal ranks are common, and hard to predict.
        let b_is_less = if (a.rank == b.rank) & !is_whole::<RANKED>(a.rank) {
            self.cursors[b.cursor].key() < self.cursors[a.cursor].key()
        } else {
            b.rank < a.rank
        };
        // Field by field, which keeps them in registers.
        let pick = |this: Player, that: Player| Player {
            rank: select_unpredictable(b_is_less, that.rank, this.rank),
            cursor: select_unpredictable(b_is_less, that.cursor, this.cursor),
        };
        (pick(a, b), pick(b, a))
    }

    fn save(mut self, shuffle: Shuffle, tracker: &Tracker<'_>) -> Result<TempPath> {
        let (file, mut runs) = RunWriter::temporary(shuffle, tracker)?;
        let mut pace = Pace::new();
        runs.start_run();
        while let Some(cursor) = self.peek() {
            runs.write(cursor.key(), cursor.value())?;
            self.advance()?;
            if pace.is_due() {
                tracker.report()?;
            }
        }
        runs.end_segment(0)?;
        tracker.add(Counter::SpilledRecords, runs.finish()?);
        Ok(file)
    }
}
