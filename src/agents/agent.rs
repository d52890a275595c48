//! The description of one client.

use briefgate_gate::NativeTools;
use briefgate_wire::Json;
use serde_json::Value;

use super::event::{Answer, Event, Moment};
use super::hook::HookProtocol;
use super::mcp::McpHabits;
use super::replay::ReplayFormat;
use super::rule_files::Loads;
use super::setup::{Hooks, Setup};

pub(crate) struct Agent {
    /// How the name that it gives to MCP servers begins, in lower case. Empty if that is not known.
    pub(crate) mcp_name: &'static str,
    pub(crate) mcp: McpHabits,
    /// Those of its built-in tools that run commands or work with files.
    pub(super) tools: &'static [NativeTools],
    pub(crate) loads: Loads,
    pub(super) hook: Option<&'static HookProtocol>,
    /// Its config files, and how `init` edits them.
    pub(crate) setup: Option<&'static Setup>,
    /// Its transcripts, if they can be replayed.
    pub(crate) replay: Option<&'static ReplayFormat>,
}

impl Agent {
    /// A client that we know nothing about. Each description says how it differs from this one.
    pub(crate) const UNKNOWN: Self = Self {
        mcp_name: "",
        mcp: McpHabits::USUAL,
        tools: &[],
        loads: Loads::NOTHING,
        hook: None,
        setup: None,
        replay: None,
    };

    /// Its hook's name, if its MCP requests carry no id that the hook is given too. The hook and the
    /// gateway then recognise a call by its arguments.
    pub(crate) fn hook_links_by_arguments(&self) -> Option<&'static str> {
        self.hook.filter(|_| self.mcp.call_id_key.is_none()).map(|hook| hook.name)
    }
}

/// A client that has hooks.
#[derive(Clone, Copy)]
pub(crate) struct HookClient {
    pub(crate) agent: &'static Agent,
    pub(crate) protocol: &'static HookProtocol,
}

impl HookClient {
    /// The words after `briefgate hook` that are its own. It may share a file with another client.
    pub(crate) fn names(self) -> impl Iterator<Item = &'static str> {
        [self.protocol.name].into_iter().chain(self.hooks().and_then(Hooks::name))
    }

    /// The events on which `init` installs our hook.
    pub(crate) fn events(self) -> &'static [&'static str] {
        self.hooks().map_or(&[], Hooks::events)
    }

    pub(crate) fn hooks(self) -> Option<Hooks> {
        self.agent.setup?.hooks
    }

    /// The project's folder, if the client has put that into our environment.
    pub(crate) fn named_project(self) -> Option<std::path::PathBuf> {
        self.protocol.project_variable.and_then(std::env::var_os).map(Into::into)
    }

    pub(crate) fn runs_hooks_of(self, host: Self) -> bool {
        self.protocol.guest.as_ref().is_some_and(|it| it.hosts.contains(&host.protocol.name))
    }

    /// The event as `read` takes it, if that differs from how it came.
    pub(crate) fn reword(self, json: Json<'_>) -> Option<Vec<u8>> {
        Some(self.protocol.guest.as_ref()?.reword?(json))
    }

    /// The error says what the event lacks.
    pub(crate) fn read(self, json: Json<'_>) -> Result<Event<'_>, &'static str> {
        let mut event = (self.protocol.read)(json)?;
        if let Moment::Call { tool, .. } = &mut event.moment {
            tool.id.take_if(|_| tool.is_mcp && self.agent.hook_links_by_arguments().is_some());
        }
        Ok(event)
    }

    /// What to print, if anything. With no event, the answer is one to a call that is about to run.
    pub(crate) fn spell(self, event: Option<&Event<'_>>, answer: Answer) -> Option<Value> {
        (self.protocol.spell)(event, answer)
    }
}
