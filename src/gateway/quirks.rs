//! What particular clients do, as tables. docs/clients.md says what each means for a user.

use std::borrow::Cow;
use std::time::Duration;

use briefgate_wire::Json;

use crate::rules::LoadedBy;

#[derive(Debug, Clone, Copy)]
pub(super) struct Quirks {
    /// Whether it lists the tools again when told that they changed.
    pub(super) lists_again: bool,
    /// How many characters of a result, and of a tool error, its model is sure to see.
    result_characters: usize,
    error_characters: usize,
    pub(super) loads: LoadedBy,
    /// Its name as a hook's client, if its calls carry no id that its hook knows too.
    pub(super) hook_links_by_arguments: Option<&'static str>,
}

/// Gemini CLI cuts a lone text block here, which is the lowest limit that a client always has.
const RESULT_CHARACTERS: usize = 40_000;

/// How long a client that never lists again can be kept waiting. After 30 s Codex gives up on the
/// whole gateway, unless its `startup_timeout_sec` is longer.
pub(super) const ONLY_LIST_PATIENCE: Duration = Duration::from_secs(27);

/// By the start of `clientInfo.name`.
const CLIENTS: &[(&str, Quirks)] = &[
    ("codex", Quirks { lists_again: false, ..Quirks::USUAL }),
    ("claude-code", Quirks { error_characters: 10_000, ..Quirks::USUAL }),
    ("gemini", Quirks { hook_links_by_arguments: Some("gemini"), ..Quirks::USUAL }),
    ("opencode", Quirks { hook_links_by_arguments: Some("opencode"), ..Quirks::USUAL }),
];

pub(super) const OUR_CONVERSATION_KEY: &str = "briefgate/conversation";

/// Keys of a request's `_meta` with the id that the client's hook was given for the same call.
const CALL_KEYS: &[&str] = &["claudecode/toolUseId", "callId" /* Codex */];

/// Keys of a request's `_meta` that name its conversation. The first that is there counts.
const CONVERSATION_KEYS: &[&str] = &[
    OUR_CONVERSATION_KEY,
    // Codex. The window changes when the context is compacted, and the thread does not.
    "windowId",
    "threadId",
    "vscode.conversationId",
];

/// Arguments that a client adds to every call for its own use. They still reach the server.
const ADDED_ARGUMENTS: &[&str] = &["wait_for_previous" /* Gemini CLI */];

impl Quirks {
    pub(super) const USUAL: Self = Self {
        lists_again: true,
        result_characters: RESULT_CHARACTERS,
        error_characters: RESULT_CHARACTERS,
        loads: LoadedBy::NOBODY,
        hook_links_by_arguments: None,
    };

    pub(super) fn of(client: &str) -> Self {
        let client = client.to_lowercase();
        let row = CLIENTS.iter().find(|(name, _)| client.starts_with(name));
        Self { loads: LoadedBy::client(&client), ..row.map_or(Self::USUAL, |&(_, quirks)| quirks) }
    }

    pub(super) fn shown_characters(self, is_error: bool) -> usize {
        if is_error { self.error_characters } else { self.result_characters }
    }
}

pub(super) fn conversation_name(meta: Json<'_>) -> Option<Cow<'_, str>> {
    let name = CONVERSATION_KEYS
        .iter()
        .filter_map(|key| meta.get(key))
        .find(|v| v.is_string() || v.is_number())?;
    name.as_str().or_else(|| Some(name.raw()))
}

pub(super) fn call_name(meta: Json<'_>) -> Option<Cow<'_, str>> {
    CALL_KEYS.iter().find_map(|key| meta.text(key))
}

/// In Codex's code mode a script makes the call, and the model sees only what the script prints.
pub(super) fn is_from_script(meta: Json<'_>) -> bool {
    meta.text("callId").is_some_and(|id| id.starts_with("exec-"))
}

pub(super) fn is_added_by_client(argument: &str) -> bool {
    ADDED_ARGUMENTS.contains(&argument)
}
