//! Exit statuses: how each construct changes what is known to have succeeded. Where that is
//! unsure, less is known.

use std::ops::Range;

use super::known::{Frame, Known, Status};
use super::state::{Walk, Walked};
use crate::programs::Arguments;
use crate::success::{Doubt, Proof};

impl Walk<'_, '_> {
    /// Gives each of these commands its doubt, now that the line has ended.
    pub(super) fn conclude(&mut self, commands: Range<usize>) {
        let end = self.meet(self.status.succeeded, self.frame.exited).unwrap_or_default();
        let proofs = &self.recorder.proofs;
        for command in &mut self.recorder.commands[commands] {
            let standing = &mut command.standing;
            let doubt = proofs.blamed(*standing).or(standing.doubt);
            standing.doubt = doubt.filter(|_| !proofs.shows(end.proof, *standing));
        }
    }

    /// What is known however the last command ended.
    pub(super) fn known(&mut self) -> Option<Known> {
        self.meet_blaming(self.status.succeeded, self.status.failed, Doubt::FollowedByAnother)
    }

    /// The same, for a command whose own status is still to come.
    pub(super) fn begin(&mut self) -> Option<Known> {
        self.status = Status::either_way(self.known());
        self.status.succeeded
    }

    pub(super) fn proof_at_start(&mut self) -> Proof {
        self.frame.before_pipeline.unwrap_or(self.known().unwrap_or_default().proof)
    }

    /// Adds the command that has just ended to what its success shows.
    pub(super) fn credit(&mut self, command: usize) {
        if let Some(known) = &mut self.status.succeeded {
            known.proof = self.recorder.proofs.extend(known.proof);
            self.recorder.commands[command].standing.success = Some(known.proof);
        }
    }

    /// Follows the builtins that bear on a status. `before` is that of the command before.
    pub(super) fn steer(&mut self, arguments: &Arguments<'_>, source: &str, before: Status) {
        let known = self.known();
        let given = || match arguments.words.get(1).map(|code| code.parse::<u8>()) {
            Some(Ok(1..)) => Status::failure(known),
            Some(_) if source.split_whitespace().nth(1) != Some("$?") => Status::either_way(known),
            _ => before,
        };
        self.status = match (arguments.words[0].as_str(), self.frame.returned) {
            ("false", _) => Status::failure(known),
            ("set", _) => Status::either_way(known.map(|known| known.with_options(arguments))),
            ("exit", _) => return self.exit(given()),
            ("return", Some(earlier)) => {
                self.frame.returned = Some(self.either(earlier, given()));
                Status::default()
            }
            ("return", None) => return self.may_exit(),
            _ => return,
        };
    }

    pub(super) fn exit(&mut self, status: Status) {
        self.frame.exited = self.meet(self.frame.exited, status.succeeded);
        self.status = Status::default();
    }

    /// For what may end the shell with success, and may as well go on.
    pub(super) fn may_exit(&mut self) {
        let known = self.begin();
        self.frame.exited = self.meet(self.frame.exited, known);
    }

    pub(super) fn apply_errexit(&mut self) {
        self.status.failed.take_if(|known| known.has_errexit && !self.frame.is_tested);
    }

    pub(super) fn testing(
        &mut self,
        is_tested: bool,
        follow: impl FnOnce(&mut Self) -> Walked,
    ) -> Walked {
        let outer = self.frame.is_tested;
        self.frame.is_tested |= is_tested;
        let outcome = follow(self);
        self.frame.is_tested = outer;
        outcome
    }

    /// Follows something that may not run, or whose status is lost. Nothing is learnt from it.
    pub(super) fn aside(&mut self, follow: impl FnOnce(&mut Self) -> Walked) -> Walked {
        let before = self.begin();
        let outcome = follow(self);
        let after = self.meet(self.status.succeeded, self.status.failed);
        self.status = Status::either_way(self.meet(before, after));
        outcome
    }

