//! Each call is judged once, though a client may tell us of it from two files, or in two events.

use std::path::PathBuf;

use super::installed::has_own_hook;
use crate::agents::{Answer, Event, HookClient, Stop};

/// Whether another run of the hook deals with this event, which `sender` has sent to the hook that
/// was installed for `named`.
pub(crate) fn is_left_to_another(event: &Event<'_>, sender: HookClient, named: HookClient) -> bool {
    let is_borrowed = sender.names().all(|name| name != named.protocol.name);
    let later = event.judged_at.filter(|&later| later != event.name);
    let mut others = later.into_iter().chain(is_borrowed.then_some(&*event.name));
    others.any(|other| runs_us_on(other, sender, event))
}

/// Where a call has one event to be judged and then one to ask the user, each keeps to its part.
pub(super) fn is_for_this_event(answer: &Answer, event: &Event<'_>) -> bool {
    match event.asks_at.filter(|_| event.judged_at.is_none()) {
        None => true,
        Some(asking) if asking == event.name => answer.stop.is_some(),
        Some(_) => !matches!(answer.stop, Some(Stop::Ask(_))),
    }
}

/// Whether the client that has sent `event` runs our hook on the event of this `name`.
///
/// This looks where the client does. Our own root may be another folder, such as the main worktree,
/// whose hooks it does not run.
pub(super) fn runs_us_on(name: &str, client: HookClient, event: &Event<'_>) -> bool {
    let project = client.named_project().or_else(|| event.folder.as_deref().map(PathBuf::from));
    project.is_some_and(|project| has_own_hook(name, client, &project))
}
