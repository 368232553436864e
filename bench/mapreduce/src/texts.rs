//! Seeded texts of lower-case words, twelve to a line. Each is written once and kept.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::programs::work_folder;

pub const MB: u64 = 1_000_000;
const VOCABULARY: usize = 200_000;
const WORDS_TO_A_LINE: usize = 12;

#[derive(Clone, Copy, Debug)]
pub enum Text {
    /// The word of rank r has weight 1/r, and frequent words are short, as in natural text.
    Zipf,
    /// The same weights, on addresses of 35 to 75 bytes that share their first 25.
    LongWords,
    /// Random words of 6 to 12 letters, nearly all different.
    Distinct,
}

impl Text {
    /// A folder of `count` files, each ending at the first line end after `bytes`.
    pub fn files(self, count: u32, bytes: u64) -> PathBuf {
        let folder = work_folder().join(format!("{self:?}-{count}x{bytes}"));
        if folder.exists() {
            return folder;
        }
        let unfinished = folder.with_extension("unfinished");
        fs::create_dir_all(&unfinished).unwrap();
        let mut words = Words::new(self);
        for number in 0..count {
            let file = File::create(unfinished.join(format!("{number:04}.txt"))).unwrap();
            let (mut file, mut written) = (BufWriter::new(file), 0);
            while written < bytes {
                let line = words.line();
                file.write_all(line.as_bytes()).unwrap();
                written += line.len() as u64;
            }
            // Otherwise the system would still be writing it while jobs are timed.
            file.into_inner().unwrap().sync_all().unwrap();
        }
        fs::rename(unfinished, &folder).unwrap();
        folder
    }
}

struct Words {
    rng: Rng,
    /// By rank. Without any, every word is made up afresh.
    vocabulary: Vec<String>,
    /// The sum of the weights up to each rank.
    weights: Vec<f64>,
}

impl Words {
    fn new(text: Text) -> Self {
        let mut words =
            Self { rng: Rng::with_seed(1), vocabulary: Vec::new(), weights: Vec::new() };
        let mut seen = HashSet::new();
        while words.vocabulary.len() < VOCABULARY {
            let rank = words.vocabulary.len() + 1;
            let digits = rank.ilog10() as usize + 1;
            let word = match text {
                Text::Zipf => words.letters(digits + 1, digits + 4),
                Text::LongWords => format!("https://example.org/wiki/{}", words.letters(10, 50)),
                Text::Distinct => break,
            };
            if seen.insert(word.clone()) {
                words.vocabulary.push(word);
                words.weights.push(words.weights.last().unwrap_or(&0.0) + 1.0 / rank as f64);
            }
        }
        words
    }

    fn letters(&mut self, least: usize, most: usize) -> String {
        (0..self.rng.usize(least..=most)).map(|_| self.rng.lowercase()).collect()
    }

    fn line(&mut self) -> String {
        let mut line = String::with_capacity(128);
        for word in 1..=WORDS_TO_A_LINE {
            if let Some(total) = self.weights.last() {
                let drawn = self.rng.f64() * total;
                line += &self.vocabulary[self.weights.partition_point(|&sum| sum < drawn)];
            } else {
                line += &self.letters(6, 12);
            }
            line.push(if word < WORDS_TO_A_LINE { ' ' } else { '\n' });
        }
        line
    }
}

/// A folder's files by name, or a file itself.
pub fn files_in(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return vec![path.to_owned()] };
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}
