//! Keeps a communicator's work in the program's order on its way to RCCL.
//!
//! Every rank must give RCCL the same sequence. Work that waits in the backlog of one stream could
//! be overtaken by later work in another, so it takes a number, and stands in line.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::status::Result;

/// The numbers of one communicator's work that has yet to reach RCCL, in rising order.
#[derive(Default)]
pub struct Line {
    numbers: Mutex<VecDeque<u64>>,
    /// Follows `numbers`. Every operation asks for it.
    length: AtomicUsize,
    has_moved: Condvar,
}

/// Joins several lines at once, so that no two pieces of work can each be ahead of the other.
pub fn join<'a>(lines: impl Iterator<Item = &'a Line>) -> u64 {
    static LATEST: Mutex<u64> = Mutex::new(0);
    let mut number = LATEST.lock();
    *number += 1;
    lines.for_each(|line| line.change(|numbers| numbers.push_back(*number)));
    *number
}

impl Line {
    fn change(&self, change: impl FnOnce(&mut VecDeque<u64>)) {
        let mut numbers = self.numbers.lock();
        change(&mut numbers);
        self.length.store(numbers.len(), Ordering::Release);
    }

    pub fn is_empty(&self) -> bool {
        self.length.load(Ordering::Acquire) == 0
    }

    pub fn wait_for_turn(&self, number: u64) {
        self.has_moved.wait_while(&mut self.numbers.lock(), |numbers| numbers.front() != Some(&number));
    }

    pub fn leave(&self, number: u64) {
        self.change(|numbers| numbers.retain(|&other| other != number));
        self.has_moved.notify_all();
    }

    /// Gives up when `check` fails, which it calls at least once.
    pub fn wait_until_empty(&self, check: impl Fn() -> Result) -> Result {
        loop {
            check()?;
            let mut numbers = self.numbers.lock();
            if numbers.is_empty() {
                return Ok(());
            }
            self.has_moved.wait_for(&mut numbers, Duration::from_millis(100));
        }
    }
}
