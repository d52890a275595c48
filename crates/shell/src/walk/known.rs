//! What is known of success at one point of a line.

use crate::programs::Arguments;
use crate::success::Proof;

/// What holds on every path to one point of a line.
#[derive(Clone, Copy, Default)]
pub(super) struct Known {
    pub(super) proof: Proof,
    pub(super) has_errexit: bool,
    pub(super) has_pipefail: bool,
}

/// What is known after a command, by how that ended. `None` is an end that it cannot have.
#[derive(Clone, Copy, Default)]
pub(super) struct Status {
    pub(super) succeeded: Option<Known>,
    pub(super) failed: Option<Known>,
}

/// What belongs to the shell or subshell at hand.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    /// What is known if it has left by `exit` with success.
    pub(super) exited: Option<Known>,
    /// How the function at hand has left by `return`. It is `None` outside a function.
    pub(super) returned: Option<Status>,
    /// Whether a status is being tested, as by `if` or `&&`, which suspends `set -e`.
    pub(super) is_tested: bool,
    /// All that is known when a command starts, if it runs beside earlier parts of a pipeline.
    pub(super) before_pipeline: Option<Proof>,
}

impl Status {
    pub(super) fn either_way(known: Option<Known>) -> Self {
        Self { succeeded: known, failed: known }
    }

    pub(super) fn success(succeeded: Option<Known>) -> Self {
        Self { succeeded, failed: None }
    }

    pub(super) fn failure(failed: Option<Known>) -> Self {
        Self { succeeded: None, failed }
    }
}

impl Known {
    /// After the options of `set`, or of a shell.
    pub(super) fn with_options(mut self, arguments: &Arguments<'_>) -> Self {
        let words = arguments.words.iter().enumerate().skip(1);
        for (index, word) in words.take_while(|(_, word)| *word != "--") {
            let is_named = |name: &str| {
                word.ends_with('o') && arguments.words.get(index + 1).is_some_and(|it| it == name)
            };
            let is_own = arguments.rest().is_none_or(|rest| index < rest);
            if is_own && word.starts_with(['-', '+']) && !word.starts_with("--") {
                if word.contains('e') || is_named("errexit") {
                    self.has_errexit = word.starts_with('-');
                }
                if is_named("pipefail") {
                    self.has_pipefail = word.starts_with('-');
                }
            }
        }
        self
    }
}
