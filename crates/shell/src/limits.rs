//! The bounds on a call. Every loop and every recursion in this crate draws on one `Budget`, which
//! is what keeps time and memory linear in the call's size.

use std::cell::Cell;
use std::fmt;

pub(crate) const LONGEST_LINE: usize = 2 << 20;
pub(crate) const DEEPEST_NESTING: usize = 64;

/// A step is about one token, word, path or folder entry.
const STEPS_FOR_ANY_CALL: usize = 500_000;
const STEPS_FOR_EACH_BYTE: usize = 3;
const BYTES_IN_A_STEP: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Length,
    Nesting,
    Expansion,
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length => write!(out, "the limit of {} MiB on a shell line", LONGEST_LINE >> 20),
            Self::Nesting => write!(out, "the limit of {DEEPEST_NESTING} levels of nesting"),
            Self::Expansion => write!(
                out,
                "the limit on the words and paths that a call may expand to \
                 ({STEPS_FOR_ANY_CALL} steps, and {STEPS_FOR_EACH_BYTE} for each byte of a line)"
            ),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Budget {
    steps_left: Cell<usize>,
    depth: Cell<usize>,
}

/// One level of nesting, which is given back when this is dropped.
pub(crate) struct Level<'a>(&'a Budget);

impl Budget {
    pub(crate) fn new() -> Self {
        Self { steps_left: Cell::new(STEPS_FOR_ANY_CALL), depth: Cell::new(0) }
    }

    /// Allows for this many more bytes of input.
    pub(crate) fn allow(&self, bytes: usize) {
        self.steps_left.set(self.steps_left().saturating_add(bytes * STEPS_FOR_EACH_BYTE));
    }

    pub(crate) fn steps_left(&self) -> usize {
        self.steps_left.get()
    }

    /// A failure leaves no step, so the next caller reports it if this one cannot.
    pub(crate) fn spend(&self, steps: usize) -> Result<(), Limit> {
        let before = self.steps_left.replace(self.steps_left().saturating_sub(steps));
        if steps <= before { Ok(()) } else { Err(Limit::Expansion) }
    }

    /// Pays for making or reading a text of this length.
    pub(crate) fn spend_on_text(&self, bytes: usize) -> Result<(), Limit> {
        self.spend(1 + bytes / BYTES_IN_A_STEP)
    }

    pub(crate) fn descend(&self) -> Result<Level<'_>, Limit> {
        if self.depth.get() >= DEEPEST_NESTING {
            return Err(Limit::Nesting);
        }
        self.depth.set(self.depth.get() + 1);
        Ok(Level(self))
    }
}

impl Drop for Level<'_> {
    fn drop(&mut self) {
        self.0.depth.set(self.0.depth.get() - 1);
    }
}
