//! The list of clients, and the questions that are put to all of them at once.

use std::borrow::Cow;
use std::collections::BTreeSet;

use briefgate_gate::{NativeTools, ToolKind};
use briefgate_wire::Json;

use super::agent::{Agent, HookClient};
use super::dialect::Dialect;
use super::event::Moment;
use super::setup::Setup;

/// `init` sets them up in this order.
const AGENTS: &[&Agent] = &[
    &super::claude::AGENT,
    &super::codex::AGENT,
    &super::gemini::AGENT,
    &super::opencode::AGENT,
    &super::copilot::AGENT,
    &super::cursor::AGENT,
    &super::vscode::AGENT,
    &super::windsurf::AGENT,
    &super::claude_desktop::AGENT,
    &super::cline::AGENT,
    &super::kiro::AGENT,
    &super::continue_dev::AGENT,
];

/// What a config file with `mcpServers` is taken for when nothing shows whose it is.
pub(crate) const DIALECT_OF_UNKNOWN_FILES: &Dialect = &super::claude::COPIED_DIALECT;

/// The key of a request's `_meta` by which any client can name its conversation.
pub(crate) const OUR_CONVERSATION_KEY: &str = "briefgate/conversation";

/// The client that gives this name in `clientInfo`.
pub(crate) fn by_mcp_name(name: &str) -> &'static Agent {
    let name = name.to_lowercase();
    let is_named = |agent: &&Agent| !agent.mcp_name.is_empty() && name.starts_with(agent.mcp_name);
    AGENTS.iter().copied().find(is_named).unwrap_or(&Agent::UNKNOWN)
}

pub(crate) fn hook_clients() -> impl Iterator<Item = HookClient> {
    AGENTS.iter().filter_map(|&agent| Some(HookClient { agent, protocol: agent.hook? }))
}

/// The client that has sent this event to the hook that was installed for `named`.
pub(crate) fn sender_of(event: Json<'_>, named: HookClient) -> HookClient {
    let guests = hook_clients().filter(|client| client.runs_hooks_of(named));
    let has_sent_it = |client: &HookClient| {
        client.protocol.guest.as_ref().is_some_and(|guest| (guest.is_sender)(event))
    };
    [named].into_iter().chain(guests).find(has_sent_it).unwrap_or(named)
}

/// Whether an event means nothing to its sender, and a call to some other client. The hook is then
/// installed under the wrong name, and silence would hide that no rule applies.
pub(crate) fn is_another_clients_call(event: Json<'_>, sender: HookClient) -> bool {
    let name = event.text("hook_event_name").unwrap_or_default();
    let is_a_call = |client: HookClient| {
        client.read(event).is_ok_and(|event| matches!(event.moment, Moment::Call { .. }))
    };
    !sender.events().contains(&&*name) && !is_a_call(sender) && hook_clients().any(is_a_call)
}

pub(crate) fn setups() -> impl Iterator<Item = &'static Setup> {
    AGENTS.iter().filter_map(|agent| agent.setup)
}

pub(crate) fn dialects() -> impl Iterator<Item = &'static Dialect> {
    setups().map(|setup| setup.dialect)
}

pub(crate) fn native_tools() -> impl Iterator<Item = NativeTools> {
    AGENTS.iter().flat_map(|agent| agent.tools).copied()
}

/// The kind of the built-in tool that has this name in any client, or the kind of this name.
pub(crate) fn tool_kind(name: &str) -> Option<ToolKind> {
    Some(match native_tools().find(|it| it.names.contains(&name) || it.kind.name() == name)?.kind {
        // There, most clients run their shell tool's lines in PowerShell.
        ToolKind::Shell if cfg!(windows) => ToolKind::PowerShell,
        kind => kind,
    })
}

/// Every client's names for the built-in tools of a kind, given by its own name, such as `shell`.
pub(crate) fn tools_of_kind(kind_name: &str) -> Vec<&'static str> {
    let of_kind = native_tools().filter(|tools| tools.kind.name() == kind_name);
    of_kind.flat_map(|tools| tools.names).copied().collect()
}

/// The names of the files, such as `AGENTS.md`, that hold for whichever folder they are in.
pub(crate) fn instruction_files() -> BTreeSet<&'static str> {
    let paths = AGENTS.iter().flat_map(|agent| agent.loads.instructions.concat());
    paths.filter(|path| !path.contains('/')).collect()
}

/// The other files and folders in which clients keep rules.
pub(crate) fn rule_places() -> impl Iterator<Item = &'static str> {
    AGENTS.iter().flat_map(|agent| agent.loads.rules).copied()
}

pub(crate) fn skill_folders() -> BTreeSet<&'static str> {
    AGENTS.iter().flat_map(|agent| agent.loads.skills).copied().collect()
}

// A request is read for every client's keys, since a proxy in between may hide who sent it.

/// The conversation that a request's `_meta` names, and a name that it keeps when it is compacted.
pub(crate) fn conversation_names(meta: Json<'_>) -> Option<(Cow<'_, str>, Cow<'_, str>)> {
    let of_agents = AGENTS.iter().map(|agent| agent.mcp.conversation_keys);
    [&[OUR_CONVERSATION_KEY][..]].into_iter().chain(of_agents).find_map(|keys| {
        let names = keys.iter().filter_map(|key| meta.get(key));
        let mut names = names.filter(|it| it.is_string() || it.is_number()).map(Json::as_text);
        let first = names.next()?;
        Some((first.clone(), names.next_back().unwrap_or(first)))
    })
}

/// The id in a request's `_meta` that the client's hook was given for the same call.
pub(crate) fn call_id(meta: Json<'_>) -> Option<Cow<'_, str>> {
    AGENTS.iter().find_map(|agent| meta.text(agent.mcp.call_id_key?))
}

/// Whether a request's `_meta` shows that a script made the call, so that the model sees only what
/// the script prints.
pub(crate) fn is_from_script(meta: Json<'_>) -> bool {
    let mut signs =
        AGENTS.iter().filter_map(|agent| agent.mcp.call_id_key.zip(agent.mcp.script_id_prefix));
    signs.any(|(key, prefix)| meta.text(key).is_some_and(|id| id.starts_with(prefix)))
}

/// Whether some client adds a flag of this name to every call.
pub(crate) fn is_added_argument(name: &str) -> bool {
    AGENTS.iter().any(|agent| agent.mcp.added_arguments.contains(&name))
}
