//! One call of a tool.

use std::sync::OnceLock;

use briefgate_shell::{Effects, NoSystem, System};

use super::actions::{self, Actions};
use super::arguments::Arguments;
use super::root::Root;
use crate::native::{NATIVE, ToolKind};

pub struct Call<'a> {
    /// `None` for a server that has no name.
    pub server: Option<&'a str>,
    /// A further name by which rules know the server.
    pub alias: Option<&'a str>,
    pub tool: &'a str,
    /// Set only for a client's built-in tool.
    pub kind: Option<ToolKind>,
    /// Whether a server says that the tool changes nothing.
    pub is_read_only: bool,
    pub arguments: Arguments<'a>,
    /// The folder in which the call runs, if that is known and may not be the project's root.
    pub folder: Option<&'a str>,
    /// The machine on which it runs.
    pub system: &'a dyn System,
    actions: OnceLock<Actions>,
}

impl<'a> Call<'a> {
    pub fn new(server: Option<&'a str>, tool: &'a str, arguments: Arguments<'a>) -> Self {
        Self {
            server,
            alias: None,
            tool,
            kind: None,
            is_read_only: false,
            arguments,
            folder: None,
            system: &NoSystem,
            actions: OnceLock::new(),
        }
    }

    pub fn is_native(&self) -> bool {
        self.server == Some(NATIVE)
    }

    /// The commands that it would run in this project, and the files that each would touch.
    pub fn effects(&self, root: &Root) -> &Effects {
        &self.actions(root).effects
    }

    pub(crate) fn actions(&self, root: &Root) -> &Actions {
        self.actions.get_or_init(|| Actions::of(self.into(), root))
    }
}

impl<'c> From<&'c Call<'_>> for actions::Input<'c> {
    fn from(call: &'c Call<'_>) -> Self {
        let Call { tool, kind, is_read_only, ref arguments, folder, system, .. } = *call;
        Self { tool, kind, is_read_only, is_native: call.is_native(), arguments, folder, system }
    }
}
