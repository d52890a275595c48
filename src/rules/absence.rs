//! How long a stop goes on once its file, or its line in the config, is gone. Editors and git take
//! files away in order to replace them, and a call that comes in between must not run.

use std::path::Path;
use std::time::{Duration, SystemTime};

use briefgate_gate::{Problem, Rule};

use crate::checkout::Checkout;

const GRACE: Duration = Duration::from_secs(3);
/// A file that was missing when we looked may be back already, if git has only just finished.
const AFTER_GIT: Duration = Duration::from_secs(1);

pub(super) const NOT_LISTED: &str = "the config no longer lists it";
pub(super) const UNTIL_GIT_IS_DONE: &str = "until the git operation that is in progress has ended";

/// How much longer a stop lasts that was first missed at `since`, in words. `None` once it has ended.
/// `path` is what is missing, or has changed.
pub(super) fn remaining(since: SystemTime, path: &Path) -> Option<&'static str> {
    let is_within =
        |time: SystemTime, span| time.elapsed().unwrap_or_else(|ahead| ahead.duration()) < span;
    let checkout = Checkout::around(path);
    if checkout.as_ref().is_some_and(Checkout::has_operation_in_progress) {
        return Some(UNTIL_GIT_IS_DONE);
    }
    let git_finished = checkout.and_then(|checkout| modified(&checkout.index()));
    (is_within(since, GRACE) || git_finished.is_some_and(|time| is_within(time, AFTER_GIT)))
        .then_some("for three seconds, in case it comes back")
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

/// Makes a rule say why it is still there, and gives the same as a warning.
pub(super) fn mark_as_kept(rule: &mut Rule, what_happened: &str, remaining: &str) -> Problem {
    rule.kept_because = Some(format!("kept {remaining}: {what_happened}"));
    let help = format!("it goes on stopping calls {remaining}");
    Problem::warning(1, format!("this rule is on its way out: {what_happened}"), help)
        .in_file(&rule.source, "")
}

pub(super) fn ended(source: &str, what_happened: &str) -> Problem {
    let message = format!("this rule no longer stops calls: {what_happened}");
    Problem::warning(1, message, "if that is a mistake, put it back").in_file(source, "")
}
