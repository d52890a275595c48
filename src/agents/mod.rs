//! All that we know of each agent client, in one folder each. To add a client, write its folder,
//! declare it below, and give it a row in `registry.rs`.
//!
//! The files beside the folders define what a client's description is made of, starting from
//! `agent.rs`. They must not name a client, and nothing here knows our config, state or journal.

mod agent;
mod dialect;
mod event;
mod hook;
mod hook_json;
mod mcp;
mod registry;
mod replay;
mod reword;
mod rule_files;
mod setup;
mod transcript;

mod claude;
mod claude_desktop;
mod cline;
mod codex;
mod continue_dev;
mod copilot;
mod cursor;
mod gemini;
mod kiro;
mod opencode;
mod vscode;
mod windsurf;

pub(crate) use agent::{Agent, HookClient};
pub(crate) use dialect::{
    Dialect, Format, Inheritance, Limit, List, Meaning, Naming, Role, Syntax,
};
pub(crate) use event::{Answer, Event, Moment, Phase, Stop, Tool};
pub(crate) use registry::{
    DIALECT_OF_UNKNOWN_FILES, OUR_CONVERSATION_KEY, by_mcp_name, call_id, conversation_names,
    dialects, hook_clients, instruction_files, is_added_argument, is_another_clients_call,
    is_from_script, native_tools, rule_places, sender_of, setups, skill_folders, tool_kind,
    tools_of_kind,
};
pub(crate) use replay::{Deed, LineReader, PastCall, Queries, ReplayFormat, Scene, Step, Story};
pub(crate) use rule_files::Loads;
pub(crate) use setup::{FlatHooks, Forwarding, Hooks, Mention, Setup, Wait, Windows};