    pub(super) fn in_function(&mut self, follow: impl FnOnce(&mut Self) -> Walked) -> Walked {
        self.begin();
        let outer = self.frame.returned.replace(Status::default());
        let outcome = follow(self);
        let returned = std::mem::replace(&mut self.frame.returned, outer);
        self.status = self.either(self.status, returned.unwrap_or_default());
        outcome
    }

    /// Another process has its own `exit` and options, and may fail at any point.
    pub(super) fn in_process(&mut self, follow: impl FnOnce(&mut Self) -> Walked) -> Walked {
        let (before, outer) = (self.begin(), self.frame);
        self.frame = Frame { exited: None, returned: None, ..outer };
        let outcome = follow(self);
        let end = self.meet(self.status.succeeded, self.frame.exited);
        let succeeded = before.zip(end).map(|(before, end)| Known { proof: end.proof, ..before });
        (self.status, self.frame) = (Status { succeeded, failed: before }, outer);
        outcome
    }

    /// A program inherits no options. It has those that it is given, if it is a shell.
    pub(super) fn start_program(&mut self, shell: Option<&Arguments<'_>>) {
        let plain = self.known().map(|known| Known { proof: known.proof, ..Known::default() });
        let known = plain.map(|known| shell.map_or(known, |shell| known.with_options(shell)));
        (self.status, self.frame.is_tested) = (Status::either_way(known), false);
    }

    /// Bash turns `set -e` off in a `$(…)`.
    pub(super) fn start_substitution(&mut self) {
        let known = self.known().map(|known| Known { has_errexit: false, ..known });
        self.status = Status::either_way(known);
    }

    /// Goes on to the next part of a pipeline that began at `start`. With `pipefail`, the parts must
    /// all succeed, as if `&&` joined them, although none waits for another.
    pub(super) fn pipe(&mut self, start: Option<Known>) {
        if start.is_some_and(|known| known.has_pipefail) {
            self.status.failed = None;
        } else {
            self.lose_status(start, Doubt::Piped);
        }
    }

    /// Within a part of a pipeline that is not the first, with `pipefail`.
    pub(super) fn run_beside(&mut self, start: Option<Known>) {
        let start = start.filter(|known| known.has_pipefail).map(|known| known.proof);
        self.frame.before_pipeline = self.frame.before_pipeline.or(start);
    }

    pub(super) fn lose_status(&mut self, start: Option<Known>, doubt: Doubt) {
        self.meet_blaming(self.status.succeeded, start, doubt);
        self.status = Status::either_way(start);
    }

    /// A command is recorded once for each place and value. Where `copy` has the words of `first`,
    /// the two are one command, and stand alike.
    pub(super) fn merge_copy(&mut self, first: Range<usize>, status: Status, copy: usize) {
        let (earlier, copies) = self.recorder.commands.split_at_mut(copy);
        let originals = &earlier[first];
        if originals.iter().map(|it| &it.words).eq(copies.iter().map(|it| &it.words)) {
            copies.iter_mut().zip(originals).for_each(|(copy, it)| copy.standing = it.standing);
            self.status = status;
        } else {
            self.status = self.either(status, self.status);
        }
    }

    pub(super) fn either(&self, one: Status, other: Status) -> Status {
        Status {
            succeeded: self.meet(one.succeeded, other.succeeded),
            failed: self.meet(one.failed, other.failed),
        }
    }

    pub(super) fn meet_blaming(
        &mut self,
        lost: Option<Known>,
        other: Option<Known>,
        doubt: Doubt,
    ) -> Option<Known> {
        let kept = self.meet(lost, other)?;
        self.recorder.proofs.blame(lost.unwrap_or(kept).proof, kept.proof, doubt);
        Some(kept)
    }

    fn meet(&self, one: Option<Known>, other: Option<Known>) -> Option<Known> {
        let Some((one, other)) = one.zip(other) else { return one.or(other) };
        Some(Known {
            proof: self.recorder.proofs.common(one.proof, other.proof),
            has_errexit: one.has_errexit && other.has_errexit,
            has_pipefail: one.has_pipefail && other.has_pipefail,
        })
    }
}
