//! How an agent shows that it has read the rule that held its call.

use std::time::Duration;

#[derive(Clone, Copy)]
pub(crate) enum Release<'a> {
    /// A server's tool takes a receipt. `echoed` is what the call has under that argument, if anything.
    Receipt { argument: &'a str, echoed: &'a str },
    /// A built-in tool has no room for one, so it is enough that the model has had a turn since.
    Turn(&'a dyn Turns),
}

/// Where a conversation stands, as far as its client lets us see. Both methods may wait for that.
pub(crate) trait Turns: Sync {
    /// Names the model's response that made this call.
    fn mark(&self) -> String;

    /// Whether the model has had a turn since a refusal at that mark, this long ago.
    fn has_passed(&self, mark: &str, age: Duration) -> bool;
}
