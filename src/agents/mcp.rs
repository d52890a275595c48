//! How a client behaves toward an MCP server. docs/clients.md says what each habit means for a user.

use std::time::Duration;

pub(crate) struct McpHabits {
    /// Set if it lists the tools only once, whatever it is told: how long it can be kept waiting for
    /// that list.
    pub(crate) wait_for_only_list: Option<Duration>,
    /// How many characters of a result, and of a tool error, its model is sure to see.
    pub(super) result_characters: usize,
    pub(super) error_characters: usize,
    /// The key of a request's `_meta` with the id that its hook was given for the same call.
    pub(super) call_id_key: Option<&'static str>,
    /// How that id begins when a script makes the call, so that the model may not see the result.
    pub(super) script_id_prefix: Option<&'static str>,
    /// Keys of a request's `_meta` that name its conversation. The first that is there counts.
    pub(super) conversation_keys: &'static [&'static str],
    /// Flags that it adds to every call's arguments for its own use. They still reach the server.
    pub(super) added_arguments: &'static [&'static str],
}

/// The lowest limit that any client always has: Gemini CLI cuts a lone text block here.
const RESULT_CHARACTERS: usize = 40_000;

impl McpHabits {
    pub(super) const USUAL: Self = Self {
        wait_for_only_list: None,
        result_characters: RESULT_CHARACTERS,
        error_characters: RESULT_CHARACTERS,
        call_id_key: None,
        script_id_prefix: None,
        conversation_keys: &[],
        added_arguments: &[],
    };

    /// Whether it lists the tools again when told that they changed.
    pub(crate) fn lists_again(&self) -> bool {
        self.wait_for_only_list.is_none()
    }

    pub(crate) fn shown_characters(&self, is_error: bool) -> usize {
        if is_error { self.error_characters } else { self.result_characters }
    }
}
